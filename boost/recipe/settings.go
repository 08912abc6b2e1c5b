package recipe

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/loss"
)

// Problem returns what the recipe says is to be learned.
func (r *Recipe) Problem() (boost.Problem, error) {
	p := boost.Problem{
		Roles: boost.Roles{Target: r.Target, Weight: r.Weight, Offset: r.Offset, Exposure: r.Exposure, Group: r.Group, Event: r.Event},
		Drop:  r.Drop, Categorical: r.Categorical, Time: r.Time, PositiveClass: r.PositiveClass,
	}
	weights := slices.DeleteFunc(slices.Clone(r.ClassWeight), func(word string) bool { return strings.EqualFold(word, "balanced") })
	p.BalanceClasses = len(weights) < len(r.ClassWeight)
	var err error
	p.ClassWeights, err = pairs("class-weight", "CLASS=WEIGHT", weights, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
	if err != nil {
		return p, err
	}
	p.Loss, err = loss.ByName(strings.ToLower(r.Loss), loss.Options{Levels: r.Quantile, Power: r.TweediePower, Threshold: r.HuberThreshold})
	return p, err
}

// Method returns the plain preset with every setting that the recipe gives.
func (r *Recipe) Method() (boost.Method, error) {
	m := boost.Plain("").Method
	m.LineSearch, m.Metric, m.NoIntercept, m.Seed = loss.LineSearch(r.LineSearch), r.Metric, r.NoIntercept, r.Seed
	m.StopByAIC, m.SampleByGradient = r.Stop == "aic", r.Sampling == "gradient" || r.Sampling == "goss"
	if m.SampleByGradient {
		m.RowFraction = 0.3
	}
	set(&m.Rounds, r.Rounds)
	set(&m.LearningRate, r.LearningRate)
	set(&m.RowFraction, r.RowFraction)
	set(&m.Patience, r.Patience)
	switch {
	case !slices.Contains([]string{"", Plain, Default, Best}, r.Preset):
		return m, fmt.Errorf("preset must be plain, default or best, not %q", r.Preset)
	case r.Stop != "" && !m.StopByAIC:
		return m, fmt.Errorf("stop must be aic, not %q; to stop on held-out rows, give a validation file", r.Stop)
	case r.Sampling != "" && r.Sampling != "uniform" && !m.SampleByGradient:
		return m, fmt.Errorf("sampling must be uniform or gradient, not %q", r.Sampling)
	case r.TimeLimit != nil && (!(*r.TimeLimit > 0) || r.Preset == Plain):
		return m, errors.New("time-limit must be above 0 seconds, and needs the default or best preset")
	}
	var err error
	if m.Stages, err = r.stages(); err != nil {
		return m, err
	}
	if err := m.Check(); err != nil {
		return m, err
	}
	m.Recipe, err = json.Marshal(r)
	return m, err
}
