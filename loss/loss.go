// Package loss holds losses, their links, best constants and line searches, and
// the metrics that judge a model.
//
// A score is a model's raw output; a prediction is a score after the link.
// Scores are held by output: scores[k][i] is output k of row i.
package loss

import (
	"encoding/json"
	"fmt"
	"math"
	"sync"
)

// Loss is all that a loss needs: a value and a gradient for each row. It must
// be safe to share. Its settings are saved with encoding/json. The other
// interfaces here are optional extras.
type Loss interface {
	// Name identifies the loss in a model file.
	Name() string
	// Values sets dst to each row's loss.
	Values(dst, labels []float64, scores [][]float64)
	// Gradients sets dst to the derivatives of each row's loss by its scores.
	Gradients(dst [][]float64, labels []float64, scores [][]float64)
}

// Curved is a loss with second derivatives, which allow the Newton direction.
type Curved interface {
	// Derivatives sets the gradients, and the second derivative by each score.
	Derivatives(gradients, curvatures [][]float64, labels []float64, scores [][]float64)
}

// Coupled is a loss whose outputs interact.
type Coupled interface {
	// Bend sets dst to each row's second derivative along step, given its gradients.
	Bend(dst, labels []float64, gradients, step [][]float64)
}

// Multiple is a loss with more than one score for each row.
type Multiple interface {
	Outputs() int
}

// Levelled is a loss whose outputs are for levels, such as quantiles.
type Levelled interface {
	OutputLevels() []float64
}

// Linked is a loss whose predictions are not its scores.
type Linked interface {
	// Link turns scores into predictions, in place.
	Link(scores [][]float64)
}

// Classifier is a loss whose labels are classes, numbered from 0.
type Classifier interface {
	Classes() int
}

// Ranged is a loss that accepts only some labels.
type Ranged interface {
	// CheckLabel says why a finite label is out of range.
	CheckLabel(label float64) error
}

// Bounded is a loss whose minimum can lie at an infinite score.
type Bounded interface {
	// MaxStep bounds the change in any score in one round, before the learning rate.
	MaxStep() float64
}

// Flattening is a loss whose curvature has no unit and fades on rows it fits well.
type Flattening interface {
	// MinCurvature is the least total curvature, at weight 1, worth dividing by.
	MinCurvature() float64
}

// Starter is a loss that knows its best constant without a search.
type Starter interface {
	Start(objective *Objective) []float64
}

// Outputs returns how many scores a row has under a loss.
func Outputs(l Loss) int {
	if multiple, ok := l.(Multiple); ok {
		return multiple.Outputs()
	}
	return 1
}

// HasCurvature says whether a loss gives second derivatives of its own.
func HasCurvature(l Loss) bool {
	_, ok := l.(Curved)
	return ok
}

// MaxStep is a loss's bound on one round's change in a score, or infinity.
func MaxStep(l Loss) float64 {
	if bounded, ok := l.(Bounded); ok {
		return bounded.MaxStep()
	}
	return math.Inf(1)
}

// Checker is a loss with settings that can be wrong.
type Checker interface {
	Check() error
}

var decoders sync.Map

// Register lets models with a loss of type L be loaded. Call it from init.
func Register[L Loss]() {
	var zero L
	decoders.Store(zero.Name(), func(settings json.RawMessage) (Loss, error) {
		var l L
		err := json.Unmarshal(settings, &l)
		return l, err
	})
}

// Decode returns the registered loss with a name and saved settings.
func Decode(name string, settings json.RawMessage) (Loss, error) {
	found, _ := decoders.Load(name)
	decode, ok := found.(func(json.RawMessage) (Loss, error))
	if !ok {
		return nil, fmt.Errorf("unknown loss %q; import the package that registers it", name)
	}
	l, err := decode(settings)
	if checker, ok := l.(Checker); ok && err == nil {
		err = checker.Check()
	}
	return l, err
}
