package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/explain"
	"github.com/coppice-ml/coppice/data"
)

// Explanation is what was found out about a model. All after Gain may be left out.
type Explanation struct {
	Model *boost.Model
	Gain  explain.Gain
	// Contributions are each column's mean absolute one, on so many Rows.
	Contributions []float64
	Rows          int
	Permutation   *explain.Permutation
	Dependences   []explain.Dependence
	// ListDependences shows them on a terminal too.
	ListDependences bool
	// Rules are those of tree number Tree.
	Rules *explain.TreeRules
	Tree  int
}

// Importance returns each column's share, and what of. Gain sees only trees, so a
// model with more is ranked by what was measured on rows, or else by its terms'
// spread if no tree gained. It is nil if there is nothing to go by.
func (e *Explanation) Importance() (shares []float64, measure string) {
	switch {
	case e.Gain.OnlyTrees:
	case e.Contributions != nil:
		return sharesOf(e.Contributions), "contribution"
	case e.Permutation != nil:
		return sharesOf(e.Permutation.Rises), "permutation"
	case e.Gain.Spreads != nil && !slices.ContainsFunc(e.Gain.Shares, func(share float64) bool { return share > 0 }):
		return sharesOf(e.Gain.Spreads), "spread"
	case e.Gain.Trees == 0:
		return nil, ""
	}
	return e.Gain.Shares, "gain"
}

func sharesOf(values []float64) []float64 {
	shares, total := make([]float64, len(values)), 0.0
	for _, value := range values {
		total += max(0, value)
	}
	for j := 0; j < len(values) && total > 0; j++ {
		shares[j] = max(0, values[j]) / total
	}
	return shares
}

// Ranking lists the columns, most important first.
func (e *Explanation) Ranking() []int {
	order := make([]int, len(e.Gain.Shares))
	for j := range order {
		order[j] = j
	}
	if shares, _ := e.Importance(); shares != nil {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(shares[b], shares[a]) })
	}
	return order
}

// Explain shows what the named model learned.
func Explain(modelName string, e *Explanation) *Page {
	p, parts := &Page{title: "What " + modelName + " learned"}, e.Model.Parts()
	p.add(sentence("%s has %d rounds under %s loss, on %d columns.", modelName, len(parts.Rounds), parts.Loss.Name(), len(e.Gain.Shares)))
	e.addImportance(p)
	e.addEquations(p)
	e.addDependences(p)
	e.addRules(p)
	return p
}

func (e *Explanation) addImportance(p *Page) {
	shares, measure := e.Importance()
	if shares == nil {
		return
	}
	t, names, order := &table{head: []string{"column"}, words: []int{0}, ranked: true}, explain.Columns(e.Model), e.Ranking()
	for _, j := range order {
		t.rows, t.bars = append(t.rows, []string{names[j]}), append(t.bars, shares[j])
	}
	column := func(name string, spell func(j int) string) {
		t.head = append(t.head, name)
		for i, j := range order {
			t.rows[i] = append(t.rows[i], spell(j))
		}
	}
	p.add(heading("Importance, ranked by "+measure), t)
	if e.Gain.Trees > 0 {
		column("gain", func(j int) string { return fmt.Sprintf("%.1f%%", 100*e.Gain.Shares[j]) })
		column("splits", func(j int) string { return strconv.Itoa(e.Gain.Splits[j]) })
		if !e.Gain.OnlyTrees {
			p.add(paragraph("Gain covers only the model's trees."))
		}
	}
	if e.Gain.Spreads != nil && e.Contributions == nil {
		column("spread", func(j int) string { return digits(e.Gain.Spreads[j], 4) })
		p.add(paragraph("Spread is the standard deviation, on the training rows, of what the column's linear and spline terms add to the score."))
	}
	if e.Contributions != nil {
		column("contribution", func(j int) string { return digits(e.Contributions[j], 4) })
		p.add(sentence("Contribution is the mean size of the column's SHAP value on %d rows.", e.Rows))
	}
	if shuffled := e.Permutation; shuffled != nil {
		column("permutation", func(j int) string { return digits(shuffled.Rises[j], 4) })
		column("±", func(j int) string { return digits(shuffled.Errors[j], 2) })
		p.add(sentence("Permutation is how much worse %s, which is %s on %d rows, gets when the column is shuffled.", shuffled.Metric, digits(shuffled.Unshuffled, 5), shuffled.Rows))
	}
}

// outputName is empty if the model has only one.
func (e *Explanation) outputName(k int) string {
	if len(e.Model.Parts().Constant) == 1 {
		return ""
	}
	return e.Model.OutputLabel(k)
}

