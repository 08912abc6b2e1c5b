package bench

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/recipe"
	"github.com/coppice-ml/coppice/linear"
	"github.com/coppice-ml/coppice/loss"
)

// pace is how fast a learner is boosted, and for how long.
type pace struct {
	rate             float64
	rounds, patience int
}

// The less one fit can do, the larger its rate and the more rounds it gets. A
// mixture, and a learner that is not listed, goes at a tree's pace in each stage.
var (
	treePace = pace{0.1, 3000, 40}
	paces    = map[string]pace{
		"stump": {0.5, 5000, 100}, "linear": {0.2, 2000, 30}, "ridge": {0.2, 1000, 20},
		"componentwise": {0.2, 5000, 50}, "spline": {0.5, 3000, 50},
	}
)

// The stopping rules that are not a recipe's own.
const (
	byValidation = string(boost.ByValidation)
	byPlan       = string(recipe.ByPlan)
)

// trial is an entry with every setting filled in.
type trial struct {
	Entry
	stop boost.Stop
}

// newTrial puts an entry's settings over the shared ones, and those over its pace.
func newTrial(e Entry, shared recipe.Recipe) trial {
	own := e.Recipe
	own.Learner = cmp.Or(strings.ToLower(own.Learner), "tree")
	r := own.Over(withoutUnknown(shared, own.Learner, e.Learner != nil))
	t := trial{stop: boost.Stop(cmp.Or(r.Stop, byValidation))}
	if r.Stop == byValidation || r.Stop == byPlan {
		r.Stop = ""
	}
	if t.stop == boost.ByValidation && r.Rounds != nil {
		t.stop = boost.ByRounds
	}
	p, known := paces[own.Learner]
	if !known || e.Learner != nil || r.LineSearch == string(loss.None) {
		p = pace{treePace.rate, max(p.rounds, treePace.rounds), treePace.patience}
	}
	p.rounds *= 1 + strings.Count(own.Learner, "+")
	usual, penalty := recipe.Recipe{}, linear.DefaultL2
	if t.stop != recipe.ByPlan { // a plan has its own step and rounds
		usual.LearningRate, usual.Rounds, usual.Patience = &p.rate, &p.rounds, &p.patience
	}
	if own.Learner == (linear.Ridge{}).Name() {
		usual.L2 = &penalty
	}
	t.Entry = Entry{e.Name, r.Over(usual), e.Learner}
	return t
}

// withoutUnknown drops the shared settings that a learner has no use for. It keeps
// constraints, which a learner must honour or fail.
func withoutUnknown(shared recipe.Recipe, name string, isUsers bool) recipe.Recipe {
	for i, setting := range shared.Settings() {
		if setting.Value.IsZero() || learnerTag(i) != "some" {
			continue
		}
		if isUsers || tryAlone(&shared, i, name) != nil {
			setting.Value.SetZero()
		}
	}
	return shared
}

// learnerTag says whether "some" or "all" of the learners must know a recipe's i-th setting.
func learnerTag(i int) string { return reflect.TypeFor[recipe.Recipe]().Field(i).Tag.Get("learner") }

// tryAlone says why a learner cannot take the i-th setting of a recipe.
func tryAlone(r *recipe.Recipe, i int, name string) error {
	probe := recipe.Recipe{Learner: name}
	probe.Settings()[i].Value.Set(r.Settings()[i].Value)
	_, err := probe.Method()
	return err
}

// checkShared refuses a shared setting that is out of range, or that no entry can use.
func checkShared(shared recipe.Recipe, entries []Entry) error {
	for i, setting := range shared.Settings() {
		if setting.Value.IsZero() || setting.Name == "stop" && slices.Contains([]string{byValidation, byPlan}, shared.Stop) {
			continue
		}
		var refusal error
		for _, e := range entries {
			if refusal = tryAlone(&shared, i, e.Recipe.Learner); refusal == nil {
				break
			}
		}
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

// checkEntries refuses entries that could not be told apart, or compared.
func checkEntries(shared recipe.Recipe, entries []Entry) error {
	problem, err := shared.Problem()
	if err != nil {
		return err
	}
	for i, e := range entries {
		merged := e.Recipe.Over(shared)
		own, err := merged.Problem()
		switch {
		case err != nil || !reflect.DeepEqual(own, problem) || merged.Metric != shared.Metric:
			return fmt.Errorf("%s changes the columns, the loss or the metric, which all learners must share; give that setting to the whole run", e.Name)
		case merged.Preset != recipe.Plain || shared.Preset != recipe.Plain || merged.Blend != nil || merged.LevelScores != nil:
			return errors.New("bench compares single learners under the plain preset; leave out preset, blend and level-scores")
		case slices.ContainsFunc(entries[:i], func(other Entry) bool { return other.Name == e.Name }):
			return fmt.Errorf("%s is listed twice", e.Name)
		}
	}
	return nil
}

func (t *trial) method() (boost.Method, error) {
	if t.stop == boost.ByRounds && t.Recipe.Stop != "" || !slices.Contains([]boost.Stop{boost.ByRounds, boost.ByValidation, boost.ByAIC, recipe.ByPlan}, t.stop) {
		return boost.Method{}, fmt.Errorf("stop must be validation, aic or plan, not %q", t.stop)
	}
	method, err := t.Recipe.Method()
	if err != nil || t.Learner == nil {
		return method, err
	}
	for i, setting := range t.Recipe.Settings() {
		if !setting.Value.IsZero() && (learnerTag(i) != "" || setting.Name == "direction") {
			return method, fmt.Errorf("%s cannot be passed on to the %s learner; set it in the learner itself", setting.Flag(), t.Learner.Name())
		}
	}
	method.Stages = []boost.Stage{{t.Learner}}
	return method, method.Check()
}
