// Package spill keeps parsed values for a later pass: in memory up to a budget,
// and in a temporary file past it.
package spill

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/coppice-ml/coppice/data/internal/raw"
)

// Budget is how many bytes a source's store keeps in memory.
const Budget = 64 << 20

// Store may be used by several goroutines at once.
type Store struct {
	free atomic.Int64 // bytes of memory
	end  atomic.Int64 // of the file

	create sync.Once
	file   *TempFile
	err    error
}

// NewStore returns a store that keeps budget bytes in memory.
func NewStore(budget int64) *Store {
	s := new(Store)
	s.free.Store(budget)
	return s
}

// Ref is a stored slice.
type Ref[T raw.Number] struct {
	memory []T
	offset int64
	length int // 0 if it is in memory
}

// Put stores a copy of values.
func Put[T raw.Number](s *Store, values []T) (Ref[T], error) {
	bytes := raw.Bytes(values)
	size := int64(len(bytes))
	if size == 0 || s.free.Add(-size) >= 0 {
		return Ref[T]{memory: slices.Clone(values)}, nil
	}
	if s.create.Do(func() { s.file, s.err = NewTempFile() }); s.err != nil {
		return Ref[T]{}, s.err
	}
	offset := s.end.Add(size) - size
	_, err := s.file.WriteAt(bytes, offset)
	return Ref[T]{offset: offset, length: len(values)}, Explain(err)
}

// Len returns the number of values.
func (r Ref[T]) Len() int { return r.length + len(r.memory) }

// Get returns the values, in buffer if they have to be fetched. They must not be changed.
func (r Ref[T]) Get(s *Store, buffer *[]T) ([]T, error) {
	if r.length == 0 {
		return r.memory, nil
	}
	values := raw.Resize(buffer, r.length)
	_, err := s.file.ReadAt(raw.Bytes(values), r.offset)
	return values, Explain(err)
}

// Close gives back the file's space.
func (s *Store) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// TempFile is a file that is gone once closed.
type TempFile struct {
	*os.File
	linked bool
}

// NewTempFile removes the file's name at once where the system allows, so that
// a killed process leaves nothing behind.
func NewTempFile() (*TempFile, error) {
	file, err := os.CreateTemp("", "coppice-")
	if err != nil {
		return nil, Explain(err)
	}
	return &TempFile{file, os.Remove(file.Name()) != nil}, nil
}

// Close implements io.Closer.
func (f *TempFile) Close() error {
	err := f.File.Close()
	if f.linked {
		err = errors.Join(err, os.Remove(f.Name()))
	}
	return err
}

// Explain says what to do about an error of a temporary file.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use a temporary file (%w); set TMPDIR to a folder with free space", err)
}
