package kernel

import (
	"math"
	"unsafe"

	"github.com/coppice-ml/coppice/internal/radix"
)

// LevelOrder orders the bins of a node's histogram by their mean gradient, shrunk
// towards the node's. The vector forms read the fields by position.
type LevelOrder struct {
	Mean, Smoothing float64
	CountBits       uint64
}

// unrounded keeps a bin whose curvature rounded to nothing finite.
const unrounded = 0x1p-30

// Key returns a bin's place in the order, with the bin in the low half, and the gain of
// giving it its own value. Six digits of the mean are kept, so that rounding does
// not order levels that tie.
func (o *LevelOrder) Key(gradient, mass int64, bin int) (key uint64, gain float64) {
	curvature := float64(mass >> (o.CountBits & 63))
	excess := float64(gradient) - float64(o.Mean*curvature)
	curvature += unrounded
	return radix.Key(excess/(curvature+o.Smoothing))&^math.MaxUint32 | uint64(bin), float64(excess*excess) / curvature
}

// Keys sets the Key of each bin of a cumulative histogram, or 0 if it has no rows.
// It returns the total gain, and how many bins have rows.
func (o *LevelOrder) Keys(keys []uint64, histogram []int64) (gain float64, used int) {
	n := len(histogram) / 2
	gradients, masses, keys := histogram[:n], histogram[n:][:n], keys[:n]
	var strands [CellLanes]float64
	if levelKeysVector(gradients, masses, keys, (*[3]uint64)(unsafe.Pointer(o)), &strands, &used) == 0 {
		var gradient, mass int64
		for bin := range keys {
			if keys[bin] = 0; masses[bin] != mass {
				key, own := o.Key(gradients[bin]-gradient, masses[bin]-mass, bin)
				keys[bin], gradient, mass, used = key, gradients[bin], masses[bin], used+1
				strands[bin%CellLanes] += own
			}
		}
	}
	for _, strand := range strands {
		gain += strand
	}
	return gain, used
}
