package tree

import (
	"github.com/coppice-ml/coppice/internal/kernel"
)

// accumulator is one worker's cells, in which rows are added up before they are
// flushed into a histogram. They are all zero between uses.
type accumulator struct {
	cells  []int64
	packer *packer
	// For each column of the group in hand: at most how many rows any of its cells
	// holds, how many of them are from the current shard, and whether it has been flushed.
	load, fromShard [kernel.MaxColumns]int32
	flushed         [kernel.MaxColumns]bool
	_               [64]byte
}

// build sets a group's columns in histogram from the rows picked in every
// step-th shard.
func (a *accumulator) build(histogram []int64, g *group, shards []shard, step int) {
	// A sparse group has too many cells to flush often, so it adds wide pairs.
	narrow := a.packer.narrow && g.storage() != inEntries
	clear(a.load[:])
	clear(a.flushed[:])
	for i := 0; i < len(shards); i += step {
		if !narrow {
			a.add(g, shards[i].picked)
			continue
		}
		clear(a.fromShard[:])
		for rest := shards[i].picked; len(rest) > 0; {
			count := min(len(rest), kernel.NarrowRows)
			a.makeRoom(histogram, g, int32(count), shards[i].peaks)
			a.add(g, rest[:count])
			rest = rest[count:]
		}
	}
	first := 0
	for j, c := range g.columns {
		if narrow {
			a.flushNarrow(histogram, j, c)
		} else {
			kernel.FlushWide(c.of(histogram), a.cells[2*first:], false)
		}
		if c.storage == inBytes {
			first += kernel.ColumnCells
		} else {
			first += c.cells
		}
	}
}

// makeRoom flushes the columns whose cells could overflow with so many more
// rows. One that spreads its rows over many bins seldom needs it.
func (a *accumulator) makeRoom(histogram []int64, g *group, rows int32, peaks []int32) {
	for j, c := range g.columns {
		more := min(rows, peaks[c.position]-a.fromShard[j])
		if a.load[j]+more > kernel.NarrowRows {
			a.flushNarrow(histogram, j, c)
			more = min(rows, peaks[c.position])
		}
		a.load[j] += more
		a.fromShard[j] += more
	}
}

func (a *accumulator) flushNarrow(histogram []int64, j int, c *column) {
	a.packer.FlushNarrow(c.of(histogram), a.cells[j*kernel.ColumnCells:], a.flushed[j])
	a.load[j], a.fromShard[j], a.flushed[j] = 0, 0, true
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
		bins := g.columns[0].words
		for _, row := range rows {
			cells[bins[row]] += words[row]
		}
	case storage == inWords:
		bins := g.columns[0].words
		for _, row := range rows {
			addPair(cells, uint32(bins[row]), words[2*int(row)], words[2*int(row)+1])
		}
	default:
		for _, row := range rows {
			gradient, mass := a.packer.pair(row)
			for _, cell := range g.entries[g.starts[row]:g.starts[row+1]] {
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
	gradients, masses := histogram[c.common:c.cells], histogram[c.cells+int(c.common):]
	for i := range gradients {
		gradients[i] += rest.gradient
		masses[i] += rest.mass
	}
}
