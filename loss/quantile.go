package loss

import (
	"fmt"

	"github.com/coppice-ml/coppice/internal/kernel"
)

func init() {
	Register[Absolute]()
	Register[Quantile]()
	Register[Expectile]()
}

// MaxLevels is the most quantiles or expectiles that a model may have.
const MaxLevels = 1000

// kinked is a loss that is a multiple of the pinball loss, so that each of its
// searches is a weighted quantile.
type kinked interface {
	kinkLevels() []float64
}

var middleLevel = []float64{0.5}

// Absolute is the absolute error. Its best constant is the median.
type Absolute struct{}

// Name is "absolute".
func (Absolute) Name() string { return "absolute" }

func (Absolute) kinkLevels() []float64 { return middleLevel }

// Values sets dst to |score - label|.
func (Absolute) Values(dst, labels []float64, scores [][]float64) {
	kernel.Sub(dst, scores[0], labels)
	kernel.Abs(dst, dst)
}

// Gradients sets dst to the sign of score - label.
func (Absolute) Gradients(dst [][]float64, labels []float64, scores [][]float64) {
	slopes(dst[0], labels, scores[0], -1, 1)
}

// slopes sets dst to under or over as the score is under or over the label. A
// row on its kink gets 0, so that a label that is mostly one value can still be split.
func slopes(dst, labels, scores []float64, under, over float64) {
	kernel.Sub(dst, scores, labels)
	kernel.BySign(dst, dst, under, 0, over)
}

func addPinball(dst, labels, scores []float64, level float64) {
	eachBlock(len(dst), func(lo, hi int) {
		var misses, terms block
		miss, term := misses[:hi-lo], terms[:hi-lo]
		kernel.Sub(miss, scores[lo:], labels[lo:])
		kernel.BySign(term, miss, -level, 0, 1-level)
		kernel.Mul(term, term, miss)
		kernel.Add(dst[lo:hi], dst[lo:], term)
	})
}

// Quantile is the pinball loss, summed over its levels, with a score for each.
type Quantile struct {
	// Levels ascend, between 0 and 1. None means the median.
	Levels []float64 `json:"levels"`
}

// Name is "quantile".
func (Quantile) Name() string { return "quantile" }

// OutputLevels is Levels, or 0.5 alone.
func (q Quantile) OutputLevels() []float64 { return orMiddle(q.Levels) }

func (q Quantile) kinkLevels() []float64 { return q.OutputLevels() }

// Outputs is the number of levels.
func (q Quantile) Outputs() int { return len(q.OutputLevels()) }

// Check refuses levels out of range or out of order.
func (q Quantile) Check() error { return checkLevels(q.Name(), q.Levels) }

// Link sorts each row's quantiles, so that none cross. That never raises its loss.
func (Quantile) Link(scores [][]float64) { sortOutputs(scores) }

// Values sets dst to the sum of each level's pinball loss.
func (q Quantile) Values(dst, labels []float64, scores [][]float64) {
	clear(dst)
	for k, level := range q.OutputLevels() {
		addPinball(dst, labels, scores[k], level)
	}
}

// Gradients sets dst to -level under the label and to 1 - level over it.
func (q Quantile) Gradients(dst [][]float64, labels []float64, scores [][]float64) {
	for k, level := range q.OutputLevels() {
		slopes(dst[k], labels, scores[k], -level, 1-level)
	}
}

// Expectile is the squared error, times the level where the score is under the
// label and 1 - level where it is over, summed over the levels.
type Expectile struct {
	// Levels ascend, between 0 and 1. None means 0.5, which is the mean.
	Levels []float64 `json:"levels"`
}

// Name is "expectile".
func (Expectile) Name() string { return "expectile" }

// OutputLevels is Levels, or 0.5 alone.
func (e Expectile) OutputLevels() []float64 { return orMiddle(e.Levels) }

// Outputs is the number of levels.
func (e Expectile) Outputs() int { return len(e.OutputLevels()) }

// Check refuses levels out of range or out of order.
func (e Expectile) Check() error { return checkLevels(e.Name(), e.Levels) }

// Link sorts each row's expectiles, so that none cross.
func (Expectile) Link(scores [][]float64) { sortOutputs(scores) }

// Values sets dst to the sum of each level's loss.
func (e Expectile) Values(dst, labels []float64, scores [][]float64) {
	clear(dst)
	eachBlock(len(dst), func(lo, hi int) {
		var misses, terms block
		miss, term := misses[:hi-lo], terms[:hi-lo]
		for k, level := range e.OutputLevels() {
			kernel.Sub(miss, scores[k][lo:], labels[lo:])
			kernel.BySign(term, miss, level, 0, 1-level)
			kernel.Mul(term, term, miss)
			kernel.Mul(term, term, miss)
			kernel.Add(dst[lo:hi], dst[lo:], term)
		}
	})
}

// Gradients sets dst to score - label, times twice the row's factor.
func (e Expectile) Gradients(dst [][]float64, labels []float64, scores [][]float64) {
	for k, level := range e.OutputLevels() {
		gradientsAlone(dst[k], labels, scores[k], func(gradients, curvatures, labels, scores []float64) {
			expectileDerivatives(gradients, curvatures, labels, scores, level)
		})
	}
}

// Derivatives also sets curvatures to twice the row's factor.
func (e Expectile) Derivatives(gradients, curvatures [][]float64, labels []float64, scores [][]float64) {
	for k, level := range e.OutputLevels() {
		expectileDerivatives(gradients[k], curvatures[k], labels, scores[k], level)
	}
}

func expectileDerivatives(gradients, curvatures, labels, scores []float64, level float64) {
	kernel.Sub(gradients, scores, labels)
	kernel.BySign(curvatures, gradients, 2*level, 1, 2*(1-level))
	kernel.Mul(gradients, gradients, curvatures)
}

func orMiddle(levels []float64) []float64 {
	if len(levels) == 0 {
		return middleLevel
	}
	return levels
}

func checkLevels(name string, levels []float64) error {
	if len(levels) > MaxLevels {
		return fmt.Errorf("%s loss takes at most %d levels, not %d", name, MaxLevels, len(levels))
	}
	for k, level := range levels {
		switch {
		case !(level > 0 && level < 1):
			return fmt.Errorf("%s levels must be above 0 and below 1, not %v", name, level)
		case k > 0 && level == levels[k-1]:
			return fmt.Errorf("the %s level %v is given twice", name, level)
		case k > 0 && level < levels[k-1]:
			return fmt.Errorf("%s levels must ascend, but %v follows %v", name, level, levels[k-1])
		}
	}
	return nil
}

// sortOutputs sorts by insertion, because a row's outputs are seldom far out of order.
func sortOutputs(scores [][]float64) {
	for next := 1; next < len(scores); next++ {
		for i, score := range scores[next] {
			k := next
			for ; k > 0 && scores[k-1][i] > score; k-- {
				scores[k][i] = scores[k-1][i]
			}
			scores[k][i] = score
		}
	}
}
