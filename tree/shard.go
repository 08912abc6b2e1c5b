package tree

import (
	"sync"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
)

// shard tracks which set each row of a range is in. A large set is a bitmap,
// which splits 64 rows at a time; a small one is an ascending list. Different
// sets may be split at the same time, each through its own cursor.
type shard struct {
	lo, hi      int // lo is a multiple of 64
	fitted      uint32
	longestList int
	sets        []rowSet
	// peaks holds, by column, the most rows that one bin has here.
	peaks []int32

	mutex       sync.Mutex
	freeBitmaps [][]uint64
	// Each row joins a list once in a tree, so the lists fit in one arena.
	arena  []uint32
	listed int
	_      [64]byte
}

type rowSet struct {
	bitmap []uint64 // nil for a list
	list   []uint32
	count  int
}

func (s *shard) init(lo, hi, fitted, sets int, peaks []int32) {
	// A tiny shard gains less from bitmaps than its workers lose by sharing them.
	const tiny = 4096
	// Below this share of the rows, visiting each beats passing over all.
	share := 24
	if kernel.Active() == kernel.Go || hi-lo <= tiny {
		share = 1
	}
	s.lo, s.hi, s.fitted, s.longestList, s.peaks = lo, hi, uint32(fitted), (hi-lo)/share, peaks
	s.sets, s.arena = make([]rowSet, sets), memory.Make[uint32](hi-lo+kernel.RowSlack)
}

func (s *shard) takeBitmap() []uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	last := len(s.freeBitmaps) - 1
	if last < 0 {
		return memory.Make[uint64](wholeWords(s.hi - s.lo))
	}
	bitmap := s.freeBitmaps[last]
	s.freeBitmaps = s.freeBitmaps[:last]
	return bitmap
}

// label writes each row's leaf, and empties the sets.
func (s *shard) label(leafOf, leafOfSet []uint16) {
	for id, leaf := range leafOfSet {
		set := &s.sets[id]
		if set.bitmap != nil {
			kernel.FillWhere(leafOf[s.lo:], set.bitmap, leaf)
			s.freeBitmaps = append(s.freeBitmaps, set.bitmap)
		}
		for _, row := range set.list {
			leafOf[row] = leaf
		}
		*set = rowSet{}
	}
}
