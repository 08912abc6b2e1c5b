package boost

import (
	"context"
	"fmt"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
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
