package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/explain"
	"github.com/coppice-ml/coppice/boost/recipe"
)

// Train shows how a run on the named table went.
func Train(tableName string, result *recipe.Result) *Page {
	parts, history := result.Model.Parts(), result.History
	p, kept := &Page{title: "Training on " + tableName}, len(parts.History.TrainLoss)
	p.add(sentence("The model predicts %s from %d columns, under %s loss. It has %d rounds, fitted to %d rows. %s",
		parts.Target, len(parts.Features.Columns()), parts.Loss.Name(), len(parts.Rounds), result.Rows, describeStop(result, kept)))
	if e := result.Estimate; e != nil {
		value := digits(e.Value, 5)
		if !math.IsNaN(e.StandardError) {
			value += " ± " + digits(e.StandardError, 2)
		}
		p.add(sentence("Its held-out %s was %s.", e.Metric, value))
	}
	for _, note := range result.Notes {
		p.add(paragraph("Note: " + note + "."))
	}
	var multipliers []float64
	for _, round := range parts.Rounds[max(0, len(parts.Rounds)-kept):] {
		multipliers = append(multipliers, round.Multiplier)
	}
	curve := func(title, label string, values []float64) *chart {
		c := &chart{title: title, x: axis{label: "round", whole: true}, y: axis{label: label}, series: []series{{points: byRound(1, values)}}}
		if kept > 0 && kept <= len(values) && len(history.Valid) > 0 {
			c.rule, c.ruleAt, c.series[0].marked = "round "+strconv.Itoa(kept), float64(kept), byRound(kept, values[kept-1:kept])
		}
		return c
	}
	judged := curve("On the held-out rows", history.Metric, history.Valid)
	if result.StoppedBy == boost.ByAIC {
		judged = curve("Corrected AIC", "AIC", history.Valid)
	}
	if len(history.TrainLoss) > 0 {
		searched := curve("Multipliers of the line search", "multiplier, before the learning rate", multipliers)
		searched.rule, searched.series[0].marked, searched.high = "", nil, 1.1*slices.Max(append(multipliers, 0))
		p.add(heading("Learning curves"), charts(curve("On the training rows", "mean "+parts.Loss.Name()+" loss", history.TrainLoss), judged, searched))
	}
	explanation := Explanation{Model: result.Model, Gain: explain.Gains(result.Model)}
	explanation.addImportance(p)
	explanation.addEquations(p)
	if settings := settingsOf(result.Chosen); len(settings.rows) > 0 {
		p.add(heading("Settings"), settings)
	}
	return p
}

func describeStop(result *recipe.Result, kept int) string {
	history := result.History
	switch {
	case result.StoppedBy == recipe.ByPlan:
		return "A plan fixed the round count before any label was read."
	case kept > 0 && kept <= len(history.Valid):
		return fmt.Sprintf("Round %d was the best of the %d that ran: %s %s.", kept, len(history.Valid), history.Metric, digits(history.Valid[kept-1], 5))
	case result.StoppedBy == recipe.ByCrossValidation:
		return "Cross-validation chose the settings and the round count."
	case result.StoppedBy == recipe.ByTimeLimit:
		return "The time limit ended the run."
	default:
		return "No held-out rows chose that count."
	}
}

func settingsOf(r recipe.Recipe) *table {
	t := &table{head: []string{"flag", "value"}, words: []int{0, 1}}
	for i, setting := range r.Settings() {
		var alone recipe.Recipe
		alone.Settings()[i].Value.Set(setting.Value)
		if words := alone.Flags(); words != nil {
			t.rows = append(t.rows, append(words, "")[:2])
		}
	}
	return t
}