func (e *Explanation) addEquations(p *Page) {
	equations, whole := explain.Equations(e.Model)
	if equations == nil {
		return
	}
	t, byName := &table{head: []string{"term"}, rows: [][]string{{"(intercept)"}}, words: []int{0}, ranked: true}, map[string][]string{}
	for k, equation := range equations {
		t.head, t.rows[0] = append(t.head, cmp.Or(e.outputName(k), "coefficient")), append(t.rows[0], digits(equation.Intercept, 7))
		for _, c := range equation.Coefficients {
			byName[c.Name] = append(byName[c.Name], digits(c.Value, 7))
		}
	}
	rank, coefficients := make([]int, len(e.Gain.Shares)), slices.Clone(equations[0].Coefficients)
	for place, j := range e.Ranking() {
		rank[j] = place
	}
	slices.SortStableFunc(coefficients, func(a, b explain.Coefficient) int { return rank[a.Column] - rank[b.Column] })
	for _, c := range coefficients {
		if slices.ContainsFunc(byName[c.Name], func(cell string) bool { return cell != "0" }) {
			t.rows = append(t.rows, append([]string{c.Name}, byName[c.Name]...))
		}
	}
	p.add(heading(map[bool]string{true: "Coefficients", false: "Coefficients of the linear rounds alone"}[whole]+", in the table's own units"), t)
	if zeros := 1 + len(coefficients) - len(t.rows); zeros > 0 {
		p.add(sentence("%d more are 0.", zeros))
	}
}

func (e *Explanation) addDependences(p *Page) {
	if len(e.Dependences) == 0 {
		return
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, d := range e.Dependences {
		for _, mean := range slices.Concat(d.Means...) {
			low, high = min(low, mean), max(high, mean)
		}
	}
	label := "mean prediction"
	if classes := e.Model.Parts().Classes; len(classes) > 0 {
		label = "mean probability"
	}
	title, g := block(heading("Partial dependence")), &gallery{small: len(e.Model.Parts().Constant) == 1}
	if !e.ListDependences {
		title = browserOnly{title}
	}
	p.add(title, browserOnly{sentence("The %s when a column is set to the same value in every row. The curves share one scale.", e.describeMean(label))}, g)
	for _, d := range e.Dependences {
		listed := e.dependenceTable(d, label)
		f := figure{d.Column.Name, listed.html}
		if d.Column.Kind == data.Number || d.Column.Kind == data.Time {
			c := &chart{x: axis{time: d.Column.Kind == data.Time}, y: axis{label: label}, low: low - (high-low)/30, high: high + (high-low)/30}
			for k, means := range d.Means {
				s := series{name: e.outputName(k), dotted: true}
				for i, mean := range means {
					s.points = append(s.points, plotter.XY{X: d.Values[i], Y: mean})
				}
				c.series = append(c.series, s)
			}
			if f = charts(c).figures[0]; g.small {
				f.draw = func() string { return c.svg(270, 180) }
			}
		}
		if f.caption = d.Column.Name; len(d.Values) == 0 {
			p.add(sentence("The model does not use %s, or the rows have no values of it.", d.Column.Name))
			continue
		}
		if g.figures = append(g.figures, f); e.ListDependences {
			p.add(terminalOnly{listed})
		}
	}
}

func (e *Explanation) describeMean(label string) string {
	if parts := e.Model.Parts(); len(parts.Classes) == 2 && len(parts.Constant) == 1 {
		return label + " of " + parts.Classes[1]
	}
	return label
}

func (e *Explanation) dependenceTable(d explain.Dependence, label string) *table {
	t := &table{head: []string{d.Column.Name}, words: []int{0}, barWidth: 80}
	for k := range d.Means {
		t.head = append(t.head, cmp.Or(e.outputName(k), strings.TrimPrefix(label, "mean ")))
	}
	for i, value := range d.Labels {
		t.rows = append(t.rows, []string{shorten(value, terminalWidth)})
		for _, means := range d.Means {
			t.rows[i] = append(t.rows[i], digits(means[i], 4))
		}
	}
	if len(d.Means) == 1 {
		t.bars = d.Means[0]
	}
	return t
}

func (e *Explanation) addRules(p *Page) {
	if e.Rules == nil {
		return
	}
	title := fmt.Sprintf("Tree %d of %d, from round %d", e.Tree, e.Gain.Trees, e.Rules.Round)
	if output := e.outputName(e.Rules.Output); output != "" {
		title += ", for " + output
	}
	t := &table{head: []string{"adds", "rows", "if"}, words: []int{2}}
	for _, rule := range e.Rules.Rules {
		when := cmp.Or(strings.Join(rule.Conditions, "; "), "always")
		if len(rule.Terms) > 0 {
			when += "; then also " + strings.Join(rule.Terms, " ")
		}
		t.rows, t.bars = append(t.rows, []string{digits(rule.Value, 4), strconv.FormatFloat(rule.Rows, 'f', 0, 64), when}), append(t.bars, rule.Value)
	}
	p.add(heading(title), t)
}
