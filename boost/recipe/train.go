package recipe

import (
	"context"
	"errors"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
)

// Inputs is what a run takes besides its table and recipe. All may be left out.
// The fields are those of [boost.Settings].
type Inputs struct {
	Valid        data.Source
	Init, Resume *boost.Model
	Threads      int
	Reducer      learner.Reducer
	Observe      func(boost.Progress) error
	// Prepared is called once the table's schema and labels are known.
	Prepared func(*boost.Dataset)
}

// Result is a trained model, and what the preset chose for it.
type Result struct {
	*boost.Result
}

// Train trains as the recipe says. If ctx ends the run, the error may come with
// a result whose model is a checkpoint.
func Train(ctx context.Context, source data.Source, r Recipe, in Inputs) (*Result, error) {
	var err error
	if in.Resume != nil {
		if r, err = r.Resuming(in.Resume.Parts().Recipe); err != nil {
			return nil, err
		}
	}
	method, err := r.Method()
	if err != nil {
		return nil, err
	}
	if r.Preset == Plain && in.Valid == nil && !method.StopByAIC && method.Patience > 0 {
		return nil, errors.New("patience needs held-out rows: give a validation file")
	}
	dataset, err := Prepare(ctx, source, r, in)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	method.Resume, method.Observe = in.Resume, in.Observe
	result, err := dataset.Train(ctx, method)
	if result == nil {
		return nil, err
	}
	return &Result{Result: result}, err
}

// Prepare reads a table for the recipe's problem. The caller closes the result.
func Prepare(ctx context.Context, source data.Source, r Recipe, in Inputs) (*boost.Dataset, error) {
	problem, err := r.Problem()
	if err != nil {
		return nil, err
	}
	problem.Valid, problem.Init, problem.Threads, problem.Reducer = in.Valid, in.Init, in.Threads, in.Reducer
	dataset, err := boost.Prepare(ctx, source, problem)
	if err == nil && in.Prepared != nil {
		in.Prepared(dataset)
	}
	return dataset, err
}
