package tree

import (
	"math/bits"
	"slices"

	"github.com/coppice-ml/coppice/internal/kernel"
	"github.com/coppice-ml/coppice/internal/memory"
	"github.com/coppice-ml/coppice/internal/team"
)

// group is columns of one storage whose histograms one pass over the rows
// builds. It holds their bins again, row after row.
type group struct {
	columns []*column
	matrix  kernel.BinMatrix // in bytes
	// Row i's entries are entries[starts[i]:starts[i+1]], each a cell's position
	// among the group's cells.
	starts  []int
	entries []uint32
}

func (g *group) storage() storage { return g.columns[0].storage }

// scratchSize is the room that the group's cells need, as pairs of words.
func (g *group) scratchSize() int {
	if g.storage() == inBytes {
		return 2 * len(g.columns) * kernel.ColumnCells
	}
	size := 0
	for _, c := range g.columns {
		size += 2 * c.cells
	}
	return size
}

// layout is the binned rows in the forms that growing a tree reads.
type layout struct {
	columns        []column
	histogramSize  int
	rows, fitted   int
	groups, shares []group // shares are the same columns, cut up to occupy every worker
	sparse         bool
	// Shard i is the rows from edges[i] to edges[i+1]. peaks[i] holds, by column,
	// a bound on the rows that one bin has there.
	edges []int
	peaks [][]int32
}

func newLayout(columns []column, fitted, watched, workers int, pool *team.Pool) *layout {
	l := &layout{columns: columns, rows: fitted + watched, fitted: fitted}
	var byStorage [3][]*column
	for j := range columns {
		c := &columns[j]
		byStorage[c.storage] = append(byStorage[c.storage], c)
		l.histogramSize = c.offset + 2*c.cells
	}
	dense := evenParts(byStorage[inBytes], (len(byStorage[inBytes])+kernel.MaxColumns-1)/kernel.MaxColumns)
	for _, part := range dense {
		whole := group{columns: part, matrix: transpose(part, fitted, pool)}
		l.groups = append(l.groups, whole)
		first := 0
		for _, share := range evenParts(part, (workers+len(dense)-1)/len(dense)) {
			matrix := kernel.BinMatrix{Bins: whole.matrix.Bins[first:], Stride: whole.matrix.Stride, Columns: len(share)}
			l.shares = append(l.shares, group{columns: share, matrix: matrix})
			first += len(share)
		}
	}
	others := make([]group, 0, len(byStorage[inWords])+workers)
	for _, part := range slices.Concat(evenParts(byStorage[inWords], len(byStorage[inWords])), evenParts(byStorage[inEntries], workers)) {
		others = append(others, group{columns: part})
	}
	pool.Run(len(others), func(_, i int) {
		if others[i].storage() == inEntries {
			others[i].indexEntries(fitted)
		}
	})
	l.groups, l.shares, l.sparse = append(l.groups, others...), append(l.shares, others...), len(byStorage[inEntries]) > 0
	l.cutShards(workers, pool)
	return l
}

func (l *layout) cutShards(workers int, pool *team.Pool) {
	// Several shards a worker even out a table that is sorted, and a shard of
	// bounded size keeps its lists in the cache.
	const fewestRows, usualRows, mostRows = 8192, 1 << 16, 1 << 18
	count := max(1, min(workers, l.rows/fewestRows))
	count *= max(1, min(4, l.rows/(count*usualRows)), l.rows/(count*mostRows))
	for i := range count + 1 {
		l.edges = append(l.edges, min(64*(i*wholeWords(l.rows)/count), l.rows))
	}
	l.peaks = memory.Matrix[int32](count, len(l.columns))
	pool.Run(count*len(l.columns), func(_, task int) {
		i, c := task/len(l.columns), &l.columns[task%len(l.columns)]
		l.peaks[i][c.position] = c.peak(l.edges[i], l.edges[i+1])
	})
}

// peak bounds the rows from lo to hi that share a bin.
func (c *column) peak(lo, hi int) int32 {
	if c.storage != inBytes || hi-lo > c.bins*kernel.NarrowRows/2 || hi-lo <= kernel.NarrowRows {
		return int32(hi - lo)
	}
	var counts [256]int32
	for _, bin := range c.bytes[lo:hi] {
		counts[bin]++
	}
	return slices.Max(counts[:])
}

func evenParts(columns []*column, count int) [][]*column {
	parts := make([][]*column, min(count, len(columns)))
	for i := range parts {
		parts[i] = columns[i*len(columns)/len(parts) : (i+1)*len(columns)/len(parts)]
	}
	return parts
}

func transpose(columns []*column, rows int, pool *team.Pool) kernel.BinMatrix {
	stride := len(columns)
	// A little padding keeps each row within one cache line.
	if padded := 1 << bits.Len(uint(stride-1)); padded*4 <= stride*5 {
		stride = padded
	}
	bins := memory.Make[uint8](rows*stride + kernel.MaxColumns)
	team.NewSweep(pool, func(_, lo, hi int) {
		for j, c := range columns {
			block := bins[lo*stride+j:]
			for i, bin := range c.bytes[lo:hi] {
				block[i*stride] = bin
			}
		}
	}).Run(0, rows)
	return kernel.BinMatrix{Bins: bins, Stride: stride, Columns: len(columns)}
}

func (g *group) indexEntries(rows int) {
	// Row i is counted at i+2 and filled from i+1, which leaves its start at i.
	starts := make([]int, rows+2)
	g.visitEntries(rows, func(entryRows []uint32, _ []uint8, _ uint32) {
		for _, row := range entryRows {
			starts[row+2]++
		}
	})
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	entries := memory.Make[uint32](starts[rows+1])
	g.visitEntries(rows, func(entryRows []uint32, bins []uint8, firstCell uint32) {
		for k, row := range entryRows {
			entries[starts[row+1]] = firstCell + uint32(bins[k])
			starts[row+1]++
		}
	})
	g.starts, g.entries = starts[:rows+1], entries
}

// visitEntries goes through the entries in bands of rows that fit in the cache.
func (g *group) visitEntries(rows int, visit func(entryRows []uint32, bins []uint8, firstCell uint32)) {
	const bandRows = 8192
	done := make([]int, len(g.columns))
	for lo := 0; lo < rows; lo += bandRows {
		end, firstCell := uint32(min(lo+bandRows, rows)), 0
		for j, c := range g.columns {
			from, to := done[j], done[j]
			for to < len(c.rows) && c.rows[to] < end {
				to++
			}
			visit(c.rows[from:to], c.bytes[from:to], uint32(firstCell))
			done[j], firstCell = to, firstCell+c.cells
		}
	}
}
