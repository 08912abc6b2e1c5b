package loss

import (
	"fmt"
	"math"

	"github.com/coppice-ml/coppice/internal/kernel"
)

func init() { Register[LambdaRank]() }

// MaxRelevance is the highest label of a ranking. A row's gain is 2^label - 1.
const MaxRelevance = 31

// LambdaRank orders the rows of each of Rows.Groups by relevance. It has
// gradients but no value, so it takes a fixed step. Its mean is 1 - NDCG.
type LambdaRank struct{ rowsTogether }

// Name is "lambdarank".
func (LambdaRank) Name() string { return "lambdarank" }

// CheckLabel refuses a relevance out of range.
func (LambdaRank) CheckLabel(label float64) error {
	if label < 0 || label > MaxRelevance {
		return fmt.Errorf("lambdarank loss needs relevance grades from 0 to %d, not %v", MaxRelevance, label)
	}
	return nil
}

const (
	// pairedRanks is how many of a group's top rows are paired with all below them.
	pairedRanks = 30
	// scoreMargin bounds the extra weight of a pair whose scores are close.
	scoreMargin = 0.01
)

// lambdas works out LambdaRank's derivatives.
type lambdas struct {
	*queries
	o            *Objective
	pairedIdeals []float64
	deriving     func(w *queryWorker, group int)
}

func newLambdas(o *Objective) *lambdas {
	l := &lambdas{queries: o.byQuery(), o: o}
	l.pairedIdeals, l.deriving = l.idealsAt(pairedRanks), l.derive
	return l
}

func (l *lambdas) evaluate(scores []float64, derive bool) float64 {
	if math.IsNaN(kernel.MaxAbs(scores)) || math.IsNaN(l.o.weight) {
		return math.NaN()
	}
	visit := l.deriving
	if !derive {
		visit = nil
	}
	if ndcg := l.ndcg(scores, everyRank, visit); ndcg < 1 {
		return 1 - ndcg
	}
	return 0 // also when no row is relevant, and there is nothing to get wrong
}

func (l *lambdas) derive(w *queryWorker, g int) {
	group, n := l.groups[g], len(w.Scores)
	w.Odds, w.Gradients, w.Curvatures = w.Odds[:n], w.Gradients[:n], w.Curvatures[:n]
	clear(w.Gradients)
	clear(w.Curvatures)
	top, margin := w.Scores[0], scoreMargin
	if top == w.Scores[n-1] {
		margin = 1
	}
	for i, score := range w.Scores {
		w.Scores[i] = score - top
	}
	kernel.Clamp(w.Scores, w.Scores, -widestScore, 0)
	kernel.Exp(w.Odds, w.Scores)
	var total float64
	for rank := range min(pairedRanks, n-1) {
		total += kernel.RankPairs(&w.Ranking, rank, margin)
	}
	// The logarithm stops a group with many pairs from drowning out the others.
	factor := group.weight / l.pairedIdeals[g] / math.Ln2
	if grown := 1 + total/l.pairedIdeals[g]; grown > 1 {
		factor *= logOf(grown) / (grown - 1)
	}
	rows, gradients, curvatures := l.rows[group.lo:group.hi], l.o.gradients[0], l.o.curvatures[0]
	for rank, at := range l.ranked[group.lo:group.hi] {
		gradients[rows[at]], curvatures[rows[at]] = w.Gradients[rank]*factor, w.Curvatures[rank]*factor
	}
}
