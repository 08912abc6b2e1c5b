package tree

import (
	"math/bits"
	"slices"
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
	used   func() []bool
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
		used:    sync.OnceValue(func() []bool { return usedFeatures(byOutput, len(shape.Features)) }),
		fewRows: blockCost / rowCost,
	}
}

func usedFeatures(byOutput [][]*Tree, features int) []bool {
	used := make([]bool, features)
	for _, t := range slices.Concat(byOutput...) {
		for i := range t.Splits {
			used[t.Splits[i].Feature] = true
		}
	}
	return used
}

// Uses says whether any tree splits on a feature.
func (f *forest) Uses(feature int) bool { return f.used()[feature] }

func (f *forest) AddRow(scores, row []float64) { f.walker().addRow(scores, row) }

func (f *forest) AddBatch(scores [][]float64, columns []data.Column, first int) {
	if min(len(scores[0]), kernel.MaskRows) < f.fewRows {
		f.walker().addRows(scores, columns, first)
	} else {
		f.masker().add(scores, columns, first)
	}
}
