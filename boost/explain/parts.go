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
	// terms are those of the equations and the splines.
	terms      []term
	hasSplines bool
	// foreign is the functions that cannot be looked into.
	foreign []learner.Function
}

// term is a function of one feature, with its mean on the training rows.
type term struct {
	output, feature int
	at              func(value float64) float64
	mean            float64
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
			case linearleaf.Model:
				for i := range f.Trees {
					p.trees = append(p.trees, leafyTree{&f.Trees[i], f.Terms[i], r})
				}
			case linear.Model:
				hasLinear = true
			case spline.Terms:
				p.hasSplines = true
			default:
				p.foreign = append(p.foreign, function)
			}
		}
	}
	if hasLinear {
		p.equations = linear.Collapse(m.Functions(), shape)
	}
	for k, equation := range p.equations {
		for _, t := range equation.Terms {
			p.terms = append(p.terms, term{k, t.Feature, t.At, t.Mean})
		}
	}
	for _, t := range spline.Collapse(m.Functions()) {
		p.terms = append(p.terms, term{t.Output, t.Feature, t.At, t.Mean})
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

// used says which features can change a score, themselves or by what is derived from them.
func (p *parts) used() []bool {
	used := slices.Repeat([]bool{len(p.foreign) > 0}, len(p.features))
	mark := func(j int) { used[j], used[p.features.Origin(j)] = true, true }
	for _, t := range p.terms {
		mark(t.feature)
	}
	for _, t := range p.trees {
		for _, j := range t.features() {
			mark(j)
		}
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

// Gain is what a model itself records of each column's importance.
type Gain struct {
	// Shares of the splits' total gain add up to 1, or are all 0 if there are no splits.
	Shares []float64
	Splits []int
	// Spreads is the standard deviation on the training rows of what each column's linear
	// and spline terms add, totalled over terms and outputs. It is nil if there are none.
	Spreads []float64
	// Trees counts the trees, and OnlyTrees says that the model has nothing else.
	Trees     int
	OnlyTrees bool
}

// Gains needs no rows, but measures trees and additive terms apart.
func Gains(m *boost.Model) Gain {
	p, total := takeApart(m), 0.0
	gain := Gain{make([]float64, p.columns), make([]int, p.columns), p.spreads(m), len(p.trees), p.equations == nil && !p.hasSplines && p.foreign == nil}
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

func (p *parts) spreads(m *boost.Model) []float64 {
	if p.equations == nil && !p.hasSplines {
		return nil
	}
	spreads, functions := make([]float64, p.columns), m.Functions()
	for k := range p.equations {
		for j, spread := range linear.Spreads(functions, m.Shape(), k) {
			spreads[p.features.Origin(j)] += spread
		}
	}
	for _, t := range spline.Collapse(functions) {
		spreads[p.features.Origin(t.Feature)] += t.Spread()
	}
	return spreads
}
