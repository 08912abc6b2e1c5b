package explain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/coppice-ml/coppice/data"
)

// Dependence is a model's mean prediction when one column is set to each of some
// values in every row.
type Dependence struct {
	Column data.Field
	// Values are quantiles of a number. For a text they are the codes of its commonest
	// levels, where NaN is missing. Labels spells each one.
	Values []float64
	Labels []string
	// Means is by output and value.
	Means [][]float64
}

const (
	dependencePoints = 32
	dependenceLevels = 12
	// dependenceRows is the most rows that a mean is taken over.
	dependenceRows = 2048
)

// Dependences returns the partial dependence on each of the named columns. It has
// no values for a column that the model does not use.
func (s *Sample) Dependences(ctx context.Context, names []string) ([]Dependence, error) {
	columns, err := data.IndexNames(Columns(s.model)).FindAll("the model", names)
	if err != nil {
		return nil, fmt.Errorf("dependence: %w", err)
	}
	all, thin := make([]Dependence, len(columns)), s.thinned(dependenceRows)
	return all, thin.eachColumn(ctx, columns, func(i int, rescore rescorer) {
		all[i] = thin.dependence(columns[i], s.grid(columns[i]), rescore)
	})
}

// thinned returns at most so many rows, evenly spaced, since the table may be sorted.
func (s *Sample) thinned(rows int) *Sample {
	if s.rows <= rows {
		return s
	}
	thin, kept := *s, make([]int32, rows)
	for i := range kept {
		kept[i] = int32(i * s.rows / rows)
	}
	thin.rows, thin.encoded, thin.scores = rows, (&data.Batch{Columns: s.encoded}).Take(kept).Columns, nil
	for _, scores := range s.scores {
		thin.scores = append(thin.scores, (&data.Column{Float64: scores}).Take(kept).Float64)
	}
	return &thin
}

func (s *Sample) dependence(column int, grid []float64, rescore rescorer) Dependence {
	feature := &s.features[column]
	d := Dependence{Column: feature.Field, Values: grid, Means: make([][]float64, len(s.scores))}
	values := make([]float64, s.rows)
	for _, value := range grid {
		fill(values, value)
		predictions := rescore(values)
		s.model.Link(predictions)
		for k := range predictions {
			d.Means[k] = append(d.Means[k], stat.Mean(predictions[k], nil))
		}
		d.Labels = append(d.Labels, spell(feature, value))
	}
	return d
}

func (s *Sample) grid(column int) []float64 {
	sorted := slices.Sorted(slices.Values(s.values[column]))
	if s.features[column].Kind == data.Text {
		return commonest(sorted, dependenceLevels)
	}
	sorted = slices.DeleteFunc(sorted, func(value float64) bool { return math.IsNaN(value - value) })
	if distinct := slices.Compact(slices.Clone(sorted)); len(distinct) <= dependencePoints {
		return distinct
	}
	grid := make([]float64, dependencePoints)
	for i := range grid {
		grid[i] = sorted[(2*i+1)*len(sorted)/(2*dependencePoints)]
	}
	if grid = slices.Compact(grid); len(grid) < dependencePoints/2 { // one value fills most rows
		distinct := slices.Compact(sorted)
		for i := range dependencePoints / 2 {
			grid = append(grid, distinct[(2*i+1)*len(distinct)/dependencePoints])
		}
		slices.Sort(grid)
	}
	return slices.Compact(grid)
}

// commonest returns the values that come most often, in their own order.
func commonest(sorted []float64, most int) []float64 {
	var runs [][]float64
	for lo, hi := 0, 1; hi <= len(sorted); hi++ {
		if hi == len(sorted) || cmp.Compare(sorted[hi], sorted[lo]) != 0 {
			runs, lo = append(runs, sorted[lo:hi]), hi
		}
	}
	slices.SortStableFunc(runs, func(a, b []float64) int { return len(b) - len(a) })
	var values []float64
	for _, run := range runs[:min(most, len(runs))] {
		values = append(values, run[0])
	}
	slices.Sort(values)
	return values
}
