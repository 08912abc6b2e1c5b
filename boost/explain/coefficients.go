package explain

import (
	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/linear"
)

// Equation is the sum of one output's constant and linear rounds, in the table's own units.
type Equation struct {
	Intercept float64
	// Coefficients has one for each number, and one named COLUMN=LEVEL for each level of a text.
	Coefficients []Coefficient
	// Missing is what a missing, infinite or new value in each column adds instead.
	Missing []Coefficient
}

// Coefficient is a named number of an [Equation].
type Coefficient struct {
	Name   string
	Column int
	Value  float64
}

// Equations returns one for each output, or nil if the model has no linear round.
// whole says that they are all of the model.
func Equations(m *boost.Model) (equations []Equation, whole bool) {
	p := takeApart(m)
	for k, collapsed := range p.equations {
		collapsed = collapsed.Uncentred()
		terms := make([]linear.Term, len(p.features))
		for _, term := range collapsed.Terms {
			terms[term.Feature] = term
		}
		equation := Equation{Intercept: m.Parts().Constant[k] + collapsed.Intercept}
		for j := range terms {
			equation.add(&p.features[j], p.features.Origin(j), &terms[j])
		}
		equations = append(equations, equation)
	}
	return equations, equations != nil && p.trees == nil && !p.hasSplines && p.foreign == nil
}

func (e *Equation) add(feature *data.Feature, column int, term *linear.Term) {
	if feature.Derived != nil && term.Slope == 0 {
		return
	}
	e.Missing = append(e.Missing, Coefficient{feature.Name, column, term.Missing})
	if feature.Kind != data.Text {
		e.Coefficients = append(e.Coefficients, Coefficient{feature.Name, column, term.Slope})
	}
	for code, level := range feature.Levels {
		e.Coefficients = append(e.Coefficients, Coefficient{feature.Name + "=" + level, column, term.At(float64(code))})
	}
}
