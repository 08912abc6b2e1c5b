package spill

import (
	"strings"

	"github.com/coppice-ml/coppice/data/internal/intern"
)

// Texts is a stored list of texts.
type Texts struct {
	joined Ref[byte]
	ends   Ref[int32]
}

// PutTexts stores a copy of texts.
func PutTexts(s *Store, texts []string) (stored Texts, err error) {
	ends, end := make([]int32, len(texts)), 0
	for i, text := range texts {
		end += len(text)
		ends[i] = int32(end)
	}
	if stored.ends, err = Put(s, ends); err == nil {
		stored.joined, err = Put(s, []byte(strings.Join(texts, "")))
	}
	return stored, err
}

// Get returns the texts.
func (t Texts) Get(s *Store) ([]string, error) {
	joined, err := t.joined.Get(s, new([]byte))
	if err != nil {
		return nil, err
	}
	ends, err := t.ends.Get(s, new([]int32))
	if err != nil {
		return nil, err
	}
	return intern.Split(joined, ends), nil
}
