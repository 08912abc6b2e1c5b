package boost

import (
	"math"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/internal/exact"
	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
	"github.com/coppice-ml/coppice/internal/random"
	"github.com/coppice-ml/coppice/internal/team"
	"github.com/coppice-ml/coppice/loss"
)

// residuals shows learners the objective's derivatives on a round's sample of rows.
type residuals struct {
	objective *loss.Objective
	rows      *learner.Data
	method    *Method
	round     int

	// A row's factor is 0 if it is not drawn, and otherwise undoes its chance of
	// being drawn as far as that differs between rows.
	factors  []float64
	sample   []uint64
	meanSize float64
	totals   *exact.Totals
	buffers  [][]float64 // two for each worker

	sizing, drawing *team.Sweep
}

func newResiduals(objective *loss.Objective, rows *learner.Data, method *Method) *residuals {
	r := &residuals{objective: objective, rows: rows, method: method}
	if method.RowFraction < 1 {
		r.factors, r.sample = memory.Make[float64](rows.Rows), make([]uint64, (rows.Rows+63)/64)
		r.totals, r.buffers = exact.NewTotals(1, rows.Pool, rows.Reducer), memory.Matrix[float64](2*rows.Pool.Size(), team.BlockRows)
		r.sizing, r.drawing = team.NewSweep(rows.Pool, r.sizeBlock), team.NewSweep(rows.Pool, r.drawBlock)
	}
	return r
}

func (r *residuals) Round() int       { return r.round }
func (r *residuals) Seed() uint64     { return random.Stream(r.method.Seed).At(r.round) }
func (r *residuals) Sample() []uint64 { return r.sample }

func (r *residuals) Read(worker int, direction learner.Direction, output, lo, hi int) (gradients, weights []float64) {
	gradients, weights = r.objective.Derivatives(worker, output, lo, hi)
	if weights == nil || direction != learner.Newton {
		if weights = r.objective.Weights; weights != nil {
			weights = weights[lo:hi]
		}
	}
	if r.factors == nil {
		return gradients, weights
	}
	factors, sampled, sampledWeights := r.factors[lo:hi], r.buffers[2*worker][:hi-lo], r.buffers[2*worker+1][:hi-lo]
	kernel.Mul(sampled, gradients, factors)
	if weights == nil {
		return sampled, factors
	}
	kernel.Mul(sampledWeights, weights, factors)
	return sampled, sampledWeights
}

// begin draws a round's sample.
func (r *residuals) begin(round int) {
	r.round = round
	if r.factors == nil {
		return
	}
	if r.method.SampleByGradient {
		r.sizing.Run(0, r.rows.Rows)
		r.meanSize = r.totals.Collect()[0].Value() / float64(r.rows.AllRows)
	}
	r.drawing.Run(0, r.rows.Rows)
}

// sizeBlock leaves the size of each row's gradient in factors.
func (r *residuals) sizeBlock(worker, lo, hi int) {
	sizes := r.factors[lo:hi]
	clear(sizes)
	for output := range r.rows.Loss.Outputs {
		gradients, _ := r.objective.Derivatives(worker, output, lo, hi)
		for i, gradient := range gradients {
			sizes[i] += math.Abs(gradient)
		}
	}
	r.totals.Of(worker)[0].Add(sizes)
}

func (r *residuals) drawBlock(_, lo, hi int) {
	stream, share := random.Stream(r.Seed()).Fork(-1), r.method.RowFraction
	for ; lo < hi; lo += 64 {
		var word uint64
		factors := r.factors[lo:min(lo+64, hi)]
		for i := range factors {
			chance, factor := share, 1.0
			if r.meanSize > 0 {
				// Half the chance is the same for all rows, which bounds the factors.
				chance = min(1, share*(1+factors[i]/r.meanSize)/2)
				factor = 1 / chance
			}
			drawn := math.Float64bits(stream.Uniform(r.rows.FirstRow+lo+i)-chance) >> 63
			word, factors[i] = word|drawn<<(i&63), math.Float64frombits(math.Float64bits(factor)&-drawn)
		}
		r.sample[lo/64] = word
	}
}
