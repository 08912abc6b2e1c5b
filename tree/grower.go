package tree

import (
	"math"
	"slices"
	"sort"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
	"github.com/coppice-ml/coppice/internal/random"
)

// histogramCacheBytes bounds the histograms kept for subtraction. A leaf whose
// histogram was given up has it built again if it is split.
const histogramCacheBytes = 256 << 20

// grower grows one tree at a time, best leaf first.
type grower struct {
	settings     *Learner
	minCurvature float64
	packer       *packer
	expander     *expander

	leaves []leaf
	queue  []int // the leaves worth splitting, best last
	splits []Split
	rule   rule
	stream random.Stream
	usable []bool // the tree's columns

	freeHistograms [][]int64
	histogramsLeft int
}

type leaf struct {
	total        sums
	depth        int
	lower, upper float64
	groups       uint64 // the interaction sets that hold every feature above it
	chance       uint64
	histogram    []int64
	best         candidate
	parent       int // a split, or -1
}

// grow returns false if the packed residuals proved too coarse.
func (g *grower) grow(sample []uint64, stream random.Stream) bool {
	g.start(sample, stream)
	for len(g.queue) > 0 {
		id := g.queue[len(g.queue)-1]
		if g.packer.narrow && g.leaves[id].best.gain < g.noise(&g.leaves[id]) {
			return false
		}
		g.queue = g.queue[:len(g.queue)-1]
		g.split(id)
	}
	return true
}

func (g *grower) start(sample []uint64, stream random.Stream) {
	for i := range g.leaves {
		g.release(&g.leaves[i])
	}
	g.stream, g.queue, g.splits = stream, g.queue[:0], g.splits[:0]
	g.leaves = append(g.leaves[:0], leaf{lower: math.Inf(-1), upper: math.Inf(1), groups: math.MaxUint64, parent: -1})
	e := g.expander
	e.reset(sample)
	if len(e.columns) == 0 || g.packer.flat() {
		return
	}
	for j := range g.usable {
		g.usable[j] = !e.constraints[e.columns[j].feature].barred
	}
	keepShare(g.usable, g.settings.ColumnFraction, stream)

	root := &g.leaves[0]
	root.histogram = g.takeHistogram()
	e.built.histogram, e.sibling.histogram = root.histogram, nil
	e.build(0, nil, e.rows, g.packer.rows.AllRows, false)
	root.total = upTo(e.columns[0].of(root.histogram), e.columns[0].cells-1)
	g.prepare(&e.built, 0)
	e.finish()
	g.offer(0, &e.built)
}

// split leaves the larger child in the leaf's place, with its histogram.
func (g *grower) split(id int) {
	e, parent := g.expander, &g.leaves[id]
	rows := int(g.rows(parent.total))
	if parent.histogram == nil {
		parent.histogram = g.takeHistogram()
		e.built.histogram, e.sibling.histogram, e.built.judge.total = parent.histogram, nil, parent.total
		clear(e.built.usable)
		e.build(id, nil, rows, rows, true)
	}
	g.divide(id)
	smallerID := len(g.leaves) - 1
	larger, smaller := &g.leaves[id], &g.leaves[smallerID]
	if len(g.leaves) == g.settings.Leaves || !g.canSplit(larger) {
		e.move(id, &g.rule, rows)
		g.release(larger)
	} else {
		smaller.histogram = g.takeHistogram()
		g.prepare(&e.built, smallerID)
		g.prepare(&e.sibling, id)
		e.build(id, &g.rule, rows, int(g.rows(smaller.total)), true)
		g.offer(id, &e.sibling)
		g.offer(smallerID, &e.built)
	}
	// Leaves past the number of splits still allowed will never get their turn.
	surplus := max(0, len(g.queue)-(g.settings.Leaves-len(g.leaves)))
	for _, hopeless := range g.queue[:surplus] {
		g.release(&g.leaves[hopeless])
	}
	g.queue = slices.Delete(g.queue, 0, surplus)
}

