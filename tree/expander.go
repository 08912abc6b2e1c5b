package tree

import (
	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
	"github.com/coppice-ml/coppice/internal/team"
)

// expander does the heavy work of one split on all workers: it moves the rows,
// builds the smaller child's histogram, subtracts it, and scans both children.
//
// A large child is shared out by rows, and the workers' partial histograms are
// added up. A small child, or a wide table, is shared out by columns, so that
// each histogram stays in one core's cache.
type expander struct {
	*layout
	pool        *team.Pool
	reducer     team.Reducer
	constraints []constraint
	penalties   []float64 // by feature, for category splits

	shards       []shard
	sides        [3][]uint8 // by storage
	accumulators []accumulator
	partials     [][]int64
	keys         [][]uint64
	sample       []uint64
	leafOf       []uint16

	// The expansion in hand. Without a rule, the leaf's own rows are picked.
	leaf                                                                  int
	rule                                                                  *rule
	built                                                                 child
	sibling                                                               child
	parts                                                                 int
	isReady                                                               bool // whether a column's histogram is final as soon as it is built
	resetTask, moveTask, byRowsTask, byColumnsTask, finishTask, labelTask team.Task
}

// child is a leaf whose histogram is wanted, and the splits found in it.
type child struct {
	histogram []int64
	judge     judge
	usable    []bool // by column; all false if the leaf cannot split
	found     []candidate
}

// rowsPerPart is the size at which sharing rows out starts to pay.
const rowsPerPart = 2048

func newExpander(l *layout, p *packer, leaves int, pool *team.Pool, reducer team.Reducer) *expander {
	e := &expander{layout: l, pool: pool, reducer: reducer}
	workers := pool.Size()
	for i, peaks := range l.peaks {
		e.shards = append(e.shards, newShard(l.edges[i], l.edges[i+1], l.fitted, leaves))
		e.shards[i].peaks = peaks
	}
	scratch, mostBins := 0, 0
	for i := range l.groups {
		g := &l.groups[i]
		scratch = max(scratch, g.scratchSize())
		if g.storage() != inBytes && e.sides[g.storage()] == nil {
			e.sides[g.storage()] = make([]uint8, 64*wholeWords(l.rows))
		}
	}
	for j := range l.columns {
		mostBins = max(mostBins, l.columns[j].bins)
	}
	for _, cells := range memory.Matrix[int64](workers, scratch) {
		e.accumulators = append(e.accumulators, accumulator{cells: cells, packer: p})
	}
	e.keys, e.partials = memory.Matrix[uint64](workers, 2*mostBins), make([][]int64, workers)
	for _, c := range []*child{&e.built, &e.sibling} {
		c.usable, c.found = make([]bool, len(l.columns)), make([]candidate, len(l.columns))
	}
	e.resetTask = func(_, i int) { e.shards[i].reset() }
	e.labelTask = func(_, i int) { e.shards[i].label(e.leafOf) }
	e.moveTask, e.byRowsTask, e.byColumnsTask, e.finishTask = e.moveShard, e.buildPart, e.buildShare, e.finishShare
	return e
}

// reset puts all rows in leaf 0.
func (e *expander) reset(sample []uint64) {
	e.sample = sample
	e.pool.Run(len(e.shards), e.resetTask)
}

// label writes each row's leaf.
func (e *expander) label(leafOf []uint16) {
	e.leafOf = leafOf
	e.pool.Run(len(e.shards), e.labelTask)
}

// move splits a leaf's rows, of which there are about so many, and builds nothing.
func (e *expander) move(leaf int, r *rule, rows int) {
	e.leaf, e.rule = leaf, r
	if rows < rowsPerPart/2 {
		for i := range e.shards {
			e.moveShard(0, i)
		}
	} else {
		e.pool.Run(len(e.shards), e.moveTask)
	}
}

func (e *expander) moveShard(_, i int) {
	s := &e.shards[i]
	if e.rule == nil {
		s.pick(s.rows(&s.leaves[e.leaf]), e.sample)
	} else {
		s.pick(s.split(e.leaf, e.rule, e.sides[e.rule.column.storage]), e.sample)
	}
}

// build moves rows as move does, and fills e.built's histogram from the picked
// ones. If finish is set it goes on to what e.finish does.
func (e *expander) build(leaf int, r *rule, rows, picked int, finish bool) {
	workers, ranks := e.pool.Size(), e.reducer.Ranks()
	e.parts = min(workers, len(e.shards), picked/ranks/rowsPerPart)
	if e.parts < 2 || e.sparse || len(e.groups) >= 4*workers {
		e.parts, e.isReady = 1, finish && ranks == 1
		e.move(leaf, r, rows)
		e.pool.Run(len(e.shares), e.byColumnsTask)
		if e.isReady {
			return
		}
	} else {
		e.leaf, e.rule = leaf, r
		e.pool.Run(e.parts, e.byRowsTask)
	}
	if ranks > 1 || !finish {
		for _, partial := range e.partials[1:e.parts] {
			kernel.AddInts(e.built.histogram, partial)
		}
		e.parts = 1
		e.reducer.Sum(e.built.histogram)
	}
	if finish {
		e.finish()
	}
}

func (e *expander) buildPart(worker, part int) {
	for i := part; i < len(e.shards); i += e.parts {
		e.moveShard(worker, i)
	}
	histogram := e.built.histogram
	if part > 0 {
		if e.partials[part] == nil {
			e.partials[part] = memory.Make[int64](e.histogramSize)
		}
		histogram = e.partials[part]
	}
	for i := range e.groups {
		e.accumulators[worker].build(histogram, &e.groups[i], e.shards[part:], e.parts)
	}
}

func (e *expander) buildShare(worker, share int) {
	e.accumulators[worker].build(e.built.histogram, &e.shares[share], e.shards, 1)
	if e.isReady {
		e.finishShare(worker, share)
	}
}

// finish completes the built histogram, subtracts it from the sibling's, which
// holds their parent's, and finds both children's splits.
func (e *expander) finish() { e.pool.Run(len(e.shares), e.finishTask) }

func (e *expander) finishShare(worker, share int) {
	for _, c := range e.shares[share].columns {
		built := c.of(e.built.histogram)
		for _, partial := range e.partials[1:e.parts] {
			kernel.AddInts(built, c.of(partial))
		}
		if c.storage == inEntries {
			c.fillCommonBin(built, e.built.judge.total)
		}
		e.scan(worker, &e.built, c)
		if e.sibling.histogram != nil {
			kernel.SubInts(c.of(e.sibling.histogram), built)
			e.scan(worker, &e.sibling, c)
		}
	}
}

func (e *expander) scan(worker int, leaf *child, c *column) {
	switch {
	case !leaf.usable[c.position]:
	case c.categorical:
		leaf.found[c.position] = leaf.judge.bestCategories(c.of(leaf.histogram), c, e.penalties[c.feature], e.keys[worker])
	default:
		leaf.found[c.position] = leaf.judge.bestThreshold(c.of(leaf.histogram), c, e.constraints[c.feature].monotone)
	}
}

// best returns the best of the columns' splits. Gains that differ only by
// rounding are ties, which the first column wins.
func (c *child) best() (best candidate) {
	for j, usable := range c.usable {
		if usable && c.found[j].gain > best.gain*(1+1e-10) {
			best = c.found[j]
			best.column = int32(j)
		}
	}
	return best
}
