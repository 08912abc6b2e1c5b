package tree

import "github.com/coppice-ml/coppice/internal/memory"

// histogramCacheBytes bounds the histograms kept for subtraction.
var histogramCacheBytes = 256 << 20

// histogramPool lends out histograms. Past its bound it takes them back from
// the leaves least likely to be split, which build theirs again if they are.
type histogramPool struct {
	size int
	left int // that may still be made
	free [][]int64
}

func (p *histogramPool) hasRoom() bool { return len(p.free) > 0 || p.left > 0 }

func (p *histogramPool) take(queue []*node) []int64 {
	for i := 0; !p.hasRoom() && i < len(queue); i++ {
		if queue[i].smaller == nil {
			p.release(queue[i])
		}
	}
	last := len(p.free) - 1
	if last < 0 {
		p.left--
		return memory.Make[int64](p.size)
	}
	histogram := p.free[last]
	p.free = p.free[:last]
	return histogram
}

func (p *histogramPool) release(n *node) {
	if n.histogram != nil {
		p.free, n.histogram = append(p.free, n.histogram), nil
	}
}
