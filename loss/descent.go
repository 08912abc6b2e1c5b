package loss

import "math"

// descent finds the minimum of a convex function of one number from its slope,
// and its bend where that is known. It takes Newton or secant steps inside a
// bracket, and halves or widens the bracket when they stall.
type descent struct {
	at           float64 // where to look next; the answer once done
	lower, upper float64
	unit         float64 // a size of at that matters
	tolerance    float64 // relative
	done         bool

	lowerSeen, upperSeen        bool
	looks                       int
	lastAt, lastSlope, lastBend float64
	lastMove, earlierMove       float64
}

const mostLooks = 200

// observe takes the slope and bend at d.at. A bend of 0 is unknown.
func (d *descent) observe(slope, bend float64) {
	at := d.at
	d.looks++
	if math.IsNaN(slope) {
		// The loss overflowed, so the minimum is nearer to where the search began.
		slope, bend = math.Copysign(math.Inf(1), at), 0
	}
	switch {
	case slope < 0:
		d.lower, d.lowerSeen = at, true
	case slope > 0:
		d.upper, d.upperSeen = at, true
	}
	size := max(math.Abs(at), d.unit)
	if slope == 0 || d.upper-d.lower <= d.tolerance*size || d.looks == mostLooks {
		d.done = true
		return
	}
	move, settled := d.newton(slope, bend, size)
	next := at + move
	stalling := d.looks > 2 && math.Abs(move) > math.Abs(d.earlierMove)/2
	switch inside := next >= d.lower && next <= d.upper; {
	case inside && settled:
		d.done = true
	case inside && !stalling && next != at:
	case d.lowerSeen && d.upperSeen:
		next = d.lower/2 + d.upper/2
	default:
		reach := max(2*math.Abs(d.lastMove), size)
		if math.Abs(move) > reach && !math.IsInf(move, 0) {
			reach = math.Abs(move)
		}
		next = min(max(at-math.Copysign(reach, slope), d.lower), d.upper)
	}
	d.lastAt, d.lastSlope, d.lastBend = at, slope, bend
	d.at, d.lastMove, d.earlierMove = next, next-at, d.lastMove
}

// newton returns the move to the minimum of the local model, NaN if there is
// none, and whether the move ends within the tolerance.
func (d *descent) newton(slope, bend, size float64) (move float64, settled bool) {
	if !(bend > 0) {
		if secant := (slope - d.lastSlope) / (d.at - d.lastAt); d.looks > 1 && secant > 0 && !math.IsInf(secant, 0) {
			return -slope / secant, false
		}
		return math.NaN(), false
	}
	move = -slope / bend
	if d.looks == 1 || math.Abs(move) > size/256 {
		return move, false
	}
	// The change in bend since the last look gives Newton's error, and corrects it.
	correction := float64((bend-d.lastBend)/(d.at-d.lastAt)*move*move) / (2 * bend)
	if math.Abs(correction) > math.Abs(move)/4 {
		return move, false
	}
	return move - correction, math.Abs(correction) <= d.tolerance*size
}
