package spline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/kernel"
)

func init() {
	learner.Register(Terms{}.Kind(), learner.Kind{
		Decode:  decode,
		Combine: func(all []learner.Function, _ learner.Shape) learner.Scorer { return Collapse(all) },
	})
}

// Term is a function of one feature, for one output.
type Term struct {
	Output  int `json:"output"`
	Feature int `json:"feature"`
	// Between Knots[i] and Knots[i+1] a number adds a cubic in t, which runs from 0
	// to 1 there; Pieces[4i+k] multiplies its k-th power. Beyond the ends the curve is flat.
	Knots  []float64 `json:"knots,omitempty"`
	Pieces []float64 `json:"pieces,omitempty"`
	// Levels is what each level of a text adds.
	Levels []float64 `json:"levels,omitempty"`
	// Missing is what a missing or new value adds.
	Missing float64 `json:"missing"`
	// Mean is the term's mean on the training rows, so At(x) - Mean is its exact
	// SHAP value.
	Mean float64 `json:"mean"`
}

// order is how many coefficients a cubic has.
const order = 4

func pieceCount(knots []float64) int { return max(1, len(knots)-1) }

// locate returns the piece that a number falls in, and how far along it.
func locate(knots []float64, value float64) (piece int, t float64) {
	switch last := len(knots) - 1; {
	case value <= knots[0] || last == 0:
		return 0, 0
	case value >= knots[last]:
		return last - 1, 1
	}
	for span := len(knots); span > 1; span -= span / 2 {
		if knots[piece+span/2] <= value {
			piece += span / 2
		}
	}
	return piece, (value - knots[piece]) / (knots[piece+1] - knots[piece])
}

func cubic(c []float64, t float64) float64 {
	return c[0] + float64(t*(c[1]+float64(t*(c[2]+float64(t*c[3])))))
}

// At returns the term for a feature's value as a row holds it.
func (t *Term) At(value float64) float64 {
	switch {
	case t.Knots != nil && !math.IsNaN(value):
		piece, along := locate(t.Knots, value)
		return cubic(t.Pieces[order*piece:], along)
	case value >= 0 && value < float64(len(t.Levels)):
		return t.Levels[int(value)]
	default:
		return t.Missing
	}
}

func (t Term) scaled(factor float64) Term {
	t.Pieces, t.Levels, t.Missing, t.Mean = slices.Clone(t.Pieces), slices.Clone(t.Levels), factor*t.Missing, factor*t.Mean
	kernel.Scale(t.Pieces, factor, t.Pieces)
	kernel.Scale(t.Levels, factor, t.Levels)
	return t
}

// Terms is the function of one round, with a term for each output, or of many.
type Terms []Term

// Kind is "spline".
func (Terms) Kind() string { return "spline" }

// AddRow adds each term to its output.
func (terms Terms) AddRow(scores, row []float64) {
	for i := range terms {
		t := &terms[i]
		scores[t.Output] += t.At(row[t.Feature])
	}
}

// AddBatch is AddRow on the rows of columns from first on.
func (terms Terms) AddBatch(scores [][]float64, columns []data.Column, first int) {
	var buffer [learner.BlockRows]float64
	for i := range terms {
		t, c, sums := &terms[i], &columns[terms[i].Feature], scores[terms[i].Output]
		if c.Codes != nil {
			for row, code := range c.Codes[first:][:len(sums)] {
				sums[row] += t.At(float64(code))
			}
			continue
		}
		for lo := 0; lo < len(sums); lo += len(buffer) {
			for row, value := range c.Floats(first+lo, first+min(lo+len(buffer), len(sums)), buffer[:]) {
				sums[lo+row] += t.At(value)
			}
		}
	}
}

// Scaled shares the knots and copies the rest.
func (terms Terms) Scaled(factor float64) learner.Function {
	scaled := make(Terms, len(terms))
	for i, t := range terms {
		scaled[i] = t.scaled(factor)
	}
	return scaled
}

// Collapse adds up the functions that are [Terms], in order of output and feature.
// A feature has several terms only if its rounds were trained on different rows.
func Collapse(functions []learner.Function) Terms {
	var all, sums Terms
	for _, function := range functions {
		terms, _ := function.(Terms)
		all = append(all, terms...)
	}
	compare := func(a, b Term) int {
		return cmp.Or(cmp.Compare(a.Output, b.Output), cmp.Compare(a.Feature, b.Feature), slices.Compare(a.Knots, b.Knots))
	}
	slices.SortStableFunc(all, compare)
	for i, t := range all {
		if i == 0 || compare(all[i-1], t) != 0 {
			sums = append(sums, t.scaled(1))
			continue
		}
		sum := &sums[len(sums)-1]
		kernel.Add(sum.Pieces, sum.Pieces, t.Pieces)
		kernel.Add(sum.Levels, sum.Levels, t.Levels)
		sum.Missing, sum.Mean = sum.Missing+t.Missing, sum.Mean+t.Mean
	}
	return sums
}

func decode(text json.RawMessage, shape learner.Shape) (learner.Function, error) {
	var terms Terms
	if err := json.Unmarshal(text, &terms); err != nil {
		return nil, err
	}
	for i := range terms {
		t := &terms[i]
		if t.Output < 0 || t.Output >= shape.Outputs || t.Feature < 0 || t.Feature >= len(shape.Features) {
			return nil, fmt.Errorf("a spline's output %d or feature %d is out of range", t.Output, t.Feature)
		}
		if feature := &shape.Features[t.Feature]; !t.suits(feature) {
			return nil, fmt.Errorf("a spline does not suit column %q", feature.Name)
		}
	}
	return terms, nil
}

func (t *Term) suits(feature *data.Feature) bool {
	if feature.Kind == data.Text {
		return t.Knots == nil && t.Pieces == nil && len(t.Levels) == len(feature.Levels)
	}
	return t.Levels == nil && len(t.Pieces) == order*pieceCount(t.Knots) && len(t.Knots) > 0 &&
		slices.IsSorted(t.Knots) && !math.IsInf(t.Knots[len(t.Knots)-1]-t.Knots[0], 0)
}
