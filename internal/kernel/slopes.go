package kernel

import "math"

// LineLeaves is the most leaves that [Lines] holds.
const LineLeaves = 32

// Lines is a straight line for each leaf.
type Lines struct{ Slopes, Centres [LineLeaves]float64 }

// AddLines adds to dst the slope of each row's leaf times x less its centre, or 0
// where x is not finite. Only AVX-512 has a vector form.
func AddLines(dst, x []float64, lines *Lines, leaves []uint16) {
	x, leaves = x[:len(dst)], leaves[:len(dst)]
	for i := addLinesVector(dst, x, &lines.Slopes[0], leaves); i < len(dst); i++ {
		var term float64
		if leaf := leaves[i] % LineLeaves; !math.IsNaN(x[i] - x[i]) {
			term = float64(lines.Slopes[leaf] * (x[i] - lines.Centres[leaf]))
		}
		dst[i] += term
	}
}
