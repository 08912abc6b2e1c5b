package boost

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/coppice-ml/coppice/data"
)

// OtherCodes is the last level of an imported feature whose categories are known
// only as whole numbers. The levels before it spell those numbers in ascending
// order, and it stands for any other.
const OtherCodes = "(any other code)"

// Codes are the numbers that a feature's levels spell, without [OtherCodes].
type Codes []float64

// CodesOf returns false unless the feature's last level is [OtherCodes].
func CodesOf(feature *data.Feature) (Codes, bool) {
	count := len(feature.Levels) - 1
	if count < 0 || feature.Levels[count] != OtherCodes {
		return nil, false
	}
	codes := make(Codes, count)
	for i := range codes {
		code, err := strconv.ParseUint(feature.Levels[i], 10, 31)
		if codes[i] = float64(code); err != nil || i > 0 && codes[i] <= codes[i-1] {
			return nil, false
		}
	}
	return codes, true
}

// Level returns the position of a number's level, or data.Missing for NaN. As in
// the other libraries, a fraction is dropped.
func (c Codes) Level(value float64) int32 {
	switch {
	case math.IsNaN(value):
		return data.Missing
	case value >= 0 && value < float64(len(c)) && c[int(value)] == math.Floor(value):
		return int32(value)
	}
	if at, found := slices.BinarySearch(c, math.Floor(value)); found {
		return int32(at)
	}
	return int32(len(c))
}

// peerView reads a source as another library would: coded categories as numbers,
// and for XGBoost the absent entries of a sparse column as missing.
type peerView struct {
	data.Source
	features        data.Features
	absentIsMissing bool
}

func (m *Model) view(source data.Source) data.Source {
	if earlier, ok := source.(*peerView); ok {
		source = earlier.Source
	}
	isCoded := func(feature data.Feature) bool { _, coded := CodesOf(&feature); return coded }
	if absentIsMissing := m.Origin() == FromXGBoost; absentIsMissing || slices.ContainsFunc(m.parts.Features, isCoded) {
		return &peerView{source, m.parts.Features, absentIsMissing}
	}
	return source
}

func (v *peerView) Has(name string) bool {
	open, ok := v.Source.(data.OpenEnded)
	return ok && open.Has(name)
}

// viewedColumn is how one column of a scan is changed.
type viewedColumn struct {
	isFeature bool
	codes     Codes
	levels    []string // set if the column is coded
	values    []float64
	found     []int32
}

func (v *peerView) Scan(ctx context.Context, fields []data.Field, visit func(*data.Batch) error) error {
	asked, columns := slices.Clone(fields), make([]viewedColumn, len(fields))
	index, seen := data.IndexNames(data.FieldNames(v.features.Columns())), make([]bool, len(v.features))
	for j, field := range fields {
		// A column that is asked for again is being copied through.
		if at, err := index.Find(field.Name); err == nil && field.Kind == v.features[at].Kind && !seen[at] {
			columns[j].isFeature, seen[at] = true, true
			if codes, coded := CodesOf(&v.features[at]); coded {
				columns[j].codes, columns[j].levels, asked[j].Kind = codes, v.features[at].Levels, data.Number
			}
		}
	}
	var visitErr error
	err := v.Source.Scan(ctx, asked, func(batch *data.Batch) error {
		visitErr = v.deliver(batch, columns, visit)
		return visitErr
	})
	for j := range columns {
		if err != nil && visitErr == nil && columns[j].levels != nil && strings.Contains(err.Error(), fmt.Sprintf("column %q", fields[j].Name)) {
			return fmt.Errorf("%w; the model's file has only the codes of this column's categories, so give the codes it was trained on", err)
		}
	}
	return err
}

// deliver passes a sparse batch on in parts, since it may grow when it is filled in.
func (v *peerView) deliver(batch *data.Batch, columns []viewedColumn, visit func(*data.Batch) error) error {
	step := batch.Rows
	if slices.ContainsFunc(batch.Columns, func(c data.Column) bool { return c.Sparse }) {
		step = data.BatchRows(len(columns))
	}
	for lo := 0; lo < batch.Rows; lo += step {
		part := data.Batch{Rows: min(step, batch.Rows-lo), Columns: make([]data.Column, len(columns))}
		part.Locate = func(row int) string { return batch.Locate(lo + row) }
		for j := range columns {
			part.Columns[j] = columns[j].change(batch.Columns[j].Slice(lo, lo+part.Rows), part.Rows, v.absentIsMissing)
		}
		if err := visit(&part); err != nil {
			return err
		}
	}
	return nil
}

func (c *viewedColumn) change(column data.Column, rows int, absentIsMissing bool) data.Column {
	fill := c.isFeature && column.Sparse && absentIsMissing
	if fill || c.levels != nil {
		c.values = slices.Grow(c.values[:0], rows)[:rows]
	}
	if fill {
		for i := range c.values {
			c.values[i] = math.NaN()
		}
		for k, row := range column.Index {
			c.values[row] = column.Float64[k]
		}
		column = data.Column{Float64: c.values}
	}
	if c.levels == nil {
		return column
	}
	c.found = c.found[:0]
	for _, value := range column.Floats(0, rows, c.values) {
		c.found = append(c.found, c.codes.Level(value))
	}
	return data.Column{Codes: c.found, Levels: c.levels}
}
