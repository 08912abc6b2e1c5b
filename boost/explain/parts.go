// Package explain shows what a model learned: which columns matter, what each adds
// to a row's score, how predictions depend on a column, and its coefficients and rules.
//
// Everything is by the table's own columns. A derived feature counts as the column
// it comes from.
package explain

import (
	"fmt"
	"slices"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/linear"
	"github.com/coppice-ml/coppice/linear/spline"
	"github.com/coppice-ml/coppice/tree"
	"github.com/coppice-ml/coppice/tree/linearleaf"
)

// parts is a model's functions, sorted by how they are explained.
type parts struct {
	features data.Features
	columns  int
	trees    []leafyTree
	// equations has one for each output, or is nil if no round is linear.
	equations []linear.Equation
	splines   spline.Terms
	// treeless is every function that is not in trees, and foreign those of them
	// that cannot be looked into.
	treeless, foreign []learner.Function
}

// leafyTree is a tree, with each leaf's terms if its leaves are linear.
type leafyTree struct {
	*tree.Tree
	terms [][]linearleaf.Term
	round int
}

func takeApart(m *boost.Model) *parts {
	shape := m.Shape()
	p, hasLinear := &parts{features: shape.Features, columns: len(shape.Features.Columns())}, false
	for r, round := range m.Parts().Rounds {
		for _, function := range round.Functions {
			switch f := function.(type) {
			case tree.Trees:
				for i := range f {
					p.trees = append(p.trees, leafyTree{&f[i], nil, r})
				}
				continue
			case linearleaf.Model:
				for i := range f.Trees {
					p.trees = append(p.trees, leafyTree{&f.Trees[i], f.Terms[i], r})
				}
				continue
			case linear.Model:
				hasLinear = true
			case spline.Terms:
			default:
				p.foreign = append(p.foreign, function)
			}
			p.treeless = append(p.treeless, function)
		}
	}
	if p.splines = spline.Collapse(p.treeless); hasLinear {
		p.equations = linear.Collapse(p.treeless, shape)
	}
	return p
}

func (t leafyTree) leafTerms(leaf int32) []linearleaf.Term {
	if t.terms == nil {
		return nil
	}
	return t.terms[leaf]
}

// features lists what the tree reads, with repeats.
func (t leafyTree) features() (features []int) {
	for i := range t.Splits {
		features = append(features, int(t.Splits[i].Feature))
	}
	for _, term := range slices.Concat(t.terms...) {
		features = append(features, term.Feature)
	}
	return features
}

func (t leafyTree) function() learner.Function {
	if t.terms == nil {
		return tree.Trees{*t.Tree}
	}
	return linearleaf.Model{Trees: tree.Trees{*t.Tree}, Terms: [][][]linearleaf.Term{t.terms}}
}

// treelessFeatures lists what the other functions may read, with repeats.
func (p *parts) treelessFeatures() (features []int) {
	if len(p.foreign) > 0 {
		for j := range p.features {
			features = append(features, j)
		}
	}
	for _, equation := range p.equations {
		for _, term := range equation.Terms {
			features = append(features, term.Feature)
		}
	}
	for _, term := range p.splines {
		features = append(features, term.Feature)
	}
	return features
}

// used says which features can change a score, themselves or by what is derived from them.
func (p *parts) used() []bool {
	used := make([]bool, len(p.features))
	mark := func(features []int) {
		for _, j := range features {
			used[j], used[p.features.Origin(j)] = true, true
		}
	}
	mark(p.treelessFeatures())
	for _, t := range p.trees {
		mark(t.features())
	}
	return used
}

func (p *parts) refuseForeign() error {
	if len(p.foreign) > 0 {
		return fmt.Errorf("exact contributions are not known for functions of kind %q; use permutation importance and dependence", p.foreign[0].Kind())
	}
	return nil
}

// Columns names the model's columns, in the order of every result here.
func Columns(m *boost.Model) []string { return data.FieldNames(m.Parts().Features.Columns()) }

// Gain is what a model's trees gained from each column.
type Gain struct {
	// Shares of the splits' total gain add up to 1, or are all 0 if there are no splits.
	Shares []float64
	Splits []int
	// Trees counts the trees, and OnlyTrees says that the model has nothing else.
	Trees     int
	OnlyTrees bool
}

// Gains needs no rows, but sees only a model's trees.
func Gains(m *boost.Model) Gain {
	p, total := takeApart(m), 0.0
	gain := Gain{make([]float64, p.columns), make([]int, p.columns), len(p.trees), len(p.treeless) == 0}
	for _, t := range p.trees {
		for i := range t.Splits {
			column, fall := p.features.Origin(int(t.Splits[i].Feature)), max(0, t.Splits[i].Gain)
			gain.Shares[column], total = gain.Shares[column]+fall, total+fall
			gain.Splits[column]++
		}
	}
	for column := 0; column < p.columns && total > 0; column++ {
		gain.Shares[column] /= total
	}
	return gain
}
