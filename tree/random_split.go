package tree

import (
	"sort"

	"github.com/coppice-ml/coppice/internal/random"
)

// randomBin draws a threshold evenly from those that leave both sides enough rows.
func (j *judge) randomBin(histogram []int64, c *column) int {
	firstWith := func(rows int64) int {
		return sort.Search(c.bins-1, func(bin int) bool { return j.rows(upTo(histogram, bin)) >= rows })
	}
	from, end := firstWith(j.MinRows), firstWith(j.MaxRows+1)
	return from + random.Stream(j.chance).Below(max(end-from, 0), c.feature)
}

// keepShare clears all but a random share of the true elements, leaving at least one.
func keepShare(usable []bool, share float64, stream random.Stream) {
	if share == 1 {
		return
	}
	left := 0
	for _, use := range usable {
		if use {
			left++
		}
	}
	wanted := max(1, int(float64(share*float64(left))+0.5))
	for i, use := range usable {
		if use {
			if usable[i] = stream.Uniform(i)*float64(left) < float64(wanted); usable[i] {
				wanted--
			}
			left--
		}
	}
}
