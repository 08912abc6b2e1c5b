package linear

import (
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/internal/algebra"
	"github.com/coppice-ml/coppice/internal/kernel"
)

// tracer follows the degrees of freedom of a spectral filter. As is usual, the
// starting constant is not counted.
type tracer struct {
	design    *design
	iteration Iteration
	spectrum  *spectrum
	left      []float64
}

func (t *tracer) Freedom(multiplier float64) (float64, error) {
	if t.spectrum == nil {
		var err error
		if t.spectrum, err = t.design.spectrum(false); err != nil {
			return 0, fmt.Errorf("stopping by AIC: %w", err)
		}
		t.left = slices.Repeat([]float64{1}, len(t.spectrum.values))
	}
	var trace float64
	t.iteration.Step = multiplier
	for j, d := range t.spectrum.values {
		t.left[j] *= 1 - t.iteration.share(d)
		trace += 1 - t.left[j]
	}
	return trace, nil
}

// descent is the method of [Learner].
type descent struct{ tracer }

func (*descent) solve(beta, pull []float64) { copy(beta, pull) }

func (d *descent) gramCosts() (int, bool) { return d.design.width(), false }

// ridge is the method of [Ridge]. A round that samples rows still solves with the
// Gram matrix of them all, which its own would only estimate.
type ridge struct {
	tracer
	// Only one of these is set: a Gram matrix for each round, a product for a
	// design too wide to factorise, or neither.
	gramMaker *gramMaker
	product   func(beta []float64) []float64

	factored        bool
	cholesky        algebra.Cholesky
	rest, direction []float64
}

func newRidge(t *trainer, l2 float64) method {
	const alwaysFactorised = 1024
	r, weigh := &ridge{tracer: tracer{design: t.design, iteration: Iteration{Ridge: true, L2: l2}}}, t.ownWeights
	if t.direction == learner.Newton {
		weigh = t.curvatures
	}
	switch columns := len(t.columns); {
	case columns > MaxSpectrum || columns > max(alwaysFactorised, t.all.Rows):
		r.product, r.rest, r.direction = t.newGramProduct(weigh), make([]float64, t.width()), make([]float64, t.width())
	case t.direction == learner.Newton:
		r.gramMaker = t.newGramMaker(weigh)
	}
	return r
}

func (r *ridge) gramCosts() (int, bool) {
	if r.product != nil {
		return math.MaxInt32 / r.design.width(), false // it would not use the matrix
	}
	return r.design.width(), true
}

func (r *ridge) solve(beta, pull []float64) {
	switch {
	case r.product != nil:
		r.conjugateGradients(beta, pull)
		return
	case r.gramMaker != nil:
		r.cholesky.Factor(r.gramMaker.run(), len(beta), r.iteration.L2)
	case !r.factored:
		r.cholesky.Factor(r.design.gram(), len(beta), r.iteration.L2)
		r.factored = true
	}
	r.cholesky.Solve(beta, pull)
}

// conjugateGradients starts from zero, so it stays in the span of the rows. If it
// runs out of steps, later rounds fit what it has left.
func (r *ridge) conjugateGradients(beta, pull []float64) {
	const tolerance, mostSteps = 1e-10, 1000
	unit := kernel.MaxAbs(pull)
	kernel.Scale(r.rest, 1/unit, pull)
	copy(r.direction, r.rest)
	square := kernel.Inner(r.rest, r.rest)
	enough := tolerance * tolerance * square
	for step := 0; step < mostSteps && square > enough; step++ {
		moved := r.product(r.direction)
		kernel.AddScaled(moved, moved, r.iteration.L2, r.direction)
		bend := kernel.Inner(r.direction, moved)
		if !(bend > 0x1p-46*r.design.squares[0]*kernel.Inner(r.direction, r.direction)) {
			return // only rounding in the null space is left
		}
		kernel.AddScaled(beta, beta, unit*square/bend, r.direction)
		kernel.AddScaled(r.rest, r.rest, -square/bend, moved)
		before := square
		square = kernel.Inner(r.rest, r.rest)
		kernel.AddScaled(r.direction, r.rest, square/before, r.direction)
	}
}

// selection is the method of [Componentwise].
type selection struct {
	design  *design
	squarer *algebra.Summer // under the Newton direction
	squares []float64
	chosen  int

	// hat has a row for each column chosen so far. It takes the coefficients of a
	// signal to those fitted to it, and has the same trace as the hat matrix.
	hat     []hatRow
	product func(beta []float64) []float64
}

type hatRow struct {
	position  int
	row, gram []float64
}

func newSelection(t *trainer) method {
	s := &selection{design: t.design, squares: slices.Clone(t.squares)}
	if t.direction == learner.Newton {
		s.squarer = t.newSquarer(t.curvatures)
	}
	return s
}

func (*selection) gramCosts() (int, bool) { return 8, false }

func (s *selection) solve(beta, pull []float64) {
	if d := s.design; s.squarer != nil {
		d.meanSquares(s.squares, s.squarer.Run())
		kernel.Mul(s.squares, s.squares, d.factors)
		kernel.Mul(s.squares, s.squares, d.factors)
	}
	// Collinear columns tie but for rounding, which must not choose among them.
	const tie = 1 + 0x1p-36
	best := 0.0
	s.chosen = 0
	for j, square := range s.squares {
		if size := math.Abs(pull[j]) / math.Sqrt(square); square > 0 && size > best*tie {
			s.chosen, best = j, size
		}
	}
	if best > 0 {
		beta[s.chosen] = pull[s.chosen] / s.squares[s.chosen]
	}
}

func (s *selection) Freedom(multiplier float64) (float64, error) {
	if s.chosen > 0 {
		h := s.hatRow(s.chosen)
		share := multiplier / h.gram[h.position]
		kernel.AddScaled(h.row, h.row, -multiplier, h.row)
		kernel.AddScaled(h.row, h.row, share, h.gram)
		for _, other := range s.hat {
			if other.position != h.position {
				kernel.AddScaled(h.row, h.row, -share*h.gram[other.position], other.row)
			}
		}
	}
	var trace float64
	for _, h := range s.hat {
		trace += h.row[h.position]
	}
	s.chosen = 0
	return trace, nil
}

func (s *selection) hatRow(position int) hatRow {
	if at := slices.IndexFunc(s.hat, func(h hatRow) bool { return h.position == position }); at >= 0 {
		return s.hat[at]
	}
	d := s.design
	h := hatRow{position: position, row: make([]float64, d.width())}
	if d.knownGram != nil {
		h.gram = d.knownGram[position*d.width():][:d.width()]
	} else {
		if s.product == nil {
			s.product = d.newGramProduct(d.ownWeights)
		}
		h.row[position] = 1
		h.gram = slices.Clone(s.product(h.row))
		h.row[position] = 0
	}
	s.hat = append(s.hat, h)
	return h
}
