package linearleaf

import (
	"math"
	"math/bits"
	"sync"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
	"github.com/coppice-ml/coppice/tree"
)

// scorer gives the bits that the rounds' own AddRow would, in turn.
//
// It finds leaves with the scorer of plain trees. Each leaf's value is replaced by
// its number, shifted to bits of its own, so one sum names the leaves of several trees.
type scorer struct {
	finder learner.Scorer
	trees  []flatTree
	sums   int
	// features are those that have a slope. Their values lie in a row's slots.
	features     []int
	used         []bool
	rows, blocks sync.Pool
}

// flatTree gives each leaf its value and the same number of terms, so
// that no branch depends on the leaf. The terms that fill up are 0 times slot 0.
type flatTree struct {
	output, sum  int
	shift, width int
	mask         int64
	values       []float64
	terms        []Term // whose Feature is a slot
}

// block is one goroutine's scratch memory for a batch.
type block struct {
	sums, views   [][]float64
	slots, column []float64 // slots is by row
}

const (
	blockRows = kernel.MaskRows
	exactBits = 53
	unrolled  = 4
)

// The slots of a row: one that holds 0, one that is 1 if any value is missing or
// infinite, and then the values.
const (
	_ = iota
	hasGaps
	firstSlot
)

func combine(functions []learner.Function, shape learner.Shape) learner.Scorer {
	s, slotOf := &scorer{used: make([]bool, len(shape.Features))}, make([]int, len(shape.Features))
	var numbered tree.Trees
	shift, sharing := exactBits, kernel.GroveTrees
	for _, function := range functions {
		m, _ := function.(Model)
		for i, t := range m.Trees {
			length := bits.Len(uint(len(t.Splits)))
			if shift+length > exactBits || sharing == kernel.GroveTrees {
				s.sums, shift, sharing = s.sums+1, 0, 0
			}
			flat := s.flatten(&t, m.Terms[i], slotOf)
			flat.sum, flat.shift, flat.mask = s.sums-1, shift, 1<<length-1
			t.Output, t.Leaves = flat.sum, make([]float64, len(t.Leaves))
			for leaf := range t.Leaves {
				t.Leaves[leaf] = math.Ldexp(float64(leaf), shift)
			}
			s.trees, numbered, shift, sharing = append(s.trees, flat), append(numbered, t), shift+length, sharing+1
		}
	}
	s.sums = max(s.sums, 1)
	s.finder = learner.Combine([]learner.Function{numbered}, learner.Shape{Features: shape.Features, Outputs: s.sums})[0]
	s.rows.New = func() any { return new(make([]float64, s.sums+firstSlot+len(s.features))) }
	s.blocks.New = func() any {
		return &block{memory.Matrix[float64](s.sums, blockRows), make([][]float64, s.sums), make([]float64, blockRows*(firstSlot+len(s.features))), make([]float64, blockRows)}
	}
	return s
}

func (s *scorer) flatten(t *tree.Tree, leaves [][]Term, slotOf []int) flatTree {
	for i := range t.Splits {
		s.used[t.Splits[i].Feature] = true
	}
	flat := flatTree{output: t.Output, values: t.Leaves}
	for _, terms := range leaves {
		flat.width = max(flat.width, (len(terms)+unrolled-1)/unrolled*unrolled)
	}
	flat.terms = make([]Term, flat.width*len(leaves))
	for leaf, terms := range leaves {
		for j, term := range terms {
			if slotOf[term.Feature] == 0 {
				slotOf[term.Feature], s.used[term.Feature] = firstSlot+len(s.features), true
				s.features = append(s.features, term.Feature)
			}
			flat.terms[leaf*flat.width+j] = Term{slotOf[term.Feature], term.Slope, term.Centre}
		}
	}
	return flat
}

// Uses says whether any split or term reads a feature.
func (s *scorer) Uses(feature int) bool { return s.used[feature] }

// fill sets slot i of a row, and marks the row if the value adds nothing.
func fill(row []float64, i int, value float64) {
	if row[firstSlot+i] = value; math.IsNaN(value - value) {
		row[hasGaps] = 1
	}
}

// add scores rows whose slots lie stride apart.
func (t *flatTree) add(scores, sums, slots []float64, stride int) {
	values, all, width, shift, mask := t.values, t.terms, t.width, t.shift&63, t.mask
	for i, sum := range sums {
		leaf := int(int64(sum) >> shift & mask)
		value, row, terms := values[leaf], slots[i*stride:][:stride], all[leaf*width:][:width]
		if row[hasGaps] != 0 {
			for _, term := range terms {
				value += term.At(row[term.Feature])
			}
		} else {
			for ; len(terms) >= unrolled; terms = terms[unrolled:] {
				value = value + terms[0].on(row) + terms[1].on(row) + terms[2].on(row) + terms[3].on(row)
			}
		}
		scores[i] += value
	}
}

// on is At for a row without gaps.
func (t *Term) on(row []float64) float64 { return float64(t.Slope * (row[t.Feature] - t.Centre)) }

func (s *scorer) AddRow(scores, row []float64) {
	scratch, _ := s.rows.Get().(*[]float64)
	defer s.rows.Put(scratch)
	sums, slots := (*scratch)[:s.sums], (*scratch)[s.sums:]
	clear(*scratch)
	s.finder.AddRow(sums, row)
	for slot, j := range s.features {
		fill(slots, slot, row[j])
	}
	for i := range s.trees {
		t := &s.trees[i]
		t.add(scores[t.output:], sums[t.sum:][:1], slots, len(slots))
	}
}

func (s *scorer) AddBatch(scores [][]float64, columns []data.Column, first int) {
	b, _ := s.blocks.Get().(*block)
	defer s.blocks.Put(b)
	stride := firstSlot + len(s.features)
	for lo := 0; lo < len(scores[0]); lo += blockRows {
		rows := min(blockRows, len(scores[0])-lo)
		for k, sums := range b.sums {
			b.views[k] = sums[:rows]
			clear(b.views[k])
		}
		s.finder.AddBatch(b.views, columns, first+lo)
		clear(b.slots[:rows*stride])
		for slot, j := range s.features {
			for i, value := range columns[j].Floats(first+lo, first+lo+rows, b.column) {
				fill(b.slots[i*stride:], slot, value)
			}
		}
		for i := range s.trees {
			t := &s.trees[i]
			t.add(scores[t.output][lo:], b.views[t.sum], b.slots, stride)
		}
	}
}
