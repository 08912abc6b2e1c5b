package loss

import (
	"math"
	"slices"

	"github.com/coppice-ml/coppice/internal/kernel"
)

// outputAt returns the output that predicts the label, or the one at a level if
// there are several. It is -1 if there is none.
func outputAt(l Loss, level float64) int {
	switch l.(type) {
	case Cox, LambdaRank:
		return -1
	}
	if Outputs(l) == 1 {
		return 0
	}
	if levelled, ok := l.(Levelled); ok {
		return slices.Index(levelled.OutputLevels(), level)
	}
	return -1
}

// errorAt averages terms of the one output at a level, or is nil if there is none.
func errorAt(l Loss, level float64, terms rowTerms) measure {
	k := outputAt(l, level)
	if k < 0 {
		return nil
	}
	return averaged(func(dst, labels []float64, predictions [][]float64) { terms(dst, labels, predictions[k:k+1]) })
}

// then applies a function to a metric that may be nil.
func then(inner measure, outer func(o *Objective, value float64) float64) measure {
	if inner == nil {
		return nil
	}
	return func(o *Objective) float64 { return outer(o, inner(o)) }
}

func doubled(half measure) measure {
	return then(half, func(_ *Objective, value float64) float64 { return 2 * value })
}

func meanSquaredError(l Loss) measure {
	if _, ok := l.(Squared); ok {
		return doubled((*Objective).Mean)
	}
	return doubled(errorAt(l, 0.5, Squared{}.Values))
}

func rootMeanSquaredError(l Loss) measure {
	return then(meanSquaredError(l), func(_ *Objective, square float64) float64 { return math.Sqrt(square) })
}

func meanAbsoluteError(l Loss) measure {
	if _, ok := l.(Absolute); ok {
		return (*Objective).Mean
	}
	return errorAt(l, 0.5, Absolute{}.Values)
}

// meanRelativeError is a share, not a percentage. A label of 0 leaves it undefined.
func meanRelativeError(l Loss) measure {
	return errorAt(l, 0.5, func(dst, labels []float64, predictions [][]float64) {
		kernel.Sub(dst, predictions[0], labels)
		kernel.Div(dst, dst, labels)
		kernel.Abs(dst, dst)
	})
}

// explainedShare is R², which constant labels leave undefined.
func explainedShare(l Loss) measure {
	return then(meanSquaredError(l), func(o *Objective, square float64) float64 {
		g := o.gauged()
		if !g.knowsVariance {
			g.variance, g.knowsVariance = o.labelVariance(), true
		}
		if g.variance == 0 {
			return math.NaN()
		}
		return 1 - square/g.variance
	})
}

func (o *Objective) labelVariance() float64 {
	var mean, variance float64
	// The second pass corrects the mean's rounding, so that constant labels give exactly 0.
	for range 3 {
		moments := o.means(2, func(s *scratch, lo, hi int) [][]float64 {
			deviations, squares := s.gradients.own[0][:hi-lo], s.terms[:hi-lo]
			shift(deviations, o.Labels[lo:], -mean)
			kernel.Mul(squares, deviations, deviations)
			return [][]float64{deviations, squares}
		})
		mean, variance = mean+moments[0], moments[1]
	}
	return variance
}

// pinball is the mean over a quantile model's levels, and otherwise at level 0.5.
func pinball(l Loss) measure {
	quantile, ok := l.(Quantile)
	switch levels := float64(Outputs(l)); {
	case !ok:
		return errorAt(l, 0.5, Quantile{}.Values)
	case levels == 1:
		return (*Objective).Mean
	default:
		return then(averaged(quantile.Values), func(_ *Objective, sum float64) float64 { return sum / levels })
	}
}

func pinballAt(l Loss, level float64) (measure, error) {
	quantile := Quantile{[]float64{level}}
	return errorAt(l, level, quantile.Values), quantile.Check()
}

// devianceOf gives the deviance under a family with a log link. It is undefined
// where a label is out of the family's range or a prediction is not positive.
func devianceOf[Family interface {
	Loss
	Ranged
	comparable
}](family Family,
) func(Loss) measure {
	return func(l Loss) measure {
		if own, ok := l.(Family); ok && own == family {
			return doubled((*Objective).Mean)
		}
		return doubled(errorAt(l, 0.5, func(dst, labels []float64, predictions [][]float64) {
			means := predictions[0]
			if !(slices.Min(means) > 0) || family.CheckLabel(slices.Min(labels)) != nil {
				fill(dst, math.NaN())
				return
			}
			logs(means, means)
			family.Values(dst, labels, predictions)
		}))
	}
}

// tweedieDeviance uses a Tweedie model's own power.
func tweedieDeviance(l Loss) measure {
	own, _ := l.(Tweedie)
	return devianceOf(own)(l)
}

func tweedieDevianceAt(l Loss, power float64) (measure, error) {
	return devianceOf(Tweedie{Power: power})(l), checkPower(power)
}
