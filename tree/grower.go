package tree

import (
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/coppice-ml/coppice/internal/random"
	"github.com/coppice-ml/coppice/internal/team"
)

// grower grows one tree at a time, best leaf first.
//
// Expanding a leaf works out its two children; committing it puts them in the
// tree. Leaves are committed strictly in order of gain, but small ones are
// expanded ahead of their turn, one to a worker, since they are too small to
// share out. An expansion that is never committed leaves no trace.
type grower struct {
	settings     *Learner
	minCurvature float64
	packer       *packer
	pool         *team.Pool
	shards       []shard
	together     *expander
	alone        []*expander // by worker; nil if every leaf is shared out

	usable    []bool // the tree's columns
	leafOf    []uint16
	leafOfSet []uint16

	// The mutex guards all that follows while workers expand leaves alone.
	mutex      sync.Mutex
	nodes      []node // never moves
	leaves     []*node
	queue      []*node // the leaves worth splitting, best last
	splits     []Split
	histograms histogramPool
	tooCoarse  bool
	paused     bool

	resetTask, labelTask, workTask team.Task
}

// node is a leaf of the tree so far, or a child of an expansion.
type node struct {
	total        sums
	depth        int
	lower, upper float64
	groups       uint64 // the interaction sets that hold every feature above it
	stream       random.Stream
	set          int // of rows, in the shards
	histogram    []int64
	worker       int // whose cache holds the histogram
	best         candidate

	leaf, parent int // its positions among the leaves, and its parent's among the splits

	// An expansion has begun once the children are set. The larger one takes over
	// the node's set and histogram.
	larger, smaller *node
	expanded        bool
	split           Split
	largerIsLeft    bool
}

// grow writes each row's leaf. It returns false if the packed residuals proved too coarse.
func (g *grower) grow(sample []uint64, stream random.Stream, leafOf []uint16) bool {
	g.start(sample, stream)
	for g.commit(); !g.finished(); g.commit() {
		if next := g.queue[len(g.queue)-1]; g.suitsOneWorker(next) && len(g.queue) > 1 {
			g.paused = false
			g.pool.Run(len(g.alone), g.workTask)
		} else {
			g.begin(next)
			g.expand(g.together, next)
			next.expanded = true
		}
	}
	g.leafOf, g.leafOfSet = leafOf, g.leafOfSet[:len(g.nodes)/2+1]
	for i := range g.nodes {
		g.histograms.release(&g.nodes[i])
	}
	for _, n := range g.leaves {
		if g.leafOfSet[n.set] = uint16(n.leaf); n.smaller != nil {
			g.leafOfSet[n.smaller.set] = uint16(n.leaf)
		}
	}
	g.pool.Run(len(g.shards), g.labelTask)
	return !g.tooCoarse
}

func (g *grower) start(sample []uint64, stream random.Stream) {
	g.nodes = append(g.nodes[:0], node{lower: math.Inf(-1), upper: math.Inf(1), groups: math.MaxUint64, stream: stream.Fork(0), parent: -1})
	root := &g.nodes[0]
	g.leaves, g.queue, g.splits, g.tooCoarse = append(g.leaves[:0], root), g.queue[:0], g.splits[:0], false
	g.together.sample = sample
	for _, e := range g.alone {
		e.sample = sample
	}
	g.pool.Run(len(g.shards), g.resetTask)
	if len(g.usable) > 0 && !g.packer.flat() {
		g.scanRoot(root, stream)
		g.offer(root)
	}
}

func (g *grower) finished() bool { return len(g.queue) == 0 || g.tooCoarse }

// commit splits the best leaves for as long as they have been expanded.
func (g *grower) commit() {
	for !g.finished() {
		n := g.queue[len(g.queue)-1]
		if g.tooCoarse = g.packer.narrow && n.best.gain < g.noise(n); g.tooCoarse || !n.expanded {
			return
		}
		g.queue = g.queue[:len(g.queue)-1]
		if n.parent >= 0 {
			g.splits[n.parent].replace(^int32(n.leaf), int32(len(g.splits)))
		}
		n.larger.leaf, n.smaller.leaf = n.leaf, len(g.leaves)
		n.larger.parent, n.smaller.parent = len(g.splits), len(g.splits)
		if n.split.Left, n.split.Right = ^int32(n.smaller.leaf), ^int32(n.leaf); n.largerIsLeft {
			n.split.Left, n.split.Right = n.split.Right, n.split.Left
		}
		g.leaves[n.leaf] = n.larger
		g.leaves, g.splits = append(g.leaves, n.smaller), append(g.splits, n.split)
		g.offer(n.larger)
		g.offer(n.smaller)
		// Leaves past the number of splits still allowed will never get their turn.
		surplus := max(0, len(g.queue)-(g.settings.Leaves-len(g.leaves)))
		for _, hopeless := range g.queue[:surplus] {
			if hopeless.smaller == nil {
				g.histograms.release(hopeless)
			}
		}
		g.queue = slices.Delete(g.queue, 0, surplus)
	}
}

// offer queues a leaf if its best split gains enough.
func (g *grower) offer(n *node) {
	p := g.packer
	least := g.settings.MinGain * p.GradientScale / p.CurvatureScale * p.GradientScale
	if !(n.best.gain > least) || !p.narrow && n.best.gain <= g.noise(n) {
		g.histograms.release(n)
		return
	}
	at := sort.Search(len(g.queue), func(i int) bool { return g.queue[i].best.gain*(1+tie) >= n.best.gain })
	g.queue = slices.Insert(g.queue, at, n)
}

// begin gives a leaf the children and histograms that its expansion fills in.
func (g *grower) begin(n *node) {
	g.nodes = append(g.nodes, node{set: n.set}, node{set: len(g.nodes)/2 + 1})
	n.larger, n.smaller = &g.nodes[len(g.nodes)-2], &g.nodes[len(g.nodes)-1]
	if len(g.leaves)+1 < g.settings.Leaves {
		n.smaller.histogram = g.histograms.take(g.queue)
	}
	if n.larger.histogram = n.histogram; n.histogram == nil {
		n.larger.histogram = g.histograms.take(g.queue)
	}
}

// work expands small leaves on one worker until there are none.
func (g *grower) work(worker, _ int) {
	team.LockSoon(&g.mutex)
	for n := g.claim(worker); n != nil; n = g.claim(worker) {
		g.begin(n)
		g.mutex.Unlock()
		g.expand(g.alone[worker], n)
		team.LockSoon(&g.mutex)
		n.expanded, n.larger.worker, n.smaller.worker = true, worker, worker
		g.commit()
	}
	g.paused = true
	g.mutex.Unlock()
}

// claim returns one of the best leaves that nobody has begun, preferring the
// worker's own. One far down the queue may never be split, so it waits.
func (g *grower) claim(worker int) (claimed *node) {
	if g.paused || g.finished() || !g.suitsOneWorker(g.queue[len(g.queue)-1]) {
		return nil
	}
	likely, choices := len(g.alone)+(g.settings.Leaves-len(g.leaves))/3, 4
	for _, n := range slices.Backward(g.queue[max(0, len(g.queue)-likely):]) {
		if n.smaller != nil || !g.suitsOneWorker(n) {
			continue
		}
		if n.worker == worker {
			return n
		}
		if claimed == nil {
			claimed = n
		}
		if choices--; choices == 0 {
			break
		}
	}
	return claimed
}

func (g *grower) suitsOneWorker(n *node) bool {
	// In cell updates, which take a cycle each.
	const mostWork = 1 << 20
	return g.alone != nil && (n.expanded || g.together.work(int(g.rows(n.total))/3) < mostWork)
}
