package recipe

import (
	"slices"

	"github.com/coppice-ml/coppice/boost/learner"
	"github.com/coppice-ml/coppice/linear"
	"github.com/coppice-ml/coppice/linear/spline"
	"github.com/coppice-ml/coppice/tree/linearleaf"
)

func init() {
	makers["linear"] = maker{[]string{"no_scale"}, func(r *Recipe) (learner.Learner, error) {
		return linear.Learner{Options: r.linearOptions(), Direction: learner.Direction(r.Direction)}, nil
	}}
	makers["ridge"] = maker{[]string{"no_scale", "l2"}, func(r *Recipe) (learner.Learner, error) {
		l := linear.Ridge{Options: r.linearOptions(), Direction: learner.Direction(r.Direction)}
		if r.Preset != Plain {
			l.L2 = linear.DefaultL2
		}
		set(&l.L2, r.L2)
		return l, nil
	}}
	makers["componentwise"] = maker{[]string{"no_scale"}, func(r *Recipe) (learner.Learner, error) {
		return linear.Componentwise{Options: r.linearOptions(), Direction: learner.Direction(r.Direction)}, nil
	}}
	makers["spline"] = maker{nil, func(r *Recipe) (learner.Learner, error) {
		l := spline.Plain()
		l.Direction = learner.Direction(r.Direction)
		return l, nil
	}}
	unordered := slices.DeleteFunc(slices.Clone(treeSettings), func(name string) bool { return name == "monotone" })
	makers["linear-leaf"] = maker{unordered, func(r *Recipe) (learner.Learner, error) {
		l := linearleaf.Plain()
		var err error
		l.Tree, err = r.tree()
		return l, err
	}}
}

func (r *Recipe) linearOptions() linear.Options {
	return linear.Options{NoIntercept: r.NoIntercept, NoScale: r.NoScale}
}
