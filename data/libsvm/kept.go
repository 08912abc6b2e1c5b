package libsvm

import (
	"cmp"
	"fmt"

	"github.com/coppice-ml/coppice/data/internal/spill"
	"github.com/coppice-ml/coppice/data/internal/textfile"
)

// keptChunk is a parsed chunk that later scans replay.
type keptChunk struct {
	name                         string
	line                         int64
	lines, labels, ends, indices spill.Ref[int32]
	values                       spill.Ref[float64]
	levels                       spill.Texts
}

func keep(store *spill.Store, chunk *textfile.Chunk, r rows) (keptChunk, error) {
	k := keptChunk{name: chunk.Name, line: chunk.Line}
	var errs [6]error
	k.lines, errs[0] = spill.Put(store, r.lines)
	k.labels, errs[1] = spill.Put(store, r.labels)
	k.ends, errs[2] = spill.Put(store, r.ends)
	k.indices, errs[3] = spill.Put(store, r.indices)
	k.values, errs[4] = spill.Put(store, r.values)
	k.levels, errs[5] = spill.PutTexts(store, r.levels)
	return k, k.explain(errs[:])
}

func (k keptChunk) load(store *spill.Store, buffers *rows) (r rows, err error) {
	var errs [6]error
	r.lines, errs[0] = k.lines.Get(store, &buffers.lines)
	r.labels, errs[1] = k.labels.Get(store, &buffers.labels)
	r.ends, errs[2] = k.ends.Get(store, &buffers.ends)
	r.indices, errs[3] = k.indices.Get(store, &buffers.indices)
	r.values, errs[4] = k.values.Get(store, &buffers.values)
	r.levels, errs[5] = k.levels.Get(store)
	return r, k.explain(errs[:])
}

func (k keptChunk) explain(errs []error) error {
	if err := cmp.Or(errs...); err != nil {
		return fmt.Errorf("%s: %w", k.name, err)
	}
	return nil
}
