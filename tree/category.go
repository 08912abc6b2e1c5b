package tree

import (
	"math"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/radix"
)

// The best set of categories is a run of them in order of their mean gradient.
// With many levels that run fits noise, so the gain pays for each level, and a
// rare level's mean is shrunk towards the node's.
const smoothingRows = 10

func (j *judge) levelOrder(penalty float64) kernel.LevelOrder {
	curvature := j.curvature(j.total)
	order := kernel.LevelOrder{Mean: float64(j.total.gradient) / curvature, CountBits: j.CountBits}
	if penalty > 0 {
		order.Smoothing = smoothingRows * curvature / float64(j.rows(j.total))
	}
	return order
}

// levelScratch is one worker's room for ordering a column's bins.
type levelScratch struct {
	keys, spare []uint64
	ordered     []int64
}

func newLevelScratch(cells int) levelScratch {
	return levelScratch{make([]uint64, cells), make([]uint64, cells), make([]int64, 2*cells)}
}

func (j *judge) bestCategories(histogram []int64, c *column, s *levelScratch) candidate {
	order := j.levelOrder(c.penalty)
	spread, used := order.Keys(s.keys, histogram)
	var cost float64
	if c.penalty > 0 {
		// Levels that differ no more than chance would have them are not worth sorting.
		free := float64(max(used-2, 0))
		if cost = float64(c.penalty * j.variance * free); spread <= cost+float64(c.penalty*j.variance*math.Sqrt(8*free)) {
			return candidate{}
		}
	}
	keys, kept := s.keys, 0
	for _, key := range keys[:c.bins] {
		keys[kept] = key
		kept += asInt(key != 0)
	}
	radix.Sort(keys[:used], s.spare)

	// In that order, the levels are scanned as a number's bins are.
	cells, left := wholeCells(used), sums{}
	for i := range cells {
		if i < used {
			left = left.plus(inBin(histogram, int(uint16(keys[i]))))
		}
		s.ordered[i], s.ordered[cells+i] = left.gradient, left.mass
	}
	best := j.scan(s.ordered[:2*cells], 0, sums{}, new(float64))
	if best.gain <= cost {
		return candidate{}
	}
	return candidate{gain: best.gain - cost, cut: keys[best.cut]}
}
