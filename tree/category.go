package tree

import (
	"math"

	"github.com/coppice-ml/coppice/internal/radix"
)

// The best set of categories is a run of them in order of their mean gradient.
// With many levels that run fits noise, so the gain pays for each level, and a
// rare level's mean is shrunk towards the node's.
const smoothingRows = 10

// categoryOrder gives each bin of a node's histogram a key in that order.
type categoryOrder struct {
	judge           *judge
	mean, smoothing float64
}

func (j *judge) categoryOrder(penalty float64) categoryOrder {
	curvature := j.curvature(j.total)
	order := categoryOrder{judge: j, mean: float64(j.total.gradient) / curvature}
	if penalty > 0 {
		order.smoothing = smoothingRows * curvature / float64(j.rows(j.total))
	}
	return order
}

// key also returns the gain of giving the bin a value of its own.
func (o *categoryOrder) key(cell sums, bin int) (key uint64, gain float64) {
	curvature := max(o.judge.curvature(cell), 0.5)
	excess := float64(cell.gradient) - float64(o.mean*curvature)
	return radix.Key(excess/(curvature+o.smoothing))&^math.MaxUint16 | uint64(bin), float64(excess*excess) / curvature
}

// bestCategories needs room in keys for twice the column's bins.
func (j *judge) bestCategories(histogram []int64, c *column, penalty float64, keys []uint64) (best candidate) {
	order, spare := j.categoryOrder(penalty), keys[c.bins:]
	keys = keys[:0]
	var bound float64
	var before sums
	for bin := range c.bins {
		through := upTo(histogram, bin)
		if through.mass != before.mass {
			key, gain := order.key(through.minus(before), bin)
			keys, bound, before = append(keys, key), bound+gain, through
		}
	}
	var cost float64
	if penalty > 0 {
		if cost = penalty * j.variance * float64(len(keys)-2); bound <= cost {
			return best
		}
	}
	radix.Sort(keys, spare)
	var left sums
	for _, key := range keys {
		left = left.plus(inBin(histogram, int(uint16(key))))
		if gain := j.gain(left, 0) - float64(cost); gain > best.gain {
			best = candidate{gain: gain, cut: key}
		}
	}
	return best
}
