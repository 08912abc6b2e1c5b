package kernel

import (
	"math"
	"math/bits"
)

// The kernels here trust every leaf to lie in the table it indexes.

// FillWhere sets dst to leaf where the bitmap has a 1. dst has 64 elements for every word.
func FillWhere(dst []uint16, bitmap []uint64, leaf uint16) {
	dst = dst[:64*len(bitmap)]
	for w := fillWhereVector(dst, bitmap, uint64(leaf)*0x0001000100010001); w < len(bitmap); w++ {
		for rest := bitmap[w]; rest != 0; rest &= rest - 1 {
			dst[64*w+bits.TrailingZeros64(rest)] = leaf
		}
	}
}

// KeepWhere sets dst to x where the bitmap has a 1, and elsewhere to 0.
func KeepWhere(dst, x []float64, bitmap []uint64) {
	x, bitmap = x[:len(dst)], bitmap[:(len(dst)+63)/64]
	for i := keepWhereVector(dst, x, bitmap); i < len(dst); i++ {
		dst[i] = math.Float64frombits(math.Float64bits(x[i]) & -(bitmap[i/64] >> (i % 64) & 1))
	}
}

// Lookup sets dst to the value of each row's leaf.
func Lookup(dst, values []float64, leaves []uint16) {
	leaves = leaves[:len(dst)]
	var done int
	if len(values) <= 32 {
		var table [32]float64
		copy(table[:], values)
		done = lookupFewVector(dst, table[:], leaves)
	} else {
		done = lookupVector(dst, values, leaves)
	}
	for i := done; i < len(dst); i++ {
		dst[i] = values[leaves[i]]
	}
}
