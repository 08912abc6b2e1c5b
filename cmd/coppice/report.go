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

// checkReport is checkOutput, but the command's other files may be yet to be written.
func checkReport(path string, others ...string) error {
	for _, other := range others {
		if path != "" && filepath.Clean(path) == filepath.Clean(other) {
			return fmt.Errorf("cannot write the report to %s, which the command also uses; choose another name", path)
		}
	}
	return checkOutput(path, others...)
}
