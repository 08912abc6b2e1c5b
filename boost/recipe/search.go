package recipe

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/cv"
	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/random"
)

// The bounds on a run whose length the data decides.
const (
	MostRounds    = 5000
	UsualPatience = 100
	// mostTravel bounds the default preset's rounds times their rate.
	mostTravel = 150
	// worthBlending is how far, relatively, a candidate may trail the best, besides
	// what chance explains.
	worthBlending = 0.025
)

// search cross-validates candidates, and weighs those that do well.
type search struct {
	dataset  *boost.Dataset
	in       Inputs
	folds    []cv.Fold
	deadline time.Time // zero for none
	trials   []trial
	// shrinkage is how many times more rows the table has than its folds.
	shrinkage float64
}

type trial struct {
	Recipe
	result *cv.Result
	rounds int
	value  float64 // of the metric, made so that lower is better
	weight float64
}

// foldsFor returns how many parts to cut a table into, and how many to hold out
// in turn. A small table needs all to choose well, and can afford them.
func foldsFor(t table, preset string) (parts, used int) {
	work := t.work()
	if preset == Best {
		work /= 4
	}
	switch {
	case work < 12e3 || preset == Best && t.rows < 5000:
		return 8, 8
	case work < 1e6:
		return 4, 4
	case work < 3e6:
		return 5, 2
	default:
		return min(max(t.rows/25_000, 5), 10), 1
	}
}

// run returns the trials to blend. There are none if the table is too small to cut.
func (s *search) run(ctx context.Context, r Recipe) ([]trial, error) {
	sizes := r.measure(s.dataset)
	parts, used := foldsFor(sizes, r.Preset)
	if s.dataset.Times() != nil {
		used = min(used, parts/2) // the early periods have too little past to speak for the whole
	}
	var err error
	for ; parts >= 2; parts /= 2 {
		if s.folds, err = cv.SplitLast(s.dataset, parts, used, r.Seed); !errors.Is(err, cv.ErrTooFew) {
			break
		}
	}
	if parts < 2 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s.thin(r.Seed)
	if r.TimeLimit != nil {
		// The chosen models are then trained once more, on all the rows.
		const refit = 1.6
		share := 0.9 * float64(len(s.folds)) / (float64(len(s.folds)) + refit*s.shrinkage)
		s.deadline = s.in.Started.Add(time.Duration(min(share**r.TimeLimit, 1e9) * float64(time.Second)))
	}
	candidates := r.candidates(sizes)
	for i, candidate := range candidates {
		if i > 0 && s.late() {
			break
		}
		candidate.Seed += uint64(i)
		// A learner that the user did not ask for may not suit the table or the loss.
		if err := s.try(ctx, candidate, i, len(candidates)); err != nil && (r.Learner == candidate.Learner || ctx.Err() != nil) {
			return nil, err
		}
	}
	chosen := s.weigh(r.onlyTrees())
	for i := range chosen {
		if t := &chosen[i]; t.Rounds == nil {
			t.Rounds = new(s.finalRounds(t))
		}
	}
	return chosen, nil
}

// searchRows is the most rows that a search copies into a fold. With more, it
// would take more memory than the final training does.
const searchRows = 4_000_000

func (s *search) thin(seed uint64) {
	rows, stream := s.dataset.Data(), random.Stream(seed).Fork(-3)
	s.shrinkage = max(1, float64(rows.AllRows)/float64(searchRows))
	if s.shrinkage == 1 {
		return
	}
	skipped := func(row int32) bool { return stream.Uniform(rows.FirstRow+int(row))*s.shrinkage >= 1 }
	for k, fold := range s.folds {
		s.folds[k] = cv.Fold{Fitted: slices.Clone(slices.DeleteFunc(fold.Fitted, skipped)), HeldOut: slices.DeleteFunc(fold.HeldOut, skipped)}
	}
}

// finalRounds is a trial's round count for all the rows. More rows, and an
// average's lower variance, both bear more rounds.
func (s *search) finalRounds(t *trial) int {
	return int(math.Ceil(float64(t.rounds) * 1.2 * power(s.shrinkage, 0.25)))
}

func (s *search) late() bool { return !s.deadline.IsZero() && time.Now().After(s.deadline) }

