package loss

import (
	"cmp"
	"fmt"
	"math"

	"github.com/coppice-ml/coppice/internal/kernel"
)

func init() {
	Register[Poisson]()
	Register[Gamma]()
	Register[Tweedie]()
}

// logLink gives what the losses share whose score is the logarithm of the prediction.
type logLink struct{}

// Link gives e^score.
func (logLink) Link(scores [][]float64) { kernel.Exp(scores[0], scores[0]) }

// MaxStep keeps the line search finite on rows whose labels are all 0.
func (logLink) MaxStep() float64 { return 10 }

// LogLinked is a loss whose score is the logarithm of the prediction, so that an
// exposure can multiply it.
type LogLinked interface {
	// TakesExposure only marks the loss.
	TakesExposure()
}

// TakesExposure marks the loss as LogLinked.
func (logLink) TakesExposure() {}

func checkNotNegative(l Loss, label float64) error {
	if label < 0 {
		return fmt.Errorf("%s loss needs labels of at least 0, not %v", l.Name(), label)
	}
	return nil
}

// logLinkStart returns the best constant, which balances the two pulls.
func logLinkStart(o *Objective, power float64) []float64 {
	means := o.means(2, func(s *scratch, lo, hi int) [][]float64 {
		up, down := s.gradients.own[0][:hi-lo], s.curvatures.own[0][:hi-lo]
		pulls(up, down, o.Labels[lo:hi], o.Scores[0][lo:hi], power)
		return [][]float64{up, down}
	})
	if ratio := means[0] / means[1]; !math.IsNaN(ratio) {
		return []float64{logOf(cmp.Or(ratio, absent))}
	}
	return []float64{math.NaN()}
}

// Poisson is half the Poisson deviance, for counts and rates.
type Poisson struct{ logLink }

// Name is "poisson".
func (Poisson) Name() string { return "poisson" }

// CheckLabel refuses a negative label.
func (p Poisson) CheckLabel(label float64) error { return checkNotNegative(p, label) }

// Start gives the log of the labels' total over that of the means so far.
func (Poisson) Start(o *Objective) []float64 { return logLinkStart(o, 1) }

// Values sets dst to label*log(label/mean) - label + mean. Working from the ratio
// keeps the digits of a close fit. A label of 0 counts as too small to matter.
func (Poisson) Values(dst, labels []float64, scores [][]float64) {
	eachBlock(len(dst), func(lo, hi int) {
		var raised block
		ratio, label := dst[lo:hi], raised[:hi-lo]
		kernel.Exp(ratio, scores[0][lo:])
		kernel.Scale(label, 0x1p-70, ratio)
		kernel.Max(label, label, labels[lo:])
		kernel.Clamp(label, label, 0x1p-1022, math.MaxFloat64)
		kernel.Div(ratio, ratio, label)
		ratioDeviances(ratio)
		kernel.Mul(ratio, ratio, label)
	})
}

// ratioDeviances replaces each of a block of ratios r by r - 1 - log(r).
func ratioDeviances(ratios []float64) {
	var logarithms block
	logs(logarithms[:len(ratios)], ratios)
	shift(ratios, ratios, -1)
	kernel.Sub(ratios, ratios, logarithms[:])
	notBelowZero(ratios)
}

// notBelowZero removes what rounding can do to a perfect fit's deviance.
func notBelowZero(values []float64) { kernel.Clamp(values, values, 0, math.Inf(1)) }

// Gradients sets dst to mean - label.
func (Poisson) Gradients(dst [][]float64, labels []float64, scores [][]float64) {
	kernel.Exp(dst[0], scores[0])
	kernel.Sub(dst[0], dst[0], labels)
}

// Derivatives also sets curvatures to the mean.
func (Poisson) Derivatives(gradients, curvatures [][]float64, labels []float64, scores [][]float64) {
	kernel.Exp(curvatures[0], scores[0])
	kernel.Sub(gradients[0], curvatures[0], labels)
}

// Gamma is half the gamma deviance, for positive amounts.
type Gamma struct{ logLink }

// Name is "gamma".
func (Gamma) Name() string { return "gamma" }

// CheckLabel refuses a label that is not positive.
func (Gamma) CheckLabel(label float64) error {
	if label <= 0 {
		return fmt.Errorf("gamma loss needs labels above 0, not %v; tweedie loss allows zeroes", label)
	}
	return nil
}

