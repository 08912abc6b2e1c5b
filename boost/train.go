package boost

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/loss"
)

// Stop says what ended a run.
type Stop string

// The ways a run ends.
const (
	ByRounds     Stop = "rounds"
	ByValidation Stop = "validation"
	ByAIC        Stop = "aic"
	ByInterrupt  Stop = "interrupt"
)

// Result is a model and how it came about.
type Result struct {
	Model     *Model
	StoppedBy Stop
	// History covers every round that ran, which may be more than the model keeps.
	History History
	// Rows is the number of rows fitted, and Notes says what was left out.
	Rows  int
	Notes []string
	// HeldOut is the model's scores on the held-out rows, if there are any.
	HeldOut [][]float64
}

// Progress is the state of a run after a round.
type Progress struct {
	// Round is how many of the Rounds are done.
	Round, Rounds int
	TrainLoss     float64
	// Checkpoint returns the rounds so far as a model to resume from. It may be
	// called only until Observe returns.
	Checkpoint func() *Model
}

// Train boosts a model on a table. If ctx ends the run between rounds, the error
// comes with a result whose model is a checkpoint.
func Train(ctx context.Context, source data.Source, settings Settings) (*Result, error) {
	if err := settings.Check(); err != nil {
		return nil, err
	}
	dataset, err := Prepare(ctx, source, settings.Problem)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	return dataset.Train(ctx, settings.Method)
}

// run is one training of a dataset.
type run struct {
	*Dataset
	method          Method
	objective, held *loss.Objective
	residuals       *residuals
	stopper         *stopper
	parts           Parts
	inherited       int // rounds that came from the model added to
	startLoss       float64
	progress        Progress
}

// Train is [Train] on a prepared table.
func (d *Dataset) Train(ctx context.Context, method Method) (*Result, error) {
	r, err := d.start(ctx, method)
	if err != nil {
		return nil, err
	}
	for i, stage := range method.Stages {
		later := len(method.Stages) - 1 - i
		rounds := (method.Rounds - r.done() + later) / (later + 1)
		if err := r.boost(ctx, stage, rounds, later == 0); errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return r.result(ByInterrupt, r.checkpoint()), err
		} else if err != nil {
			return nil, err
		}
	}
	return r.finish()
}

// boost is the round loop.
func (r *run) boost(ctx context.Context, stage Stage, rounds int, isLast bool) error {
	stepper, trainers, err := r.bindStage(ctx, stage, rounds, isLast)
	if err != nil {
		return err
	}
	if err := errors.Join(r.identify(), r.stopper.begin(r.done(), trainers)); err != nil {
		return err
	}
	for end := r.done() + rounds; r.done() < end && !r.stopper.patienceIsOut(r.done()); {
		if err := r.interrupted(ctx); err != nil {
			return err
		}
		round, mean, err := stepper.step(r.inherited+r.done(), r.lastMultiplier())
		if err != nil {
			return fmt.Errorf("round %d: %w", r.done()+1, err)
		}
		if math.IsNaN(mean - mean) {
			return r.diverged()
		}
		r.parts.Rounds, r.parts.History.TrainLoss = append(r.parts.Rounds, round), append(r.parts.History.TrainLoss, mean)
		if err := r.stopper.observe(round.Multiplier * r.method.LearningRate); err != nil {
			return err
		}
		if r.progress.Round, r.progress.TrainLoss = r.done(), mean; r.method.Observe != nil {
			if err := r.method.Observe(r.progress); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) done() int { return len(r.parts.Rounds) - r.inherited }

func (r *run) lastMultiplier() float64 {
	if r.done() == 0 {
		return 1
	}
	return r.parts.Rounds[len(r.parts.Rounds)-1].Multiplier
}

// interrupted stops every rank at the same round.
func (r *run) interrupted(ctx context.Context) error {
	if r.reducer.Ranks() == 1 {
		return ctx.Err()
	}
	votes := []int64{0}
	if ctx.Err() != nil {
		votes[0] = 1
	}
	if r.reducer.Sum(votes); votes[0] > 0 {
		return context.Canceled
	}
	return nil
}

func (r *run) diverged() error {
	return fmt.Errorf("training diverged by round %d: the loss grew from %.4g; lower the learning rate or use a line search", r.done()+1, r.startLoss)
}

func (r *run) checkpoint() *Model { return newModel(r.parts) }

func (r *run) finish() (*Result, error) {
	kept, stoppedBy := r.stopper.choice(r.done())
	unguarded := r.method.LineSearch == loss.None || r.method.LearningRate > 1
	if unguarded && kept > 0 && r.parts.History.TrainLoss[kept-1] > r.startLoss+math.Abs(r.startLoss)*1e-6 {
		return nil, r.diverged()
	}
	result := r.result(stoppedBy, r.checkpoint().First(r.inherited+kept))
	result.HeldOut = r.stopper.bestScores
	return result, nil
}

func (r *run) result(stoppedBy Stop, model *Model) *Result {
	return &Result{Model: model, StoppedBy: stoppedBy, History: r.parts.History, Rows: r.rows.AllRows, Notes: r.notes}
}
