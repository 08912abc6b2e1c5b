package boost

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/coppice-ml/coppice/data"
)

// Origin is the library that an imported model came from.
type Origin string

// The libraries whose models can be imported.
const (
	FromLightGBM Origin = "LightGBM"
	FromXGBoost  Origin = "XGBoost"
)

type savedOrigin struct {
	From Origin `json:"imported_from"`
}

// Recipe is what an imported model has in place of settings.
func (o Origin) Recipe() json.RawMessage {
	return fmt.Appendf(nil, `{"imported_from":%q}`, o)
}

// Placeholder is the library's name for column j of a table without names.
func (o Origin) Placeholder(j int) string {
	if o == FromLightGBM {
		return "Column_" + strconv.Itoa(j)
	}
	return "f" + strconv.Itoa(j)
}

// LightGBMName spells a column's name as LightGBM must, with no white space.
func LightGBMName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, name)
}

// Origin is empty for a model that was trained here, or has had rounds added here.
func (m *Model) Origin() Origin {
	var saved savedOrigin
	_ = json.Unmarshal(m.parts.Recipe, &saved) // any other recipe is no origin
	return saved.From
}

// WithClasses gives a classifier's classes other labels, in order. Other libraries'
// files hold none, so an imported model's are 0, 1 and so on.
func (m *Model) WithClasses(labels []string) (*Model, error) {
	switch {
	case len(labels) != len(m.parts.Classes):
		return nil, fmt.Errorf("the model has %d classes, not %d", len(m.parts.Classes), len(labels))
	case len(slices.Compact(slices.Sorted(slices.Values(labels)))) < len(labels) || slices.Contains(labels, ""):
		return nil, errors.New("each class needs a label of its own")
	}
	relabelled := *m
	relabelled.parts.TargetKind, relabelled.parts.Classes, relabelled.parts.ClassValues = data.Text, slices.Clone(labels), nil
	return &relabelled, nil
}

// Named returns an imported model with its columns named as a table names them.
// A model without names of its own takes the columns in order, leaving out those
// in others if there are too many. Any other model comes back as it is.
func (m *Model) Named(columns []string, others ...string) (*Model, error) {
	origin, names := m.Origin(), data.FieldNames(m.parts.Features.Columns())
	if origin == "" {
		return m, nil
	}
	index := data.IndexNames(columns)
	if _, err := index.FindAll("", names); err == nil {
		return m, nil
	}
	if m.isNameless(origin) {
		return m.namedInOrder(columns, others)
	}
	if origin == FromLightGBM {
		respelled := make([]string, len(columns))
		for i, column := range columns {
			respelled[i] = LightGBMName(strings.TrimSpace(column))
		}
		underscored := data.IndexNames(respelled)
		for j, name := range names {
			_, absent := index.Find(name)
			if at, err := underscored.Find(name); absent != nil && err == nil {
				names[j] = columns[at]
			}
		}
	}
	return m.renamed(names), nil
}

func (m *Model) isNameless(origin Origin) bool {
	for j := range m.parts.Features {
		if m.parts.Features[j].Name != origin.Placeholder(j) {
			return false
		}
	}
	return origin != ""
}

func (m *Model) namedInOrder(columns, others []string) (*Model, error) {
	wanted, names := len(m.parts.Features), columns
	if len(columns) > wanted {
		index := data.IndexNames(columns)
		for _, other := range others {
			if at, err := index.Find(other); err == nil {
				names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == columns[at] })
			}
		}
	}
	if len(names) != wanted {
		return nil, fmt.Errorf("the model has no column names, so it takes exactly %d columns in order, and there are %d: %s; drop any that are not features, or name the features %s and so on",
			wanted, len(names), data.ListNames(names), m.parts.Features[0].Name)
	}
	return m.renamed(names), nil
}

// renamed shares the scorers, which know features only by position.
func (m *Model) renamed(names []string) *Model {
	renamed := *m
	renamed.parts.Features = slices.Clone(m.parts.Features)
	for j, name := range names {
		renamed.parts.Features[j].Name = name
	}
	return &renamed
}

// Align is [Model.Named] for a source, and also returns the source as the model's
// own library would read it. Aligning the results again changes nothing.
func (m *Model) Align(source data.Source, others ...string) (*Model, data.Source, error) {
	if !isIndexed(source) || !m.isNameless(m.Origin()) {
		named, err := m.Named(source.Columns(), others...)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", source.Name(), err)
		}
		return named, named.view(source), nil
	}
	names := make([]string, len(m.parts.Features))
	for j := range names {
		names[j] = FromXGBoost.Placeholder(j)
	}
	named := m.renamed(names)
	return named, named.view(source), nil
}

// isIndexed says whether a source calls its column j "fj" and has all of them, as a LibSVM file does.
func isIndexed(source data.Source) bool {
	open, ok := source.(data.OpenEnded)
	return ok && open.Has(FromXGBoost.Placeholder(0))
}

// Align fits the model that rounds are added to, if any, to the training and
// validation tables. It returns the training table to read.
func (p *Problem) Align(source data.Source) (_ data.Source, err error) {
	if p.Init == nil {
		return source, nil
	}
	if p.Init.Origin() == FromXGBoost && (isIndexed(source) || isIndexed(p.Valid)) {
		return nil, errors.New("XGBoost reads an absent LibSVM entry as missing and Coppice reads it as 0, so one model cannot have rounds of both; give a CSV, Arrow or Parquet table with empty cells")
	}
	others := append([]string{p.Target, p.Weight, p.Offset, p.Exposure, p.Group, p.Event}, p.Drop...)
	if p.Init, source, err = p.Init.Align(source, others...); err == nil && p.Valid != nil {
		p.Valid = p.Init.view(p.Valid)
	}
	return source, err
}
