package kernel

import "math"

const (
	// Adding roundingShift rounds a float below 2^51 to a whole number, and
	// leaves that number in the low bits.
	roundingShift = 3 << 51
	expLimit      = 708
	ln2High       = 0x1.62e42feep-1
	ln2Low        = math.Ln2 - ln2High
)

// Exp sets dst to e^x, to about one unit in the last place. Arguments are
// clamped to ±708, so results are finite and positive.
func Exp(dst, x []float64) {
	x = x[:len(dst)]
	for i := expVector(dst, x); i < len(dst); i++ {
		dst[i] = exp(x[i])
	}
}

// Log sets dst to the natural logarithm of x, which must be positive, finite
// and not subnormal.
func Log(dst, x []float64) {
	x = x[:len(dst)]
	for i := logVector(dst, x); i < len(dst); i++ {
		dst[i] = log(x[i])
	}
}

// LogisticValues sets dst to the log loss of log-odds scores on labels from 0 to 1.
func LogisticValues(dst, labels, scores []float64) {
	labels, scores = labels[:len(dst)], scores[:len(dst)]
	for i := logisticValuesVector(dst, labels, scores); i < len(dst); i++ {
		s := scores[i]
		odds := exp(-math.Abs(s))
		positive := math.Float64frombits(math.Float64bits(s) &^ uint64(int64(math.Float64bits(s))>>63))
		dst[i] = positive - float64(labels[i]*s) + twiceAtanh(odds/(odds+2))
	}
}

// LogisticDerivatives sets the first and second derivatives of the log loss.
func LogisticDerivatives(gradients, curvatures, labels, scores []float64) {
	n := len(gradients)
	curvatures, labels, scores = curvatures[:n], labels[:n], scores[:n]
	for i := logisticDerivativesVector(gradients, curvatures, labels, scores); i < n; i++ {
		odds := exp(-math.Abs(scores[i]))
		likelier := 1 / (odds + 1)
		rarer := float64(odds * likelier)
		// Working from the rarer class keeps a tiny gradient's digits.
		sign := math.Float64bits(scores[i]) & (1 << 63)
		predicted := float64(1 - int64(sign>>63))
		gradients[i] = predicted - labels[i] - math.Float64frombits(math.Float64bits(rarer)^sign)
		curvatures[i] = rarer * likelier
	}
}

// exp reduces x by multiples of ln 2 and sums the Taylor series of the rest.
func exp(x float64) float64 {
	x = smaller(expLimit, larger(-expLimit, x))
	shifted := float64(x*math.Log2E) + roundingShift
	k := shifted - roundingShift
	r := x - float64(k*ln2High) - float64(k*ln2Low)
	r2 := float64(r * r)
	r4 := float64(r2 * r2)
	tail := line(line(cubic(1./2, 1./6, 1./24, 1./120, r, r2), cubic(1./720, 1./5040, 1./40320, 1./362880, r, r2), r4),
		line(line(1./3628800, 1./39916800, r), 1./479001600, r2), float64(r4*r4))
	return float64((line(r, tail, r2) + 1) * math.Float64frombits((math.Float64bits(shifted)+1023)<<52))
}

// line and cubic build polynomials by Estrin's scheme, whose chains are short.
func line(a, b, x float64) float64 { return a + float64(b*x) }

func cubic(a, b, c, d, x, x2 float64) float64 { return line(line(a, b, x), line(c, d, x), x2) }

// log splits x into a power of two and a factor near 1.
func log(x float64) float64 {
	const one, rootHalf = 0x3ff0000000000000, 0x3fe6a09e667f3bcd
	bits := math.Float64bits(x) + (one - rootHalf)
	m := math.Float64frombits(bits&(1<<52-1) + rootHalf)
	return float64(float64(int(bits>>52)-1023)*math.Ln2) + twiceAtanh((m-1)/(m+1))
}

// twiceAtanh returns log((1+s)/(1-s)) for |s| up to 1/3.
func twiceAtanh(s float64) float64 {
	x := float64(s * s)
	x2 := float64(x * x)
	x4 := float64(x2 * x2)
	low := line(cubic(2, 2./3, 2./5, 2./7, x, x2), cubic(2./9, 2./11, 2./13, 2./15, x, x2), x4)
	high := line(cubic(2./17, 2./19, 2./21, 2./23, x, x2), cubic(2./25, 2./27, 2./29, 2./31, x, x2), x4)
	return float64(line(low, high, float64(x4*x4)) * s)
}
