package kernel

import "math"

// The kernels here fuse each product into its sum, in every form, and keep a
// fixed number of running sums whatever the width of the vectors.

// A panel holds vectors of PanelLength end to end, a multiple of PanelTile of them.
const (
	PanelLength = 256
	PanelTile   = 4
)

// Inner returns the sum of x * y.
func Inner(x, y []float64) float64 {
	var sums [16]float64
	y = y[:len(x)]
	for i := innerVector(&sums, x, y); i < len(x); i++ {
		sums[i&15] = math.FMA(x[i], y[i], sums[i&15])
	}
	return (sumOfFour(sums[:4]) + sumOfFour(sums[4:8])) + (sumOfFour(sums[8:12]) + sumOfFour(sums[12:]))
}

func sumOfFour(x []float64) float64 { return (x[0] + x[1]) + (x[2] + x[3]) }

// AddInners adds to dst[i*stride+j] the inner product of vector i of tile, which
// has PanelTile of them, and vector j of panel.
func AddInners(dst []float64, stride int, tile, panel []float64) {
	count := len(panel) / PanelLength
	dst, tile = dst[:(PanelTile-1)*stride+count], tile[:PanelTile*PanelLength]
	for j := addInnersVector(dst, stride, tile, panel) / PanelLength; j < count; j++ {
		y := panel[j*PanelLength:][:PanelLength]
		for i := range PanelTile {
			var sums [8]float64
			for k, x := range tile[i*PanelLength:][:PanelLength] {
				sums[k&7] = math.FMA(x, y[k], sums[k&7])
			}
			dst[i*stride+j] += sumOfFour(sums[:4])
			dst[i*stride+j] += sumOfFour(sums[4:])
		}
	}
}

// Standardise sets dst, which may be x, to (x - centre) * factor.
func Standardise(dst, x []float64, centre, factor float64) {
	x = x[:len(dst)]
	for i := standardiseVector(dst, x, centre, factor); i < len(dst); i++ {
		dst[i] = (x[i] - centre) * factor
	}
}
