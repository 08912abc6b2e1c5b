package loss

import (
	"cmp"
	"math"

	"github.com/coppice-ml/coppice/internal/exact"
)

// look is what a pass over the rows finds at one point of a line.
type look struct {
	slope float64
	bend  float64 // 0 if unknown
	// largestTerm is the most that one row adds to the slope.
	largestTerm float64
}

func lookOf(slope, bend *exact.Sum) look { return look{slope.Value(), bend.Value(), slope.Max} }

// descent finds the minimum of a convex function of one number from its slope,
// and its bend where that is known. It takes Newton or secant steps inside a
// bracket, and splits or widens the bracket when they stall. It assumes no unit:
// every test is relative, and a bracket is searched by its exponent first.
type descent struct {
	at           float64 // where to look next; the answer once done
	lower, upper float64
	tolerance    float64
	// firstMove is how far to go from 0 when nothing better is known; by default 1.
	firstMove float64
	// fade, if set, ends a slope that has fallen to that share of the first look's
	// on the way out from 0. It keeps the answer near when the minimum is infinite.
	fade float64
	done bool

	tilt                  float64
	lowerSeen, upperSeen  bool
	looks                 int
	last                  look
	lastAt                float64
	lastMove, earlierMove float64
	leap                  float64 // the last factor by which at grew or shrank
}

const (
	mostLooks = 200
	farthest  = 0x1p1000
	// shortMove is the share of the answer within which a local model is trusted.
	shortMove = 0x1p-8
	// faded is the share of a slope that is lost in its rounding.
	faded = 0x1p-52
)

func newDescent(start, lower, upper, tolerance float64) descent {
	lower, upper = max(lower, -farthest), min(upper, farthest)
	return descent{at: min(max(start, lower), upper), lower: lower, upper: upper, tolerance: tolerance}
}

// observe takes the look at d.at.
func (d *descent) observe(l look) {
	at := d.at
	if math.IsNaN(l.slope) {
		if at == 0 {
			d.at, d.done = l.slope, true
			return
		}
		// The loss overflowed, so the minimum is nearer to no move at all.
		l = look{slope: math.Copysign(math.Inf(1), at)}
	}
	if d.looks == 0 && l.slope*at <= 0 {
		d.tilt = float64(-d.fade * l.slope)
	}
	l.slope += d.tilt
	switch d.looks++; {
	case l.slope < 0:
		d.lower, d.lowerSeen = at, true
	case l.slope > 0:
		d.upper, d.upperSeen = at, true
	}
	precision := d.tolerance * math.Abs(at)
	move, settled := d.model(l, precision)
	flat := math.Abs(l.slope) <= d.tolerance*l.largestTerm
	closed := d.upper-d.lower <= precision
	if flat || settled || closed || d.looks == mostLooks {
		if d.done = true; math.Abs(move) <= math.Abs(at)*shortMove || closed && !math.IsNaN(move) {
			d.at = min(max(at+move, d.lower), d.upper)
		}
		return
	}
	if math.Abs(move) < precision/2 {
		// An unproven model may be wrong about having arrived. Stepping past closes the bracket.
		move = math.Copysign(precision/2, move)
	}
	next := at + move
	if stalling := d.looks > 3 && math.Abs(move) > math.Abs(d.earlierMove)/4; stalling || !(next > d.lower && next < d.upper) {
		next = d.fallback(next, l.slope)
	}
	d.last, d.lastAt = l, at
	d.at, d.lastMove, d.earlierMove = next, next-at, d.lastMove
	d.done = next == at || d.lowerSeen && next == d.lower || d.upperSeen && next == d.upper
}

// model returns the move to the minimum of the local model, NaN if there is
// none, and whether the move ends within the precision.
func (d *descent) model(l look, precision float64) (move float64, settled bool) {
	span := d.at - d.lastAt
	secant := (l.slope - d.last.slope) / span
	if !(l.bend > 0) {
		if d.looks > 1 && secant > 0 && !math.IsInf(secant, 0) {
			return -l.slope / secant, false
		}
		return math.NaN(), false
	}
	move = -l.slope / l.bend
	// Bends that do not explain the change in slope are only a stand-in for the true ones.
	mismatch := secant - float64((l.bend+d.last.bend)/2)
	if d.looks == 1 || !(math.Abs(mismatch) <= l.bend/4) {
		return move, false
	}
	// The change in bend since the last look gives Newton's error, and corrects it.
	drift := move * (move / span) / l.bend
	correction := float64((l.bend - d.last.bend) / 2 * drift)
	if !(math.Abs(correction) <= math.Abs(move)/2) {
		return move, false
	}
	near := math.Abs(move) <= math.Abs(d.at)*shortMove && math.Abs(mismatch) <= l.bend/64
	return move - correction, near && math.Abs(correction)+math.Abs(mismatch*drift) <= precision
}

// fallback returns where to look when the model's proposal will not do.
func (d *descent) fallback(proposal, slope float64) float64 {
	if d.lowerSeen && d.upperSeen {
		return d.split()
	}
	downhill := math.Copysign(1, -slope)
	if d.at*downhill < 0 {
		return 0
	}
	size := cmp.Or(math.Abs(d.at)*d.nextLeap(), d.firstMove, 1)
	if math.Abs(proposal) > size {
		size = math.Abs(proposal)
	}
	return min(max(downhill*size, d.lower), d.upper)
}

// split returns the middle of the bracket, by exponent while its ends differ in size.
func (d *descent) split() float64 {
	near, far := d.lower, d.upper
	if far <= 0 {
		near, far = far, near
	}
	switch {
	case d.lower < 0 && d.upper > 0:
		return 0
	case near == 0:
		return far / d.nextLeap()
	case math.Abs(far) > 4*math.Abs(near):
		return math.Copysign(math.Sqrt(math.Abs(near))*math.Sqrt(math.Abs(far)), far)
	}
	return near + float64((far-near)/2)
}

// nextLeap gives 2, 4, 16, 256 and so on, which reaches any size in a few looks.
func (d *descent) nextLeap() float64 {
	d.leap = min(max(2, d.leap*d.leap), 0x1p256)
	return d.leap
}
