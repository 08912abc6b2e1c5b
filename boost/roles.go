package boost

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/loss"
)

// role is a numeric column that is not a feature, and the rule for its values.
type role struct {
	what  string
	name  string
	check func(value float64) error
	// column is its position in the batches, and values the current batch's.
	column int
	values []float64
	buffer []float64
}

func (r *role) load(batch *data.Batch) {
	if r.name != "" {
		r.buffer = slices.Grow(r.buffer[:0], batch.Rows)[:batch.Rows]
		r.values = batch.Columns[r.column].Floats(0, batch.Rows, r.buffer)
	}
}

func (r *role) verify(batch *data.Batch) error {
	if r.check == nil && !math.IsNaN(kernel.MaxAbs(r.values)) {
		return nil
	}
	for i, value := range r.values {
		var err error
		switch {
		case math.IsNaN(value):
			err = fmt.Errorf("the %s is missing; fill it in or remove the row", r.what)
		case math.IsInf(value, 0):
			err = fmt.Errorf("the %s is infinite", r.what)
		case r.check != nil:
			err = r.check(value)
		}
		if err != nil {
			return batch.ErrorAt(i, r.name, err)
		}
	}
	return nil
}

// request adds the columns of the roles that are set to fields.
func request(fields []data.Field, roles ...*role) []data.Field {
	for _, r := range roles {
		if r.name != "" {
			r.column, fields = len(fields), append(fields, data.Field{Name: r.name, Kind: data.Number})
		}
	}
	return fields
}

func rule(holds func(float64) bool, complaint string) func(float64) error {
	return func(value float64) error {
		if !holds(value) {
			return fmt.Errorf("%s, not %v", complaint, value)
		}
		return nil
	}
}

func weightRole(name string) role {
	return role{what: "weight", name: name, check: rule(func(w float64) bool { return w >= 0 }, "a weight must be at least 0")}
}

func eventRole(name string) role {
	return role{what: "event", name: name, check: rule(func(e float64) bool { return e == 0 || e == 1 }, "an event must be 0 or 1")}
}

func labelRole(name string, l loss.Loss) role {
	label := role{what: "label", name: name}
	if ranged, ok := l.(loss.Ranged); ok {
		label.check = ranged.CheckLabel
	}
	return label
}

// baseline is the part of the score that comes straight from the table.
type baseline struct{ offset, exposure role }

func newBaseline(roles Roles) baseline {
	return baseline{
		role{what: "offset", name: roles.Offset},
		role{what: "exposure", name: roles.Exposure, check: rule(func(e float64) bool { return e >= 0x1p-1022 }, "an exposure must be above 0")},
	}
}

// read returns the baseline of a batch, or nil if there is none.
func (b *baseline) read(batch *data.Batch) ([]float64, error) {
	b.offset.load(batch)
	b.exposure.load(batch)
	if err := cmp.Or(b.offset.verify(batch), b.exposure.verify(batch)); err != nil || b.exposure.name == "" {
		return b.offset.values, err
	}
	logs := b.exposure.buffer
	kernel.Log(logs, b.exposure.values)
	if b.offset.name != "" {
		kernel.Add(logs, logs, b.offset.values)
	}
	return logs, nil
}
