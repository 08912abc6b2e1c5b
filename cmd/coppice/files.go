package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/data/files"
)

// tables opens a command's data files, and closes them together.
type tables struct {
	app     *app
	options files.Options
	opened  []files.Source
}

func newTables(a *app, flags *pflag.FlagSet) *tables {
	t := &tables{app: a}
	flags.StringVar(&t.options.Separator, "separator", "", "CSV field separator (default: from the file)")
	flags.StringVar(&t.options.Decimal, "decimal", "", "CSV decimal mark, . or , (default: from the file)")
	flags.StringVar(&t.options.DateFormat, "date-format", "", "CSV date order or pattern, such as dmy or %d/%m/%Y")
	flags.StringVar(&t.options.Encoding, "encoding", "", "CSV text encoding, such as windows-1252 (default: UTF-8 or by byte-order mark)")
	flags.BoolVar(&t.options.NoHeader, "no-header", false, "the CSV file has no row of column names")
	return t
}

// open returns nil for an empty path.
func (t *tables) open(path string) (data.Source, error) {
	if path == "" {
		return nil, nil
	}
	t.options.Threads = t.app.threads
	source, err := files.Open(path, t.options)
	if err != nil {
		return nil, err
	}
	t.opened = append(t.opened, source)
	return source, nil
}

// notes prints what the readers have to say, which they know once they have read.
func (t *tables) notes() {
	for _, source := range t.opened {
		if noter, ok := source.(data.Noter); ok {
			t.app.noteEach(noter.Notes())
		}
	}
}

func (t *tables) close() {
	for _, source := range t.opened {
		_ = source.Close() // it was only read
	}
}

// checkOutput refuses, before any work is done, a path that cannot be written
// or that would replace an input.
func checkOutput(path string, inputs ...string) error {
	if path == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	existing, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // a new file replaces nothing
	}
	if existing.IsDir() {
		return fmt.Errorf("cannot write %s: it is a folder", path)
	}
	for _, input := range inputs {
		if read, err := os.Stat(input); err == nil && read.Mode().IsRegular() && os.SameFile(existing, read) {
			return fmt.Errorf("cannot write %s: it is also an input; choose another name", path)
		}
	}
	return nil
}

func (a *app) warnUnseen(unseen map[string]int) {
	for _, column := range slices.Sorted(maps.Keys(unseen)) {
		a.warn(fmt.Sprintf("warning: column %q has %d new category value(s), absent from training or too rare in it; they count as missing", column, unseen[column]))
	}
}