// Start gives the log of the mean of label/mean.
func (Gamma) Start(o *Objective) []float64 { return logLinkStart(o, 2) }

// Values sets dst to label/mean - 1 - log(label/mean).
func (Gamma) Values(dst, labels []float64, scores [][]float64) {
	powers(dst, -1, scores[0])
	kernel.Mul(dst, dst, labels)
	eachBlock(len(dst), func(lo, hi int) { ratioDeviances(dst[lo:hi]) })
}

// Gradients sets dst to 1 - label/mean.
func (Gamma) Gradients(dst [][]float64, labels []float64, scores [][]float64) {
	gammaDerivatives(dst[0], dst[0], labels, scores[0])
}

// Derivatives also sets curvatures to label/mean.
func (Gamma) Derivatives(gradients, curvatures [][]float64, labels []float64, scores [][]float64) {
	gammaDerivatives(gradients[0], curvatures[0], labels, scores[0])
}

// gammaDerivatives sets the gradients last, so they may replace the curvatures.
func gammaDerivatives(gradients, curvatures, labels, scores []float64) {
	powers(curvatures, -1, scores)
	kernel.Mul(curvatures, curvatures, labels)
	eachBlock(len(gradients), func(lo, hi int) { kernel.Sub(gradients[lo:hi], ones[:], curvatures[lo:]) })
}

// Tweedie is half the Tweedie deviance, for amounts that are often 0.
type Tweedie struct {
	logLink
	// Power is that of the mean in the variance, above 1 and below 2. Zero means 1.5.
	Power float64 `json:"power"`
}

const usualPower = 1.5

func (t Tweedie) power() float64 { return cmp.Or(t.Power, usualPower) }

// Name is "tweedie".
func (Tweedie) Name() string { return "tweedie" }

// Check refuses a power out of range.
func (t Tweedie) Check() error { return checkPower(t.power()) }

func checkPower(power float64) error {
	if !(power > 1 && power < 2) {
		return fmt.Errorf("tweedie-power must be above 1 and below 2, not %v; poisson loss has power 1 and gamma loss power 2", power)
	}
	return nil
}

// CheckLabel refuses a negative label.
func (t Tweedie) CheckLabel(label float64) error { return checkNotNegative(t, label) }

// Start gives the best constant in closed form.
func (t Tweedie) Start(o *Objective) []float64 { return logLinkStart(o, t.power()) }

// pulls sets up to label*mean^(1-power) and down to mean^(2-power), whose
// difference is the gradient.
func pulls(up, down, labels, scores []float64, power float64) {
	powers(down, 2-power, scores)
	if power == usualPower {
		kernel.Div(up, labels, down)
		return
	}
	powers(up, 1-power, scores)
	kernel.Mul(up, up, labels)
}

// Values sets dst to half of each row's deviance.
func (t Tweedie) Values(dst, labels []float64, scores [][]float64) {
	p := t.power()
	eachBlock(len(dst), func(lo, hi int) {
		var ups, downs block
		value, up, down := dst[lo:hi], ups[:hi-lo], downs[:hi-lo]
		logs(value, labels[lo:])
		powers(value, 1-p, value)
		kernel.Mul(value, value, labels[lo:])
		kernel.Scale(value, 1/((1-p)*(2-p)), value)
		pulls(up, down, labels[lo:], scores[0][lo:], p)
		kernel.AddScaled(value, value, 1/(p-1), up)
		kernel.AddScaled(value, value, 1/(2-p), down)
	})
	notBelowZero(dst)
}

// Gradients sets dst to (mean - label) * mean^(1-power).
func (t Tweedie) Gradients(dst [][]float64, labels []float64, scores [][]float64) {
	gradientsAlone(dst[0], labels, scores[0], t.derivatives)
}

// Derivatives also sets the second derivatives.
func (t Tweedie) Derivatives(gradients, curvatures [][]float64, labels []float64, scores [][]float64) {
	t.derivatives(gradients[0], curvatures[0], labels, scores[0])
}

func (t Tweedie) derivatives(gradients, curvatures, labels, scores []float64) {
	pulls(curvatures, gradients, labels, scores, t.power())
	kernel.Sub(gradients, gradients, curvatures)
	kernel.AddScaled(curvatures, curvatures, 2-t.power(), gradients)
}
