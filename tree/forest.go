package tree

import (
	"math/bits"
	"sync"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/kernel"
)

// forest scores all of a model's trees. It has a form for single rows and one
// for blocks of rows, each compiled when first needed. Both add an output's trees
// to its score one by one in round order, as training did.
type forest struct {
	walker func() *walker
	masker func() *masker
	// fewRows is the number of rows below which walking each beats scoring a block.
	fewRows int
}

func combineTrees(functions []learner.Function, shape learner.Shape) learner.Scorer {
	byOutput := make([][]*Tree, shape.Outputs)
	// Rough costs, in processor cycles.
	rowCost, blockCost := 1, 0
	for _, function := range functions {
		trees, _ := function.(Trees)
		for i := range trees {
			t := &trees[i]
			byOutput[t.Output] = append(byOutput[t.Output], t)
			rowCost += 4 * bits.Len(uint(len(t.Leaves)))
			blockCost += 200 + 6*len(t.Splits)
		}
	}
	return &forest{
		walker:  sync.OnceValue(func() *walker { return newWalker(byOutput, shape.Features) }),
		masker:  sync.OnceValue(func() *masker { return newMasker(byOutput, shape.Features) }),
		fewRows: blockCost / rowCost,
	}
}

func (f *forest) AddRow(scores, row []float64) { f.walker().addRow(scores, row) }

func (f *forest) AddBatch(scores [][]float64, columns []data.Column, first int) {
	if min(len(scores[0]), kernel.MaskRows) < f.fewRows {
		f.walker().addRows(scores, columns, first)
	} else {
		f.masker().add(scores, columns, first)
	}
}
