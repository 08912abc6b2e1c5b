package kernel

import "unsafe"

const (
	// MaxColumns is the most columns that one pass over the rows adds up.
	MaxColumns = 32
	// ColumnCells is the distance between two columns' cells. The cache line
	// past 256 keeps every column's low bins from sharing the same cache sets.
	ColumnCells = 256 + 8
	// RowSlack is the capacity that a list of rows needs past its length, for
	// prefetching and for whole-vector stores.
	RowSlack = 64
	// CellLanes divides the length of every cumulative histogram.
	CellLanes = 8
)

// BinMatrix is a table of byte bins, row after row.
type BinMatrix struct {
	Bins    []uint8
	Stride  int
	Columns int
}

// The histogram kernels trust every row to lie in the matrix and in words.

// AddNarrow adds each listed row's word to the cell of its bin in every column.
func (m *BinMatrix) AddNarrow(cells, words []int64, rows []uint32) {
	_, _ = cells[m.Columns*ColumnCells-1], rows[:len(rows)+RowSlack]
	for i := addNarrowVector(cells, words, rows, m.Bins, m.Stride, m.Columns); i < len(rows); i++ {
		if i%touchedRows == 0 {
			m.touch(words, 1, rows[i:])
		}
		row := rows[i]
		word := words[row]
		bins, column := m.Bins[int(row)*m.Stride:][:m.Columns], unsafe.Pointer(&cells[0])
		j := 0
		for ; j+4 <= len(bins); j += 4 {
			b, c := (*[4]uint8)(bins[j:]), (*[4][ColumnCells]int64)(unsafe.Add(column, j*ColumnCells*8))
			c[0][b[0]] += word
			c[1][b[1]] += word
			c[2][b[2]] += word
			c[3][b[3]] += word
		}
		for ; j < len(bins); j++ {
			(*[ColumnCells]int64)(unsafe.Add(column, j*ColumnCells*8))[bins[j]] += word
		}
	}
}

const touchedRows = 128

// touch stands in for prefetching, which Go lacks: the cache misses of its short
// loop overlap. It is not inlined, so that the loads are not thrown away.
//
//go:noinline
func (m *BinMatrix) touch(words []int64, width int, rows []uint32) (sum int64) {
	bins, stride := m.Bins, m.Stride
	for _, row := range rows[:min(len(rows), touchedRows)] {
		sum += int64(bins[int(row)*stride]) + words[width*int(row)]
	}
	return sum
}

// AddWide is AddNarrow for pairs of words.
func (m *BinMatrix) AddWide(cells, words []int64, rows []uint32) {
	_, _ = cells[2*m.Columns*ColumnCells-1], rows[:len(rows)+RowSlack]
	for i := addWideVector(cells, words, rows, m.Bins, m.Stride, m.Columns); i < len(rows); i++ {
		if i%touchedRows == 0 {
			m.touch(words, 2, rows[i:])
		}
		row := rows[i]
		gradient, mass := words[2*int(row)], words[2*int(row)+1]
		for j, bin := range m.Bins[int(row)*m.Stride:][:m.Columns] {
			cell := (*[2]int64)(unsafe.Add(unsafe.Pointer(&cells[0]), (j*ColumnCells+int(bin))*16))
			cell[0] += gradient
			cell[1] += mass
		}
	}
}

// SparseRows lists, for each row, the cells that it adds to.
type SparseRows struct {
	// Row i's are Cells[Starts[i]:Starts[i+1]].
	Starts []int
	Cells  []uint32
}

// AddNarrow adds each listed row's word to its cells.
func (s *SparseRows) AddNarrow(cells, words []int64, rows []uint32) {
	_ = rows[:len(rows)+RowSlack]
	for _, row := range rows[addSparseVector(cells, words, rows, s.Starts, s.Cells):] {
		word := words[row]
		for _, cell := range s.Cells[s.Starts[row]:s.Starts[row+1]] {
			cells[cell] += word
		}
	}
}

// A cumulative histogram is the running gradient sums of a column's bins,
// followed by as many running masses, which are curvatures above counts.

// FlushNarrow sets a cumulative histogram from one column's narrow cells, or
// adds them to it, and zeroes the cells.
func (p *Packing) FlushNarrow(histogram, cells []int64, add bool) {
	n, keep := len(histogram)/2, keepMask(add)
	gradients, masses, cells := histogram[:n], histogram[n:][:n], cells[:n]
	if flushNarrowVector(gradients, masses, cells, keep, p.GradientShift, p.CountBits) > 0 {
		return
	}
	var gradient, mass int64
	for i, cell := range cells {
		g, m := p.Widen(cell)
		gradient, mass = gradient+g, mass+m
		gradients[i], masses[i] = gradients[i]&keep+gradient, masses[i]&keep+mass
	}
	clear(cells)
}

// FlushWide is FlushNarrow for pairs of words.
func FlushWide(histogram, cells []int64, add bool) {
	n, keep := len(histogram)/2, keepMask(add)
	gradients, masses, cells := histogram[:n], histogram[n:][:n], cells[:2*n]
	if flushWideVector(gradients, masses, cells, keep) > 0 {
		return
	}
	var gradient, mass int64
	for i := range gradients {
		gradient, mass = gradient+cells[2*i], mass+cells[2*i+1]
		gradients[i], masses[i] = gradients[i]&keep+gradient, masses[i]&keep+mass
	}
	clear(cells)
}

func keepMask(keep bool) int64 {
	if keep {
		return -1
	}
	return 0
}