// divide records a leaf's best split, sets the rule for it and makes the two children.
func (g *grower) divide(id int) {
	e, p, parent := g.expander, g.packer, &g.leaves[id]
	c, judge := &e.columns[parent.best.column], g.judge(parent)
	g.rule.column, g.rule.moves = c, slices.Grow(g.rule.moves[:0], c.bins)[:c.bins]
	split, leftSums := judge.decide(parent.best, c.of(parent.histogram), c, e.penalties[c.feature], g.rule.moves)
	split.Gain = parent.best.gain / p.GradientScale * p.CurvatureScale / p.GradientScale
	if parent.parent >= 0 {
		g.splits[parent.parent].replace(^int32(id), int32(len(g.splits)))
	}
	parent.depth, parent.parent = parent.depth+1, len(g.splits)
	parent.groups &= e.constraints[c.feature].groups
	left, right := *parent, *parent
	left.total, right.total = leftSums, parent.total.minus(leftSums)
	if sign := e.constraints[c.feature].monotone; sign != 0 {
		leftValue, _ := judge.fit(left.total)
		rightValue, _ := judge.fit(right.total)
		separate(sign, (leftValue+rightValue)/2, &left.lower, &left.upper, &right.lower, &right.upper)
	}
	larger, smaller := right, left
	split.Left, split.Right = ^int32(len(g.leaves)), ^int32(id)
	if g.rows(left.total) > g.rows(right.total) {
		larger, smaller, split.Left, split.Right = left, right, split.Right, split.Left
		for bin := range g.rule.moves {
			g.rule.moves[bin] ^= 1
		}
	}
	g.rule.prepare()
	smaller.histogram = nil
	g.leaves[id] = larger
	g.leaves, g.splits = append(g.leaves, smaller), append(g.splits, split)
}

func (g *grower) rows(s sums) int64 { return s.mass & (1<<g.packer.CountBits - 1) }

func (g *grower) canSplit(l *leaf) bool {
	return g.rows(l.total) >= 2*int64(g.settings.MinLeafRows) && (g.settings.MaxDepth == 0 || l.depth < g.settings.MaxDepth)
}

func (g *grower) noise(l *leaf) float64 {
	return g.packer.noise(float64(l.total.gradient), float64(l.total.mass>>g.packer.CountBits), float64(g.rows(l.total)))
}

// judge states the settings in the packer's integer units.
func (g *grower) judge(l *leaf) judge {
	p, minRows := g.packer, int64(g.settings.MinLeafRows)
	gradient, curvature := float64(l.total.gradient), float64(l.total.mass>>p.CountBits)
	penalty, minCurvature := float64(g.settings.L2*p.CurvatureScale), max(1, g.minCurvature*p.CurvatureScale)
	both := curvature + 2*penalty
	j := judge{
		Scan: kernel.Scan{
			Gradient: gradient, Curvature: both, Penalty: penalty, MinCurvature: minCurvature, MaxCurvature: curvature - minCurvature,
			MinRows: minRows, MaxRows: max(0, g.rows(l.total)-minRows), CountBits: p.CountBits,
		},
		total: l.total, l1: g.settings.L1 * p.GradientScale, lower: l.lower, upper: l.upper, chance: l.chance,
		perScore: 1 / both, offset: gradient / both * gradient * (penalty / (curvature + penalty)),
	}
	if p.needsEnergy {
		j.variance = p.variance()
	}
	return j
}

// prepare tells the expander how to scan a leaf.
func (g *grower) prepare(c *child, id int) {
	l, e := &g.leaves[id], g.expander
	stream := g.stream.Fork(len(g.splits)).Fork(id)
	if g.settings.RandomSplits {
		l.chance = stream.At(-1) | 1
	}
	c.histogram, c.judge = l.histogram, g.judge(l)
	if !g.canSplit(l) {
		clear(c.usable)
		return
	}
	copy(c.usable, g.usable)
	if len(g.settings.Interactions) > 0 {
		for j := range c.usable {
			c.usable[j] = c.usable[j] && e.constraints[e.columns[j].feature].groups&l.groups != 0
		}
	}
	keepShare(c.usable, g.settings.NodeColumnFraction, stream)
}

// offer queues a scanned leaf if its best split gains enough.
func (g *grower) offer(id int, scanned *child) {
	l, p := &g.leaves[id], g.packer
	l.best = scanned.best()
	least := g.settings.MinGain * p.GradientScale / p.CurvatureScale * p.GradientScale
	if !(l.best.gain > least) || !p.narrow && l.best.gain <= g.noise(l) {
		g.release(l)
		return
	}
	at := sort.Search(len(g.queue), func(i int) bool { return g.leaves[g.queue[i]].best.gain*(1+1e-10) >= l.best.gain })
	g.queue = slices.Insert(g.queue, at, id)
}

func (g *grower) takeHistogram() []int64 {
	for i := 0; len(g.freeHistograms) == 0 && g.histogramsLeft <= 0 && i < len(g.queue); i++ {
		g.release(&g.leaves[g.queue[i]])
	}
	last := len(g.freeHistograms) - 1
	if last < 0 {
		g.histogramsLeft--
		return memory.Make[int64](g.expander.histogramSize)
	}
	histogram := g.freeHistograms[last]
	g.freeHistograms = g.freeHistograms[:last]
	return histogram
}

func (g *grower) release(l *leaf) {
	if l.histogram != nil {
		g.freeHistograms, l.histogram = append(g.freeHistograms, l.histogram), nil
	}
}
