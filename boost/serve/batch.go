package serve

import (
	"errors"
	"fmt"
	"slices"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/kernel"
)

// Table is a batch of rows in any layout.
type Table interface {
	// Values returns len(buffer) values of a bound column, from row first on. It may
	// fill buffer, or return memory of its own.
	Values(column, first int, buffer []float64) ([]float64, error)
}

const blockRows = kernel.MaskRows

// block is one goroutine's memory for some rows of a batch.
type block struct {
	columns []data.Column // by feature
	buffers [][]float64   // for each input, then each derived feature
	spare   []float64
	scores  [][]float64
	matrix  matrix
	lists   lists
}

func (s *Scorer) newBlock() *block {
	floats := func(lists int) [][]float64 {
		return slices.Collect(slices.Chunk(make([]float64, lists*blockRows), blockRows))
	}
	b := &block{buffers: floats(len(s.inputs) + len(s.derived)), spare: make([]float64, blockRows), scores: floats(s.outputs)}
	b.columns = slices.Repeat([]data.Column{{Sparse: true}}, len(s.features))
	for _, in := range s.inputs {
		if in.levels != absent {
			b.columns[in.feature] = data.Column{Codes: slices.Repeat([]int32{data.Missing}, blockRows), Levels: s.features[in.feature].Levels}
		}
	}
	return b
}

// Table sets dst[output][row] for as many rows as each of dst has room for.
func (s *Scorer) Table(dst [][]float64, table Table) error {
	b, _ := s.blocks.Get().(*block)
	defer s.blocks.Put(b)
	return s.score(b, dst, table)
}

// Columns is [Scorer.Table] for columns[column][row].
func (s *Scorer) Columns(dst, columns [][]float64) error {
	if len(columns) != len(s.names) {
		return s.shapeError(len(dst), len(columns))
	}
	b, _ := s.blocks.Get().(*block)
	defer s.blocks.Put(b)
	b.lists.columns = append(b.lists.columns[:0], columns...)
	defer clear(b.lists.columns)
	return s.score(b, dst, &b.lists)
}

// Rows is [Scorer.Table] for whole rows that follow one another in values.
func (s *Scorer) Rows(dst [][]float64, values []float64) error {
	if len(dst) > 0 && len(values) != len(dst[0])*len(s.names) {
		return fmt.Errorf("%d values are not %d rows of %d columns", len(values), len(dst[0]), len(s.names))
	}
	b, _ := s.blocks.Get().(*block)
	defer s.blocks.Put(b)
	b.matrix = matrix{values, len(s.names)}
	defer func() { b.matrix.values = nil }()
	return s.score(b, dst, &b.matrix)
}

type lists struct{ columns [][]float64 }

func (l *lists) Values(column, first int, buffer []float64) ([]float64, error) {
	if first+len(buffer) > len(l.columns[column]) {
		return nil, errors.New("it has too few rows")
	}
	return l.columns[column][first:][:len(buffer)], nil
}

type matrix struct {
	values []float64
	width  int
}

func (m *matrix) Values(column, first int, buffer []float64) ([]float64, error) {
	values := m.values[first*m.width+column:]
	for i := range buffer {
		buffer[i] = values[i*m.width]
	}
	return buffer, nil
}

func (s *Scorer) score(b *block, dst [][]float64, table Table) error {
	if len(dst) != s.outputs {
		return s.shapeError(len(dst), len(s.names))
	}
	if slices.ContainsFunc(dst, func(output []float64) bool { return len(output) != len(dst[0]) }) {
		return errors.New("the outputs have room for different numbers of rows")
	}
	defer func() { // so that the pool does not keep the caller's table alive
		for _, in := range s.inputs {
			b.columns[in.feature].Float64 = nil
		}
	}()
	for first := 0; first < len(dst[0]); first += blockRows {
		rows := min(blockRows, len(dst[0])-first)
		if err := s.readFeatures(b, table, first, rows); err != nil {
			return err
		}
		if err := s.readBaseline(b, table, first, rows); err != nil {
			return err
		}
		s.model.ScoreBatch(b.scores, b.columns)
		if !s.options.Raw {
			s.model.Link(b.scores)
		}
		for k, scores := range b.scores {
			copy(dst[k][first:], scores)
		}
	}
	return nil
}

func (s *Scorer) read(table Table, column, first int, buffer []float64) ([]float64, error) {
	values, err := table.Values(column, first, buffer)
	if err == nil && len(values) != len(buffer) {
		err = fmt.Errorf("the table gave %d values, not %d", len(values), len(buffer))
	}
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", s.names[column], err)
	}
	return values, nil
}

func (s *Scorer) readFeatures(b *block, table Table, first, rows int) error {
	for i := range s.inputs {
		in := &s.inputs[i]
		values, err := s.read(table, in.column, first, b.buffers[i][:rows])
		if err != nil {
			return err
		}
		column := &b.columns[in.feature]
		if in.levels == absent {
			*column = data.Column{Float64: values}
			continue
		}
		column.Codes = column.Codes[:rows]
		for row, value := range values {
			column.Codes[row] = in.level(value)
		}
	}
	for i, j := range s.derived {
		derivation, values := s.features[j].Derived, b.buffers[len(s.inputs)+i][:rows]
		for row := range values {
			values[row] = derivation.Apply(b.columns[derivation.From].Value(row))
		}
		b.columns[j] = data.Column{Float64: values}
	}
	return nil
}

// readBaseline starts each output's scores at the offset plus the logarithm of the exposure.
func (s *Scorer) readBaseline(b *block, table Table, first, rows int) error {
	baseline := b.scores[0][:rows]
	clear(baseline)
	if s.exposure != absent {
		exposures, err := s.readChecked(table, s.exposure, first, b.spare[:rows], s.checkExposure)
		if err != nil {
			return err
		}
		kernel.Log(baseline, exposures)
	}
	if s.offset != absent {
		offsets, err := s.readChecked(table, s.offset, first, b.spare[:rows], s.checkOffset)
		if err != nil {
			return err
		}
		kernel.Add(baseline, baseline, offsets)
	}
	for k := range b.scores {
		b.scores[k] = append(b.scores[k][:0], baseline...)
	}
	return nil
}

func (s *Scorer) readChecked(table Table, column, first int, buffer []float64, check func(float64) error) ([]float64, error) {
	values, err := s.read(table, column, first, buffer)
	for row, value := range values {
		if err := check(value); err != nil {
			return nil, fmt.Errorf("row %d, %w", first+row+1, err)
		}
	}
	return values, err
}
