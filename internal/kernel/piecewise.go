package kernel

import "math"

// Clamp sets dst to the nearest number to x from low to high. NaN stays NaN.
func Clamp(dst, x []float64, low, high float64) {
	x = x[:len(dst)]
	for i := clampVector(dst, x, low, high); i < len(dst); i++ {
		dst[i] = smaller(high, larger(low, x[i]))
	}
}

// BySign sets dst to one of three numbers, by the sign of x. NaN counts as zero.
func BySign(dst, x []float64, negative, zero, positive float64) {
	x = x[:len(dst)]
	choices := [4]float64{zero, negative, positive}
	for i := bySignVector(dst, x, negative, zero, positive); i < len(dst); i++ {
		var choice uint8
		if x[i] < 0 {
			choice = 1
		}
		if x[i] > 0 {
			choice = 2
		}
		dst[i] = choices[choice&3]
	}
}

// SizeClasses sorts numbers into classes of equal width on a logarithmic scale.
// Each magnitude is clamped from low to high, and its bits above low's are shifted
// right. dst is twice that, plus the sign bit. NaN has the size of low.
func SizeClasses(dst []uint64, x []float64, low, high float64, shift uint64) {
	x = x[:len(dst)]
	for i := sizeClassesVector(dst, x, low, high, shift); i < len(dst); i++ {
		size := smaller(larger(math.Abs(x[i]), low), high)
		dst[i] = (math.Float64bits(size)-math.Float64bits(low))>>shift<<1 | math.Float64bits(x[i])>>63
	}
}

// Abs sets dst to |x|.
func Abs(dst, x []float64) {
	x = x[:len(dst)]
	for i := absVector(dst, x); i < len(dst); i++ {
		dst[i] = math.Abs(x[i])
	}
}
