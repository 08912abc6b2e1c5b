package learner

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/coppice-ml/coppice/data"
)

// Function is a fitted weak learner. It never changes, so it is safe to share.
// It is saved with encoding/json, and loaded by the [Kind] registered for it.
type Function interface {
	// Kind names the function's type in a model file.
	Kind() string
	// AddRow adds the function's value on one row of features to scores.
	AddRow(scores, row []float64)
	// Scaled returns the function times a factor.
	Scaled(factor float64) Function
}

// Shape is what a model's functions take and give.
type Shape struct {
	Features data.Features
	Outputs  int
}

// Scorer adds up all of a model's functions of one kind. It is safe to share.
// Its two methods give the same bits.
type Scorer interface {
	// AddRow adds the functions' values on one row of features to scores.
	AddRow(scores, row []float64)
	// AddBatch adds their values on the rows of columns from first on, one for
	// each element of scores[output].
	AddBatch(scores [][]float64, columns []data.Column, first int)
}

// Kind is how to load and score one type of function.
type Kind struct {
	// Decode reads a saved function, and refuses one that does not suit the shape.
	Decode func(saved json.RawMessage, shape Shape) (Function, error)
	// Combine may be nil, and the functions are then called one row at a time.
	Combine func(functions []Function, shape Shape) Scorer
}

var kinds sync.Map

// Register makes a type of function known by its name. Call it from init.
func Register(name string, kind Kind) { kinds.Store(name, kind) }

func lookup(name string) Kind {
	found, _ := kinds.Load(name)
	kind, _ := found.(Kind)
	return kind
}

// Decode reads a saved function of a registered kind.
func Decode(name string, saved json.RawMessage, shape Shape) (Function, error) {
	kind := lookup(name)
	if kind.Decode == nil {
		return nil, fmt.Errorf("unknown kind of function %q; import the package that registers it", name)
	}
	return kind.Decode(saved, shape)
}

// Combine returns one scorer for each kind among functions, in the order in
// which the kinds first appear.
func Combine(functions []Function, shape Shape) []Scorer {
	var names []string
	byKind := map[string][]Function{}
	for _, function := range functions {
		name := function.Kind()
		if byKind[name] == nil {
			names = append(names, name)
		}
		byKind[name] = append(byKind[name], function)
	}
	scorers := make([]Scorer, len(names))
	for i, name := range names {
		if combine := lookup(name).Combine; combine != nil {
			scorers[i] = combine(byKind[name], shape)
		} else {
			scorers[i] = rowScorer(byKind[name])
		}
	}
	return scorers
}

type rowScorer []Function

func (functions rowScorer) AddRow(scores, row []float64) {
	for _, function := range functions {
		function.AddRow(scores, row)
	}
}

func (functions rowScorer) AddBatch(scores [][]float64, columns []data.Column, first int) {
	row, rowScores := make([]float64, len(columns)), make([]float64, len(scores))
	for i := range scores[0] {
		for j := range columns {
			row[j] = columns[j].Value(first + i)
		}
		for k := range scores {
			rowScores[k] = scores[k][i]
		}
		functions.AddRow(rowScores, row)
		for k := range scores {
			scores[k][i] = rowScores[k]
		}
	}
}
