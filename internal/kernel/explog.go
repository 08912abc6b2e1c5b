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
		dst[i] = larger(s, 0) - float64(labels[i]*s) + twiceAtanh(odds/(odds+2), 1)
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
	shifted := math.FMA(math.Log2E, x, roundingShift)
	k := shifted - roundingShift
	r := math.FMA(k, -ln2Low, math.FMA(k, -ln2High, x))
	return float64(horner(expSeries[:], r) * math.Float64frombits((math.Float64bits(shifted)+1023)<<52))
}

// horner evaluates a polynomial whose terms ascend.
func horner(terms []float64, x float64) float64 {
	sum := terms[len(terms)-1]
	for i := len(terms) - 2; i >= 0; i-- {
		sum = math.FMA(sum, x, terms[i])
	}
	return sum
}

var expSeries = func() (terms [13]float64) {
	terms[0] = 1
	for i := 1; i < len(terms); i++ {
		terms[i] = terms[i-1] / float64(i)
	}
	return terms
}()

// log splits x into a power of two and a factor near 1.
func log(x float64) float64 {
	const one, rootHalf = 0x3ff0000000000000, 0x3fe6a09e667f3bcd
	bits := math.Float64bits(x) + (one - rootHalf)
	m := math.Float64frombits(bits&(1<<52-1) + rootHalf)
	return float64(float64(int(bits>>52)-1023)*math.Ln2) + twiceAtanh((m-1)/(m+1), 0)
}

// twiceAtanh returns log((1+s)/(1-s)): for |s| up to 0.18 with reach 0, and up
// to 1/3 with reach 1.
func twiceAtanh(s float64, reach int) float64 {
	return float64(horner(atanhSeries[:10+6*reach], float64(s*s)) * s)
}

var atanhSeries = func() (terms [16]float64) {
	for i := range terms {
		terms[i] = 2 / float64(2*i+1)
	}
	return terms
}()
