package loss

import "github.com/coppice-ml/coppice/internal/radix"

// orderByKey sets order to the rows in order of their keys, and ends to where
// each key's rows end.
func orderByKey[Key uint16 | int32](order, ends []int32, keys []Key) {
	clear(ends)
	for _, key := range keys {
		ends[key]++
	}
	var start int32
	for key, count := range ends {
		ends[key], start = start, start+count
	}
	for row, key := range keys {
		at := ends[key]
		order[at], ends[key] = int32(row), at+1
	}
}

// sorter orders rows by value, and reuses its memory.
type sorter struct {
	keys, spare []uint64
	order       []int32
}

// descending returns the rows from the highest value to the lowest, with equal
// values in row order. The result is valid until the next call.
func (s *sorter) descending(values []float64) []int32 {
	n := len(values)
	s.keys, s.spare, s.order = resized(s.keys, n), resized(s.spare, n), resized(s.order, n)
	// A key is half of a value's bits and then the row. Adding 0 makes -0 equal to 0.
	bitsOf := func(row uint32) uint64 { return ^radix.Key(values[row] + 0) }
	keys := s.keys
	for row := range keys {
		keys[row] = bitsOf(uint32(row))>>32<<32 | uint64(row)
	}
	radix.Sort(keys, s.spare)
	var hi int
	for lo := 0; lo < n; lo = hi {
		for hi = lo + 1; hi < n && keys[hi]>>32 == keys[lo]>>32; hi++ {
		}
		if run := keys[lo:hi]; len(run) > 1 {
			sorted := true
			for i, key := range run {
				run[i] = bitsOf(uint32(key))<<32 | uint64(uint32(key))
				sorted = sorted && (i == 0 || run[i] > run[i-1])
			}
			if !sorted {
				radix.Sort(run, s.spare)
			}
		}
	}
	for i, key := range keys {
		s.order[i] = int32(uint32(key))
	}
	return s.order
}

// tieEnd returns where the run of equal values that starts at order[from] ends.
func tieEnd(values []float64, order []int32, from int) int {
	end := from + 1
	for end < len(order) && values[order[end]] == values[order[from]] {
		end++
	}
	return end
}
