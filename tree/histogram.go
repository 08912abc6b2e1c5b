package tree

import (
	"math"
	"slices"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
)

// accumulator is one worker's cells, in which rows are added up before they are
// flushed into a histogram. They are all zero between uses.
type accumulator struct {
	cells, peeled []int64
	levels        levelScratch
	packer        *packer
	// floors is, for each child in hand, a score under which no split can be its best.
	floors [2]float64

	histogram []int64
	group     *group
	first     kernel.Flush // how a bundle is flushed the first time
	// For each bundle of the group: at most how many rows any of its bins
	// holds, how many of them are from the current shard, and how it is next flushed.
	load, fromShard [kernel.MaxColumns]int32
	how             [kernel.MaxColumns]kernel.Flush
	_               [64]byte
}

func newAccumulator(l *layout, p *packer) *accumulator {
	cells, bins := 0, 0
	for _, g := range l.groups {
		cells = max(cells, totalCells(g.bundles))
	}
	for j := range l.columns {
		bins = max(bins, l.columns[j].bins)
	}
	return &accumulator{cells: memory.Make[int64](2 * cells), peeled: memory.Make[int64](2 * kernel.ColumnCells), levels: newLevelScratch(wholeCells(bins)), packer: p}
}

// begin starts on a group's columns of a histogram of at most so many rows.
func (a *accumulator) begin(histogram []int64, g *group, rows int) {
	a.histogram, a.group, a.first = histogram, g, kernel.FlushFew
	if rows > kernel.NarrowRows {
		a.first = kernel.FlushFirst
	}
	clear(a.load[:])
	for j := range a.how {
		a.how[j] = a.first
	}
}

// addShard adds rows of one shard, for as long as take gives any.
func (a *accumulator) addShard(peaks []int32, take func() []uint32) {
	g := a.group
	mayOverflow := a.packer.narrow && g.storage() != inEntries && a.first != kernel.FlushFew
	clear(a.fromShard[:])
	for rows := take(); len(rows) > 0; rows = take() {
		if mayOverflow {
			a.makeRoom(int32(len(rows)), peaks)
		}
		a.add(g, rows)
	}
}

// end sets the group's columns. If then is set, it finishes each bundle while that is in the cache.
func (a *accumulator) end(then *expander) {
	g := a.group
	cells, width := a.cells, 2-asInt(a.packer.narrow && !g.crowded)
	for j := range g.bundles {
		b, how := &g.bundles[j], a.first
		if j < len(a.how) {
			how = a.how[j]
		}
		a.flush(b, cells, width, how)
		if cells = cells[width*b.cells():]; then != nil {
			then.finishBundle(a, b)
		}
	}
}

// makeRoom flushes the bundles whose narrow cells could overflow with so many
// more rows. A column that spreads its rows over many bins seldom needs it.
func (a *accumulator) makeRoom(rows int32, peaks []int32) {
	for j := range a.group.bundles {
		b, peak := &a.group.bundles[j], int32(math.MaxInt32)
		if len(b.columns) == 1 {
			peak = peaks[b.columns[0].position]
		}
		more := min(rows, peak-a.fromShard[j])
		if a.load[j]+more > kernel.NarrowRows {
			a.flush(b, a.cells[j*kernel.ColumnCells:], 1, a.how[j])
			a.load[j], a.fromShard[j], a.how[j], more = 0, 0, kernel.FlushMore, min(rows, peak)
		}
		a.load[j] += more
		a.fromShard[j] += more
	}
}

// flush moves a bundle's cells, of width words each, into its columns' histograms.
func (a *accumulator) flush(b *bundle, cells []int64, width int, how kernel.Flush) {
	if len(b.columns) == 1 {
		a.flushColumn(b.columns[0], cells, width, how)
		return
	}
	joint := cells[:width*b.values]
	for _, c := range slices.Backward(b.columns) {
		joint = c.peel(a.peeled, joint, width)
		a.flushColumn(c, a.peeled, width, how)
	}
	clear(cells[:width*b.values+kernel.CellLanes])
}

func (a *accumulator) flushColumn(c *column, cells []int64, width int, how kernel.Flush) {
	if width == 1 {
		a.packer.FlushNarrow(c.of(a.histogram), cells, how)
	} else {
		kernel.FlushWide(c.of(a.histogram), cells)
	}
}

func (a *accumulator) add(g *group, rows []uint32) {
	if len(rows) == 0 {
		return
	}
	cells, words, narrow := a.cells, a.packer.words, a.packer.narrow
	switch storage := g.storage(); {
	case storage == inBytes && narrow:
		g.matrix.AddNarrow(cells, words, rows)
	case storage == inBytes:
		g.matrix.AddWide(cells, words, rows)
	case storage == inWords && narrow:
		bins := g.bundles[0].columns[0].words
		for _, row := range rows {
			cells[bins[row]] += words[row]
		}
	case storage == inWords:
		bins := g.bundles[0].columns[0].words
		for _, row := range rows {
			addPair(cells, uint32(bins[row]), words[2*int(row)], words[2*int(row)+1])
		}
	case narrow && !g.crowded:
		g.entries.AddNarrow(cells, words, rows)
	default:
		for _, row := range rows {
			gradient, mass := a.packer.pair(row)
			for _, cell := range g.entries.Cells[g.entries.Starts[row]:g.entries.Starts[row+1]] {
				addPair(cells, cell, gradient, mass)
			}
		}
	}
}

func addPair(cells []int64, cell uint32, gradient, mass int64) {
	pair := (*[2]int64)(cells[2*int(cell):])
	pair[0] += gradient
	pair[1] += mass
}

func (p *packer) pair(row uint32) (gradient, mass int64) {
	if p.narrow {
		return p.Widen(p.words[row])
	}
	return p.words[2*int(row)], p.words[2*int(row)+1]
}

// sums is the totals of a set of rows, in integer units.
type sums struct{ gradient, mass int64 }

func (s sums) plus(t sums) sums  { return sums{s.gradient + t.gradient, s.mass + t.mass} }
func (s sums) minus(t sums) sums { return sums{s.gradient - t.gradient, s.mass - t.mass} }

// upTo returns the totals of a column's bins from 0 to bin.
func upTo(histogram []int64, bin int) sums {
	return sums{histogram[bin], histogram[len(histogram)/2+bin]}
}

// inBin returns the totals of one bin.
func inBin(histogram []int64, bin int) sums {
	if bin == 0 {
		return upTo(histogram, 0)
	}
	return upTo(histogram, bin).minus(upTo(histogram, bin-1))
}

// fillCommonBin gives a sparse column's common bin the rows that had no entry.
func (c *column) fillCommonBin(histogram []int64, total sums) {
	rest := total.minus(upTo(histogram, c.cells-1))
	// Whole vectors, and then the few bins before the common one, are quickest.
	kernel.ShiftInts(histogram[:c.cells], rest.gradient)
	kernel.ShiftInts(histogram[c.cells:], rest.mass)
	for bin := range int(c.common) {
		histogram[bin] -= rest.gradient
		histogram[c.cells+bin] -= rest.mass
	}
}
