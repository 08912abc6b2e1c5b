package linearleaf

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/tree"
)

func init() { learner.Register(Model{}.Kind(), learner.Kind{Decode: decode}) }

// Term is what one number adds within a leaf: Slope * (x - Centre), or nothing if
// x is missing or infinite. Centre is the number's mean in the leaf, so a leaf's
// own value is its mean score.
type Term struct {
	Feature int     `json:"feature"`
	Slope   float64 `json:"slope"`
	Centre  float64 `json:"centre"`
}

// At returns the term for a feature's value.
func (t Term) At(value float64) float64 {
	if math.IsNaN(value - value) {
		return 0
	}
	return float64(t.Slope * (value - t.Centre))
}

// Model is the function of one round: a tree for each output, and the terms that
// each leaf adds to its value. A leaf's terms are of features on its path.
type Model struct {
	Trees tree.Trees `json:"trees"`
	// Terms is indexed by tree and then by leaf.
	Terms [][][]Term `json:"terms"`
}

// Kind is "linear-leaf".
func (Model) Kind() string { return "linear-leaf" }

// AddRow adds each tree's value to its output.
func (m Model) AddRow(scores, row []float64) {
	for i := range m.Trees {
		t := &m.Trees[i]
		leaf := t.Leaf(row)
		sum := t.Leaves[leaf]
		for _, term := range m.Terms[i][leaf] {
			sum += term.At(row[term.Feature])
		}
		scores[t.Output] += sum
	}
}

// Scaled shares the splits and copies the rest.
func (m Model) Scaled(factor float64) learner.Function {
	trees, _ := m.Trees.Scaled(factor).(tree.Trees)
	scaled := Model{trees, make([][][]Term, len(m.Terms))}
	for i, leaves := range m.Terms {
		all := slices.Concat(leaves...)
		for j := range all {
			all[j].Slope *= factor
		}
		scaled.Terms[i] = make([][]Term, len(leaves))
		for leaf, terms := range leaves {
			scaled.Terms[i][leaf], all = all[:len(terms):len(terms)], all[len(terms):]
		}
	}
	return scaled
}

func decode(text json.RawMessage, shape learner.Shape) (learner.Function, error) {
	var saved struct {
		Trees json.RawMessage `json:"trees"`
		Terms [][][]Term      `json:"terms"`
	}
	if err := json.Unmarshal(text, &saved); err != nil {
		return nil, err
	}
	function, err := learner.Decode(tree.Trees{}.Kind(), saved.Trees, shape)
	if err != nil {
		return nil, err
	}
	trees, _ := function.(tree.Trees)
	if !slices.EqualFunc(trees, saved.Terms, func(t tree.Tree, leaves [][]Term) bool { return len(t.Leaves) == len(leaves) }) {
		return nil, errors.New("the linear leaves do not match their trees")
	}
	for _, term := range slices.Concat(slices.Concat(saved.Terms...)...) {
		if term.Feature < 0 || term.Feature >= len(shape.Features) || shape.Features[term.Feature].Kind == data.Text {
			return nil, fmt.Errorf("a linear leaf's feature %d is not one of the model's numbers", term.Feature)
		}
	}
	return Model{trees, saved.Terms}, nil
}
