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
	Bins   []uint8
	Stride int
	// Picks are the ascending positions in a row of the columns to add up. The
	// cells have a column for each.
	Picks []uint8
}

// The histogram kernels trust every row to lie in the matrix and in words.

// AddNarrow adds each listed row's word to the cell of its bin in every column.
func (m *BinMatrix) AddNarrow(cells, words []int64, rows []uint32) {
	picks, done := m.Picks, 0
	_, _ = cells[len(picks)*ColumnCells-1], rows[:len(rows)+RowSlack]
	if first := picks[0]; int(picks[len(picks)-1]-first) == len(picks)-1 {
		done = addNarrowVector(cells, words, rows, m.Bins[first:], m.Stride, counting[:len(picks)])
	} else {
		done = addNarrowPickedVector(cells, words, rows, m.Bins, m.Stride, picks)
	}
	for i := done; i < len(rows); i++ {
		if i%touchedRows == 0 {
			m.touch(words, 1, rows[i:])
		}
		word, bins, column := words[rows[i]], m.row(rows[i]), unsafe.Pointer(&cells[0])
		j := 0
		for ; j+4 <= len(picks); j += 4 {
			p, c := (*[4]uint8)(picks[j:]), (*[4][ColumnCells]int64)(unsafe.Add(column, j*ColumnCells*8))
			c[0][bins.at(p[0])] += word
			c[1][bins.at(p[1])] += word
			c[2][bins.at(p[2])] += word
			c[3][bins.at(p[3])] += word
		}
		for ; j < len(picks); j++ {
			(*[ColumnCells]int64)(unsafe.Add(column, j*ColumnCells*8))[bins.at(picks[j])] += word
		}
	}
}

var counting = func() (positions [MaxColumns]uint8) {
	for i := range positions {
		positions[i] = uint8(i)
	}
	return positions
}()

// binRow reads one row's bins without bounds checks.
type binRow struct{ first unsafe.Pointer }

func (m *BinMatrix) row(row uint32) binRow { return binRow{unsafe.Pointer(&m.Bins[int(row)*m.Stride])} }

func (r binRow) at(position uint8) uint8 { return *(*uint8)(unsafe.Add(r.first, position)) }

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
	_, _ = cells[2*len(m.Picks)*ColumnCells-1], rows[:len(rows)+RowSlack]
	for i := addWideVector(cells, words, rows, m.Bins, m.Stride, m.Picks); i < len(rows); i++ {
		if i%touchedRows == 0 {
			m.touch(words, 2, rows[i:])
		}
		row := rows[i]
		gradient, mass := words[2*int(row)], words[2*int(row)+1]
		bins := m.row(row)
		for j, pick := range m.Picks {
			cell := (*[2]int64)(unsafe.Add(unsafe.Pointer(&cells[0]), (j*ColumnCells+int(bins.at(pick)))*16))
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
