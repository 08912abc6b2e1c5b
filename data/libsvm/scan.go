package libsvm

import (
	"context"
	"math"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/data/internal/pipeline"
	"github.com/coppice-ml/coppice/data/internal/raw"
	"github.com/coppice-ml/coppice/data/internal/spill"
	"github.com/coppice-ml/coppice/data/internal/textfile"
)

// job is one chunk on its way from text, or from the store, to the caller.
type job struct {
	chunk textfile.Chunk
	parser
	kept    keptChunk
	block   spill.Block
	fetched rows

	// The entries again, column by column.
	starts  []int32
	rowOf   []int32
	valueOf []float64
	batch   data.Batch
}

// selection gives each asked index a slot.
type selection struct {
	small  []int32 // slot+1, by index-labelIndex
	large  map[int32]int32
	slots  int32
	slotOf []int32 // each field
	fields []data.Field
	index  []int32 // of each field
}

func (s *Source) selectFields(fields []data.Field) (*selection, error) {
	chosen := &selection{fields: fields, large: map[int32]int32{}}
	for _, field := range fields {
		index, err := s.indexOf(field.Name)
		if err != nil {
			return nil, err
		}
		if chosen.slot(index) < 0 {
			chosen.slots++
			if at := int(index) - labelIndex; at < smallIndices {
				chosen.small = append(chosen.small, make([]int32, max(at+1-len(chosen.small), 0))...)
				chosen.small[at] = chosen.slots
			} else {
				chosen.large[index] = chosen.slots
			}
		}
		chosen.index, chosen.slotOf = append(chosen.index, index), append(chosen.slotOf, chosen.slot(index))
	}
	return chosen, nil
}

// slot returns -1 for an index that was not asked for.
func (s *selection) slot(index int32) int32 {
	if at := int(index) - labelIndex; at < len(s.small) {
		return s.small[at] - 1
	}
	return s.large[index] - 1
}

// Scan implements [data.Source]. Features come as sparse columns.
func (s *Source) Scan(ctx context.Context, fields []data.Field, visit func(*data.Batch) error) error {
	chosen, err := s.selectFields(fields)
	if err != nil {
		return err
	}
	if s.kept != nil {
		return s.replay(ctx, chosen, visit)
	}
	var kept []keptChunk
	from, to := s.options.Share.Range(len(s.parts))
	err = s.parse(ctx, from, to, func(j *job) error {
		if s.typed {
			j.keep(s.store)
		}
		return j.fillBatch(chosen)
	}, func(j *job) error {
		if s.typed {
			kept = append(kept, j.kept)
		}
		return j.batch.Split(visit)
	})
	if err == nil && s.store.Err() == nil {
		s.kept = kept
	}
	return err
}

func (s *Source) replay(ctx context.Context, chosen *selection, visit func(*data.Batch) error) error {
	return pipeline.Stages[job]{
		Next: pipeline.Over(s.kept, func(j *job, kept keptChunk) { j.kept = kept }),
		Work: func(j *job) error {
			if err := j.load(); err != nil {
				return err
			}
			return j.fillBatch(chosen)
		},
		Deliver: func(j *job) error { return j.batch.Split(visit) },
	}.Run(ctx, s.options.Threads)
}

// transpose sorts the asked entries by slot. Slot k's are from starts[k] to starts[k+1].
func (j *job) transpose(chosen *selection) {
	// Counts go two places up and become cursors one place up, which end as the starts.
	starts := raw.Resize(&j.starts, int(chosen.slots)+2)
	clear(starts)
	for _, index := range j.indices {
		if slot := chosen.slot(index); slot >= 0 {
			starts[slot+2]++
		}
	}
	for k := 1; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	entries := int(starts[len(starts)-1])
	rowOf, valueOf := raw.Resize(&j.rowOf, entries), raw.Resize(&j.valueOf, entries)
	k := int32(0)
	for row, end := range j.ends {
		for ; k < end; k++ {
			if slot := chosen.slot(j.indices[k]); slot >= 0 {
				at := starts[slot+1]
				rowOf[at], valueOf[at], starts[slot+1] = int32(row), j.values[k], at+1
			}
		}
	}
}

func (j *job) fillBatch(chosen *selection) error {
	j.transpose(chosen)
	batch := &j.batch
	batch.Rows = len(j.lines)
	batch.Locate = j.chunk.LocateRows(j.lines)
	raw.Resize(&batch.Columns, len(chosen.fields))
	for k, field := range chosen.fields {
		from, to := j.starts[chosen.slotOf[k]], j.starts[chosen.slotOf[k]+1]
		column, kind := data.Column{Sparse: true, Index: j.rowOf[from:to], Float64: j.valueOf[from:to]}, data.Number
		switch chosen.index[k] {
		case labelIndex:
			column, kind = data.Column{Codes: j.labels, Levels: j.levels}, data.Text
		case queryIndex:
			// A row without a qid belongs to no query, not to query 0.
			queries := raw.Fill(make([]float64, batch.Rows), math.NaN())
			for e, row := range column.Index {
				queries[row] = column.Float64[e]
			}
			column = data.Column{Float64: queries}
		}
		batch.Columns[k] = column
		if err := batch.Convert(k, kind, field); err != nil {
			return err
		}
	}
	return nil
}
