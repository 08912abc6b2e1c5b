package tree

import (
	"math"

	"github.com/coppice-ml/coppice/internal/kernel"
)

// candidate is the best split of one column of a node.
type candidate struct {
	gain float64 // in integer units; 0 if there is no split
	// A number's bins up to cut go left, as do a text's bins whose key is at most cut.
	cut         uint64
	missingLeft bool
	column      int32
}

// judge values the splits of one node. It is read by all workers.
type judge struct {
	kernel.Scan
	total sums
	l1    float64
	// A leaf's value must lie within the bounds that monotone constraints leave it.
	lower, upper float64
	// A Scan's score times perScore, less offset, is the gain.
	perScore, offset float64
	// chance picks a random threshold for each column, unless it is 0.
	chance   uint64
	variance float64
}

func (j *judge) rows(s sums) int64        { return s.mass & (1<<(j.CountBits&63) - 1) }
func (j *judge) curvature(s sums) float64 { return float64(s.mass >> (j.CountBits & 63)) }

// plain says that the vector scan's formula holds for a column.
func (j *judge) plain(monotone int) bool {
	return j.l1 == 0 && monotone == 0 && math.IsInf(j.lower, -1) && math.IsInf(j.upper, 1)
}

// leafValue minimises the penalised least-squares error of a leaf.
func leafValue(gradient, curvature, l1, l2 float64) float64 {
	if excess := math.Abs(gradient) - l1; excess > 0 && curvature+l2 > 0 {
		return -math.Copysign(excess, gradient) / (curvature + l2)
	}
	return 0
}

// fit returns the bounded value of a leaf, and twice the error that it removes.
func (j *judge) fit(s sums) (value, gain float64) {
	gradient, curvature := float64(s.gradient), j.curvature(s)
	value = leafValue(gradient, curvature, j.l1, j.Penalty)
	if value < j.lower {
		value = j.lower
	} else if value > j.upper {
		value = j.upper
	}
	return value, -float64((float64(2*gradient)+float64((curvature+j.Penalty)*value))*value) - float64(2*j.l1*math.Abs(value))
}

// gain returns the gain of the split that has these sums on its left, or 0.
func (j *judge) gain(left sums, monotone int) float64 {
	score := j.Score(left.gradient, left.mass)
	if score == 0 {
		return 0
	}
	if j.plain(monotone) {
		return j.gainOfScore(score)
	}
	leftValue, leftGain := j.fit(left)
	rightValue, rightGain := j.fit(j.total.minus(left))
	if leftValue == rightValue || float64(monotone)*(rightValue-leftValue) < 0 {
		return 0
	}
	_, ownGain := j.fit(j.total)
	return leftGain + rightGain - ownGain
}

func (j *judge) gainOfScore(score float64) float64 { return float64(score*j.perScore) - j.offset }

// bestThreshold tries the missing rows on the left, and then on the right. It may
// pass over scores under the floor, which it raises.
func (j *judge) bestThreshold(histogram []int64, c *column, floor *float64) candidate {
	best := j.tryThresholds(histogram, c, sums{}, floor)
	best.missingLeft = true
	if missing := upTo(histogram, 0); missing.mass != 0 {
		if right := j.tryThresholds(histogram, c, missing, floor); right.gain > best.gain {
			return right
		}
	}
	return best
}

func (j *judge) tryThresholds(histogram []int64, c *column, skip sums, floor *float64) candidate {
	if j.chance == 0 {
		return j.scan(histogram, c.monotone, skip, floor)
	}
	bin := j.randomBin(histogram, c)
	return candidate{gain: j.gain(upTo(histogram, bin).minus(skip), c.monotone), cut: uint64(bin)}
}

func (j *judge) scan(histogram []int64, monotone int, skip sums, floor *float64) (best candidate) {
	if j.plain(monotone) {
		if score, bin := j.Best(histogram, skip.gradient, skip.mass, *floor); score > 0 {
			best, *floor = candidate{gain: j.gainOfScore(score), cut: uint64(bin)}, max(*floor, score*(1-2*tie))
		}
		return best
	}
	for bin := range len(histogram) / 2 {
		if bin > 0 && inBin(histogram, bin).mass == 0 {
			continue
		}
		if gain := j.gain(upTo(histogram, bin).minus(skip), monotone); gain > best.gain {
			best = candidate{gain: gain, cut: uint64(bin)}
		}
	}
	return best
}
