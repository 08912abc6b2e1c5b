package loss

import (
	"cmp"
	"fmt"
	"math"

	"github.com/coppice-ml/coppice/internal/kernel"
)

func init() { Register[Huber]() }

// Huber is half the squared error up to a threshold, and grows in a straight
// line beyond it.
type Huber struct {
	// Threshold is in the label's unit. If it is 0, an Objective uses twice the
	// median size of its current residuals, and the methods here use 1.
	Threshold float64 `json:"threshold,omitempty"`
}

// Name is "huber".
func (Huber) Name() string { return "huber" }

// Check refuses a threshold out of range.
func (h Huber) Check() error {
	if !(h.Threshold >= 0) || math.IsInf(h.Threshold, 0) {
		return fmt.Errorf("huber-threshold must be a finite number above 0, not %v", h.Threshold)
	}
	return nil
}

// Values sets dst to each row's loss.
func (h Huber) Values(dst, labels []float64, scores [][]float64) {
	threshold := cmp.Or(h.Threshold, 1)
	eachBlock(len(dst), func(lo, hi int) {
		var slopes block
		miss, slope := dst[lo:hi], slopes[:hi-lo]
		kernel.Sub(miss, scores[0][lo:], labels[lo:])
		kernel.Clamp(slope, miss, -threshold, threshold)
		kernel.AddScaled(miss, miss, -0.5, slope)
		kernel.Mul(miss, miss, slope)
	})
}

// Gradients sets dst to score - label, cut off at the threshold.
func (h Huber) Gradients(dst [][]float64, labels []float64, scores [][]float64) {
	threshold := cmp.Or(h.Threshold, 1)
	kernel.Sub(dst[0], scores[0], labels)
	kernel.Clamp(dst[0], dst[0], -threshold, threshold)
}

// Start gives the constant that is best under the threshold that it leaves.
func (h Huber) Start(o *Objective) []float64 {
	const mostTurns, settled = 20, 1e-9
	constant := o.residuals().constant(0, 0.5)
	if h.Threshold != 0 {
		return []float64{o.descendToConstant(0, constant)}
	}
	for range mostTurns {
		before, threshold := constant, o.followResiduals(constant)
		if constant = o.descendToConstant(0, constant); !(math.Abs(constant-before) > settled*threshold) {
			break
		}
	}
	return []float64{constant}
}

// thresholdInMedians is 1.35 standard deviations of normal noise, at which the
// loss is 95% as efficient as squared error. A median withstands any outliers
// short of half the rows.
const thresholdInMedians = 2

// followResiduals sets Huber's threshold from the residuals about a centre, and returns it.
func (o *Objective) followResiduals(centre float64) float64 {
	huber, _ := o.current.(*bentHuber)
	if huber.Threshold == 0 {
		huber.Threshold = o.meanSize(centre) // only to guide the selection
	}
	size := o.residuals().medianSize(centre, huber.Threshold)
	if size == 0 {
		size = o.meanSize(centre)
	}
	huber.Threshold = thresholdInMedians * size
	return huber.Threshold
}

// bentHuber has the curvature that a line search can use but a Newton direction
// cannot, because it is 0 on the outliers.
type bentHuber struct{ Huber }

func (h *bentHuber) Derivatives(gradients, curvatures [][]float64, labels []float64, scores [][]float64) {
	h.Gradients(gradients, labels, scores)
	beyond := curvatures[0]
	kernel.Sub(beyond, scores[0], labels)
	kernel.Sub(beyond, beyond, gradients[0])
	kernel.BySign(curvatures[0], beyond, 0, 1, 0)
}
