package kernel

import (
	"math"
	"unsafe"
)

// Scan describes a node whose thresholds are to be compared, in a histogram's
// integer units. Curvature totals must be below 2^52. The vector forms read
// the fields by position.
type Scan struct {
	Gradient  float64 // of the node
	Curvature float64 // of the node, plus twice Penalty
	Penalty   float64
	// A threshold is allowed if what lies left of it is within these bounds.
	MinCurvature, MaxCurvature float64
	MinRows, MaxRows           int64
	CountBits                  uint64
}

// Score is the gain of a split, times s.Curvature, up to a constant of the node;
// or 0 if the split is not allowed. This form does not cancel when both sides
// have a large common mean.
func (s *Scan) Score(leftGradient, leftMass int64) float64 {
	bits := s.CountBits & 63
	rows, curvature := leftMass&(1<<bits-1), float64(leftMass>>bits)
	if rows < s.MinRows || rows > s.MaxRows || curvature < s.MinCurvature || curvature > s.MaxCurvature {
		return 0
	}
	above, below := s.fraction(leftGradient, curvature)
	return above / below
}

func (s *Scan) fraction(leftGradient int64, curvature float64) (above, below float64) {
	left := curvature + s.Penalty
	difference := math.FMA(float64(leftGradient), s.Curvature, -float64(s.Gradient*left))
	return difference * difference, left * (s.Curvature - left)
}

// Best returns the highest Score in a cumulative histogram and the first bin that
// has it, or zeroes unless that is over floor. The skipped sums are taken out of
// every left side.
func (s *Scan) Best(histogram []int64, skipGradient, skipMass int64, floor float64) (score float64, bin int) {
	const underRounding = 1 - 0x1p-48
	n, fields := len(histogram)/2, (*[8]uint64)(unsafe.Pointer(s))
	gradients, masses := histogram[:n], histogram[n:][:n]
	if floor > 0 && screenVector(gradients, masses, fields, skipGradient, skipMass, floor*underRounding) > 0 {
		return 0, 0
	}
	var best [2]float64
	if bestThresholdVector(gradients, masses, fields, skipGradient, skipMass, &best) == 0 {
		least, bits := floor*underRounding, s.CountBits&63
		for i, mass := range masses {
			gradient, mass := gradients[i]-skipGradient, mass-skipMass
			if rows := mass & (1<<bits - 1); rows < s.MinRows {
				continue
			} else if rows > s.MaxRows {
				break
			}
			if above, below := s.fraction(gradient, float64(mass>>bits)); above > least*below {
				if score := s.Score(gradient, mass); score > best[0] {
					best, least = [2]float64{score, float64(i)}, score*underRounding
				}
			}
		}
	}
	if best[0] > floor {
		return best[0], int(best[1])
	}
	return 0, 0
}
