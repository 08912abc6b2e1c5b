package data

import (
	"slices"
	"strconv"
	"strings"
)

// LevelIndex finds a category's code by its text. It is safe to share.
type LevelIndex struct {
	exact, byValue map[string]int32
}

// IndexLevels prepares levels for look-up.
func IndexLevels(levels []string) LevelIndex {
	index := LevelIndex{exact: make(map[string]int32, len(levels)), byValue: map[string]int32{}}
	for code, level := range levels {
		index.exact[level] = int32(code)
		if value, ok := valueSpelling(level); ok {
			if _, ambiguous := index.byValue[value]; ambiguous {
				code = Missing
			}
			index.byValue[value] = int32(code)
		}
	}
	return index
}

// Code returns the code of text, or Missing. Programs spell the same number or
// truth value differently, so 1.0 finds 1 and TRUE finds true.
func (l LevelIndex) Code(text string) int32 {
	if code, ok := l.exact[text]; ok {
		return code
	}
	if len(l.byValue) > 0 {
		if value, ok := valueSpelling(text); ok {
			if code, ok := l.byValue[value]; ok {
				return code
			}
		}
	}
	return Missing
}

// valueSpelling drops what does not change a value: letter case in a truth
// value, and trailing zeroes in a decimal.
func valueSpelling(text string) (string, bool) {
	for _, truth := range [...]string{"true", "false"} {
		if strings.EqualFold(text, truth) {
			return truth, true
		}
	}
	if text == "" || strings.Trim(text, "-.0123456789") != "" {
		return "", false
	}
	if _, err := strconv.ParseFloat(text, 64); err != nil {
		return "", false
	}
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text, true
}

// Encoder turns batches of a model's columns into batches of its features, in
// which text codes are positions in the feature's own levels.
type Encoder struct {
	features Features
	levels   []LevelIndex
	encoded  Batch
	own      []Column // buffers, kept between batches
	codeOf   []int32
	unseen   []int
}

// NewEncoder returns an encoder for one goroutine.
func NewEncoder(features Features) *Encoder {
	n := len(features)
	e := &Encoder{features: features, levels: make([]LevelIndex, n), own: make([]Column, n), unseen: make([]int, n)}
	e.encoded.Columns = make([]Column, n)
	for j := range features {
		if features[j].Kind == Text {
			e.levels[j] = IndexLevels(features[j].Levels)
		}
	}
	return e
}

// Encode takes a batch that starts with features.Columns(). The result is valid
// until the next call, and no longer than the batch.
func (e *Encoder) Encode(batch *Batch) *Batch {
	e.encoded.Rows, e.encoded.Locate = batch.Rows, batch.Locate
	for j := range e.features {
		switch feature, own := &e.features[j], &e.own[j]; {
		case feature.Derived != nil:
			own.Float64 = slices.Grow(own.Float64[:0], batch.Rows)[:batch.Rows]
			from := &e.encoded.Columns[feature.Derived.From]
			for i := range own.Float64 {
				own.Float64[i] = feature.Derived.Apply(from.Value(i))
			}
			e.encoded.Columns[j] = *own
		case feature.Kind == Text:
			e.recode(j, &batch.Columns[j])
			e.encoded.Columns[j] = *own
		default:
			e.encoded.Columns[j] = batch.Columns[j]
		}
	}
	return &e.encoded
}

// Unseen counts, for each column that had any, the values so far that are not
// among its levels.
func (e *Encoder) Unseen() map[string]int {
	counts := map[string]int{}
	for j, count := range e.unseen {
		if count > 0 && len(e.features[j].Levels) > 0 { // a column without levels is never used
			counts[e.features[j].Name] = count
		}
	}
	return counts
}

// Features are the features that the encoder gives.
func (e *Encoder) Features() Features { return e.features }

func (e *Encoder) recode(j int, column *Column) {
	const notLookedUp = Missing - 1
	e.codeOf = slices.Grow(e.codeOf[:0], len(column.Levels))[:len(column.Levels)]
	for i := range e.codeOf {
		e.codeOf[i] = notLookedUp
	}
	codes := append(e.own[j].Codes[:0], column.Codes...)
	for i, code := range codes {
		if code == Missing {
			continue
		}
		if e.codeOf[code] == notLookedUp {
			e.codeOf[code] = e.levels[j].Code(column.Levels[code])
		}
		if codes[i] = e.codeOf[code]; codes[i] == Missing {
			e.unseen[j]++
		}
	}
	e.own[j] = Column{Codes: codes, Levels: e.features[j].Levels}
}
