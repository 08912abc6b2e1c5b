package boost

import (
	"errors"
	"fmt"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/loss"
)

// Schema is what a model knows of its table.
type Schema struct {
	Roles
	TargetKind data.Kind `json:"target_kind"`
	// Classes are a classifier's labels as the table spelled them. ClassValues are
	// the same as numbers, unless the target is text.
	Classes     []string      `json:"classes,omitempty"`
	ClassValues []float64     `json:"class_values,omitempty"`
	Features    data.Features `json:"features"`
}

func (s *Schema) check(l loss.Loss) error {
	classes := 0
	if classifier, ok := l.(loss.Classifier); ok {
		classes = classifier.Classes()
	}
	if len(s.Classes) != classes || s.TargetKind != data.Text && len(s.ClassValues) != classes {
		return fmt.Errorf("%d classes do not suit %s loss", len(s.Classes), l.Name())
	}
	if s.TargetKind == data.Text && classes == 0 {
		return errors.New("a text target needs classes")
	}
	return s.Features.Check()
}

// binding finds a model's columns in a source.
type binding struct {
	source data.Source
	names  []string
	index  data.Names
}

func bind(source data.Source) binding {
	names := source.Columns()
	return binding{source, names, data.IndexNames(names)}
}

// spell returns a column's name as the source has it.
func (b binding) spell(name string) (string, error) {
	at, err := b.index.Find(name)
	if err == nil {
		return b.names[at], nil
	}
	if open, ok := b.source.(data.OpenEnded); ok && open.Has(name) {
		return name, nil
	}
	return "", fmt.Errorf("%s: %w", b.source.Name(), err)
}

// fields returns wanted with the source's spellings.
func (b binding) fields(wanted []data.Field) ([]data.Field, error) {
	fields := make([]data.Field, len(wanted))
	for j, field := range wanted {
		name, err := b.spell(field.Name)
		if err != nil {
			return nil, err
		}
		fields[j] = data.Field{Name: name, Kind: field.Kind}
	}
	return fields, nil
}
