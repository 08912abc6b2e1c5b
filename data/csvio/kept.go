package csvio

import (
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/data/internal/spill"
)

// keptChunk is a parsed chunk that later scans replay.
type keptChunk struct {
	name    string
	line    int64
	lines   spill.Ref[int32]
	columns []keptColumn // one for each of the source's
}

// keptColumn is a stored held column. It has no form if the column was not kept.
type keptColumn struct {
	form   data.Kind
	floats spill.Ref[float64]
	codes  spill.Ref[int32]
	levels *spill.Texts
}

func keep(store *spill.Store, column held) (kept keptColumn, err error) {
	if kept.form = column.form; kept.form != data.Text {
		kept.floats, err = spill.Put(store, column.Float64)
	} else if kept.codes, err = spill.Put(store, column.Codes); err == nil {
		kept.levels = new(spill.Texts)
		*kept.levels, err = spill.PutTexts(store, column.Levels)
	}
	return kept, err
}

func (k keptColumn) load(store *spill.Store, buffers *data.Column) (column held, err error) {
	if column.form = k.form; k.form != data.Text {
		column.Float64, err = k.floats.Get(store, &buffers.Float64)
	} else if column.Codes, err = k.codes.Get(store, &buffers.Codes); err == nil {
		column.Levels, err = k.levels.Get(store)
	}
	return column, err
}

// serves reports whether a kept column gives what parsing the text again as kind would.
func (k keptColumn) serves(kind data.Kind) bool {
	return k.form == data.Text || k.form == kind || k.form == data.Number && kind == data.Boolean
}
