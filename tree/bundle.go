package tree

import (
	"cmp"
	"slices"

	"github.com/coppice-ml/coppice/internal/kernel"
)

// bundle is columns that share one update for each row. Columns of few values
// share a byte, whose digits are their bins, the first column's the lowest.
// Any other column is a bundle by itself.
type bundle struct {
	columns []*column
	values  int // that the byte can take
}

// span is how many bins a column's rows use.
func (c *column) span() int { return c.bins - int(c.firstBin) }

// bundleUp packs columns, largest first, into bytes of at most so many values.
func bundleUp(columns []*column, most int) []bundle {
	const recent = 16 // bundles tried for each column, which keeps a wide table linear
	var bundles []bundle
	for _, c := range slices.SortedStableFunc(slices.Values(columns), func(a, b *column) int { return cmp.Compare(b.span(), a.span()) }) {
		tried := bundles[max(0, len(bundles)-recent):]
		if at := slices.IndexFunc(tried, func(b bundle) bool { return b.values*c.span() <= most && len(b.columns) < 8 }); at >= 0 {
			tried[at] = bundle{append(tried[at].columns, c), tried[at].values * c.span()}
		} else {
			bundles = append(bundles, bundle{[]*column{c}, c.span()})
		}
	}
	return bundles
}

// encode sets dst to the bytes of the rows from lo on.
func (b *bundle) encode(dst []uint8, lo int) {
	copy(dst, b.columns[0].bytes[lo:])
	if len(b.columns) == 1 {
		return
	}
	clear(dst)
	for _, c := range slices.Backward(b.columns) {
		span, first := uint8(c.span()), c.firstBin
		for i, bin := range c.bytes[lo:][:len(dst)] {
			dst[i] = dst[i]*span + bin - first
		}
	}
}

// peel moves joint cells, of width words each, into the cells of their highest
// digit's column. It returns the joint cells of the other digits.
func (c *column) peel(own, joint []int64, width int) []int64 {
	run := len(joint) / c.span()
	if own = own[width*int(c.firstBin):]; run == width {
		copy(own, joint)
	} else {
		kernel.Margins(own, joint, run, width)
	}
	return joint[:run]
}

// cells is the room that the bundle takes in an accumulator.
func (b *bundle) cells() int {
	if c := b.columns[0]; c.storage != inBytes {
		return c.cells
	}
	return kernel.ColumnCells
}

func totalCells(bundles []bundle) (cells int) {
	for i := range bundles {
		cells += bundles[i].cells()
	}
	return cells
}
