package kernel

import "math"

const signBit = 1 << 63

// MaxAbs returns the largest magnitude in x, or NaN if any is not finite.
func MaxAbs(x []float64) float64 {
	var largest float64
	done := maxAbsVector(x, &largest)
	bits := math.Float64bits(largest) &^ signBit
	for _, v := range x[done:] {
		bits = max(bits, math.Float64bits(v)&^signBit)
	}
	if bits >= math.Float64bits(math.Inf(1)) {
		return math.NaN()
	}
	return math.Float64frombits(bits)
}

// AddDigits cuts each term, or its magnitude, into whole multiples of
// 2^exponent, 2^(exponent-32) and 2^(exponent-64), and adds those to digits.
func AddDigits(digits *[3]int64, terms []float64, exponent int, magnitudes bool) {
	shift0 := math.Float64frombits(uint64(exponent+52+1023)<<52 | 1<<51)
	shift1, shift2 := float64(shift0*0x1p-32), float64(shift0*0x1p-64)
	keep := ^uint64(0)
	if magnitudes {
		keep >>= 1
	}
	done := addDigitsVector(digits, terms, shift0, shift1, shift2, keep)
	var d0, d1, d2 uint64
	for _, v := range terms[done:] {
		v = math.Float64frombits(math.Float64bits(v) & keep)
		high := v + shift0
		v -= high - shift0
		middle := v + shift1
		v -= middle - shift1
		d0 += math.Float64bits(high)
		d1 += math.Float64bits(middle)
		d2 += math.Float64bits(v + shift2)
	}
	n := uint64(len(terms))
	digits[0] += int64(d0 - n*math.Float64bits(shift0))
	digits[1] += int64(d1 - n*math.Float64bits(shift1))
	digits[2] += int64(d2 - n*math.Float64bits(shift2))
}
