package loss

// concordance is Harrell's C: among the pairs of rows of which one is known to have
// the lower label, the weighted share that the scores put in the right order. A tie
// in score counts half. Under Cox loss the earlier event should score higher.
func concordance(l Loss) measure {
	if Outputs(l) > 1 {
		return nil
	}
	_, isHazard := l.(Cox)
	return func(o *Objective) float64 {
		g := o.gauged()
		if g.pairs == nil {
			rows := g.everyRow()
			g.pairs = &pairCounter{rows: rows, byTime: new(sorter).descending(rows.Labels), places: make([]int32, len(rows.Labels))}
		}
		share := g.pairs.laterScoresHigher(gathered(o, o.Scores[0]), &g.sorters[0])
		if isHazard {
			return 1 - share
		}
		return share
	}
}

// pairCounter walks from the latest time to the earliest, and keeps the weight of
// the rows passed by their place among the scores.
type pairCounter struct {
	rows   *Rows
	byTime []int32
	places []int32 // 1 for the highest score; equal scores share one
	// passed is the weight at each place, and tree is a Fenwick tree over it.
	passed, tree []float64
	total        float64
}

func (c *pairCounter) laterScoresHigher(scores []float64, s *sorter) float64 {
	order, place := s.descending(scores), int32(0)
	for i, row := range order {
		if i == 0 || scores[row] != scores[order[i-1]] {
			place++
		}
		c.places[row] = place
	}
	c.passed, c.tree, c.total = resized(c.passed, len(order)+1)[:place+1], resized(c.tree, len(order)+1)[:place+1], 0
	clear(c.passed)
	clear(c.tree)
	var higher, pairs float64
	var hi int
	for lo := 0; lo < len(c.byTime); lo = hi {
		hi = tieEnd(c.rows.Labels, c.byTime, lo)
		// A row censored at the time of an event outlived it.
		c.pass(c.byTime[lo:hi], 0)
		for _, row := range c.byTime[lo:hi] {
			if valueOrOne(c.rows.Events, row) != 0 {
				weight := valueOrOne(c.rows.Weights, row)
				higher += float64(weight * c.above(c.places[row]))
				pairs += float64(weight * c.total)
			}
		}
		c.pass(c.byTime[lo:hi], 1)
	}
	return higher / pairs
}

// pass adds those of the rows that have the given event flag.
func (c *pairCounter) pass(rows []int32, event float64) {
	for _, row := range rows {
		if valueOrOne(c.rows.Events, row) == event {
			weight, place := valueOrOne(c.rows.Weights, row), int(c.places[row])
			c.total += weight
			c.passed[place] += weight
			for ; place < len(c.tree); place += place & -place {
				c.tree[place] += weight
			}
		}
	}
}

// above returns the weight passed with a higher score, and half that with the same.
func (c *pairCounter) above(place int32) float64 {
	weight := float64(c.passed[place] / 2)
	for place--; place > 0; place &= place - 1 {
		weight += c.tree[place]
	}
	return weight
}
