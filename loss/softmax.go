package loss

import (
	"cmp"
	"fmt"

	"github.com/coppice-ml/coppice/internal/kernel"
)

func init() { Register[Softmax]() }

// MaxClasses is the most classes a model may have.
const MaxClasses = 10_000

// Softmax is the log loss for many classes, with a score for each.
type Softmax struct {
	logOdds
	// Count is the number of classes. Training sets it from the labels.
	Count int `json:"classes"`
}

// Name is "softmax".
func (Softmax) Name() string { return "softmax" }

// Classes is Count.
func (s Softmax) Classes() int { return s.Count }

// Outputs is Count.
func (s Softmax) Outputs() int { return s.Count }

// Check refuses a count out of range.
func (s Softmax) Check() error {
	if s.Count < 2 || s.Count > MaxClasses {
		return fmt.Errorf("softmax needs 2 to %d classes, not %d", MaxClasses, s.Count)
	}
	return nil
}

// highest sets dst to each row's highest score, from row lo on.
func highest(dst []float64, scores [][]float64, lo int) {
	copy(dst, scores[0][lo:])
	for _, s := range scores[1:] {
		kernel.Max(dst, dst, s[lo:])
	}
}

// odds is each class's odds against the likeliest, on a block of rows.
type odds struct{ tops, totals block }

// of takes the rows from lo to hi. It keeps the odds in dst, unless that is nil.
func (o *odds) of(dst, scores [][]float64, lo, hi int) {
	var unused block
	tops, totals := o.tops[:hi-lo], o.totals[:hi-lo]
	highest(tops, scores, lo)
	clear(totals)
	for k, s := range scores {
		if dst == nil {
			kernel.ExpBelow(unused[:hi-lo], totals, s[lo:], tops)
		} else {
			kernel.ExpBelow(dst[k][lo:hi], totals, s[lo:], tops)
		}
	}
}

func (o *odds) values(dst, labels []float64, scores [][]float64, lo, hi int) {
	kernel.Log(dst[lo:hi], o.totals[:])
	for i, label := range labels[lo:hi] {
		dst[lo+i] += o.tops[i] - scores[int(label)][lo+i]
	}
}

// factors returns what turns the odds into probabilities, in place of the totals.
func (o *odds) factors(rows int) []float64 {
	kernel.Div(o.totals[:rows], ones[:], o.totals[:])
	return o.totals[:rows]
}

// Values sets dst to minus the log of the probability given to the label.
func (Softmax) Values(dst, labels []float64, scores [][]float64) {
	eachBlock(len(dst), func(lo, hi int) {
		var o odds
		o.of(nil, scores, lo, hi)
		o.values(dst, labels, scores, lo, hi)
	})
}

func probabilities(dst, scores [][]float64) {
	eachBlock(len(dst[0]), func(lo, hi int) {
		var o odds
		o.of(dst, scores, lo, hi)
		factors := o.factors(hi - lo)
		for _, p := range dst {
			kernel.Mul(p[lo:hi], p[lo:], factors)
		}
	})
}

func subtractLabels(dst [][]float64, labels []float64) {
	for i, label := range labels {
		dst[int(label)][i]--
	}
}

// Gradients sets dst to each class's probability, less 1 for the label's.
func (Softmax) Gradients(dst [][]float64, labels []float64, scores [][]float64) {
	probabilities(dst, scores)
	subtractLabels(dst, labels)
}

// Derivatives also sets curvatures to p(1-p).
func (s Softmax) Derivatives(gradients, curvatures [][]float64, labels []float64, scores [][]float64) {
	s.evaluate(nil, gradients, curvatures, labels, scores)
}

// evaluate also sets the values, unless they are nil.
func (Softmax) evaluate(values []float64, gradients, curvatures [][]float64, labels []float64, scores [][]float64) {
	eachBlock(len(labels), func(lo, hi int) {
		var o odds
		if o.of(gradients, scores, lo, hi); values != nil {
			o.values(values, labels, scores, lo, hi)
		}
		factors := o.factors(hi - lo)
		for k, p := range gradients {
			kernel.SoftmaxDerivatives(p[lo:hi], curvatures[k][lo:], factors)
		}
	})
	subtractLabels(gradients, labels)
}

// Bend sets dst to the variance of the step under each row's probabilities.
func (Softmax) Bend(dst, labels []float64, gradients, step [][]float64) {
	eachBlock(len(dst), func(lo, hi int) {
		var means block
		square, mean := dst[lo:hi], means[:hi-lo]
		for i, label := range labels[lo:hi] {
			mean[i] = step[int(label)][lo+i]
		}
		kernel.Mul(square, mean, mean)
		for k, h := range step {
			kernel.AddMoments(mean, square, gradients[k][lo:], h[lo:])
		}
		kernel.Mul(mean, mean, mean)
		kernel.Sub(square, square, mean)
	})
}

// Link gives each class's probability.
func (Softmax) Link(scores [][]float64) { probabilities(scores, scores) }

// Start gives the log of each class's share of the weight.
func (s Softmax) Start(o *Objective) []float64 {
	start := o.means(s.Count, func(w *scratch, lo, hi int) [][]float64 {
		members := w.gradients.sized(hi - lo)
		for _, member := range members {
			clear(member)
		}
		for i, label := range o.Labels[lo:hi] {
			members[int(label)][i] = 1
		}
		return members
	})
	for k, share := range start {
		start[k] = logOf(cmp.Or(share, absent))
	}
	return start
}
