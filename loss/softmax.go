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

// Values sets dst to minus the log of the probability given to the label.
func (Softmax) Values(dst, labels []float64, scores [][]float64) {
	eachBlock(len(dst), func(lo, hi int) {
		var tops, odds block
		total, top, term := dst[lo:hi], tops[:hi-lo], odds[:hi-lo]
		highest(top, scores, lo)
		clear(total)
		for _, s := range scores {
			kernel.Sub(term, s[lo:], top)
			kernel.Exp(term, term)
			kernel.Add(total, total, term)
		}
		kernel.Log(total, total)
		for i, label := range labels[lo:hi] {
			total[i] += top[i] - scores[int(label)][lo+i]
		}
	})
}

func probabilities(dst, scores [][]float64) {
	eachBlock(len(dst[0]), func(lo, hi int) {
		var tops, totals block
		top, total := tops[:hi-lo], totals[:hi-lo]
		highest(top, scores, lo)
		for k, s := range scores {
			p := dst[k][lo:hi]
			kernel.Sub(p, s[lo:], top)
			kernel.Exp(p, p)
			kernel.Add(total, total, p)
		}
		for i, t := range total {
			total[i] = 1 / t
		}
		for _, p := range dst {
			kernel.Mul(p[lo:hi], p[lo:], total)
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
func (Softmax) Derivatives(gradients, curvatures [][]float64, labels []float64, scores [][]float64) {
	probabilities(gradients, scores)
	for k, p := range gradients {
		kernel.Mul(curvatures[k], p, p)
		kernel.Sub(curvatures[k], p, curvatures[k])
	}
	subtractLabels(gradients, labels)
}

// Bend sets dst to the variance of the step under each row's probabilities.
func (Softmax) Bend(dst, labels []float64, gradients, step [][]float64) {
	eachBlock(len(dst), func(lo, hi int) {
		var means, terms block
		square, mean, term := dst[lo:hi], means[:hi-lo], terms[:hi-lo]
		for i, label := range labels[lo:hi] {
			mean[i] = step[int(label)][lo+i]
		}
		kernel.Mul(square, mean, mean)
		for k, h := range step {
			kernel.Mul(term, gradients[k][lo:], h[lo:])
			kernel.Add(mean, mean, term)
			kernel.Mul(term, term, h[lo:])
			kernel.Add(square, square, term)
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
