// Package arrowmeta parses the metadata of Arrow's IPC format. Arrow's own reader
// copies every column of a whole batch and trusts each stated length; with the
// metadata in hand, a reader can fetch only the bytes that it needs.
//
// The numbers passed to table's methods are field ids from Arrow's Schema.fbs,
// Message.fbs and File.fbs.
package arrowmeta

import "encoding/binary"

var le = binary.LittleEndian

// table is a FlatBuffers table. Its methods panic rather than read outside the
// buffer, and this package's functions turn that into an error.
type table struct {
	buffer []byte
	at     int // 0 for an absent table, whose fields all have their defaults
}

func root(buffer []byte) table {
	return table{buffer: buffer[:len(buffer):len(buffer)]}.follow(0)
}

func (t table) follow(at int) table {
	return table{t.buffer, at + int(le.Uint32(t.buffer[at:]))}
}

// field returns where a field is stored, or 0 if it is not.
func (t table) field(id int) int {
	if t.at == 0 {
		return 0
	}
	layout := t.buffer[t.at-int(int32(le.Uint32(t.buffer[t.at:]))):]
	if entry := 4 + 2*id; entry < int(le.Uint16(layout)) && le.Uint16(layout[entry:]) != 0 {
		return t.at + int(le.Uint16(layout[entry:]))
	}
	return 0
}

// integer reads a signed field of so many bytes.
func (t table) integer(id, width int, absent int64) int64 {
	at := t.field(id)
	if at == 0 {
		return absent
	}
	var word [8]byte
	copy(word[8-width:], t.buffer[at:at+width])
	return int64(le.Uint64(word[:])) >> (64 - 8*width)
}

func (t table) child(id int) table {
	if at := t.field(id); at != 0 {
		return t.follow(at)
	}
	return table{buffer: t.buffer}
}

// vector returns the bytes of a vector whose elements have the given size.
func (t table) vector(id, size int) []byte {
	start := t.child(id).at
	if start == 0 {
		return nil
	}
	return t.buffer[start+4:][:size*int(le.Uint32(t.buffer[start:]))]
}

func (t table) text(id int) string {
	return string(t.vector(id, 1))
}

func (t table) children(id int) []table {
	children := make([]table, len(t.vector(id, 4))/4)
	start := t.child(id).at + 4
	for i := range children {
		children[i] = t.follow(start + 4*i)
	}
	return children
}

// words returns a vector of structs, each of n int64s, as one list.
func (t table) words(id, n int) []int64 {
	vector := t.vector(id, 8*n)
	words := make([]int64, len(vector)/8)
	for i := range words {
		words[i] = int64(le.Uint64(vector[8*i:]))
	}
	return words
}
