package loss

import "github.com/coppice-ml/coppice/internal/team"

// block is scratch for the losses that work through their rows in blocks.
type block [team.BlockRows]float64

var ones = func() (b block) {
	fill(b[:], 1)
	return b
}()

func fill(dst []float64, value float64) {
	for i := range dst {
		dst[i] = value
	}
}

func eachBlock(rows int, work func(lo, hi int)) {
	for lo := 0; lo < rows; lo += team.BlockRows {
		work(lo, min(lo+team.BlockRows, rows))
	}
}

// gradientsAlone sets dst from a function that also gives curvatures. Training
// asks for both at once, so the allocation is not on its path.
func gradientsAlone(dst, labels, scores []float64, derivatives func(gradients, curvatures, labels, scores []float64)) {
	derivatives(dst, make([]float64, len(dst)), labels, scores)
}
