package parquetio

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"github.com/coppice-ml/coppice/data/internal/columnar"
	"github.com/coppice-ml/coppice/data/internal/intern"
	"github.com/coppice-ml/coppice/data/internal/raw"
)

// valueReader reads the non-null values of a page that has no dictionary indices.
type valueReader struct {
	leaf
	plain   []byte   // what is left, in the plain encoding unless offsets is set
	bit     int      // of the next boolean in plain
	offsets []uint32 // of the byte arrays that are left in plain

	decoded        []byte
	decodedOffsets []uint32
	digits         []byte
}

func (r *valueReader) start(p page) (err error) {
	r.plain, r.bit, r.offsets = p.values, 0, nil
	switch {
	case p.encoding == format.Plain || len(p.values) == 0:
		return nil
	case p.encoding == format.ByteStreamSplit && r.Width > 0:
		r.plain = interleave(raw.Resize(&r.decoded, len(p.values)), p.values, r.Width)
		return nil
	case p.encoding == format.DeltaBinaryPacked, p.encoding == format.DeltaLengthByteArray, p.encoding == format.DeltaByteArray:
		return r.decodeDeltas(p)
	}
	return unsupportedEncoding(p.encoding)
}

// interleave joins width streams, each with one byte of every value.
func interleave(dst, streams []byte, width int) []byte {
	count := len(streams) / width
	for k := range width {
		for i, b := range streams[k*count:][:count] {
			dst[i*width+k] = b
		}
	}
	return dst[:count*width]
}

// skipDeltas returns what follows a run of delta-packed integers, and refuses more
// than most of them: the library allocates for whatever count the run states.
func skipDeltas(input []byte, most int) (rest []byte, err error) {
	next := func() uint64 {
		value, n := binary.Uvarint(input)
		if input = input[max(n, 0):]; n <= 0 {
			err = errShortPage
		}
		return value
	}
	blockSize, groups, count, _ := next(), next(), next(), next()
	if count > uint64(most) || groups == 0 || groups > blockSize || blockSize > math.MaxInt32 {
		return nil, errShortPage
	}
	groupSize := int(blockSize / groups)
	for left := int(count) - 1; left > 0 && err == nil; {
		if next(); groups > uint64(len(input)) {
			return nil, errShortPage
		}
		widths := input[:groups]
		input = input[groups:]
		for k := 0; k < len(widths) && left > 0; k, left = k+1, left-groupSize {
			input = input[min(int(widths[k])*groupSize/8, len(input)):]
		}
	}
	return input, err
}

func (r *valueReader) decodeDeltas(p page) error {
	rest, err := skipDeltas(p.values, p.count)
	if err == nil && p.encoding == format.DeltaByteArray {
		_, err = skipDeltas(rest, p.count) // the lengths of the suffixes follow those of the prefixes
	}
	if err != nil {
		return err
	}
	switch binaryPacked := p.encoding == format.DeltaBinaryPacked; {
	case binaryPacked && r.physical == format.Int32:
		var values []int32
		values, err = new(delta.BinaryPackedEncoding).DecodeInt32(raw.View[int32](r.decoded), p.values)
		r.decoded = raw.Bytes(values)
	case binaryPacked && r.physical == format.Int64:
		var values []int64
		values, err = new(delta.BinaryPackedEncoding).DecodeInt64(raw.View[int64](r.decoded), p.values)
		r.decoded = raw.Bytes(values)
	case p.encoding == format.DeltaLengthByteArray && r.physical == format.ByteArray:
		r.decoded, r.decodedOffsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(r.decoded, p.values, r.decodedOffsets)
		r.offsets = r.decodedOffsets
	case p.encoding == format.DeltaByteArray && r.physical == format.ByteArray:
		r.decoded, r.decodedOffsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(r.decoded, p.values, r.decodedOffsets)
		r.offsets = r.decodedOffsets
	case p.encoding == format.DeltaByteArray && r.physical == format.FixedLenByteArray:
		r.decoded, err = new(delta.ByteArrayEncoding).DecodeFixedLenByteArray(r.decoded, p.values, r.Width)
	default:
		return unsupportedEncoding(p.encoding)
	}
	r.plain = r.decoded
	return err
}

// take returns the bytes of the next n values of a fixed width.
func (r *valueReader) take(n int) (values []byte, err error) {
	if n*r.Width > len(r.plain) {
		return nil, errShortPage
	}
	values, r.plain = r.plain[:n*r.Width], r.plain[n*r.Width:]
	return values, nil
}

func (r *valueReader) nextByteArray() (value []byte, err error) {
	switch {
	case r.offsets == nil:
		value, r.plain, err = cutSized(r.plain)
	case len(r.offsets) < 2:
		err = errShortPage
	default:
		value, r.offsets = r.plain[r.offsets[0]:r.offsets[1]], r.offsets[1:]
	}
	return value, err
}

func (r *valueReader) readNumbers(dst []float64) error {
	switch {
	case r.Form == columnar.Bit:
		columnar.DecodeBits(dst, r.plain, r.bit)
		r.bit += len(dst)
	case r.Width > 0:
		values, err := r.take(len(dst))
		if err != nil {
			return err
		}
		r.Decode(dst, values)
	default:
		for i := range dst {
			value, err := r.nextByteArray()
			if err != nil {
				return err
			}
			dst[i] = r.DecodeWide(value)
		}
	}
	return nil
}

func (r *valueReader) readTexts(dst []int32, dictionary *intern.Dictionary) error {
	if r.Form != columnar.Bytes {
		values, err := r.take(len(dst))
		for i := 0; i < len(dst) && err == nil; i++ {
			r.digits = r.AppendInteger(r.digits[:0], values[i*r.Width:])
			dst[i] = dictionary.Code(r.digits)
		}
		return err
	}
	for i := range dst {
		value, err := r.nextByteArray()
		if err != nil {
			return err
		}
		dst[i] = dictionary.Code(value)
	}
	return nil
}
