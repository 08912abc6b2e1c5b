// Package intern numbers the distinct texts of a batch.
package intern

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"golang.org/x/text/unicode/norm"
)

// Missing is the code of a missing text.
const Missing = -1

// Codes do not depend on the hash, so it can be random against crafted input.
var (
	seed  = maphash.MakeSeed()
	salts = [2]uint64{maphash.String(seed, "first"), maphash.String(seed, "last")}
)

// Dictionary gives each text a code, in order of first appearance. Spaces around
// a text are no part of it, and an empty text is missing. The zero value is ready.
type Dictionary struct {
	text  []byte
	ends  []int
	slots []slot
}

// A slot's key is the text itself if that is short, so that most look-ups
// compare one word. Zero marks a free slot.
type slot struct {
	key  uint64
	code int32
}

const (
	longKey  = 1 << 63
	minSlots = 64
)

func keyOf(text []byte) uint64 {
	n := len(text)
	switch {
	case n >= 8 && n <= 16:
		high, low := bits.Mul64(binary.LittleEndian.Uint64(text)^salts[0], binary.LittleEndian.Uint64(text[n-8:])^salts[1])
		return high ^ low ^ uint64(n) | longKey
	case n > 16:
		return maphash.Bytes(seed, text) | longKey
	case cap(text) >= 8:
		return binary.LittleEndian.Uint64(text[:8])&(1<<(8*n)-1) | uint64(n)<<56
	}
	var word [8]byte
	copy(word[:], text)
	return binary.LittleEndian.Uint64(word[:]) | uint64(n)<<56
}

func (d *Dictionary) home(key uint64) int {
	return int((key^key>>29)*0x9e3779b97f4a7c15>>32) & (len(d.slots) - 1)
}

// Code returns the code of text, adding it if it is new.
func (d *Dictionary) Code(text []byte) int32 {
	if len(text) > 0 && (text[0]-'!' > '~'-'!' || text[len(text)-1]-'!' > '~'-'!') {
		text = bytes.TrimSpace(text)
	}
	if len(text) == 0 {
		return Missing
	}
	if 2*len(d.ends) >= len(d.slots) {
		d.grow()
	}
	key := keyOf(text)
	at := d.home(key)
	for ; d.slots[at].key != 0; at = (at + 1) & (len(d.slots) - 1) {
		if s := d.slots[at]; s.key == key && (key < longKey || bytes.Equal(d.text[d.start(int(s.code)):d.ends[s.code]], text)) {
			return s.code
		}
	}
	code := int32(len(d.ends))
	d.text = append(d.text, text...)
	d.ends = append(d.ends, len(d.text))
	d.slots[at] = slot{key, code}
	return code
}

func (d *Dictionary) start(code int) int {
	if code == 0 {
		return 0
	}
	return d.ends[code-1]
}

func (d *Dictionary) grow() {
	old := d.slots
	d.slots = make([]slot, max(minSlots, 2*len(old)))
	for _, s := range old {
		if s.key == 0 {
			continue
		}
		at := d.home(s.key)
		for d.slots[at].key != 0 {
			at = (at + 1) & (len(d.slots) - 1)
		}
		d.slots[at] = s
	}
}

// Levels returns the texts by code. They stay valid when the dictionary changes.
// Accents are composed, so two codes may have one text.
func (d *Dictionary) Levels() []string {
	levels := Split(d.text, d.ends)
	if norm.NFC.QuickSpan(d.text) < len(d.text) {
		for code, level := range levels {
			levels[code] = norm.NFC.String(level)
		}
	}
	return levels
}

// Split copies the texts that lie end to end in joined.
func Split[T int | int32](joined []byte, ends []T) []string {
	all, levels := string(joined), make([]string, len(ends))
	var start T
	for code, end := range ends {
		levels[code], start = all[start:end], end
	}
	return levels
}

// Reset forgets the texts and keeps the memory.
func (d *Dictionary) Reset() {
	if len(d.ends) > 0 {
		clear(d.slots)
	}
	d.text, d.ends = d.text[:0], d.ends[:0]
}
