// Package lightgbm reads and writes LightGBM's text models.
package lightgbm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/coppice-ml/coppice/boost"
	"github.com/coppice-ml/coppice/boost/interop/internal/peer"
	"github.com/coppice-ml/coppice/loss"
)

// The lines that divide a file.
const (
	treeStart     = "\nTree="
	treesEnd      = "\nend of trees"
	parametersEnd = "\nend of parameters"
	pandasStart   = "\npandas_categorical:"
)

// Decode reads a model of version v3 or v4 from the contents of its file.
func Decode(text []byte) (*boost.Model, error) {
	model, err := decode(string(text))
	if err != nil {
		return nil, peer.Explain(boost.FromLightGBM, err)
	}
	return model, nil
}

// footer is what follows the trees.
type footer string

// parameter returns a training setting, or "".
func (f footer) parameter(name string) string {
	_, rest, _ := strings.Cut(string(f), "\n["+name+": ")
	value, _, _ := strings.Cut(rest, "]")
	return value
}

// isWhole allows a file to stop after its parameters, as LightGBM's own program writes it.
func (f footer) isWhole() bool {
	return strings.Contains(string(f), pandasStart) || strings.HasSuffix(strings.TrimSpace(string(f)), parametersEnd)
}

func decode(text string) (*boost.Model, error) {
	body, rest, ended := strings.Cut(text, treesEnd)
	blocks, foot := strings.Split(body, treeStart), footer(rest)
	head, blocks := parseFields(blocks[0]), blocks[1:]
	if version := head.values["version"]; ended && version != "v3" && version != "v4" {
		return nil, peer.Unsupportedf("its version is %.20q, not v3 or v4; load it in a current LightGBM and save it again", version)
	}
	outputs, features := head.integer("num_tree_per_iteration"), head.integer("max_feature_idx")+1
	switch bare := strings.TrimSpace(rest) == ""; {
	case !ended || !bare && !foot.isWhole():
		return nil, errors.New("it ends too soon")
	case head.err != nil:
		return nil, head.err
	case head.has("tree_sizes") && len(head.words("tree_sizes")) != len(blocks):
		return nil, fmt.Errorf("it has %d of its %d trees", len(blocks), len(head.words("tree_sizes")))
	case outputs < 1 || outputs > loss.MaxClasses || len(blocks)%outputs != 0:
		return nil, fmt.Errorf("%d trees cannot be in rounds of %d", len(blocks), outputs)
	case len(head.words("feature_names")) != features || len(head.words("feature_infos")) != features:
		return nil, fmt.Errorf("it does not name and describe its %d features", features)
	}
	draft := peer.Draft{Origin: boost.FromLightGBM, Constant: make([]float64, outputs)}
	var (
		factor float64
		err    error
	)
	if draft.Loss, factor, err = readObjective(head.words("objective"), outputs, foot); err != nil {
		return nil, err
	}
	if head.has("average_output") {
		factor /= float64(len(blocks) / outputs)
	}
	trees := make([]peer.Tree, len(blocks))
	if err := peer.EachTree(len(trees), func(i int) (err error) {
		trees[i], err = readTree(parseFields(blocks[i]))
		trees[i].Output = i % outputs
		trees[i].Scale(factor)
		return err
	}); err != nil {
		return nil, err
	}
	if !foot.isWhole() && slices.ContainsFunc(trees, func(t peer.Tree) bool { return len(t.Sets) > 0 }) {
		return nil, errors.New("it ends before its categories")
	}
	if draft.Columns, err = peer.Columns(draft.Origin, features, head.words("feature_names")); err != nil {
		return nil, err
	}
	if err := readCategories(draft.Columns, head.words("feature_infos"), foot); err != nil {
		return nil, err
	}
	draft.Rounds = slices.Collect(slices.Chunk(trees, outputs))
	return draft.Model()
}

// lossNames gives, for each objective, the nearest loss that has the same link.
var lossNames = map[string]string{
	"": "squared", "custom": "squared", "regression": "squared",
	"regression_l1": "absolute", "mape": "absolute", "huber": "huber", "fair": "huber", "quantile": "quantile",
	"poisson": "poisson", "gamma": "gamma", "tweedie": "tweedie",
	"binary": "logistic", "cross_entropy": "logistic", "multiclass": "softmax",
	"lambdarank": "lambdarank", "rank_xendcg": "lambdarank",
}

// readObjective also returns the factor between a raw score and what the link takes.
func readObjective(words []string, outputs int, foot footer) (l loss.Loss, factor float64, err error) {
	objective, factor := "", 1.0
	if len(words) > 0 {
		objective, words = words[0], words[1:]
	}
	name, known := lossNames[objective]
	if !known {
		return nil, 0, peer.Unsupportedf("the objective %.40q is not supported", objective)
	}
	for _, word := range words {
		switch key, value, _ := strings.Cut(word, ":"); {
		case key == "num_class" && value == strconv.Itoa(outputs):
		case key == "sigmoid" && objective == "binary":
			if factor, err = strconv.ParseFloat(value, 64); err != nil || !(factor > 0) {
				return nil, 0, fmt.Errorf("the sigmoid cannot be %.40q", value)
			}
		default:
			return nil, 0, peer.Unsupportedf("the objective's option %.40q is not supported", word)
		}
	}
	if name == "softmax" {
		return loss.Softmax{Count: outputs}, factor, nil
	}
	if outputs > 1 {
		return nil, 0, peer.Unsupportedf("it has %d outputs without the multiclass objective", outputs)
	}
	var options loss.Options
	if alpha, err := strconv.ParseFloat(foot.parameter("alpha"), 64); err == nil && objective == "quantile" {
		options.Levels = []float64{alpha}
	} else if err == nil && objective == "huber" {
		options.Threshold = &alpha
	}
	if power, err := strconv.ParseFloat(foot.parameter("tweedie_variance_power"), 64); err == nil && objective == "tweedie" {
		if options.Power = &power; power == 1 {
			return loss.Poisson{}, factor, nil
		}
	}
	l, err = loss.ByName(name, options)
	return l, factor, err
}
