package kernel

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
