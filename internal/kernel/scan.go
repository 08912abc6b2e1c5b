package kernel

import "unsafe"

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
	left := curvature + s.Penalty
	difference := float64(float64(leftGradient)*s.Curvature) - float64(s.Gradient*left)
	return float64(difference*difference) / float64(left*(s.Curvature-left))
}

// Best returns the highest Score in a cumulative histogram and the first bin
// that has it. The skipped sums are taken out of every left side.
func (s *Scan) Best(histogram []int64, skipGradient, skipMass int64) (score float64, bin int) {
	n := len(histogram) / 2
	gradients, masses := histogram[:n], histogram[n:][:n]
	var best [2]float64
	if bestThresholdVector(gradients, masses, (*[8]uint64)(unsafe.Pointer(s)), skipGradient, skipMass, &best) > 0 {
		return best[0], int(best[1])
	}
	for i, mass := range masses {
		if candidate := s.Score(gradients[i]-skipGradient, mass-skipMass); candidate > score {
			score, bin = candidate, i
		}
	}
	return score, bin
}
