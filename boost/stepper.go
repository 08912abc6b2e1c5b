package boost

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/loss"
)

// stepper holds the training state during one stage.
type stepper interface {
	// step fits a function, finds its multiplier, and moves the state. It returns
	// the round and the mean training loss after it.
	step(round int, lastMultiplier float64) (Round, float64, error)
}

// rowStepper keeps a score for every row.
type rowStepper struct {
	*Run
	trainers []learner.Trainer
	leaves   []float64
	heldOut  shiftedStep
}

// bindStage returns a stage's stepper. The last stage needs no scores after it.
func (r *Run) bindStage(ctx context.Context, stage Stage, rounds int, isLast bool) (stepper, []learner.Trainer, error) {
	s := &rowStepper{Run: r, heldOut: shiftedStep{by: r.dataset.rows.Rows}}
	for _, l := range stage {
		trainer, err := l.Bind(ctx, r.dataset.rows)
		if err != nil {
			return nil, nil, err
		}
		s.trainers = append(s.trainers, trainer)
	}
	condenser, ok := s.trainers[0].(learner.Condenser)
	if !ok || !isLast || len(stage) > 1 || !r.dataset.rows.Loss.Quadratic || r.dataset.watched != nil || r.method.RowFraction < 1 {
		return s, s.trainers, nil
	}
	search, err := r.method.LineSearch.Resolve(r.dataset.loss, false)
	if err != nil {
		return nil, nil, err
	}
	if condensed := condenser.Condense(r.residuals, rounds); condensed != nil {
		return &condensedStepper{condensed, search, r.method.LearningRate, r.objective.Weight(), r.objective.Mean()}, s.trainers, nil
	}
	return s, s.trainers, nil
}

func (s *rowStepper) step(round int, lastMultiplier float64) (Round, float64, error) {
	s.residuals.begin(round)
	var best learner.Step
	multiplier, lowest, rate := 0.0, math.Inf(1), s.method.LearningRate
	for _, trainer := range s.trainers {
		step, err := trainer.Fit(s.residuals)
		if err != nil {
			return Round{}, 0, err
		}
		found, err := s.search(step, lastMultiplier)
		if err != nil {
			return Round{}, 0, err
		}
		var mean float64
		if len(s.trainers) > 1 {
			mean = s.objective.MeanAfter(step, rate*found)
		}
		if best == nil || mean < lowest {
			best, multiplier, lowest = step, found, mean
		}
	}
	s.objective.Advance(best, rate*multiplier)
	if s.held != nil {
		s.heldOut.Step = best
		s.held.Advance(&s.heldOut, rate*multiplier)
	}
	return Round{multiplier, []learner.Function{best.Function().Scaled(rate * multiplier)}}, s.objective.Mean(), nil
}

func (s *rowStepper) search(step learner.Step, guess float64) (float64, error) {
	leafy, hasLeaves := step.(learner.Leafy)
	search, err := s.method.LineSearch.Resolve(s.dataset.loss, hasLeaves)
	switch {
	case err != nil:
		return 0, err
	case search == loss.Round:
		return s.objective.Search(step, guess), nil
	case search == loss.Leaf:
		for output := range s.dataset.rows.Loss.Outputs {
			leafOf, values := leafy.Leaves(output)
			s.leaves = append(s.leaves[:0], values...)
			s.objective.SearchLeaves(output, leafOf, s.leaves)
			if slices.ContainsFunc(s.leaves, math.IsNaN) {
				return 0, fmt.Errorf("the leaf line search found no minimum of %s loss", s.dataset.loss.Name())
			}
			leafy.SetLeaves(output, s.leaves)
		}
	}
	return 1, nil
}

// shiftedStep is a step on the watched rows, which follow the fitted ones.
type shiftedStep struct {
	learner.Step
	by int
}

func (s *shiftedStep) Values(output, lo, hi int, buf []float64) []float64 {
	return s.Step.Values(output, s.by+lo, s.by+hi, buf)
}

// condensedStepper leaves the state to a trainer, and follows the squared error
// from its slope and bend.
type condensedStepper struct {
	state              learner.Condensed
	search             loss.LineSearch
	rate, weight, mean float64
}

func (s *condensedStepper) step(int, float64) (Round, float64, error) {
	function, slope, bend := s.state.Fit()
	multiplier := 1.0
	if s.search == loss.Round {
		multiplier = loss.QuadraticMinimum(slope, bend)
	}
	move := s.rate * multiplier
	s.state.Advance(move)
	s.mean = max(0, s.mean+move*(slope+move*bend/2)/s.weight)
	return Round{multiplier, []learner.Function{function.Scaled(move)}}, s.mean, nil
}
