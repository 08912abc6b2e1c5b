package linear

import (
	"math"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/internal/kernel"
)

// The levels of a [Column] that does not mark one of a text's levels.
const (
	// Number is a numeric feature's own value.
	Number = -1
	// IsMissing is 0 wherever the feature is present.
	IsMissing = -2
)

// Column is one column of a design, in the table's own units.
type Column struct {
	Feature int32
	// Level is Number, IsMissing, or the level on which the column is 1 and not 0.
	Level int32
	// Fill is the column's value where the feature is missing or infinite.
	Fill float64
	// Mean is the column's mean on the training rows.
	Mean float64
	// Centre is subtracted before a coefficient is applied, which keeps the digits
	// of a column that lies far from zero. It is 0 for a sparse column.
	Centre float64
	// Spread is a Number's standard deviation on the training rows, and otherwise 0.
	Spread float64
}

// At returns the column, less its centre, for a feature's value as a row holds it.
func (c *Column) At(value float64) float64 {
	switch {
	case !isFinite(value):
		return c.Fill - c.Centre
	case c.Level == Number:
		return value - c.Centre
	case c.Level >= 0 && value == float64(c.Level):
		return 1 - c.Centre
	default:
		return -c.Centre
	}
}

func isFinite(value float64) bool { return !math.IsNaN(value - value) }

// Model is the function of one linear round. It lists only the columns that the
// round touched. [Collapse] adds rounds up, feature by feature.
type Model struct {
	Columns []Column
	// Output k is Intercepts[k] plus the sum of Coefficients[k][j] * Columns[j].At(x).
	Intercepts   []float64
	Coefficients [][]float64
}

// Kind is "linear".
func (Model) Kind() string { return "linear" }

// AddRow adds the function's value on one row of features to scores.
func (m Model) AddRow(scores, row []float64) {
	for k, sum := range m.Intercepts {
		for j, coefficient := range m.Coefficients[k] {
			c := &m.Columns[j]
			sum += float64(coefficient * c.At(row[c.Feature]))
		}
		scores[k] += sum
	}
}

// Scaled shares the columns and copies the coefficients.
func (m Model) Scaled(factor float64) learner.Function {
	scaled := newModel(m.Columns, len(m.Intercepts))
	kernel.Scale(scaled.Intercepts, factor, m.Intercepts)
	for k := range m.Coefficients {
		kernel.Scale(scaled.Coefficients[k], factor, m.Coefficients[k])
	}
	return scaled
}

func newModel(columns []Column, outputs int) Model {
	numbers, width := make([]float64, outputs*(1+len(columns))), len(columns)
	m := Model{columns, numbers[:outputs:outputs], make([][]float64, outputs)}
	for k := range m.Coefficients {
		m.Coefficients[k] = numbers[outputs+k*width:][:width:width]
	}
	return m
}
