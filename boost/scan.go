package boost

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/random"
)

// scanKept reads the rows at the kept positions, or all rows if kept is nil.
func scanKept(ctx context.Context, source binding, fields []data.Field, kept []int32, visit func(first int, batch *data.Batch) error) error {
	fields, err := source.fields(fields)
	if err != nil {
		return err
	}
	picker := data.Picker{Rows: kept}
	return source.source.Scan(ctx, fields, func(batch *data.Batch) error { return picker.Visit(batch, visit) })
}

// featureScanner reads the features of a source's labelled rows, which start at
// a position among the fitted and watched rows.
func featureScanner(source binding, encoder *data.Encoder, rows *labelled, start int) learner.Scanner {
	features := encoder.Features()
	return func(ctx context.Context, visit func(int, *data.Batch) error) error {
		changed := fmt.Errorf("%s changed while it was being read", source.source.Name())
		if len(features) == 0 {
			return nil
		}
		seen := 0
		err := scanKept(ctx, source, features.Columns(), rows.kept, func(first int, batch *data.Batch) error {
			if seen += batch.Rows; seen > len(rows.Labels) {
				return changed
			}
			return visit(start+first, encoder.Encode(batch))
		})
		if err == nil && seen != len(rows.Labels) {
			return changed
		}
		return err
	}
}

// fingerprint is a sum over values, so it does not depend on how the rows are
// batched, stored or shared out.
type fingerprint struct {
	sum     uint64
	rowKeys []uint64
	buffer  []float64
}

func (f *fingerprint) add(firstRow, rows, firstColumn int, columns []data.Column) {
	f.rowKeys, f.buffer = slices.Grow(f.rowKeys[:0], rows)[:rows], slices.Grow(f.buffer[:0], rows)[:rows]
	for i := range f.rowKeys {
		f.rowKeys[i] = random.Stream(1).At(firstRow+i) | 1
	}
	for j := range columns {
		var sum uint64
		switch c := &columns[j]; {
		case c.Codes != nil:
			for i, code := range c.Codes {
				sum += uint64(code+1) * f.rowKeys[i]
			}
		case c.Sparse:
			for k, row := range c.Index {
				sum += valueKey(c.Float64[k]) * f.rowKeys[row]
			}
		default:
			for i, value := range c.Floats(0, rows, f.buffer) {
				sum += valueKey(value) * f.rowKeys[i]
			}
		}
		f.sum += sum * (random.Stream(2).At(firstColumn+j) | 1)
	}
}

func valueKey(value float64) uint64 {
	if math.IsNaN(value) {
		return 1
	}
	bits := math.Float64bits(value + 0)
	return bits ^ bits>>32
}

// fingerprinting makes the first whole scan of the rows take their fingerprint.
func (d *Dataset) fingerprinting(scan learner.Scanner) learner.Scanner {
	return func(ctx context.Context, visit func(int, *data.Batch) error) error {
		if d.featurePrint != nil {
			return scan(ctx, visit)
		}
		var taken fingerprint
		columns := len(d.schema.Features.Columns())
		err := scan(ctx, func(first int, batch *data.Batch) error {
			taken.add(d.rows.FirstRow+first, batch.Rows, 0, batch.Columns[:columns])
			return visit(first, batch)
		})
		if err == nil {
			d.featurePrint = &taken
		}
		return err
	}
}

// fingerprint identifies the fitted rows. It is empty for a fold.
func (d *Dataset) fingerprint() string {
	if d.featurePrint == nil {
		return ""
	}
	taken := fingerprint{sum: d.featurePrint.sum}
	for j, values := range [][]float64{d.fitted.Labels, d.fitted.Weights, d.fitted.baseline, d.fitted.Events} {
		const chunk = 4096
		for lo := 0; lo < len(values); lo += chunk {
			part := values[lo:min(lo+chunk, len(values))]
			taken.add(d.rows.FirstRow+lo, len(part), -1-j, []data.Column{{Float64: part}})
		}
	}
	for i, group := range d.fitted.Groups {
		taken.sum += uint64(group) * random.Stream(3).At(d.rows.FirstRow+i)
	}
	sum := []int64{int64(taken.sum)}
	d.reducer.Sum(sum)
	return fmt.Sprintf("%d:%016x", d.rows.AllRows, uint64(sum[0]))
}
