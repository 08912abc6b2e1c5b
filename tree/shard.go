package tree

import (
	"slices"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
)

// shard tracks which leaf each row of a range is in. A large leaf is a bitmap,
// which splits 64 rows at a time; a small one is an ascending list.
type shard struct {
	lo, hi      int // lo is a multiple of 64
	fitted      uint32
	longestList int
	leaves      []rowSet
	freeBitmaps [][]uint64
	// Each row joins a list once in a tree, so the lists fit in one arena.
	arena  []uint32
	listed int
	buffer []uint32
	spare  []uint32
	// picked is the rows from which the next histogram is built.
	picked []uint32
	// peaks holds, by column, the most rows that one bin has here.
	peaks []int32
	_     [64]byte
}

type rowSet struct {
	bitmap []uint64 // nil for a list
	list   []uint32
	count  int
}

// rule says which rows of a leaf move to the new leaf.
type rule struct {
	column *column
	moves  []uint8 // 1 or 0 for each bin
	// The same, for the bytes that the kernels are given.
	member [256]uint8
	set    kernel.BinSet
}

// prepare fills member and set from moves.
func (r *rule) prepare() {
	r.member, r.set = [256]uint8{}, kernel.BinSet{}
	if r.column.storage == inWords {
		r.member[1] = 1
		r.set.Add(1)
		return
	}
	for bin, moves := range r.moves {
		b := uint8(bin) ^ r.column.common
		r.member[b] = moves
		r.set[b>>3] |= moves << (b & 7)
	}
}

func newShard(lo, hi, fitted, leaves int) shard {
	// Below this share of the rows, visiting each beats passing over all.
	share := 24
	if kernel.Active() == kernel.Go {
		share = 1
	}
	rows, longest := hi-lo, (hi-lo)/share
	return shard{
		lo: lo, hi: hi, fitted: uint32(fitted), longestList: longest, leaves: make([]rowSet, 0, leaves),
		arena: memory.Make[uint32](rows + 2*kernel.RowSlack), buffer: memory.Make[uint32](rows + 2*kernel.RowSlack),
		spare: make([]uint32, longest+1),
	}
}

// reset puts every row in leaf 0.
func (s *shard) reset() {
	for _, set := range s.leaves {
		s.release(set.bitmap)
	}
	rows, bitmap := s.hi-s.lo, s.takeBitmap()
	for w := range bitmap {
		bitmap[w] = ^uint64(0) >> max(0, 64*(w+1)-rows)
	}
	s.leaves, s.listed = append(s.leaves[:0], rowSet{bitmap: bitmap, count: rows}), 0
	s.shrink(&s.leaves[0], nil)
}

func (s *shard) takeBitmap() []uint64 {
	last := len(s.freeBitmaps) - 1
	if last < 0 {
		return memory.Make[uint64](wholeWords(s.hi - s.lo))
	}
	bitmap := s.freeBitmaps[last]
	s.freeBitmaps = s.freeBitmaps[:last]
	return bitmap
}

func (s *shard) release(bitmap []uint64) {
	if bitmap != nil {
		s.freeBitmaps = append(s.freeBitmaps, bitmap)
	}
}

// shrink turns a bitmap into a list if it is small. rows is the list, if known.
func (s *shard) shrink(set *rowSet, rows []uint32) {
	if set.count > s.longestList {
		return
	}
	set.list = s.arena[s.listed : s.listed+set.count]
	if rows != nil {
		copy(set.list, rows)
	} else {
		kernel.ListBits(s.arena[s.listed:], set.bitmap, uint32(s.lo))
	}
	s.listed += set.count
	s.release(set.bitmap)
	set.bitmap = nil
}

// rows lists a set, valid until the next call.
func (s *shard) rows(set *rowSet) []uint32 {
	if set.bitmap == nil {
		return set.list
	}
	return s.buffer[:kernel.ListBits(s.buffer, set.bitmap, uint32(s.lo))]
}

// split moves some of a leaf's rows to a new leaf, and returns them. sides is a
// zeroed byte for every row, in which other storages pose as bytes.
func (s *shard) split(leaf int, r *rule, sides []uint8) []uint32 {
	switch c := r.column; c.storage {
	case inBytes:
		return s.splitBytes(leaf, c.bytes, r)
	case inWords:
		for _, row := range s.rows(&s.leaves[leaf]) {
			sides[row] = r.moves[c.words[row]]
		}
		return s.splitBytes(leaf, sides, r)
	default:
		from, _ := slices.BinarySearch(c.rows, uint32(s.lo))
		to, _ := slices.BinarySearch(c.rows, uint32(s.hi))
		for k := from; k < to; k++ {
			sides[c.rows[k]] = c.bytes[k] ^ c.common
		}
		moved := s.splitBytes(leaf, sides, r)
		for _, row := range c.rows[from:to] {
			sides[row] = 0
		}
		return moved
	}
}

func (s *shard) splitBytes(leaf int, bins []uint8, r *rule) []uint32 {
	s.leaves = append(s.leaves, rowSet{})
	stay, moved := &s.leaves[leaf], &s.leaves[len(s.leaves)-1]
	if stay.bitmap == nil {
		kept := kernel.SplitList(stay.list, s.spare, bins, &r.member)
		stay.list, moved.list = stay.list[:kept], stay.list[kept:]
		return moved.list
	}
	moved.bitmap = s.takeBitmap()
	kernel.SplitBits(stay.bitmap, moved.bitmap, bins[s.lo:], &r.set, &r.member)
	rows := s.rows(moved)
	stay.count, moved.count = stay.count-len(rows), len(rows)
	s.shrink(moved, rows)
	s.shrink(stay, nil)
	return rows
}

// pick keeps the fitted rows that are in the sample.
func (s *shard) pick(rows []uint32, sample []uint64) {
	if uint32(s.hi) > s.fitted {
		end, _ := slices.BinarySearch(rows, s.fitted)
		rows = rows[:end]
	}
	if sample != nil {
		kept := 0
		for _, row := range rows {
			s.buffer[kept] = row
			kept += int(sample[row>>6] >> (row & 63) & 1)
		}
		rows = s.buffer[:kept]
	}
	s.picked = rows
}

// label writes each row's leaf.
func (s *shard) label(leafOf []uint16) {
	for leaf := range s.leaves {
		set := &s.leaves[leaf]
		if set.bitmap != nil {
			kernel.FillWhere(leafOf[s.lo:], set.bitmap, uint16(leaf))
			continue
		}
		for _, row := range set.list {
			leafOf[row] = uint16(leaf)
		}
	}
}
