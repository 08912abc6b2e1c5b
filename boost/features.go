package boost

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/tree"
)

// settleFeatures gives each text feature its levels, and leaves out the columns
// that have no value: nothing says what kind they are, and nothing can be learned.
func (d *Dataset) settleFeatures(ctx context.Context, censuses []census, dropSingletons bool) error {
	filled, err := d.findValues(ctx)
	if err != nil {
		return err
	}
	var kept data.Features
	var empty []string
	for j, feature := range d.schema.Features {
		if feature.Kind == data.Text {
			levels, distinct, likeID := censuses[0].levels(d.reducer, tree.MaxBins, dropSingletons)
			if feature.Levels = levels; distinct > len(levels) {
				d.notes = append(d.notes, fmt.Sprintf("column %q has %d different texts; the %d rarest count as missing", feature.Name, distinct, distinct-len(levels)))
			} else if likeID {
				d.notes = append(d.notes, fmt.Sprintf("column %q has a different text in most rows; if it is an ID, drop it", feature.Name))
			}
			d.noteLetterCase(feature.Name, feature.Levels)
			censuses, filled[j] = censuses[1:], int64(distinct)
		}
		if filled[j] > 0 {
			kept = append(kept, feature)
		} else {
			empty = append(empty, feature.Name)
		}
	}
	if d.schema.Features = kept; empty != nil {
		d.notes = append(d.notes, "columns with no value in any row are left out: "+data.ListNames(empty))
	}
	return nil
}

// findValues returns, for each feature that is not text, how many ranks have a
// value of it. It reads one batch, then only the columns that were empty there.
func (d *Dataset) findValues(ctx context.Context) ([]int64, error) {
	filled := make([]int64, len(d.schema.Features))
	for _, firstBatchOnly := range []bool{true, false} {
		var fields []data.Field
		var positions []int
		for j, feature := range d.schema.Features {
			if feature.Kind != data.Text && filled[j] == 0 {
				fields, positions = append(fields, feature.Field), append(positions, j)
			}
		}
		if len(fields) == 0 {
			break
		}
		open := len(fields)
		err := scanKept(ctx, d.source, fields, d.fitted.kept, func(_ int, batch *data.Batch) error {
			for i, j := range positions {
				if filled[j] == 0 && hasValue(&batch.Columns[i], batch.Rows) {
					filled[j], open = 1, open-1
				}
			}
			if firstBatchOnly || open == 0 {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return nil, err
		}
	}
	d.reducer.Sum(filled)
	return filled, nil
}

func hasValue(column *data.Column, rows int) bool {
	for i := range rows {
		if !math.IsNaN(column.Value(i)) {
			return true
		}
	}
	return false
}

// noteLetterCase names the levels that may be one level spelled in two ways.
func (d *Dataset) noteLetterCase(column string, levels []string) {
	spellings := make(map[string]int, len(levels))
	for _, level := range levels {
		spellings[strings.ToLower(level)]++
	}
	if len(spellings) == len(levels) {
		return
	}
	alike := slices.DeleteFunc(slices.Clone(levels), func(level string) bool { return spellings[strings.ToLower(level)] == 1 })
	slices.SortStableFunc(alike, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	d.notes = append(d.notes, fmt.Sprintf("column %q has texts that differ only in letter case, and they count as different: %s", column, data.ListNames(alike)))
}
