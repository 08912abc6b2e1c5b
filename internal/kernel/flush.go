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
