package recipe

import (
	"context"
	"strings"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/cv"
)

// CrossValidate measures the one model that the recipe gives when its round
// count is fixed. The recipe's count is the most that are run. observe may be nil.
func (r Recipe) CrossValidate(ctx context.Context, d *boost.Dataset, folds int, options cv.Options, observe func(round, rounds int, mean float64)) (*cv.Result, error) {
	staged := strings.Contains(r.Learner, "+")
	r = r.Alone(d).open(!staged)
	method, err := r.Method()
	if err != nil {
		return nil, err
	}
	if method.Rounds = max(method.Rounds, 1); staged { // only the last round has had every stage
		method.Patience, options.Stride = 0, method.Rounds
	}
	if observe != nil {
		options.Observe = func(round int, mean float64) error {
			observe(round, method.Rounds, mean)
			return nil
		}
	}
	split, err := cv.Split(d, folds, r.Seed)
	if err != nil {
		return nil, err
	}
	return cv.Run(ctx, d, split, method, options)
}
