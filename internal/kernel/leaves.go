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

// PairCopies is how many pairs AddPairs keeps for each leaf, so that neighbouring
// rows of one leaf do not wait for each other.
const PairCopies = 4

// AddPairs adds each row's pair of words to one of its leaf's.
func AddPairs(sums, pairs []int64, leaves []uint16) {
	pairs = pairs[:2*len(leaves)]
	for i := addPairsVector(sums, pairs, leaves); i < len(leaves); i++ {
		sum, pair := (*[2]int64)(sums[2*(PairCopies*int(leaves[i])+i%PairCopies):]), (*[2]int64)(pairs[2*i:])
		sum[0] += pair[0]
		sum[1] += pair[1]
	}
}
