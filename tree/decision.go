package tree

import (
	"math"
)

// decide turns a candidate into a split. It sets goesLeft for each bin, and
// returns the sums of the left side. Missing values and levels that the node
// has not seen go to the larger side, or with the missing rows if it has some.
func (j *judge) decide(best candidate, histogram []int64, c *column, goesLeft []uint8) (Split, sums) {
	split := Split{Feature: int32(c.feature)}
	var left sums
	if c.categorical {
		left = j.decideCategories(best, histogram, c.penalty, goesLeft)
	} else {
		split.Threshold, left = j.decideThreshold(best, histogram, c, goesLeft)
	}
	if inBin(histogram, 0).mass == 0 {
		goesLeft[0] = 0
		if 2*j.rows(left) >= j.rows(j.total) {
			goesLeft[0] = 1
		}
	}
	split.MissingLeft = goesLeft[0] == 1
	if c.categorical {
		split.Levels = make([]byte, (c.bins-1+7)/8)
		for bin := 1; bin < c.bins; bin++ {
			if inBin(histogram, bin).mass == 0 {
				goesLeft[bin] = goesLeft[0]
			}
			split.Levels[(bin-1)/8] |= goesLeft[bin] << ((bin - 1) % 8)
		}
	}
	return split, left
}

func (j *judge) decideCategories(best candidate, histogram []int64, penalty float64, goesLeft []uint8) (left sums) {
	order := j.levelOrder(penalty)
	for bin := range goesLeft {
		goesLeft[bin] = 0
		if cell := inBin(histogram, bin); cell.mass != 0 {
			if key, _ := order.Key(cell.gradient, cell.mass, bin); key <= best.cut {
				goesLeft[bin], left = 1, left.plus(cell)
			}
		}
	}
	return left
}

func (j *judge) decideThreshold(best candidate, histogram []int64, c *column, goesLeft []uint8) (threshold float64, left sums) {
	first, missingLeft := int(best.cut), best.missingLeft
	missing, mass := upTo(histogram, 0), upTo(histogram, first).mass
	last := first
	for last+1 < c.bins && upTo(histogram, last+1).mass == mass {
		last++
	}
	// Every threshold over a gap in the node's values splits it alike. The middle
	// one is the best guess for new rows, unless only missing rows are on one side.
	bin := (first + last) / 2
	if j.chance != 0 {
		bin = first
	}
	if mass == missing.mass || last == c.bins-1 {
		bin, missingLeft, threshold = c.bins-1, false, math.Inf(1)
	} else {
		threshold = c.edges[bin-1]
	}
	clear(goesLeft)
	invertBytes(goesLeft[:bin+1])
	if missingLeft {
		return threshold, upTo(histogram, bin)
	}
	goesLeft[0] = 0
	return threshold, upTo(histogram, bin).minus(missing)
}
