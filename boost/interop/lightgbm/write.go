package lightgbm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/interop/internal/peer"
	"github.com/coppice-ml/coppice/data"
	"github.com/coppice-ml/coppice/loss"
	"github.com/coppice-ml/coppice/tree"
)

// Write writes a model of trees that LightGBM scores as Coppice does. Its features
// are the model's columns in order, and its classes are the model's, numbered from 0.
func Write(w io.Writer, model *boost.Model) error {
	text, err := encode(model)
	if err != nil {
		return fmt.Errorf("LightGBM's format cannot hold this model: %w", err)
	}
	_, err = w.Write(text)
	return err
}

func encode(model *boost.Model) ([]byte, error) {
	parts := model.Parts()
	switch {
	case parts.Offset != "":
		return nil, fmt.Errorf("it has no place for the offset column %q; use ONNX", parts.Offset)
	case parts.Exposure != "":
		return nil, fmt.Errorf("it has no place for the exposure column %q; use ONNX", parts.Exposure)
	}
	objective, parameters, err := objectiveOf(parts.Loss)
	if err != nil {
		return nil, err
	}
	columns, err := describeColumns(parts.Features)
	if err != nil {
		return nil, err
	}
	trees, err := interleave(model)
	if err != nil {
		return nil, err
	}
	blocks, sizes := make([][]byte, len(trees)), make([]string, len(trees))
	if err := peer.EachTree(len(trees), func(i int) (err error) {
		blocks[i], err = columns.encodeTree(i, &trees[i])
		sizes[i] = strconv.Itoa(len(blocks[i]))
		return err
	}); err != nil {
		return nil, err
	}
	pandas, err := json.Marshal(columns.pandas)
	// Version v3 is the one that every reader takes.
	return fmt.Appendf(nil, `tree
version=v3
num_class=%d
num_tree_per_iteration=%[1]d
label_index=0
max_feature_idx=%d
objective=%s
feature_names=%s
feature_infos=%s
tree_sizes=%s

%send of trees

parameters:
[boosting: gbdt]
[objective: %s]
[num_class: %[1]d]
%[9]s[categorical_feature: %s]

end of parameters

pandas_categorical:%s
`, len(parts.Constant), len(columns.names)-1, objective, strings.Join(columns.names, " "), strings.Join(columns.infos, " "), strings.Join(sizes, " "),
		bytes.Join(blocks, nil), strings.Fields(objective)[0], parameters, strings.Join(columns.categorical, ","), pandas), err
}

// objectiveOf names an objective with the loss's link, the loss's own if LightGBM has it.
func objectiveOf(l loss.Loss) (objective, parameters string, err error) {
	if softmax, ok := l.(loss.Softmax); ok {
		return fmt.Sprint("multiclass num_class:", softmax.Count), "", nil
	}
	if outputs := loss.Outputs(l); outputs > 1 {
		return "", "", fmt.Errorf("it has no link for the %d outputs of %s loss; use ONNX", outputs, l.Name())
	}
	switch l := l.(type) {
	case loss.Logistic:
		return "binary sigmoid:1", "", nil
	case loss.Absolute:
		return "regression_l1", "", nil
	case loss.Quantile:
		return "quantile", fmt.Sprintf("[alpha: %v]\n", l.OutputLevels()[0]), nil
	case loss.Huber:
		return "huber", optional("alpha", l.Threshold), nil
	case loss.Tweedie:
		return "tweedie", optional("tweedie_variance_power", l.Power), nil
	case loss.Poisson, loss.Gamma, loss.LambdaRank:
		return l.Name(), "", nil
	case loss.Cox:
		return "poisson", "", nil
	case loss.Expectile:
	case loss.Linked:
		return "", "", errors.New("it does not have the link of the model's own loss")
	}
	return "regression", "", nil
}

func optional(parameter string, value float64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprintf("[%s: %v]\n", parameter, value)
}

// interleave gives each output one tree a round, and puts the constant in its first.
func interleave(model *boost.Model) ([]tree.Tree, error) {
	constant := model.Parts().Constant
	byOutput, rounds := make([][]tree.Tree, len(constant)), 1
	for _, function := range model.Functions() {
		trees, ok := function.(tree.Trees)
		if !ok {
			return nil, fmt.Errorf("only trees can be written, and the model has %s functions", function.Kind())
		}
		for _, t := range trees {
			byOutput[t.Output] = append(byOutput[t.Output], t)
			rounds = max(rounds, len(byOutput[t.Output]))
		}
	}
	var all []tree.Tree
	for round := range rounds {
		for k, trees := range byOutput {
			t := tree.Tree{Leaves: []float64{0}, Rows: []float64{1}}
			if round < len(trees) {
				t = trees[round]
			}
			if round == 0 {
				t.Leaves = slices.Clone(t.Leaves)
				for leaf := range t.Leaves {
					t.Leaves[leaf] += constant[k]
				}
			}
			all = append(all, t)
		}
	}
	return all, nil
}

// columns is what the file says about a model's columns.
type columns struct {
	features                  data.Features
	names, infos, categorical []string
	codes                     []boost.Codes // nil unless the column is known only by codes
	pandas                    [][]json.RawMessage
}

func describeColumns(features data.Features) (*columns, error) {
	count := len(features.Columns())
	if count == 0 {
		return nil, errors.New("it needs at least one column")
	}
	c := &columns{features: features, codes: make([]boost.Codes, count), pandas: [][]json.RawMessage{}}
	for j := range count {
		feature, info := &features[j], "[-inf:inf]"
		if feature.Name == "" {
			return nil, errors.New("it needs a name for every column")
		}
		if feature.Kind == data.Text {
			codes := []string{"-1"}
			if known, coded := boost.CodesOf(feature); coded {
				c.codes[j], codes = known, append(codes, feature.Levels[:len(known)]...)
			} else {
				c.pandas = append(c.pandas, pandasValues(feature.Levels))
				for level := range feature.Levels {
					codes = append(codes, strconv.Itoa(level))
				}
			}
			info, c.categorical = strings.Join(codes, ":"), append(c.categorical, strconv.Itoa(j))
		}
		c.names, c.infos = append(c.names, boost.LightGBMName(feature.Name)), append(c.infos, info)
	}
	if err := data.CheckNames(c.names); err != nil {
		return nil, fmt.Errorf("with underscores for spaces, %w", err)
	}
	return c, nil
}

// pandasValues writes whole numbers as numbers, which is how pandas reads such a column.
func pandasValues(levels []string) []json.RawMessage {
	isText := slices.ContainsFunc(levels, func(level string) bool {
		number, err := strconv.Atoi(level)
		return err != nil || strconv.Itoa(number) != level
	})
	values := make([]json.RawMessage, len(levels))
	for i, level := range levels {
		if values[i] = []byte(level); isText {
			values[i], _ = json.Marshal(level) // any string can be written
		}
	}
	return values
}
