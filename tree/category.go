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

// excess is how far a bin's gradient is from its share of the node's.
func (o *categoryOrder) excess(cell sums) (excess, curvature float64) {
	curvature = o.judge.curvature(cell)
	const unrounded = 0x1p-30 // keeps a bin whose curvature rounded to nothing finite
	return float64(cell.gradient) - float64(o.mean*curvature), curvature + unrounded
}

// key keeps six digits of the mean, so that rounding does not order levels that tie.
func (o *categoryOrder) key(cell sums, bin int) uint64 {
	excess, curvature := o.excess(cell)
	return radix.Key(excess/(curvature+o.smoothing))&^math.MaxUint32 | uint64(bin)
}

// spread returns the gain of giving each bin its own value, and how many bins have rows.
func (o *categoryOrder) spread(histogram []int64, bins int) (gain float64, used int) {
	var before sums
	for bin := range bins {
		through := upTo(histogram, bin)
		cell := through.minus(before)
		excess, curvature := o.excess(cell)
		gain, used, before = gain+float64(excess*excess)/curvature, used+int(uint64(-cell.mass)>>63), through
	}
	return gain, used
}

// bestCategories needs room in keys for twice the column's bins.
func (j *judge) bestCategories(histogram []int64, c *column, keys []uint64) (best candidate) {
	order, spare := j.categoryOrder(c.penalty), keys[c.bins:]
	var cost float64
	if c.penalty > 0 {
		// Levels that differ no more than chance would have them are not worth sorting.
		gain, used := order.spread(histogram, c.bins)
		free := float64(max(used-2, 0))
		if cost = float64(c.penalty * j.variance * free); gain <= cost+float64(c.penalty*j.variance*math.Sqrt(8*free)) {
			return best
		}
	}
	keys = keys[:0]
	var before, left sums
	for bin := range c.bins {
		if through := upTo(histogram, bin); through.mass != before.mass {
			keys, before = append(keys, order.key(through.minus(before), bin)), through
		}
	}
	radix.Sort(keys, spare)
	for _, key := range keys {
		left = left.plus(inBin(histogram, int(uint16(key))))
		if gain := j.gain(left, 0) - cost; gain > best.gain {
			best = candidate{gain: gain, cut: key}
		}
	}
	return best
}
