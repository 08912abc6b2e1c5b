package recipe

import (
	"math"
	"slices"

	"github.com/coppice-ml/coppice/boost/cv"
	"github.com/coppice-ml/coppice/loss"
)

// heldOutErrors returns evenly spaced quantiles of the absolute error, or nil if
// the loss does not predict a number like its label. Each is the order statistic
// that a new row's error stays under with at least that chance.
func heldOutErrors(result *cv.Result, l loss.Loss) []float64 {
	switch l.(type) {
	case loss.Classifier, loss.Cox, loss.LambdaRank:
		return nil
	}
	if loss.Outputs(l) > 1 {
		return nil
	}
	var errors []float64
	for k := range result.Folds {
		held := result.Folds[k].Objective()
		if linked, ok := l.(loss.Linked); ok {
			linked.Link(held.Scores)
		}
		for i, label := range held.Labels {
			errors = append(errors, math.Abs(label-held.Scores[0][i]))
		}
	}
	if slices.Sort(errors); len(errors) == 0 {
		return nil
	}
	const steps = 1000
	quantiles := make([]float64, steps+1)
	for i := range quantiles {
		rank := ((len(errors)+1)*i + steps - 1) / steps
		quantiles[i] = errors[min(max(rank, 1), len(errors))-1]
	}
	return quantiles
}
