package tree

import (
	"encoding/binary"

	"github.com/coppice-ml/coppice/internal/kernel"
)

// rule says which rows of one set move to another. Without a column, none do.
type rule struct {
	from, to int
	column   *column
	moves    []uint8 // 1 or 0 for each bin
	// The same, for the bytes that the kernels are given.
	member [256]uint8
	set    kernel.BinSet
}

// prepare fills member and set from moves, which it first inverts if asked.
func (r *rule) prepare(invert bool) {
	if invert {
		invertBytes(r.moves)
	}
	r.member = [256]uint8{}
	switch r.column.storage {
	case inBytes:
		copy(r.member[:], r.moves)
	case inWords:
		r.member[1] = 1
	case inEntries:
		for bin, moves := range r.moves {
			r.member[uint8(bin)^r.column.common] = moves
		}
	}
	for i := range r.set {
		// The product gathers the low bits of eight bytes in its top byte.
		r.set[i] = uint8(binary.LittleEndian.Uint64(r.member[8*i:]) * 0x0102040810204080 >> 56)
	}
}

func invertBytes(flags []uint8) {
	for ; len(flags) >= 8; flags = flags[8:] {
		binary.LittleEndian.PutUint64(flags, binary.LittleEndian.Uint64(flags)^0x0101010101010101)
	}
	for i := range flags {
		flags[i] ^= 1
	}
}
