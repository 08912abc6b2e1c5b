package parquetio

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"

	"github.com/coppice-ml/coppice/data/internal/raw"
)

var errShortPage = errors.New("a page has fewer values than it states")

// runReader reads Parquet's mix of repeated and bit-packed runs a little at a
// time, so that no stated length decides how much memory it takes.
type runReader struct {
	input  []byte
	width  int   // in bits
	left   int   // values in the current run
	packed bool  // whether that run is bit-packed
	value  int32 // what it repeats otherwise

	// Bit-packed values come in groups of eight, which a read may end inside.
	group [8]int32
	spare int
}

func (r *runReader) startRun() error {
	header, n := binary.Uvarint(r.input)
	if n <= 0 || header>>32 != 0 || r.width > 32 {
		return errShortPage
	}
	r.input, r.left, r.packed = r.input[n:], int(header>>1), header&1 == 1
	if r.packed {
		r.left *= len(r.group)
		return nil
	}
	var word [4]byte
	size := (r.width + 7) / 8
	if copy(word[:size], r.input) < size {
		return errShortPage
	}
	r.input, r.value = r.input[size:], int32(binary.LittleEndian.Uint32(word[:]))
	return nil
}

// skipRepeats passes over the next n values if they are one run of value.
func (r *runReader) skipRepeats(n int, value int32) (bool, error) {
	if r.left == 0 && r.spare == 0 {
		if err := r.startRun(); err != nil {
			return false, err
		}
	}
	if r.packed || r.value != value || r.left < n {
		return false, nil
	}
	r.left -= n
	return true, nil
}

func (r *runReader) read(dst []int32) (err error) {
	for len(dst) > 0 && err == nil {
		n := min(len(dst), r.left)
		switch {
		case r.spare > 0:
			n = copy(dst, r.group[len(r.group)-r.spare:])
			r.spare -= n
		case r.left == 0:
			err = r.startRun()
		case !r.packed:
			raw.Fill(dst[:n], r.value)
			r.left -= n
		case n < len(r.group):
			n, r.spare = 0, len(r.group)
			err = r.unpack(r.group[:])
		default:
			n &^= len(r.group) - 1
			err = r.unpack(dst[:n])
		}
		dst = dst[n:]
	}
	return err
}

// unpack fills dst, which holds whole groups.
func (r *runReader) unpack(dst []int32) error {
	r.left -= len(dst)
	if r.width == 0 {
		clear(dst)
		return nil
	}
	size, input := len(dst)/8*r.width, r.input
	// Some writers leave out the unused end of the last group.
	if len(input) <= size-r.width {
		return errShortPage
	}
	r.input = input[min(size, len(input)):]
	if padded := size + bitpack.PaddingInt32; len(input) < padded {
		input = append(make([]byte, 0, padded), input...)[:padded]
	}
	bitpack.Unpack(dst, input, uint(r.width))
	return nil
}
