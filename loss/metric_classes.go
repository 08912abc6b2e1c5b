package loss

import (
	"math"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
)

// A classifier predicts each class's probability, or with one output that of class 1.

func forClasses(m measure) func(Loss) measure {
	return func(l Loss) measure {
		if _, ok := l.(Classifier); !ok {
			return nil
		}
		return m
	}
}

func logLoss(l Loss) measure {
	switch l.(type) {
	case Logistic, Softmax:
		return (*Objective).Mean
	}
	return forClasses(averaged(func(dst, labels []float64, probabilities [][]float64) {
		for i, label := range labels {
			if len(probabilities) == 1 {
				dst[i] = math.Abs(1 - label - probabilities[0][i])
			} else {
				dst[i] = probabilities[int(label)][i]
			}
		}
		logs(dst, dst)
		kernel.Scale(dst, -1, dst)
	}))(l)
}

// likeliest sets dst to each row's predicted class, the first of any that tie.
func likeliest(dst []float64, probabilities [][]float64) {
	best := probabilities[0]
	if len(probabilities) == 1 {
		shift(dst, best, -0.5)
		kernel.BySign(dst, dst, 0, 0, 1)
		return
	}
	clear(dst)
	for k := 1; k < len(probabilities); k++ {
		lead := probabilities[k]
		var previous block
		copy(previous[:], best)
		kernel.Max(best, best, lead)
		kernel.Sub(lead, lead, previous[:])
		kernel.BySign(lead, lead, 0, 0, float64(k))
		kernel.Max(dst, dst, lead)
	}
}

func hits(dst, labels []float64, probabilities [][]float64) {
	likeliest(dst, probabilities)
	kernel.Sub(dst, dst, labels)
	kernel.BySign(dst, dst, 0, 1, 0)
}

func misses(dst, labels []float64, probabilities [][]float64) {
	hits(dst, labels, probabilities)
	kernel.Sub(dst, ones[:], dst)
}

// brierTerms is the squared error of the probabilities, summed over the outputs.
func brierTerms(dst, labels []float64, probabilities [][]float64) {
	if len(probabilities) == 1 {
		kernel.Sub(probabilities[0], probabilities[0], labels)
	} else {
		subtractLabels(probabilities, labels)
	}
	copy(dst, rowProducts(probabilities, probabilities))
}

// curve turns a tie's weights of members and others, and the weights of those
// ranked above it, into a part of an area, and then scales the whole area.
type curve struct {
	part  func(members, others, membersAbove, othersAbove float64) float64
	scale func(members, others float64) float64
}

var (
	areaUnderROC = curve{
		part: func(members, others, membersAbove, _ float64) float64 {
			return others * (membersAbove + float64(members/2))
		},
		scale: func(members, others float64) float64 { return members * others },
	}
	averagePrecision = curve{
		part: func(members, others, membersAbove, othersAbove float64) float64 {
			return members * ((members + membersAbove) / (members + membersAbove + others + othersAbove))
		},
		scale: func(members, _ float64) float64 { return members },
	}
)

// area is NaN unless some rows are members of the class and some are not.
func (c curve) area(rows *Rows, class float64, scores []float64, order []int32) float64 {
	var area, membersAbove, othersAbove float64
	var hi int
	for lo := 0; lo < len(order); lo = hi {
		hi = tieEnd(scores, order, lo)
		var weights [2]float64
		for _, row := range order[lo:hi] {
			var isMember uint8
			if rows.Labels[row] == class {
				isMember = 1
			}
			weights[isMember&1] += valueOrOne(rows.Weights, row)
		}
		area += c.part(weights[1], weights[0], membersAbove, othersAbove)
		membersAbove, othersAbove = membersAbove+weights[1], othersAbove+weights[0]
	}
	if membersAbove == 0 || othersAbove == 0 {
		return math.NaN()
	}
	return area / c.scale(membersAbove, othersAbove)
}

// eachClass gives the area of class 1 for one output, and otherwise the plain mean
// of each class's against the rest, over the classes that have rows.
func eachClass(c curve) measure {
	return func(o *Objective) float64 {
		g := o.gauged()
		rows := g.everyRow()
		if len(o.Scores) == 1 {
			scores := gathered(o, o.Scores[0])
			return c.area(rows, 1, scores, g.sorters[0].descending(scores))
		}
		g.curve, g.probabilities, g.byClass = c, g.everyPrediction(), resized(g.byClass, len(o.Scores))
		o.pool.Run(len(o.Scores), g.tracing)
		var total, count float64
		for _, area := range g.byClass {
			if !math.IsNaN(area) {
				total, count = total+area, count+1
			}
		}
		return total / count
	}
}

func (g *gauge) traceClass(worker, k int) {
	g.byClass[k] = g.curve.area(g.all, float64(k), g.probabilities[k], g.sorters[worker].descending(g.probabilities[k]))
}

// everyPrediction returns the predictions of all ranks.
func (g *gauge) everyPrediction() [][]float64 {
	if g.predictions == nil {
		g.predictions = memory.Matrix[float64](len(g.o.Scores), len(g.o.Labels))
	}
	g.linking.Run(0, len(g.o.Labels))
	if g.o.reducer.Ranks() == 1 {
		return g.predictions
	}
	all := make([][]float64, len(g.predictions))
	for k, own := range g.predictions {
		all[k] = gathered(g.o, own)
	}
	return all
}
