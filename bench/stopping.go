package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/cv"
	"github.com/coppice-ml/coppice/boost/recipe"
	"github.com/coppice-ml/coppice/linear"
	"github.com/coppice-ml/coppice/loss"
)

// negligible is the relative gain that does not renew an entry's patience. A linear
// learner goes on gaining in the last digits for ever.
const negligible = 1e-5

func (r *runner) gains(now, before float64) bool {
	return r.worse(now) < r.worse(before)-negligible*math.Abs(before)
}

// crossValidate runs the folds, and returns the metric on each.
func (r *runner) crossValidate(ctx context.Context, method boost.Method, options cv.Options) (*cv.Result, []float64, error) {
	options.Threads = r.Threads
	result, err := cv.Run(ctx, r.dataset, r.folds, method, options)
	if err != nil {
		return nil, nil, err
	}
	byFold := make([]float64, len(r.folds))
	for k := range byFold {
		byFold[k] = r.metric.Measure(result.Folds[k].Objective())
	}
	return result, byFold, nil
}

// exactly scores the folds after all of a method's rounds.
func (r *runner) exactly(ctx context.Context, method boost.Method) (*cv.Result, []float64, error) {
	method.Patience = 0
	return r.crossValidate(ctx, method, cv.Options{Stride: method.Rounds})
}

func curveOf(means []float64) []Point {
	curve := make([]Point, len(means))
	for i, mean := range means {
		curve[i] = Point{Round: i + 1, Loss: mean}
	}
	return curve
}

func (r *runner) byRounds(ctx context.Context, method boost.Method, s *Score) error {
	result, byFold, err := r.exactly(ctx, method)
	if err == nil {
		s.ByFold, s.Rounds, s.Curve = byFold, method.Rounds, curveOf(result.Curve)
	}
	return err
}

// byValidation scores each fold at the round that the other folds chose.
func (r *runner) byValidation(ctx context.Context, method boost.Method, s *Score) error {
	if r.Budget > 0 {
		_, times, err := r.clock(ctx, method, r.Budget)
		if err != nil {
			return err
		}
		method.Rounds = len(times) - 1
	}
	var best float64
	gainedAt := 0
	s.Capped = true
	result, byFold, err := r.crossValidate(ctx, method, cv.Options{Observe: func(round int, mean float64) error {
		if r.tell(round, method.Rounds); gainedAt == 0 || r.gains(mean, best) {
			best, gainedAt = mean, round
		}
		if method.Patience > 0 && round-gainedAt >= method.Patience {
			s.Capped = false
			return cv.ErrStop
		}
		return nil
	}})
	if err == nil {
		s.ByFold, s.Rounds, s.Curve = byFold, result.Rounds, curveOf(result.Curve)
		s.Capped = s.Capped && gainedAt >= method.Rounds*9/10
	}
	return err
}

// byDoubling is byValidation for learners that run one after the other. They share
// the rounds evenly, so a shorter run is not the start of a longer one: each count
// is trained afresh.
func (r *runner) byDoubling(ctx context.Context, method boost.Method, s *Score) error {
	const shortestStage, triesWithoutGain = 8, 2
	var tried [][]float64 // by count and fold
	most, best := method.Rounds, 0
	for method.Rounds = shortestStage * len(method.Stages); method.Rounds <= most && len(tried)-best <= triesWithoutGain; method.Rounds *= 2 {
		r.tell(method.Rounds, most)
		model, times, err := r.clock(ctx, method, r.Budget)
		if err != nil {
			return err
		} else if model == nil {
			break
		}
		_, byFold, err := r.exactly(ctx, method)
		if err != nil {
			return err
		}
		tried, s.Curve = append(tried, byFold), append(s.Curve, Point{method.Rounds, stat.Mean(byFold, nil), times[method.Rounds]})
		last := len(tried) - 1
		if r.gains(s.Curve[last].Loss, s.Curve[best].Loss) {
			best = last
		} else if last > best && best > 0 { // past a minimum, the dearest run yet is not worth doubling
			break
		}
	}
	if len(tried) == 0 {
		return fmt.Errorf("its shortest run, of %d rounds, takes longer than the time given", method.Rounds)
	}
	s.Rounds, s.Capped = s.Curve[best].Round, best == len(tried)-1
	for k := range r.folds {
		others := func(byFold []float64) float64 { return r.worse(floats.Sum(byFold[:k]) + floats.Sum(byFold[k+1:])) }
		s.ByFold = append(s.ByFold, slices.MinFunc(tried, func(a, b []float64) int { return cmp.Compare(others(a), others(b)) })[k])
	}
	return nil
}

