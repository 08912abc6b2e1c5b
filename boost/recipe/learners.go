package recipe

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/tree"
)

// maker builds a named learner from a recipe.
type maker struct {
	// knows lists the learner settings that it honours.
	knows []string
	make  func(*Recipe) (learner.Learner, error)
}

var treeSettings = []string{
	"max_depth", "min_leaf_rows", "bins", "l1", "l2", "min_gain", "column_fraction", "node_column_fraction",
	"random_splits", "category_penalty", "level_scores", "monotone", "interactions", "leaves",
}

var makers = map[string]maker{
	"tree": {treeSettings, func(r *Recipe) (learner.Learner, error) { return r.tree() }},
	"stump": {treeSettings[:len(treeSettings)-1], func(r *Recipe) (learner.Learner, error) {
		l, err := r.tree()
		l.Leaves = 2
		return l, err
	}},
}

// Learners lists the names of the built-in learners.
func Learners() []string { return slices.Sorted(maps.Keys(makers)) }

func (r *Recipe) tree() (tree.Learner, error) {
	l := tree.Plain()
	l.Direction = learner.Direction(r.Direction)
	set(&l.Leaves, r.Leaves)
	set(&l.MaxDepth, r.MaxDepth)
	set(&l.MinLeafRows, r.MinLeafRows)
	set(&l.Bins, r.Bins)
	set(&l.L1, r.L1)
	set(&l.L2, r.L2)
	set(&l.MinGain, r.MinGain)
	set(&l.ColumnFraction, r.ColumnFraction)
	set(&l.NodeColumnFraction, r.NodeColumnFraction)
	set(&l.RandomSplits, r.RandomSplits)
	set(&l.CategoryPenalty, r.CategoryPenalty)
	set(&l.LevelScores, r.LevelScores)
	if l.MaxDepth == -1 { // how LightGBM spells no limit
		l.MaxDepth = 0
	}
	if r.Interactions != "" {
		for names := range strings.SplitSeq(r.Interactions, ";") {
			l.Interactions = append(l.Interactions, strings.Split(names, ","))
		}
	}
	var err error
	l.Monotone, err = pairs("monotone", "COLUMN=+1 or COLUMN=-1", r.Monotone, strconv.Atoi)
	return l, err
}

// pairs parses a list of NAME=VALUE.
func pairs[T int | float64](setting, form string, list []string, parse func(string) (T, error)) (map[string]T, error) {
	parsed := map[string]T{}
	for _, pair := range list {
		at := strings.LastIndex(pair, "=")
		value, err := parse(strings.TrimSpace(pair[at+1:]))
		if at < 0 || err != nil {
			return nil, fmt.Errorf("%s: %q is not of the form %s", setting, pair, form)
		}
		parsed[pair[:at]] = value
	}
	return parsed, nil
}

// stages builds the learners, and refuses a setting that they would ignore.
func (r *Recipe) stages() ([]boost.Stage, error) {
	var stages []boost.Stage
	var names []string
	for part := range strings.SplitSeq(r.learnerName(), "+") {
		var stage boost.Stage
		for name := range strings.SplitSeq(part, ",") {
			name = strings.TrimSpace(name)
			m, known := makers[name]
			if !known {
				return nil, fmt.Errorf("unknown learner %q; choose from %s", name, strings.Join(Learners(), ", "))
			}
			l, err := m.make(r)
			if err != nil {
				return nil, err
			}
			stage, names = append(stage, l), append(names, name)
		}
		stages = append(stages, stage)
	}
	for _, setting := range r.Settings() {
		if setting.learners == "" || setting.Value.IsZero() {
			continue
		}
		unaware := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(makers[name].knows, setting.Name) })
		if len(unaware) == len(names) || len(unaware) > 0 && setting.learners == "all" {
			return nil, fmt.Errorf("the %s learner cannot honour %s", unaware[0], setting.Flag())
		}
	}
	return stages, nil
}

func (r *Recipe) learnerName() string {
	if r.Learner == "" {
		return "tree"
	}
	return strings.ToLower(r.Learner)
}
