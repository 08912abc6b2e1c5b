package loss

import (
	"math"

	"github.com/coppice-ml/coppice/internal/kernel"
)

// Relative tolerances. A smooth search ends with a correction, which leaves an
// error far below its tolerance.
const (
	roundTolerance    = 1e-6
	leafTolerance     = 1e-9
	constantTolerance = 1e-14
)

// absent stands in for a share or mean of 0, whose logarithm would be the best
// constant: a class that a fold happens to lack, or counts that are all 0.
const absent = 1e-9

// BestConstant returns, for each output, the number whose addition to every
// score minimises the loss.
func (o *Objective) BestConstant() []float64 {
	if starter, ok := o.Loss.(Starter); ok {
		return starter.Start(o)
	}
	best := make([]float64, len(o.Scores))
	for k := range best {
		if loss, ok := o.Loss.(kinked); ok {
			best[k] = o.residuals().constant(k, loss.kinkLevels()[k])
		} else {
			best[k] = o.descendToConstant(k, 0)
		}
	}
	return best
}

func (o *Objective) descendToConstant(output int, start float64) float64 {
	d := newDescent(start, math.Inf(-1), math.Inf(1), constantTolerance)
	unit := make(Constant, len(o.Scores))
	unit[output] = 1
	for !d.done {
		found, _ := o.probe(unit, d.at)
		d.firstMove = math.Abs(found.slope) / o.weight
		d.observe(found)
	}
	return d.at
}

// Constant is the step that has one value for each output on every row.
type Constant []float64

// Values fills buf.
func (c Constant) Values(output, lo, hi int, buf []float64) []float64 {
	fill(buf[:hi-lo], c[output])
	return buf[:hi-lo]
}

// Search returns the multiplier of step, at least 0, that minimises the loss
// without moving any score by more than MaxStep. A near guess saves passes.
// Under LambdaRank, which has no value to minimise, it is 1.
func (o *Objective) Search(step Step, guess float64) float64 {
	if !(guess > 0 && guess < farthest) {
		guess = 1
	}
	bound := MaxStep(o.Loss)
	switch loss := o.Loss.(type) {
	case Squared:
		found, _ := o.probe(step, 0)
		return QuadraticMinimum(found.slope, found.bend)
	case kinked:
		return o.residuals().multiplier(step, loss.kinkLevels(), guess)
	case LambdaRank:
		return 1
	case Cox:
		bound = min(bound, o.riskSets.aim(step))
	}
	found, largest := o.probe(step, guess)
	if largest == 0 {
		return 0
	}
	d := newDescent(guess, 0, bound/largest, roundTolerance)
	if d.fade = faded; d.at != guess {
		found, _ = o.probe(step, d.at)
	}
	if move := -found.slope / found.bend; o.trustsOneLook() && math.Abs(move) <= d.at/64 && d.at+move < d.upper {
		return d.at + move
	}
	for d.observe(found); !d.done; d.observe(found) {
		found, _ = o.probe(step, d.at)
	}
	return d.at
}

// trustsOneLook says that one short Newton step ends a search. It leaves a
// relative error near 1e-5, which on a large table saves a pass and changes nothing.
func (o *Objective) trustsOneLook() bool {
	const largeTable = 8192
	switch o.Loss.(type) {
	case Logistic, Softmax, Poisson, Gamma, Tweedie:
		return o.allRows >= largeTable
	}
	return false
}

// QuadraticMinimum is the line search of a parabola with that slope and bend at 0.
func QuadraticMinimum(slope, bend float64) float64 {
	if slope >= 0 || bend <= 0 {
		return 0
	}
	return -slope / bend
}

// probe returns the derivatives of the total loss by the multiplier, and the
// step's largest magnitude.
func (o *Objective) probe(step Step, multiplier float64) (found look, largest float64) {
	if o.riskSets != nil {
		return o.riskSets.probe(multiplier)
	}
	sums := o.sweep(o.probing, step, multiplier)
	return lookOf(&sums[0], &sums[1]), sums[2].Max
}

func (o *Objective) probeBlock(worker, lo, hi int) {
	s, n, sums := &o.scratch[worker], hi-lo, o.totals.Of(worker)
	scores, gradients, curvatures := s.scores.sized(n), s.gradients.sized(n), s.curvatures.sized(n)
	step := o.move(s, scores, lo, hi)
	for _, h := range step {
		sums[2].Cover(h)
	}
	bends := s.terms[:n]
	if coupled, ok := o.Loss.(Coupled); ok {
		o.Loss.Gradients(gradients, o.Labels[lo:hi], scores)
		coupled.Bend(bends, o.Labels[lo:hi], gradients, step)
	} else if o.derive(gradients, curvatures, o.Labels[lo:hi], scores) {
		for k, h := range step {
			kernel.Mul(curvatures[k], curvatures[k], h)
		}
		bends = rowProducts(curvatures, step)
	} else if o.Quadratic() {
		kernel.Mul(bends, step[0], step[0])
	} else {
		bends = nil
	}
	sums[0].Add(o.weigh(rowProducts(gradients, step), lo))
	sums[1].Add(o.weigh(bends, lo))
}

// rowProducts returns each row's sum over the outputs of x*y. It overwrites x.
func rowProducts(x, y [][]float64) []float64 {
	for k := range x {
		kernel.Mul(x[k], x[k], y[k])
		if k > 0 {
			kernel.Add(x[0], x[0], x[k])
		}
	}
	return x[0]
}

// SearchLeaves sets values to the change in one output that minimises the loss
// of each leaf's rows, starting from the values it is given. It leaves them as
// they are under Cox and LambdaRank, whose leaves have no loss of their own.
func (o *Objective) SearchLeaves(output int, leafOf []uint16, values []float64) {
	switch loss := o.Loss.(type) {
	case Cox, LambdaRank:
	case kinked:
		o.residuals().leaves(output, loss.kinkLevels()[output], leafOf, values)
	default:
		if o.leafSearch == nil {
			o.leafSearch = newLeafSearch(o)
		}
		o.leafSearch.run(output, leafOf, values)
	}
}