// rule gives a method its round count from training rows alone.
type rule func(*boost.Dataset) (boost.Method, error)

// byRule applies a rule to each fold's own training rows, and leaves in method what
// it makes of all the rows.
func (r *runner) byRule(ctx context.Context, method *boost.Method, s *Score, choose rule) (err error) {
	var curves [][]float64
	for k, fold := range r.folds {
		r.tell(k, len(r.folds))
		training := r.dataset.Fold(fold.Fitted, nil, r.Threads)
		own, err := choose(training)
		if training.Close(); err != nil {
			return err
		}
		value, curve, err := r.scoreFold(ctx, fold, own)
		if err != nil {
			return err
		}
		s.ByFold, curves = append(s.ByFold, value), append(curves, curve)
	}
	means := make([]float64, len(slices.MinFunc(curves, func(a, b []float64) int { return len(a) - len(b) })))
	for _, curve := range curves {
		floats.AddScaled(means, 1/float64(len(curves)), curve[:len(means)])
	}
	most := method.Rounds
	*method, err = choose(r.dataset)
	s.Rounds, s.Curve, s.Capped = method.Rounds, curveOf(means), s.StoppedBy == boost.ByAIC && method.Rounds == most
	return err
}

// scoreFold returns the metric after all of a method's rounds, and after each.
func (r *runner) scoreFold(ctx context.Context, fold cv.Fold, method boost.Method) (value float64, curve []float64, err error) {
	dataset := r.dataset.Fold(fold.Fitted, fold.HeldOut, r.Threads)
	defer dataset.Close()
	method.Patience = 0
	run, err := dataset.Start(ctx, method)
	if err != nil {
		return 0, nil, err
	}
	err = run.Advance(ctx, method.Rounds)
	return r.metric.Measure(run.HeldOut()), run.History().Valid, err
}

func aicRule(ctx context.Context, method boost.Method) rule {
	return func(d *boost.Dataset) (boost.Method, error) {
		result, err := d.Train(ctx, method)
		if err != nil {
			return method, err
		}
		fixed := method
		fixed.Rounds, fixed.StopByAIC = result.Model.Rounds(), false
		return fixed, nil
	}
}

// planning returns the settings of a trial's plan, and refuses any that would void it.
func (r *runner) planning(t *trial) (*recipe.Planning, error) {
	given := &t.Recipe
	switch {
	case t.Learner != nil || given.Learner != linear.Learner{}.Name() && given.Learner != linear.Ridge{}.Name():
		return nil, errors.New("a plan needs the linear or the ridge learner")
	case r.dataset.Loss() != loss.Squared{}:
		return nil, fmt.Errorf("a plan needs squared loss, not %s", r.dataset.Loss().Name())
	}
	allowed := recipe.Recipe{
		Preset: recipe.Plain, Target: given.Target, Drop: given.Drop, Categorical: given.Categorical, Time: given.Time, Loss: given.Loss, Metric: given.Metric,
		Seed: given.Seed, Learner: given.Learner, LearningRate: given.LearningRate, L2: given.L2, LineSearch: string(loss.None), NoIntercept: given.NoIntercept, NoScale: given.NoScale,
	}
	for i, setting := range given.Settings() {
		if !setting.Value.IsZero() && !reflect.DeepEqual(setting.Value.Interface(), allowed.Settings()[i].Value.Interface()) {
			return nil, fmt.Errorf("a plan cannot be compared with this %s", setting.Flag())
		}
	}
	return &recipe.Planning{
		Target: given.Target, Drop: given.Drop, Categorical: given.Categorical, Options: linear.Options{NoIntercept: given.NoIntercept, NoScale: given.NoScale},
		Learner: given.Learner, Step: given.LearningRate, L2: given.L2, Radius: r.Radius, NoiseVariance: r.NoiseVariance,
	}, nil
}

func planRule(ctx context.Context, method boost.Method, p *recipe.Planning) rule {
	planner := linear.Planner{Options: p.Options, Radius: *p.Radius, NoiseVariance: *p.NoiseVariance}
	if p.L2 != nil {
		planner.Ridge, planner.L2 = true, *p.L2
	}
	if p.Step != nil {
		planner.Step = *p.Step
	}
	return func(d *boost.Dataset) (boost.Method, error) {
		plan, err := linear.MakePlan(ctx, d.Data(), planner)
		if err == nil {
			method.Rounds, method.LearningRate, method.LineSearch = plan.Rounds, plan.Step, loss.None
		}
		return method, err
	}
}
