package boost

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/loss"
)

// adopt takes the schema from the model that rounds are added to.
func (d *Dataset) adopt(ctx context.Context, p *Problem) (err error) {
	d.schema, d.loss = p.Init.parts.Schema, p.Init.parts.Loss
	own := d.schema.Roles
	d.schema.Roles = Roles{
		Target: cmp.Or(p.Target, own.Target), Weight: p.Weight, Offset: cmp.Or(p.Offset, own.Offset),
		Exposure: cmp.Or(p.Exposure, own.Exposure), Group: cmp.Or(p.Group, own.Group), Event: cmp.Or(p.Event, own.Event),
	}
	if d.schema.Target == "" {
		return errors.New("no target column is named")
	}
	for _, name := range slices.Concat([]string{p.Weight, p.Group}, p.Drop, p.Categorical) {
		if _, err := d.source.spell(name); name != "" && err != nil {
			return err
		}
	}
	if err := cmp.Or(d.checkSameLoss(p), d.checkSameColumns(p)); err != nil {
		return err
	}
	var time data.Field
	if p.Time != "" {
		kinds := map[string]data.Kind{}
		if time.Name, err = d.source.spell(p.Time); err != nil {
			return fmt.Errorf("time: %w", err)
		}
		if err := d.askKinds(ctx, []string{time.Name}, kinds); err != nil {
			return err
		}
		time.Kind = orderable(kinds[time.Name])
	}
	if d.fitted, err = readLabelled(ctx, d.source, d.schema, d.loss, time); err != nil {
		return err
	}
	return requireRows(d.source, d.fitted, d.reducer)
}

func (d *Dataset) checkSameLoss(p *Problem) error {
	if classes := d.schema.Classes; p.PositiveClass != "" && len(classes) == 2 && data.IndexLevels(classes).Code(p.PositiveClass) != 1 {
		return fmt.Errorf("positive-class: the model to add to has %q; leave it out", classes[1])
	}
	switch {
	case p.Loss == nil:
		return nil
	case p.Loss.Name() != d.loss.Name():
		return fmt.Errorf("the model to add to has %s loss, not %s", d.loss.Name(), p.Loss.Name())
	case p.Loss != (loss.Softmax{}) && !reflect.DeepEqual(p.Loss, d.loss):
		settings, _ := json.Marshal(d.loss) // only for the message
		return fmt.Errorf("the model to add to has %s loss with the settings %s; leave the loss and its settings out", d.loss.Name(), settings)
	}
	return nil
}

func (d *Dataset) checkSameColumns(p *Problem) error {
	columns := d.schema.Features.Columns()
	index := data.IndexNames(data.FieldNames(columns))
	for _, name := range p.Drop {
		if _, err := index.Find(name); err == nil {
			return fmt.Errorf("drop: column %q is a feature of the model to add to", name)
		}
	}
	for _, name := range p.Categorical {
		if j, err := index.Find(name); err == nil && columns[j].Kind != data.Text {
			return fmt.Errorf("categorical: column %q is a %s in the model to add to", name, columns[j].Kind)
		}
	}
	return nil
}
