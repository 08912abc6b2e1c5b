package linear

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/coppice-ml/coppice/internal/algebra"
	"github.com/coppice-ml/coppice/internal/exact"
	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/team"
)

// MaxSpectrum bounds an exact spectrum: the design may have more rows than this,
// or more columns, but not both.
const MaxSpectrum = 4096

// CheckSpectrum refuses a design that is too large for an exact spectrum.
func CheckSpectrum(rows, columns int) error {
	if min(rows, columns) > MaxSpectrum {
		return fmt.Errorf("the design is too large for an exact spectrum: it has %d columns and more than %d rows, and one of the two must be at most %[2]d; drop columns, or stop by validation", columns, MaxSpectrum)
	}
	return nil
}

// spectrum is the positive eigenvalues of Γ, from the largest.
type spectrum struct {
	design *design
	values []float64
	// vectors, if wanted, are those of Γ, or of XXᵀ/n if byRows. Those of the null
	// space come last.
	vectors [][]float64
	byRows  bool
}

func (d *design) spectrum(withVectors bool) (*spectrum, error) {
	return d.spectrumBy(d.all.Rows < len(d.columns), withVectors)
}

func (d *design) spectrumBy(byRows, withVectors bool) (*spectrum, error) {
	if err := CheckSpectrum(d.all.Rows, len(d.columns)); err != nil {
		return nil, err
	}
	s := &spectrum{design: d, byRows: byRows}
	var err error
	if byRows {
		products, stride := d.rowGram()
		s.values, s.vectors, err = eigen(products, d.all.Rows, stride, withVectors)
	} else if len(d.columns) > 0 {
		s.values, s.vectors, err = eigen(slices.Clone(d.gram()[d.width()+1:]), len(d.columns), d.width(), withVectors)
	}
	if len(s.values) > 0 {
		rounding := s.values[0] * float64(len(s.values)+16) * 0x1p-51
		s.values = slices.DeleteFunc(s.values, func(value float64) bool { return value <= rounding })
	}
	return s, err
}

// eigen decomposes a symmetric matrix, given by its lower triangle, which it uses up.
func eigen(a []float64, n, stride int, withVectors bool) (values []float64, vectors [][]float64, err error) {
	var solver gonum.Implementation
	job, size := lapack.EVNone, []float64{0}
	if withVectors {
		job = lapack.EVCompute
	}
	values = make([]float64, n)
	solver.Dsyev(job, blas.Lower, n, a, stride, values, size, -1)
	if work := make([]float64, int(size[0])); !solver.Dsyev(job, blas.Lower, n, a, stride, values, work, len(work)) {
		return nil, nil, errors.New("the eigenvalues of the design could not be found; scale its columns")
	}
	slices.Reverse(values)
	for j := n - 1; j >= 0 && withVectors; j-- {
		vector := make([]float64, n)
		for i := range vector {
			vector[i] = a[i*stride+j]
		}
		vectors = append(vectors, vector)
	}
	return values, vectors, nil
}

// split returns the parts of a vector of the rows along each direction, and the
// square of what lies outside them all. An intercept takes its mean first.
func (s *spectrum) split(vector []float64) Signal {
	d, centred := s.design, slices.Clone(vector)
	if !d.NoIntercept {
		kernel.Standardise(centred, centred, exact.Total(d.reducer, vector)/d.all.Weight, 1)
	}
	square := []float64{kernel.Inner(centred, centred)}
	algebra.Reduce(d.reducer, square, kernel.Add)
	if s.byRows {
		centred = slices.Concat(team.Gather(d.reducer, centred)...)
	} else {
		centred = d.project(centred)[1:]
	}
	along := make([]float64, len(s.values))
	for j, value := range s.values {
		if along[j] = kernel.Inner(s.vectors[j], centred); !s.byRows {
			along[j] /= math.Sqrt(d.all.Weight * value)
		}
	}
	return Signal{Along: along, Outside: max(0, square[0]-kernel.Inner(along, along))}
}

// timesGram returns a Gram matrix, less the intercept's border, times a vector.
func timesGram(gram, vector []float64) []float64 {
	product, width := make([]float64, len(vector)), len(vector)+1
	for i := range product {
		product[i] = kernel.Inner(vector, gram[(i+1)*width+1:])
	}
	return product
}
