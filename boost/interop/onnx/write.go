// Package onnx writes models as ONNX graphs, in float64 throughout.
package onnx

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/linear"
	"github.com/coppice-ml/coppice/linear/spline"
	"github.com/coppice-ml/coppice/loss"
	"github.com/coppice-ml/coppice/tree"
	"github.com/coppice-ml/coppice/tree/linearleaf"
)

// Write writes a model of trees, linear leaves, linear rounds and splines.
//
// Each column, offset and exposure is an input of its own name and of shape
// [rows, 1]: strings for a text, and otherwise doubles with NaN for a missing value.
// The outputs are "score" and "prediction", and for a classifier "probabilities".
// An output that has a column's name gains an underscore.
func Write(w io.Writer, model *boost.Model) error {
	encoded, err := encode(model)
	if err != nil {
		return fmt.Errorf("ONNX cannot hold this model: %w", err)
	}
	_, err = w.Write(encoded)
	return err
}

func encode(model *boost.Model) (message, error) {
	parts, g := model.Parts(), &graph{message: message{}.text(graphName, "coppice"), taken: map[value]bool{}}
	features, err := declareInputs(g, &parts.Schema)
	if err != nil {
		return nil, err
	}
	var trees tree.Trees
	var sloped []linearleaf.Model
	for _, function := range model.Functions() {
		switch function := function.(type) {
		case tree.Trees:
			trees = append(trees, function...)
		case linearleaf.Model:
			trees, sloped = append(trees, function.Trees...), append(sloped, function)
		case linear.Model, spline.Terms:
		default:
			return nil, fmt.Errorf("only trees, linear leaves, linear rounds and splines can be written, and the model has %s functions", function.Kind())
		}
	}
	terms := []value{g.op("Add", features.baseline(parts.Roles), g.doubles(parts.Constant...))}
	if len(trees) > 0 {
		terms = append(terms, features.ensemble(trees, len(parts.Constant)))
	}
	terms = append(terms, features.linearTerms(model.Functions(), model.Shape())...)
	terms = append(terms, features.splineTerms(model.Functions(), len(parts.Constant))...)
	terms = append(terms, features.leafTerms(sloped, len(parts.Constant))...)
	if err := addOutputs(g, g.op("Sum", terms...), &parts); err != nil {
		return nil, err
	}
	var classes []byte
	if len(parts.Classes) > 0 {
		classes, _ = json.Marshal(parts.Classes) // any strings can be written
	}
	encoded := modelProto(g.message, string(classes))
	if len(encoded) > math.MaxInt32 {
		return nil, errors.New("a file holds at most 2 GiB")
	}
	return encoded, features.err
}

// zeroes is a column with the inputs' number of rows.
func (f *inputs) zeroes() value {
	return f.graph.with("ConstantOfShape", []value{f.graph.op("Shape", f.first)}, tensorAttribute("value", tensor([]float64{0})))
}

func (f *inputs) baseline(roles boost.Roles) value {
	g := f.graph
	var sum value
	if roles.Exposure != "" {
		sum = g.op("Log", value(roles.Exposure))
	} else {
		sum = f.zeroes()
	}
	if roles.Offset != "" {
		sum = g.op("Add", sum, value(roles.Offset))
	}
	return sum
}

// linearTerms returns the intercepts, and what each feature adds to every output.
func (f *inputs) linearTerms(functions []learner.Function, shape learner.Shape) []value {
	g, outputs := f.graph, shape.Outputs
	intercepts, byFeature := make([]float64, outputs), make([][]linear.Term, len(shape.Features))
	for k, equation := range linear.Collapse(functions, shape) {
		intercepts[k] = equation.Intercept
		for _, term := range equation.Terms {
			if byFeature[term.Feature] == nil {
				byFeature[term.Feature] = make([]linear.Term, outputs)
			}
			byFeature[term.Feature][k] = term
		}
	}
	sum := []value{g.doubles(intercepts...)}
	for j, terms := range byFeature {
		if terms == nil {
			continue
		}
		each := func(number func(*linear.Term) float64) []float64 {
			numbers := make([]float64, outputs)
			for k := range terms {
				numbers[k] = number(&terms[k])
			}
			return numbers
		}
		missing := each(func(t *linear.Term) float64 { return t.Missing })
		if feature := &shape.Features[j]; feature.Kind == data.Text {
			var table []float64
			for level := range feature.Levels {
				table = append(table, each(func(t *linear.Term) float64 { return t.At(float64(level)) })...)
			}
			sum = append(sum, g.op("GatherND", g.constant(tensor(append(table, missing...), len(feature.Levels)+1, outputs)), f.level(j)))
			continue
		}
		centred := g.op("Sub", f.number(j), g.doubles(each(func(t *linear.Term) float64 { return t.Centre })...))
		sloped := g.op("Mul", centred, g.doubles(each(func(t *linear.Term) float64 { return t.Slope })...))
		sum = append(sum, g.op("Where", g.isWithin(f.number(j), math.Inf(1)), sloped, g.doubles(missing...)))
	}
	return sum
}

func addOutputs(g *graph, scores value, parts *boost.Parts) error {
	outputs, linked := len(parts.Constant), scores
	switch parts.Loss.(type) {
	case loss.Logistic:
		odds := g.op("Exp", g.concat(scores, g.op("Neg", scores)))
		linked = g.op("Div", g.doubles(1), g.op("Add", g.doubles(1), odds))
	case loss.Softmax:
		linked = g.op("Softmax", scores)
	case loss.Poisson, loss.Gamma, loss.Tweedie, loss.Cox:
		linked = g.op("Exp", scores)
	case loss.Quantile, loss.Expectile:
		linked = g.temporary()
		g.add("TopK", []value{scores, g.integers(int64(outputs))}, []value{linked, g.temporary()}, intAttribute("largest", 0))
	case loss.Linked, loss.Classifier:
		return fmt.Errorf("the link of %s loss is not known", parts.Loss.Name())
	}
	g.output("score", scores, doubleType, outputs)
	if len(parts.Classes) == 0 {
		g.output("prediction", linked, doubleType, outputs)
		return nil
	}
	likeliest := g.with("ArgMax", []value{linked}, intAttribute("axis", 1))
	g.output("prediction", g.op("Gather", g.constant(tensor(parts.Classes)), likeliest), stringType, 1)
	g.output("probabilities", linked, doubleType, len(parts.Classes))
	return nil
}
