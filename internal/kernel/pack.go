package kernel

import "math"

// A narrow word holds a row's gradient from bit GradientShift up, its curvature
// under that, and a count of one in the low NarrowCountBits. A wide pair holds
// the gradient in one word, and the curvature above CountBits of count in the other.
const (
	NarrowCountBits = 12
	// NarrowRows is the most narrow words that may be added together.
	NarrowRows = 1<<NarrowCountBits - 1
)

// DitherStep is how far the dither moves from one row to the next, as a
// fraction of 2^64. It is the fraction of e, which no table's rows repeat with.
const DitherStep = 0xb7e151628aed2a6b

// Packing says how gradients and curvatures become integers. No scaled value
// may reach 2^51.
type Packing struct {
	GradientScale, CurvatureScale float64
	GradientShift, CountBits      uint64
}

// PackNarrow writes one word for each row. Rounding is unbiased: the first row
// is offset by dither/2^64, and each later one by DitherStep more.
func (p *Packing) PackNarrow(dst []int64, gradients, curvatures []float64, dither uint64) {
	gradients, curvatures = gradients[:len(dst)], curvatures[:len(dst)]
	done := packNarrowVector(dst, gradients, curvatures, p.GradientScale, p.CurvatureScale, dither, p.GradientShift)
	for i := done; i < len(dst); i++ {
		g, c := p.round(gradients[i], curvatures[i], dither+uint64(i)*DitherStep)
		dst[i] = g<<(p.GradientShift&63) + c<<NarrowCountBits + 1
	}
}

// PackWide is PackNarrow with a pair of words for each row.
func (p *Packing) PackWide(dst []int64, gradients, curvatures []float64, dither uint64) {
	dst, curvatures = dst[:2*len(gradients)], curvatures[:len(gradients)]
	done := packWideVector(dst, gradients, curvatures, p.GradientScale, p.CurvatureScale, dither, p.CountBits)
	for i := done; i < len(gradients); i++ {
		g, c := p.round(gradients[i], curvatures[i], dither+uint64(i)*DitherStep)
		dst[2*i], dst[2*i+1] = g, c<<(p.CountBits&63)+1
	}
}

// PairCopies is how many pairs AddToLeaves keeps for each leaf, so that neighbouring
// rows of one leaf do not wait for each other.
const PairCopies = 4

// AddToLeaves rounds as PackNarrow does, and adds each row's gradient and curvature
// to one of its leaf's pairs of sums. It trusts every leaf to have them.
func (p *Packing) AddToLeaves(sums []int64, gradients, curvatures []float64, leaves []uint16, dither uint64) {
	curvatures, leaves = curvatures[:len(gradients)], leaves[:len(gradients)]
	for i := addToLeavesVector(sums, gradients, curvatures, leaves, p.GradientScale, p.CurvatureScale, dither); i < len(gradients); i++ {
		g, c := p.round(gradients[i], curvatures[i], dither+uint64(i)*DitherStep)
		sum := (*[2]int64)(sums[2*(PairCopies*int(leaves[i])+i%PairCopies):])
		sum[0] += g
		sum[1] += c
	}
}

// Widen turns a narrow word, or a sum of them, into a wide pair.
func (p *Packing) Widen(word int64) (gradient, mass int64) {
	shift := p.GradientShift & 63
	curvature := word & (1<<shift - 1) >> NarrowCountBits
	return word >> shift, curvature<<(p.CountBits&63) + word&NarrowRows
}

func (p *Packing) round(gradient, curvature float64, dither uint64) (g, c int64) {
	const shiftBits = 0x4338000000000000
	offset := math.Float64frombits(dither>>12|0x3ff0000000000000) - 1.5
	return int64(math.Float64bits(float64(gradient*p.GradientScale)+offset+roundingShift) - shiftBits),
		int64(math.Float64bits(float64(curvature*p.CurvatureScale)+offset+roundingShift) - shiftBits)
}
