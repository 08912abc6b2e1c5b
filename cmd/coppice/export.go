package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/interop/lightgbm"
	"github.com/coppice-ml/coppice/boost/interop/onnx"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/internal/atomicfile"
)

func init() { commands = append(commands, exportCommand) }

var exporters = map[string]func(io.Writer, *boost.Model) error{
	"lightgbm": lightgbm.Write,
	"onnx":     onnx.Write,
	"coppice":  func(w io.Writer, model *boost.Model) error { return model.Write(w) },
}

var formatsByExtension = map[string]string{".txt": "lightgbm", ".onnx": "onnx"}

func exportCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "export MODEL", Short: "Write a model for LightGBM or ONNX Runtime", Args: arguments("MODEL")}
	given := command.Flags().String("format", "", "lightgbm, onnx or coppice (default: lightgbm for .txt, onnx for .onnx)")
	output := command.Flags().StringP("output", "o", "", "file to write")
	load := firstRounds(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		format := cmp.Or(strings.ToLower(*given), formatsByExtension[strings.ToLower(filepath.Ext(*output))])
		write, known := exporters[format]
		switch {
		case *output == "":
			return errors.New("no file to write is named; give one with -o")
		case !known:
			return fmt.Errorf("format must be lightgbm, onnx or coppice, not %q", format)
		}
		if err := checkOutput(*output, args...); err != nil {
			return err
		}
		model, err := load(args[0])
		if err != nil {
			return err
		}
		if err := atomicfile.Write(*output, func(w io.Writer) error { return write(w, model) }); err != nil {
			return err
		}
		parts := model.Parts()
		columns := data.FieldNames(parts.Features.Columns())
		if format == "lightgbm" {
			a.note("LightGBM takes the columns in this order: " + data.ListNames(columns))
			if len(parts.Classes) > 0 {
				a.note("It numbers these classes from 0: " + data.ListNames(parts.Classes))
			}
		}
		return printResult(a, struct {
			Output  string   `json:"output"`
			Format  string   `json:"format"`
			Columns []string `json:"columns"`
			Classes []string `json:"classes,omitempty"`
		}{*output, format, columns, parts.Classes}, "")
	}
	return command
}
