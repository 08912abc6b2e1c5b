package files

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/coppice-ml/coppice/data/internal/spill"
)

// file is one input, which can be opened any number of times.
type file struct {
	name  string          // its path, unless it is spooled
	spool *spill.TempFile // a copy of what could be read only once
}

// section is an open file that can be read anywhere.
type section struct {
	*io.SectionReader
	io.Closer
}

func (f *file) open() (section, error) {
	opened, closer := (*os.File)(nil), io.Closer(io.NopCloser(nil))
	if f.spool != nil {
		opened = f.spool.File
	} else {
		var err error
		if opened, err = os.Open(f.name); err != nil {
			return section{}, cannotRead(f.name, err)
		}
		closer = opened
	}
	info, err := opened.Stat()
	if err != nil {
		return section{}, errors.Join(cannotRead(f.name, err), closer.Close())
	}
	return section{io.NewSectionReader(opened, 0, info.Size()), closer}, nil
}

// spoolFrom makes a copy of r the file's content.
func (f *file) spoolFrom(r io.Reader) error {
	spool, err := spill.NewTempFile()
	if err != nil {
		return cannotRead(f.name, err)
	}
	if _, err := io.Copy(spool.File, r); err != nil {
		return errors.Join(cannotRead(f.name, err), spool.Close())
	}
	err, f.spool = f.close(), spool
	return err
}

func (f *file) close() error {
	spool := f.spool
	if f.spool = nil; spool == nil {
		return nil
	}
	return spool.Close()
}

// unpacked reads a compressed file.
type unpacked struct {
	io.ReadCloser
	file section
}

func (u unpacked) Close() error {
	return errors.Join(u.ReadCloser.Close(), u.file.Close())
}

// stream reads the file from its beginning, decompressed.
func (f *file) stream() (io.ReadCloser, error) {
	opened, err := f.open()
	if err != nil {
		return nil, err
	}
	var start [4]byte
	n, _ := opened.ReadAt(start[:], 0) // a later read meets any error again
	var decoder io.ReadCloser
	switch magic := string(start[:n]); {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		decoder, err = gzip.NewReader(bufio.NewReaderSize(opened, 64<<10))
	case magic == "\x28\xb5\x2f\xfd", magic == "\x50\x2a\x4d\x18": // the second starts pzstd's files
		decoder, err = newZstdReader(opened)
	default:
		return opened, nil
	}
	if err != nil {
		return nil, errors.Join(cannotRead(f.name, err), opened.Close())
	}
	return unpacked{decoder, opened}, nil
}

func newZstdReader(r io.Reader) (io.ReadCloser, error) {
	const largestWindow = 128 << 20 // as in the zstd program
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
