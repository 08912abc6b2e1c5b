package linear

import (
	"context"
	"errors"
	"math"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/internal/algebra"
	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
)

// method is what tells the linear learners apart.
type method interface {
	learner.Smoother
	// solve sets beta to the round's coefficients, given Xᵀr/n.
	solve(beta, pull []float64)
	// gramCosts says how many of the Gram matrix's rows a condensed round reads,
	// and whether the method has to make that matrix anyway.
	gramCosts() (rows int, needed bool)
}

// trainer fits each output on the rows. It is also the step that it returns.
type trainer struct {
	*design
	method    method
	direction learner.Direction
	loss      learner.LossTraits

	residuals learner.Residuals
	output    int // being solved for
	projector *projector
	betas     [][]float64
	largest   []float64

	onFitted, onWatched *multiplier
}

func bind(ctx context.Context, rows *learner.Data, options Options, direction learner.Direction, newMethod func(*trainer) method) (learner.Trainer, error) {
	direction, err := direction.Resolve(learner.Gradient, rows.Loss)
	if err != nil {
		return nil, err
	}
	if rows.Loss.Quadratic {
		direction = learner.Gradient // which is then the same
	}
	d, err := designOf(ctx, rows, options)
	if err != nil {
		return nil, err
	}
	outputs := rows.Loss.Outputs
	t := &trainer{design: d, direction: direction, loss: rows.Loss, betas: memory.Matrix[float64](outputs, d.width()), largest: make([]float64, outputs)}
	t.projector = d.newProjector(outputs, func(worker, output, lo, hi int) (gradients, weights []float64) {
		return t.residuals.Read(worker, t.direction, output, lo, hi)
	})
	t.onFitted, t.onWatched = d.newMultiplier(d.fitted, outputs), d.newMultiplier(d.watched, outputs)
	t.method = newMethod(t)
	return t, nil
}

// curvatures weighs the rows for the output being solved for.
func (t *trainer) curvatures(worker, lo, hi int) []float64 {
	_, weights := t.residuals.Read(worker, learner.Newton, t.output, lo, hi)
	return weights
}

var errOverflow = errors.New("training diverged: the gradients are no longer finite; lower the learning rate or use a line search")

func (t *trainer) Fit(residuals learner.Residuals) (learner.Step, error) {
	t.residuals = residuals
	for k, p := range t.projector.run() {
		if !isFinite(kernel.MaxAbs(p.sums)) {
			return nil, errOverflow
		}
		clear(t.betas[k])
		if p.weight > 0 && !t.isRounding(p.sums, p.size) {
			t.output = k
			kernel.Scale(p.sums, -1/p.weight, p.sums)
			t.method.solve(t.betas[k], p.sums)
		}
	}
	t.onFitted.run(t.betas...)
	if t.direction == learner.Newton && !math.IsInf(t.loss.MaxStep, 0) {
		t.bound()
	}
	t.onWatched.run(t.betas...)
	return t, nil
}

// isRounding says that nothing is left to fit in the products of the columns with
// terms of some size. Their rounding errors need not lie in the span of the rows,
// and a line search along them would blow up the coefficients of collinear columns.
func (d *design) isRounding(products []float64, size float64) bool {
	for j, product := range products {
		if math.Abs(product) > 0x1p-46*size*math.Sqrt(d.squares[j]) {
			return false
		}
	}
	return isFinite(size)
}

// bound shortens a Newton step, which has no limit where the curvature fades.
func (t *trainer) bound() {
	for k, values := range t.onFitted.values {
		t.largest[k] = kernel.MaxAbs(values)
	}
	algebra.Reduce(t.reducer, t.largest, kernel.Max)
	for k, largest := range t.largest {
		if largest > t.loss.MaxStep {
			kernel.Scale(t.betas[k], t.loss.MaxStep/largest, t.betas[k])
			kernel.Scale(t.onFitted.values[k], t.loss.MaxStep/largest, t.onFitted.values[k])
		}
	}
}

func (t *trainer) Values(output, lo, hi int, _ []float64) []float64 {
	if rows := t.fitted.rows; lo >= rows {
		return t.onWatched.values[output][lo-rows : hi-rows]
	}
	return t.onFitted.values[output][lo:hi]
}

func (t *trainer) Function() learner.Function { return t.model(t.betas) }

func (t *trainer) Freedom(multiplier float64) (float64, error) { return t.method.Freedom(multiplier) }

// Condense chooses the Gram form if it will take less time.
func (t *trainer) Condense(residuals learner.Residuals, rounds int) learner.Condensed {
	const perEntry = 0.25 // nanoseconds, as in costs
	if len(t.columns) > MaxSpectrum {
		return nil
	}
	costs := t.costs()
	rows, needed := t.method.gramCosts()
	saving := float64(rounds) * (costs.rowRound - float64(perEntry*float64(rows*t.width())))
	if !needed && saving < min(costs.packedGram, costs.sparseGram) {
		return nil
	}
	t.residuals = residuals
	p := t.projector.run()[0]
	c := &condensed{trainer: t, gram: t.gram(), size: p.size / p.weight, pull: make([]float64, t.width()), moved: make([]float64, t.width())}
	c.total = make([]float64, t.width())
	kernel.Scale(c.pull, -1/p.weight, p.sums)
	return c
}

// condensed keeps Xᵀr/n in place of the residuals.
type condensed struct {
	*trainer
	gram        []float64
	pull, moved []float64 // moved is Γ times the round's coefficients
	total       []float64 // of all rounds' coefficients
	size        float64   // of the first residuals
}

func (c *condensed) Fit() (h learner.Function, slope, bend float64) {
	beta, size := c.betas[0], c.size
	for j, total := range c.total {
		size += float64(math.Abs(total) * math.Sqrt(c.squares[j]))
	}
	clear(beta)
	if !c.isRounding(c.pull, size) {
		c.method.solve(beta, c.pull)
	}
	clear(c.moved)
	for j, coefficient := range beta {
		if coefficient != 0 {
			kernel.AddScaled(c.moved, c.moved, coefficient, c.gram[j*len(beta):])
		}
	}
	return c.Function(), -c.all.Weight * kernel.Inner(beta, c.pull), c.all.Weight * kernel.Inner(beta, c.moved)
}

func (c *condensed) Advance(multiplier float64) {
	kernel.AddScaled(c.pull, c.pull, -multiplier, c.moved)
	kernel.AddScaled(c.total, c.total, multiplier, c.betas[0])
}
