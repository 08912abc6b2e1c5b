package cv

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/internal/memory"
	"github.com/coppice-ml/coppice/internal/team"
	"github.com/coppice-ml/coppice/loss"
)

// Options adjusts a run. The zero value is the usual one.
type Options struct {
	Threads int
	// Stride is how many rounds the folds run between comparisons; by default 1.
	Stride int
	// Observe is called after each comparison. Returning ErrStop ends the run early.
	Observe func(round int, mean float64) error
}

// ErrStop, from Observe, ends a run with the result so far.
var ErrStop = errors.New("stop")

// Result is what cross-validation found.
type Result struct {
	// Curve is the mean of Metric over the folds at each round, and Rounds its best.
	Metric loss.Metric
	Curve  []float64
	Rounds int
	Folds  []FoldResult
}

// FoldResult is one fold at the round that the other folds chose, so that its
// own rows had no say in it. A single fold has to choose for itself.
type FoldResult struct {
	Fold
	Rounds int
	// Scores are the held-out rows', by output.
	Scores [][]float64
	rows   loss.Rows
	loss   loss.Loss
}

// Run trains all folds in step, until the mean of the method's metric has not
// improved for its patience, or for its rounds. It stops at the first fold's error.
func Run(ctx context.Context, d *boost.Dataset, folds []Fold, method boost.Method, options Options) (*Result, error) {
	metric, err := method.FindMetric(d.Loss())
	if err != nil {
		return nil, err
	}
	s := &lockstep{Result: Result{Metric: metric, Folds: make([]FoldResult, len(folds))}, runs: make([]*boost.Run, len(folds))}
	patience, stride := method.Patience, max(1, options.Stride)
	method.Patience, method.Observe, method.Resume = 0, nil, nil
	// Small folds take a thread each, and large ones take turns with all.
	const largeFold = 100_000
	threads := cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	together := min(threads, len(folds))
	if len(folds[0].Fitted) >= largeFold && len(folds)%together != 0 || d.Data().Reducer.Ranks() > 1 {
		together = 1
	}
	s.pool = team.NewPool(together)
	defer s.pool.Close()
	datasets := make([]*boost.Dataset, len(folds))
	for k, fold := range folds {
		datasets[k] = d.Fold(fold.Fitted, fold.HeldOut, threads/together)
		defer datasets[k].Close()
	}
	err = s.each(func(k int) (err error) {
		own := method
		own.Seed += uint64(k) << 32
		if s.runs[k], err = datasets[k].Start(ctx, own); err == nil {
			held := s.runs[k].HeldOut()
			s.Folds[k] = FoldResult{Fold: folds[k], Scores: memory.Matrix[float64](len(held.Scores), len(held.Labels)), rows: held.Rows, loss: held.Loss}
			s.keep(k, 0)
		}
		return err
	})
	for done := 0; err == nil && done < method.Rounds && (patience == 0 || done-s.Rounds < patience); {
		done = min(done+stride, method.Rounds)
		if err = s.each(func(k int) error { return s.runs[k].Advance(ctx, done) }); err == nil {
			s.compare(done)
			if options.Observe != nil {
				err = options.Observe(done, s.Curve[done-1])
			}
		}
	}
	if err != nil && !errors.Is(err, ErrStop) {
		return nil, err
	}
	result := s.Result // a copy, which does not hold on to the runs
	return &result, nil
}

type lockstep struct {
	Result
	pool *team.Pool
	runs []*boost.Run
}

func (s *lockstep) each(work func(fold int) error) error {
	failures := make([]error, len(s.runs))
	s.pool.Run(len(s.runs), func(_, k int) { failures[k] = work(k) })
	return cmp.Or(failures...)
}

// mean is the metric after a round over all folds but one, weighted by their rows.
func (s *lockstep) mean(round, without int) float64 {
	var sum, weight float64
	for k, run := range s.runs {
		if k != without || len(s.runs) == 1 {
			sum, weight = sum+run.History().Valid[round-1]*run.HeldOut().Weight(), weight+run.HeldOut().Weight()
		}
	}
	return sum / weight
}

func (s *lockstep) improves(round, best, without int) bool {
	if best == 0 {
		return true
	}
	now, then := s.mean(round, without), s.mean(best, without)
	return now != then && now > then == s.Metric.HigherIsBetter
}

func (s *lockstep) compare(done int) {
	for round := len(s.Curve) + 1; round <= done; round++ {
		if s.Curve = append(s.Curve, s.mean(round, -1)); s.improves(round, s.Rounds, -1) {
			s.Rounds = round
		}
	}
	for k := range s.Folds {
		if s.improves(done, s.Folds[k].Rounds, k) {
			s.keep(k, done)
		}
	}
}

func (s *lockstep) keep(k, round int) {
	s.Folds[k].Rounds = round
	for output, scores := range s.runs[k].HeldOut().Scores {
		copy(s.Folds[k].Scores[output], scores)
	}
}

// Objective returns the loss on the fold's held-out rows, at its scores.
func (f *FoldResult) Objective() *loss.Objective {
	objective := loss.NewObjective(f.loss, f.rows, team.NewPool(1), team.Local{})
	for output, scores := range f.Scores {
		copy(objective.Scores[output], scores)
	}
	objective.Refresh()
	return objective
}

// Measure returns a metric's mean over the folds and its standard error. Both
// are NaN if it is undefined on a fold.
func (r *Result) Measure(metric loss.Metric) (mean, standardError float64) {
	values := make([]float64, len(r.Folds))
	for k := range values {
		values[k] = metric.Measure(r.Folds[k].Objective())
		mean += values[k] / float64(len(values))
	}
	var squares float64
	for _, value := range values {
		squares += (value - mean) * (value - mean)
	}
	return mean, math.Sqrt(squares / float64(len(values)*(len(values)-1)))
}

// OutOfFold returns the held-out scores of a dataset of so many rows, by output,
// and each row's fold. A row that no fold held out has NaN and -1.
func (r *Result) OutOfFold(rows int) (scores [][]float64, foldOf []int) {
	scores, foldOf = memory.Matrix[float64](len(r.Folds[0].Scores), rows), make([]int, rows)
	for row := range foldOf {
		foldOf[row] = alwaysFitted
		for output := range scores {
			scores[output][row] = math.NaN()
		}
	}
	for k, fold := range r.Folds {
		for i, row := range fold.HeldOut {
			foldOf[row] = k
			for output := range scores {
				scores[output][row] = fold.Scores[output][i]
			}
		}
	}
	return scores, foldOf
}
