package boost

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/memory"
	"github.com/coppice-ml/coppice/loss"
)

// MaxRows is the most rows that a run can train on, over all its ranks.
const MaxRows = math.MaxInt32 - 64

// labelled is everything but the features of a source's rows of positive weight.
type labelled struct {
	loss.Rows
	baseline, times []float64
	// kept lists those rows' positions in the source; nil if it is all of them.
	kept       []int32
	sourceRows int
	// groupTexts holds each group's text, until the ranks have agreed on their numbers.
	groupTexts []string
}

// labelReader reads a labelled in one pass, and takes a census of text columns
// on the way. A text label comes back as its number in classes.
type labelReader struct {
	schema                     *Schema
	label, weight, event, time role
	baseline                   baseline
	texts                      []data.Field
	censuses                   []census
	classes, groups            census
	groupColumn                int
	labelled
}

func newLabelReader(schema *Schema, l loss.Loss, time string, texts []data.Field) *labelReader {
	return &labelReader{
		schema: schema, label: labelRole(schema.Target, l), weight: weightRole(schema.Weight), event: eventRole(schema.Event),
		time: role{what: "time", name: time}, baseline: newBaseline(schema.Roles), texts: texts, censuses: make([]census, len(texts)),
	}
}

func (r *labelReader) read(ctx context.Context, source binding, timeKind data.Kind) error {
	fields := request(slices.Clone(r.texts), &r.label, &r.weight, &r.event, &r.time, &r.baseline.offset, &r.baseline.exposure)
	fields[r.label.column].Kind = r.schema.TargetKind
	if r.time.name != "" {
		fields[r.time.column].Kind = timeKind
	}
	if r.schema.Group != "" {
		r.Groups = []int32{}
		r.groupColumn, fields = len(fields), append(fields, data.Field{Name: r.schema.Group, Kind: data.Text})
	}
	fields, err := source.fields(fields)
	if err != nil {
		return err
	}
	if r.weight.name != "" {
		r.Weights = []float64{} // a rank without rows must still know that rows are weighted
	}
	if err := source.source.Scan(ctx, fields, r.add); err != nil {
		return err
	}
	if r.groupTexts = r.groups.Texts; len(r.Labels) == r.sourceRows {
		r.kept = nil
	} else if r.kept == nil {
		r.kept = []int32{}
	}
	return nil
}

func (r *labelReader) add(batch *data.Batch) error {
	first := r.sourceRows
	if r.sourceRows += batch.Rows; r.sourceRows > MaxRows {
		return fmt.Errorf("%s: a run takes at most %d rows", batch.Locate(0), MaxRows)
	}
	if r.weight.name != "" {
		var err error
		if batch, err = r.dropWeightless(batch, first); err != nil || batch.Rows == 0 {
			return err
		}
	}
	if err := r.addLabels(batch); err != nil {
		return err
	}
	for _, numbers := range []struct {
		role *role
		all  *[]float64
	}{{&r.label, &r.Labels}, {&r.weight, &r.Weights}, {&r.event, &r.Events}, {&r.time, &r.times}} {
		if numbers.role != &r.label {
			numbers.role.load(batch)
		}
		if err := numbers.role.verify(batch); err != nil {
			return err
		}
		*numbers.all = appendDoubling(*numbers.all, numbers.role.values)
	}
	baseline, err := r.baseline.read(batch)
	if err != nil {
		return err
	}
	r.labelled.baseline = appendDoubling(r.labelled.baseline, baseline)
	for j, field := range r.texts {
		if _, err := r.censuses[j].add(batch, j, field.Name); err != nil {
			return err
		}
	}
	return r.addGroups(batch)
}

// appendDoubling copies less than append does, which grows a large slice by a quarter.
func appendDoubling(all, more []float64) []float64 {
	if len(all)+len(more) > cap(all) {
		all = slices.Grow(all, max(len(all), len(more)))
	}
	return append(all, more...)
}

func (r *labelReader) dropWeightless(batch *data.Batch, first int) (*data.Batch, error) {
	r.weight.load(batch)
	if err := r.weight.verify(batch); err != nil {
		return nil, err
	}
	rows := make([]int32, 0, batch.Rows)
	for i, weight := range r.weight.values {
		if weight > 0 {
			rows, r.kept = append(rows, int32(i)), append(r.kept, int32(first+i))
		}
	}
	if len(rows) < batch.Rows {
		return batch.Take(rows), nil
	}
	return batch, nil
}

func (r *labelReader) addLabels(batch *data.Batch) error {
	if r.schema.TargetKind != data.Text {
		r.label.load(batch)
		return nil
	}
	numbers, err := r.classes.add(batch, r.label.column, r.label.name)
	column := data.Column{Codes: numbers}
	r.label.values = r.label.values[:0]
	for i := range numbers {
		r.label.values = append(r.label.values, column.Value(i))
	}
	return err
}

func (r *labelReader) addGroups(batch *data.Batch) error {
	if r.schema.Group == "" {
		return nil
	}
	numbers, err := r.groups.add(batch, r.groupColumn, r.schema.Group)
	if at := slices.Index(numbers, data.Missing); at >= 0 {
		return batch.ErrorAt(at, r.schema.Group, errors.New("the group is missing"))
	}
	r.Groups = append(r.Groups, numbers...)
	return err
}

// readLabelled reads other rows for a model's schema. They need no weights,
// and no groups unless the loss does.
func readLabelled(ctx context.Context, source binding, schema Schema, l loss.Loss, time data.Field) (*labelled, error) {
	if _, err := source.spell(schema.Weight); err != nil {
		schema.Weight = ""
	}
	if _, err := source.spell(schema.Group); err != nil && loss.CheckRows(l, false, schema.Event != "", false, 1) == nil {
		schema.Group = ""
	}
	r := newLabelReader(&schema, l, time.Name, nil)
	classOf := r.knownClasses()
	if err := r.read(ctx, source, time.Kind); err != nil {
		return nil, err
	}
	r.numberLabels(classOf)
	return &r.labelled, nil
}

// knownClasses makes the reader refuse a label that is none of the schema's
// classes, and returns the class of each label that it reads. That is nil if
// there are no classes.
func (r *labelReader) knownClasses() func(label float64) int32 {
	if len(r.schema.Classes) == 0 {
		return nil
	}
	classOf, spell := numberClasses(r.schema.ClassValues), func(label float64) string { return fmt.Sprint(label) }
	if r.schema.TargetKind == data.Text {
		index := data.IndexLevels(r.schema.Classes)
		spell = func(label float64) string { return r.classes.Texts[int(label)] }
		classOf = func(label float64) int32 { return index.Code(spell(label)) }
	}
	r.label.check = func(label float64) error {
		if classOf(label) == data.Missing {
			return fmt.Errorf("%q is not one of the model's classes, which are %s", spell(label), data.ListNames(r.schema.Classes))
		}
		return nil
	}
	return classOf
}

// numberLabels replaces each label by its class, if there are classes.
func (r *labelReader) numberLabels(classOf func(label float64) int32) {
	if classOf == nil || slices.Equal(r.schema.ClassValues, []float64{0, 1}) {
		return
	}
	for i, label := range r.Labels {
		r.Labels[i] = float64(classOf(label))
	}
}

func numberClasses(values []float64) func(label float64) int32 {
	return func(label float64) int32 { return int32(slices.Index(values, label)) }
}

// take returns the rows at the given positions, which ascend.
func (l *labelled) take(rows []int32) *labelled {
	return &labelled{Rows: l.Take(rows), baseline: memory.Take(l.baseline, rows), times: memory.Take(l.times, rows)}
}
