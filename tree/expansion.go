package tree

import (
	"slices"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/random"
)

// scanRoot chooses the tree's columns, and finds the root's totals and best split.
func (g *grower) scanRoot(root *node, stream random.Stream) {
	e := g.together
	for j := range g.usable {
		g.usable[j] = true
	}
	keepShare(g.usable, g.settings.ColumnFraction, stream)
	if e.pieces == nil || g.settings.ColumnFraction < 1 {
		e.use(g.usable)
		for _, alone := range g.alone {
			alone.use(g.usable)
		}
	}
	root.histogram, root.worker = g.histograms.take(len(g.alone), nil), len(g.alone)
	e.built.histogram, e.sibling.histogram, e.rule.from = root.histogram, nil, 0
	e.aim(nil)
	e.build(e.rows, g.packer.rows.AllRows, false)
	root.total = upTo(e.columns[0].of(root.histogram), e.columns[0].cells-1)
	g.prepare(&e.built, root)
	e.finish()
	root.best = e.built.best()
}

// expand moves a leaf's rows to its children, and finds their best splits.
func (g *grower) expand(e *expander, n *node) {
	rows := int(g.rows(n.total))
	e.rule.from, e.rule.to = n.set, n.smaller.set
	if n.histogram == nil { // it was given up to save memory
		e.built.histogram, e.sibling.histogram, e.built.judge.total = n.larger.histogram, nil, n.total
		clear(e.built.usable)
		e.aim(nil)
		e.build(rows, rows, true)
	}
	n.histogram = nil
	g.divide(e, n)
	if n.smaller.histogram == nil || !g.canSplit(n.larger) {
		e.built.histogram = nil
		e.move(rows)
		return
	}
	g.prepare(&e.built, n.smaller)
	g.prepare(&e.sibling, n.larger)
	e.build(rows, int(g.rows(n.smaller.total)), true)
	n.smaller.best, n.larger.best = e.built.best(), e.sibling.best()
}

// divide works out a leaf's best split, its children, and the rule that moves
// the smaller one's rows.
func (g *grower) divide(e *expander, n *node) {
	c, judge, p := &e.columns[n.best.column], g.judge(n), g.packer
	e.aim(c)
	e.rule.moves = slices.Grow(e.rule.moves[:0], c.bins)[:c.bins]
	var leftSums sums
	n.split, leftSums = judge.decide(n.best, c.of(n.larger.histogram), c, e.rule.moves)
	n.split.Gain = n.best.gain / p.GradientScale * p.CurvatureScale / p.GradientScale
	left, right := n.smaller, n.larger
	if n.largerIsLeft = 2*g.rows(leftSums) > g.rows(n.total); n.largerIsLeft {
		left, right = right, left
	}
	e.rule.prepare(n.largerIsLeft)
	left.total, right.total = leftSums, n.total.minus(leftSums)
	for side, child := range [...]*node{left, right} {
		child.depth, child.lower, child.upper = n.depth+1, n.lower, n.upper
		child.groups, child.stream = n.groups&c.groups, n.stream.Fork(side)
	}
	if c.monotone != 0 {
		leftValue, _ := judge.fit(left.total)
		rightValue, _ := judge.fit(right.total)
		separate(c.monotone, (leftValue+rightValue)/2, &left.lower, &left.upper, &right.lower, &right.upper)
	}
}

func (g *grower) rows(s sums) int64 { return s.mass & (1<<g.packer.CountBits - 1) }

func (g *grower) canSplit(n *node) bool {
	return g.rows(n.total) >= 2*int64(g.settings.MinLeafRows) && (g.settings.MaxDepth == 0 || n.depth < g.settings.MaxDepth)
}

func (g *grower) noise(n *node) float64 {
	return g.packer.noise(float64(n.total.gradient), float64(n.total.mass>>g.packer.CountBits), float64(g.rows(n.total)))
}

// judge states the settings in the packer's integer units.
func (g *grower) judge(n *node) judge {
	p, minRows := g.packer, int64(g.settings.MinLeafRows)
	gradient, curvature := float64(n.total.gradient), float64(n.total.mass>>p.CountBits)
	penalty, minCurvature := float64(g.settings.L2*p.CurvatureScale), max(1, g.minCurvature*p.CurvatureScale)
	both := curvature + 2*penalty
	j := judge{
		Scan: kernel.Scan{
			Gradient: gradient, Curvature: both, Penalty: penalty, MinCurvature: minCurvature, MaxCurvature: curvature - minCurvature,
			MinRows: minRows, MaxRows: max(0, g.rows(n.total)-minRows), CountBits: p.CountBits,
		},
		total: n.total, l1: g.settings.L1 * p.GradientScale, lower: n.lower, upper: n.upper, variance: p.variance,
		perScore: 1 / both, offset: float64(gradient / both * gradient * (penalty / (curvature + penalty))),
	}
	if g.settings.RandomSplits {
		j.chance = uint64(n.stream.Fork(2)) | 1
	}
	return j
}

// prepare tells the expander how to scan a leaf.
func (g *grower) prepare(c *child, n *node) {
	c.histogram, c.judge = n.histogram, g.judge(n)
	if !g.canSplit(n) {
		clear(c.usable)
		return
	}
	copy(c.usable, g.usable)
	if len(g.settings.Interactions) > 0 {
		for j := range c.usable {
			c.usable[j] = c.usable[j] && g.together.columns[j].groups&n.groups != 0
		}
	}
	keepShare(c.usable, g.settings.NodeColumnFraction, n.stream)
}
