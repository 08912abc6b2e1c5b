package tree

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/coppice-ml/coppice/internal/kernel"
)

// cursor is one expander's scratch for a shard.
type cursor struct {
	*shard
	buffer, spare []uint32
	masked        []uint64
	// picked is the rows from which the next histogram is built.
	picked []uint32
	// Workers share the picked rows once pickedFor is the number of the build in
	// hand. claimed counts, by group, those that they have taken.
	pickedFor atomic.Uint64
	claimed   []atomic.Int32
	_         [64]byte
}

func (c *cursor) init(s *shard, groups int) {
	c.shard, c.masked, c.claimed = s, make([]uint64, wholeWords(s.hi-s.lo)), make([]atomic.Int32, groups, groups+16)
	c.buffer, c.spare = make([]uint32, s.hi-s.lo+2*kernel.RowSlack), make([]uint32, s.longestList+2*kernel.RowSlack)
}

func (c *cursor) offer(build uint64) {
	for g := range c.claimed {
		c.claimed[g].Store(0)
	}
	c.pickedFor.Store(build)
}

// claim returns picked rows that nobody has added up for a group. Claims shrink
// towards the end, so that the workers finish together.
func (c *cursor) claim(group int) []uint32 {
	const fewestRows = 768
	for {
		lo := int(c.claimed[group].Load())
		hi := min(len(c.picked), lo+min(kernel.NarrowRows, fewestRows+(len(c.picked)-lo)/4))
		if lo == hi || c.claimed[group].CompareAndSwap(int32(lo), int32(hi)) {
			return c.picked[lo:hi]
		}
	}
}

// reset puts every row in set 0.
func (c *cursor) reset() {
	rows, bitmap := c.hi-c.lo, c.takeBitmap()
	for w := range bitmap {
		bitmap[w] = ^uint64(0) >> max(0, 64*(w+1)-rows)
	}
	c.sets[0], c.listed = rowSet{bitmap: bitmap, count: rows}, 0
	c.shrink(&c.sets[0])
}

// shrink turns a small set's bitmap into a list.
func (c *cursor) shrink(set *rowSet) {
	if set.count > c.longestList {
		return
	}
	// Listing writes past its end, which in the arena may be another set's.
	kernel.ListBits(c.spare, set.bitmap, uint32(c.lo), set.count)
	c.mutex.Lock()
	set.list, c.listed = c.arena[c.listed:c.listed+set.count], c.listed+set.count
	c.freeBitmaps, set.bitmap = append(c.freeBitmaps, set.bitmap), nil
	c.mutex.Unlock()
	copy(set.list, c.spare)
}

// rows lists a set, valid until the next call.
func (c *cursor) rows(set *rowSet) []uint32 {
	if set.bitmap == nil {
		return set.list
	}
	return c.buffer[:kernel.ListBits(c.buffer, set.bitmap, uint32(c.lo), set.count)]
}

// split follows a rule. sides is a zeroed byte for every row, in which other
// storages pose as bytes.
func (c *cursor) split(r *rule, sides []uint8) {
	switch column := r.column; column.storage {
	case inBytes:
		c.splitBytes(column.bytes, r)
	case inWords:
		for _, row := range c.rows(&c.sets[r.from]) {
			sides[row] = r.moves[column.words[row]]
		}
		c.splitBytes(sides, r)
	default:
		from, _ := slices.BinarySearch(column.rows, uint32(c.lo))
		to, _ := slices.BinarySearch(column.rows, uint32(c.hi))
		for k := from; k < to; k++ {
			sides[column.rows[k]] = column.bytes[k] ^ column.common
		}
		c.splitBytes(sides, r)
		for _, row := range column.rows[from:to] {
			sides[row] = 0
		}
	}
}

func (c *cursor) splitBytes(bins []uint8, r *rule) {
	stay, moved := &c.sets[r.from], &c.sets[r.to]
	if stay.bitmap == nil {
		kept := kernel.SplitList(stay.list, c.spare, bins, &r.member)
		stay.list, moved.list = stay.list[:kept], stay.list[kept:]
		return
	}
	moved.bitmap = c.takeBitmap()
	count := kernel.SplitBits(stay.bitmap, moved.bitmap, bins[c.lo:], &r.set, &r.member)
	stay.count, moved.count = stay.count-count, count
	c.shrink(moved)
	c.shrink(stay)
}

// pickSet lists the fitted rows of a set that are in the sample.
func (c *cursor) pickSet(set *rowSet, sample []uint64) {
	if set.bitmap == nil || sample == nil {
		c.pick(c.rows(set), sample)
		return
	}
	sampled := rowSet{bitmap: c.masked[:min(len(c.masked), max(0, len(sample)-c.lo/64))]}
	for w := range sampled.bitmap {
		sampled.bitmap[w] = set.bitmap[w] & sample[c.lo/64+w]
		sampled.count += bits.OnesCount64(sampled.bitmap[w])
	}
	c.picked = c.rows(&sampled)
}

// pick keeps the fitted rows that are in the sample.
func (c *cursor) pick(rows []uint32, sample []uint64) {
	if uint32(c.hi) > c.fitted {
		end, _ := slices.BinarySearch(rows, c.fitted)
		rows = rows[:end]
	}
	if sample != nil {
		buffer, kept := c.buffer, 0
		for _, row := range rows {
			buffer[kept] = row
			kept += int(sample[row>>6] >> (row & 63) & 1)
		}
		rows = buffer[:kept]
	}
	c.picked = rows
}
