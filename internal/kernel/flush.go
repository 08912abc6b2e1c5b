package kernel

// A cumulative histogram is the running gradient sums of a column's bins,
// followed by as many running masses, which are curvatures above counts.

// Flush says what is known of the cells and the histogram.
type Flush uint8

const (
	// FlushFew sets the histogram from cells of at most NarrowRows rows in all.
	FlushFew Flush = iota
	// FlushFirst sets the histogram.
	FlushFirst
	// FlushMore adds to the histogram.
	FlushMore
)

// FlushNarrow moves one column's narrow cells into a cumulative histogram, and zeroes them.
func (p *Packing) FlushNarrow(histogram, cells []int64, how Flush) {
	n := len(histogram) / 2
	gradients, masses, cells := histogram[:n], histogram[n:][:n], cells[:n]
	var done int
	var keep, gradient, mass int64
	switch how {
	case FlushFew:
		done = flushFewVector(gradients, masses, cells, p.GradientShift, p.CountBits)
	case FlushFirst:
		done = flushNarrowVector(gradients, masses, cells, p.GradientShift, p.CountBits)
	case FlushMore:
		done, keep = flushMoreVector(gradients, masses, cells, p.GradientShift, p.CountBits), -1
	}
	if done > 0 {
		return
	}
	for i, cell := range cells {
		g, m := p.Widen(cell)
		gradient, mass = gradient+g, mass+m
		gradients[i], masses[i] = gradients[i]&keep+gradient, masses[i]&keep+mass
	}
	clear(cells)
}

// FlushWide sets a cumulative histogram from pairs of words, and zeroes them.
func FlushWide(histogram, cells []int64) {
	n := len(histogram) / 2
	gradients, masses, cells := histogram[:n], histogram[n:][:n], cells[:2*n]
	if flushWideVector(gradients, masses, cells) > 0 {
		return
	}
	var gradient, mass int64
	for i := range gradients {
		gradient, mass = gradient+cells[2*i], mass+cells[2*i+1]
		gradients[i], masses[i] = gradient, mass
	}
	clear(cells)
}

// Margins takes a table of cells, of width words each, whose rows are run words
// long. It sets sums to each row's total, and the first row to each column's. It
// may overwrite CellLanes more words, for which the table needs the capacity.
func Margins(sums, table []int64, run, width int) {
	_, _ = sums[len(table)/run*width-1], table[:len(table)+CellLanes]
	if marginsVector(sums, table, run, width, &leadingLanes[CellLanes-run%CellLanes]) > 0 {
		return
	}
	first := table[:run]
	for lo := 0; lo < len(table); lo, sums = lo+run, sums[width:] {
		var even, odd int64
		row, i := table[lo:][:run], 0
		for ; i+1 < len(row); i += 2 {
			even, odd = even+row[i], odd+row[i+1]
		}
		if i < len(row) {
			even += row[i]
		}
		if sums[0] = even + odd; width == 2 {
			sums[0], sums[1] = even, odd
		}
		for i := 0; i < len(row) && lo > 0; i++ {
			first[i] += row[i]
		}
	}
}

var leadingLanes = [2 * CellLanes]int64{-1, -1, -1, -1, -1, -1, -1, -1}