func (s *search) try(ctx context.Context, candidate Recipe, position, count int) error {
	method, err := candidate.Method()
	if err != nil {
		return err
	}
	options := cv.Options{Threads: s.in.Threads, Stride: method.Rounds}
	if candidate.Rounds == nil {
		if method.Rounds, options.Stride = MostRounds, 10; candidate.Preset != Best && candidate.onlyTrees() && candidate.LearningRate != nil {
			method.Rounds = int(min(max(mostTravel/method.LearningRate, 500), MostRounds))
		}
		if candidate.Patience == nil {
			method.Patience = int(min(max(4/method.LearningRate, 30), 150))
		}
	}
	metric, err := method.FindMetric(s.dataset.Loss())
	if err != nil {
		return err
	}
	sign := 1.0
	if metric.HigherIsBetter {
		sign = -1
	}
	var curve []float64
	options.Observe = func(round int, mean float64) error {
		if s.in.Searching != nil {
			s.in.Searching(Searching{position, count, round, metric.Name, mean})
		}
		if curve = append(curve, sign*mean); s.hopeless(curve) || settled(curve) || s.late() {
			return cv.ErrStop
		}
		return nil
	}
	result, err := cv.Run(ctx, s.dataset, s.folds, method, options)
	if err != nil {
		return err
	}
	t := trial{Recipe: candidate, result: result, rounds: result.Rounds}
	if candidate.Rounds != nil {
		t.rounds = len(result.Curve)
	}
	t.value = sign * result.Curve[t.rounds-1]
	s.trials = append(s.trials, t)
	return nil
}

// settled says that the last quarter of a long run gained next to nothing.
func settled(curve []float64) bool {
	now, before := curve[len(curve)-1], curve[len(curve)*3/4]
	return len(curve) >= 30 && before-now >= 0 && before-now < 0.0003*math.Abs(now)
}

// hopeless says that twice the gain of the run's second half would not bring it near the best.
func (s *search) hopeless(curve []float64) bool {
	if len(s.trials) == 0 || len(curve) < 20 {
		return false
	}
	now := curve[len(curve)-1]
	return !s.contends(now - 2*max(0, curve[len(curve)/2]-now))
}

func (s *search) contends(value float64) bool {
	heldOut := len(s.folds) * len(s.folds[0].HeldOut)
	margin := worthBlending + 1.5/math.Sqrt(float64(max(1, heldOut)))
	return !slices.ContainsFunc(s.trials, func(t trial) bool { return value > t.value+margin*math.Abs(t.value) })
}

// weigh gives each contender one vote, since held-out rows rank close rivals
// poorly, and then further votes, one by one, to whichever trial helps the blend most.
func (s *search) weigh(blending bool) []trial {
	if !blending || len(s.trials) == 1 {
		best := slices.MinFunc(s.trials, func(a, b trial) int { return cmp.Compare(a.value, b.value) })
		best.weight = 1
		return []trial{best}
	}
	votes := make([]float64, len(s.trials))
	for i, t := range s.trials {
		if s.contends(t.value) {
			votes[i] = 1
		}
	}
	for range len(s.trials) + 2 {
		best, lowest := 0, math.Inf(1)
		for i := range votes {
			votes[i]++
			average := averaged(s.trials, votes)
			value, _ := average.Measure(average.Metric)
			if average.Metric.HigherIsBetter {
				value = -value
			}
			if votes[i]--; value < lowest {
				best, lowest = i, value
			}
		}
		votes[best]++
	}
	for i := range s.trials {
		s.trials[i].weight = votes[i]
	}
	return slices.DeleteFunc(s.trials, func(t trial) bool { return t.weight == 0 })
}

// averaged takes weights that need not add up to 1.
func averaged(trials []trial, weights []float64) *cv.Result {
	results, shares := make([]*cv.Result, len(trials)), make([]float64, len(trials))
	var total float64
	for i := range trials {
		results[i], total = trials[i].result, total+weights[i]
	}
	kernel.Scale(shares, 1/total, weights)
	return cv.Average(results, shares)
}

// power is math.Pow with the same bits on every processor.
func power(base, exponent float64) float64 {
	x := []float64{max(base, 1e-300)}
	kernel.Log(x, x)
	kernel.Scale(x, exponent, x)
	kernel.Exp(x, x)
	return x[0]
}
