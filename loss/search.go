package loss

import (
	"math"

	"github.com/coppice-ml/coppice/internal/exact"
	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/team"
)

// Relative tolerances. A smooth search ends with a correction, which leaves an
// error far below its tolerance.
const (
	roundTolerance    = 1e-6
	leafTolerance     = 1e-9
	constantTolerance = 1e-14
)

// BestConstant returns, for each output, the number whose addition to every
// score minimises the loss.
func (o *Objective) BestConstant() []float64 {
	if starter, ok := o.Loss.(Starter); ok {
		return starter.Start(o)
	}
	best := make([]float64, len(o.Scores))
	for k := range best {
		d := descent{lower: math.Inf(-1), upper: math.Inf(1), tolerance: constantTolerance}
		unit := make(Constant, len(best))
		unit[k] = 1
		for !d.done {
			slope, bend, _ := o.probe(unit, d.at)
			if d.looks == 0 {
				d.unit = math.Abs(slope) / o.weight
			}
			d.observe(slope, bend)
		}
		best[k] = d.at
	}
	return best
}

// Constant is the step that has one value for each output on every row.
type Constant []float64

// Values fills buf.
func (c Constant) Values(output, lo, hi int, buf []float64) []float64 {
	buf = buf[:hi-lo]
	for i := range buf {
		buf[i] = c[output]
	}
	return buf
}

// Search returns the multiplier of step, at least 0, that minimises the loss
// without moving any score by more than MaxStep. A near guess saves passes.
func (o *Objective) Search(step Step, guess float64) float64 {
	if o.Quadratic() {
		slope, bend, _ := o.probe(step, 0)
		return QuadraticMinimum(slope, bend)
	}
	if !(guess > 0) {
		guess = 1
	}
	slope, bend, largest := o.probe(step, guess)
	if largest == 0 {
		return 0
	}
	d := descent{at: guess, upper: MaxStep(o.Loss) / largest, unit: guess / 1024, tolerance: roundTolerance}
	if d.at > d.upper {
		d.at = d.upper
		slope, bend, _ = o.probe(step, d.at)
	}
	for d.observe(slope, bend); !d.done; d.observe(slope, bend) {
		slope, bend, _ = o.probe(step, d.at)
	}
	return d.at
}

// QuadraticMinimum is the line search of a parabola with that slope and bend at 0.
func QuadraticMinimum(slope, bend float64) float64 {
	if slope >= 0 || bend <= 0 {
		return 0
	}
	return -slope / bend
}

// probe returns the first and second derivative of the total loss by the
// multiplier, and the step's largest magnitude.
func (o *Objective) probe(step Step, multiplier float64) (slope, bend, largest float64) {
	sums := o.sweep(o.probing, step, multiplier)
	return sums[0].Value(), sums[1].Value(), sums[2].Max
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
	} else if o.derive(gradients, curvatures, scores, lo, hi) {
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
// of each leaf's rows, starting from the values it is given.
func (o *Objective) SearchLeaves(output int, leafOf []uint16, values []float64) {
	descents := make([]descent, len(values))
	bound := MaxStep(o.Loss)
	for leaf, value := range values {
		descents[leaf] = descent{at: value, lower: -bound, upper: bound, unit: kernel.MaxAbs(values), tolerance: leafTolerance}
	}
	totals := exact.NewTotals(2*len(values), o.pool, o.reducer)
	probing := team.NewSweep(o.pool, func(worker, lo, hi int) {
		s, sums := &o.scratch[worker], totals.Of(worker)
		scores := s.scores.of(o.Scores, lo, hi)
		moved := s.terms[:hi-lo]
		for i, leaf := range leafOf[lo:hi] {
			moved[i] = scores[output][i] + values[leaf]
		}
		scores[output] = moved
		gradients, curvatures := s.gradients.sized(hi-lo), s.curvatures.sized(hi-lo)
		curved := o.deriveWeighted(gradients, curvatures, scores, lo, hi)
		for i, leaf := range leafOf[lo:hi] {
			if !descents[leaf].done {
				sums[2*int(leaf)].Add(gradients[output][i : i+1])
				if curved {
					sums[2*int(leaf)+1].Add(curvatures[output][i : i+1])
				}
			}
		}
	})
	for searching := true; searching; {
		probing.Run(0, len(o.Labels))
		sums := totals.Collect()
		searching = false
		for leaf := range descents {
			if d := &descents[leaf]; !d.done {
				d.observe(sums[2*leaf].Value(), sums[2*leaf+1].Value())
				values[leaf], searching = d.at, searching || !d.done
			}
		}
	}
}
