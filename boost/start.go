package boost

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/loss"
)

// Start begins a run, with the scores where its first round finds them.
func (d *Dataset) Start(ctx context.Context, method Method) (*Run, error) {
	if err := method.Check(); err != nil {
		return nil, err
	}
	d.rows.Seed = method.Seed
	r := &Run{dataset: d, method: method, parts: Parts{Schema: d.schema, Loss: d.loss, Recipe: method.Recipe}}
	r.progress = Progress{Rounds: method.Rounds, Checkpoint: r.checkpoint}
	r.objective = d.newObjective(d.fitted)
	r.objective.KeepDerivatives()
	r.residuals = newResiduals(r.objective, d.rows, &r.method)
	if d.watched != nil {
		r.held = d.newObjective(d.watched)
	}
	var err error
	if r.stopper, err = newStopper(r); err != nil {
		return nil, err
	}
	switch {
	case d.init != nil:
		r.parts.Constant, r.parts.Rounds = d.init.parts.Constant, slices.Clip(d.init.parts.Rounds)
		r.inherited = len(r.parts.Rounds)
	case method.NoIntercept:
		r.parts.Constant = make([]float64, d.rows.Loss.Outputs)
	default:
		r.parts.Constant = r.objective.BestConstant()
	}
	if err := r.restore(); err != nil {
		return nil, err
	}
	if err := r.setScores(ctx); err != nil {
		return nil, err
	}
	if err := r.restoreHeldOut(ctx); err != nil {
		return nil, err
	}
	if r.startLoss = r.objective.Mean(); r.done() > 0 {
		r.startLoss = max(r.startLoss, r.parts.History.TrainLoss[0])
	}
	if math.IsNaN(r.startLoss - r.startLoss) {
		return nil, fmt.Errorf("%s, column %q: the labels are too large for %s loss; rescale them", d.source.source.Name(), d.schema.Target, d.loss.Name())
	}
	return r, nil
}

// newObjective returns an objective at the rows' baseline.
func (d *Dataset) newObjective(rows *labelled) *loss.Objective {
	objective := loss.NewObjective(d.loss, rows.Rows, d.pool, d.reducer)
	for _, scores := range objective.Scores {
		copy(scores, rows.baseline)
	}
	return objective
}

// setScores adds the constant and any rounds so far to the baseline.
func (r *Run) setScores(ctx context.Context) error {
	objectives := []*loss.Objective{r.objective}
	if r.held != nil {
		objectives = append(objectives, r.held)
	}
	for _, objective := range objectives {
		for k, scores := range objective.Scores {
			addConstant(scores, r.parts.Constant[k])
		}
	}
	if len(r.parts.Rounds) > 0 {
		scorer, asTrained := newBatchScorer(r.checkpoint(), r.dataset.pool), r.asTrained()
		err := r.dataset.rows.Scan(ctx, func(first int, batch *data.Batch) error {
			if first < r.dataset.rows.Rows {
				scorer.add(r.objective.Scores, first, asTrained(first, batch))
			} else {
				scorer.add(r.held.Scores, first-r.dataset.rows.Rows, batch)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, objective := range objectives {
		objective.Refresh()
	}
	return nil
}

func addConstant(scores []float64, constant float64) {
	for i := range scores {
		scores[i] += constant
	}
}
