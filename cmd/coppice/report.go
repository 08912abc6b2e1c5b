package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/pflag"
)

// reportFlag adds --report to a command.
func reportFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "report", "", "HTML page to write, with charts")
}

// checkOutputs is checkOutput for files that must also differ from one another.
func checkOutputs(outputs []string, inputs ...string) error {
	for i, path := range outputs {
		if err := checkOutput(path, inputs...); err != nil {
			return err
		}
		for _, other := range outputs[:i] {
			if path != "" && other != "" && samePath(path, other) {
				return fmt.Errorf("cannot write %s twice; give each output a name of its own", path)
			}
		}
	}
	return nil
}

func samePath(a, b string) bool {
	a, aErr := filepath.Abs(a)
	b, bErr := filepath.Abs(b)
	return aErr == nil && bErr == nil && a == b
}
