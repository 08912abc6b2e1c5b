package loss

import "math"

// jointLoss works out a loss in which the rows depend on each other.
type jointLoss interface {
	// evaluate returns the mean loss at the scores, and sets the objective's kept
	// derivatives if asked to.
	evaluate(scores []float64, derive bool) float64
}

// widestScore is how far from their centre the scores of a joint loss count, so
// that the product of two of their exponentials is still a normal number.
const widestScore = 300

// rowsTogether stands in for the row-by-row methods of a loss in which a row's
// share depends on other rows. Only an Objective can work such a loss out.
type rowsTogether struct{}

// Values gives NaN, because a row has no loss of its own. Use an Objective.
func (rowsTogether) Values(dst, _ []float64, _ [][]float64) { fill(dst, math.NaN()) }

// Gradients gives NaN. Use an Objective that keeps its derivatives.
func (rowsTogether) Gradients(dst [][]float64, _ []float64, _ [][]float64) { fill(dst[0], math.NaN()) }

// Derivatives gives NaN. Use an Objective that keeps its derivatives.
func (rowsTogether) Derivatives(gradients, curvatures [][]float64, _ []float64, _ [][]float64) {
	fill(gradients[0], math.NaN())
	fill(curvatures[0], math.NaN())
}

// Start is 0, because adding a constant to every score changes nothing.
func (rowsTogether) Start(*Objective) []float64 { return []float64{0} }

// MinCurvature is that of a row that is all but certain of its place.
func (rowsTogether) MinCurvature() float64 { return 1e-3 }

// MaxStep keeps a round finite when the rows can be put in perfect order.
func (rowsTogether) MaxStep() float64 { return 10 }
