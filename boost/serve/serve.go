// Package serve scores rows inside a service. Columns are bound by name once;
// after that any number of goroutines may score, with no allocation and no lock.
//
// Each call works on its caller's goroutine. Scratch memory is kept in a
// [sync.Pool], so the first calls on each processor do allocate it.
package serve

import (
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/interop"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/kernel"
)

// Read reads a Coppice, LightGBM or XGBoost model, such as an embedded file.
func Read(r io.Reader) (*boost.Model, error) { return interop.Read(r) }

// Options adjusts a binding. The zero value is the usual one.
type Options struct {
	// Raw gives scores before the link in place of predictions.
	Raw bool
}

// Scorer is a model bound to a caller's columns. It is safe to share.
//
// Every value is a float64: NaN if it is missing, seconds since 1970 for a time,
// 0 or 1 for a truth value, and what [Scorer.Code] returns for a text.
type Scorer struct {
	model    *boost.Model
	features data.Features
	options  Options
	outputs  int

	names  []string
	kinds  []data.Kind // "" for a column that is not read
	levels []data.LevelIndex
	inputs []input
	// derived lists the derived features in use.
	derived []int
	// offset and exposure are columns, or absent.
	offset, exposure int

	rows, blocks sync.Pool
}

const absent = -1

// input is a column that the model reads as a feature.
type input struct {
	column, feature int
	// levels is the number of a text's levels, and absent for any other kind.
	levels int
	codes  boost.Codes // nil unless the categories are known only as numbers
}

// level returns the position of a text's level, or data.Missing.
func (in *input) level(value float64) int32 {
	switch {
	case in.codes != nil:
		return in.codes.Level(value)
	case value >= 0 && value < float64(in.levels):
		return int32(value)
	default:
		return data.Missing
	}
}

// Bind prepares to score rows that have these columns, in this order. Names match
// whatever their letter case. Extra columns are ignored, and a column that no score
// depends on may be left out. A model without names takes exactly its own in order.
func Bind(model *boost.Model, columns []string, options Options) (*Scorer, error) {
	if err := data.CheckNames(columns); err != nil {
		return nil, err
	}
	model, err := model.Named(columns)
	if err != nil {
		return nil, err
	}
	parts, index := model.Parts(), data.IndexNames(columns)
	s := &Scorer{
		model: model, features: parts.Features, options: options, outputs: len(parts.Constant),
		names: slices.Clone(columns), kinds: make([]data.Kind, len(columns)), levels: make([]data.LevelIndex, len(columns)),
	}
	for j, used := range model.UsedFeatures() {
		if used && s.features[j].Derived != nil {
			s.derived = append(s.derived, j)
		} else if used {
			if err := s.bindFeature(index, j); err != nil {
				return nil, err
			}
		}
	}
	if s.offset, err = s.bindNumber(index, parts.Offset); err != nil {
		return nil, fmt.Errorf("offset: %w", err)
	}
	if s.exposure, err = s.bindNumber(index, parts.Exposure); err != nil {
		return nil, fmt.Errorf("exposure: %w", err)
	}
	s.rows.New, s.blocks.New = func() any { return s.newRow() }, func() any { return s.newBlock() }
	s.warm()
	return s, nil
}

func (s *Scorer) bindFeature(index data.Names, j int) error {
	feature := &s.features[j]
	column, err := index.Find(feature.Name)
	if err != nil {
		return err
	}
	in := input{column: column, feature: j, levels: absent}
	if s.kinds[column] = feature.Kind; feature.Kind == data.Text {
		in.levels = len(feature.Levels)
		if in.codes, _ = boost.CodesOf(feature); in.codes != nil {
			s.kinds[column] = data.Number
		} else {
			s.levels[column] = data.IndexLevels(feature.Levels)
		}
	}
	s.inputs = append(s.inputs, in)
	return nil
}

func (s *Scorer) bindNumber(index data.Names, name string) (int, error) {
	if name == "" {
		return absent, nil
	}
	column, err := index.Find(name)
	if err == nil {
		s.kinds[column] = data.Number
	}
	return column, err
}

// warm compiles the model, so that no request waits for that.
func (s *Scorer) warm() {
	row, block := s.newRow(), s.newBlock()
	s.model.ScoreRow(row.scores, row.features, 0)
	s.model.ScoreBatch(block.scores, block.columns)
	s.rows.Put(row)
	s.blocks.Put(block)
}

// Outputs is how many results a row has. A classifier gives a probability for
// each of [Scorer.Classes], or under logistic loss only that of the second.
func (s *Scorer) Outputs() int { return s.outputs }

// Classes are a classifier's labels. Do not change them.
func (s *Scorer) Classes() []string { return s.model.Parts().Classes }

// Kind is what the model takes a column to hold, or "" if it does not read it.
func (s *Scorer) Kind(column int) data.Kind { return s.kinds[column] }

// Code returns the value that stands for a text in a column. A category that the
// model has not seen is missing.
func (s *Scorer) Code(column int, text string) float64 {
	if code := s.levels[column].Code(text); code != data.Missing {
		return float64(code)
	}
	return math.NaN()
}

// rowScratch is one goroutine's memory for a row.
type rowScratch struct {
	features, scores []float64
	byOutput         [][]float64 // the scores again, as a link takes them
}

func (s *Scorer) newRow() *rowScratch {
	r := &rowScratch{features: make([]float64, len(s.features)), scores: make([]float64, s.outputs)}
	r.byOutput = slices.Collect(slices.Chunk(r.scores, 1))
	return r
}

// Row sets dst, which has an element for each output, from one row's values.
func (s *Scorer) Row(dst, values []float64) error {
	if len(dst) != s.outputs || len(values) != len(s.names) {
		return s.shapeError(len(dst), len(values))
	}
	baseline, err := s.rowBaseline(values)
	if err != nil {
		return err
	}
	r, _ := s.rows.Get().(*rowScratch)
	for i := range s.inputs {
		in := &s.inputs[i]
		value := values[in.column]
		if in.levels != absent {
			if value = float64(in.level(value)); value == data.Missing {
				value = math.NaN()
			}
		}
		r.features[in.feature] = value
	}
	s.model.ScoreRow(r.scores, r.features, baseline)
	if !s.options.Raw {
		s.model.Link(r.byOutput)
	}
	copy(dst, r.scores)
	s.rows.Put(r)
	return nil
}

func (s *Scorer) shapeError(outputs, columns int) error {
	return fmt.Errorf("there are %d outputs and %d columns, but the scorer has %d and %d", outputs, columns, s.outputs, len(s.names))
}

func (s *Scorer) rowBaseline(values []float64) (baseline float64, err error) {
	if s.exposure != absent {
		exposure := [1]float64{values[s.exposure]}
		if err := s.checkExposure(exposure[0]); err != nil {
			return 0, err
		}
		kernel.Log(exposure[:], exposure[:])
		baseline = exposure[0]
	}
	if s.offset != absent {
		return baseline + values[s.offset], s.checkOffset(values[s.offset])
	}
	return baseline, nil
}

func (s *Scorer) checkOffset(offset float64) error {
	if math.IsNaN(offset - offset) {
		return fmt.Errorf("column %q: an offset must be a finite number, not %v", s.names[s.offset], offset)
	}
	return nil
}

func (s *Scorer) checkExposure(exposure float64) error {
	if !(exposure >= 0x1p-1022) || math.IsInf(exposure, 1) {
		return fmt.Errorf("column %q: an exposure must be finite and above 0, not %v", s.names[s.exposure], exposure)
	}
	return nil
}
