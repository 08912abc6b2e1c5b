package libsvm

import (
	"cmp"
	"fmt"

	"github.com/coppice-ml/coppice/data/internal/spill"
)

// keptChunk is a parsed chunk that later scans replay.
type keptChunk struct {
	name                         string
	line                         int64
	lines, labels, ends, indices spill.Ref[int32]
	values                       spill.Ref[float64]
	levels                       spill.Texts
}

func (j *job) keep(store *spill.Store) {
	b := &j.block
	j.kept = keptChunk{
		j.chunk.Name, j.chunk.Line,
		spill.Put(b, j.lines), spill.Put(b, j.labels), spill.Put(b, j.ends), spill.Put(b, j.indices),
		spill.Put(b, j.values), spill.PutTexts(b, j.levels),
	}
	store.Commit(b)
}

func (j *job) load() error {
	j.chunk.Name, j.chunk.Line = j.kept.name, j.kept.line
	var errs [6]error
	j.lines, errs[0] = j.kept.lines.Get(&j.fetched.lines)
	j.labels, errs[1] = j.kept.labels.Get(&j.fetched.labels)
	j.ends, errs[2] = j.kept.ends.Get(&j.fetched.ends)
	j.indices, errs[3] = j.kept.indices.Get(&j.fetched.indices)
	j.values, errs[4] = j.kept.values.Get(&j.fetched.values)
	j.levels, errs[5] = j.kept.levels.Get()
	if err := cmp.Or(errs[:]...); err != nil {
		return fmt.Errorf("%s: %w", j.chunk.Name, err)
	}
	return nil
}
