// Package recipe trains from settings as the command line and settings files
// give them: by name, and with a preset for whatever is left out.
package recipe

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// The presets.
const (
	Plain   = "plain"
	Default = "default"
	Best    = "best"
)

// Recipe is a run's settings. A nil or empty field is left to the preset.
// The tags are the one source of each setting's name, help text and aliases.
type Recipe struct {
	Preset    string   `json:"preset,omitempty" help:"plain (nothing automatic), default or best"`
	TimeLimit *float64 `json:"time_limit,omitempty" help:"seconds that the default or best preset may take"`
	Blend     []string `json:"blend,omitempty" help:"models to average in place of a search, each as WEIGHT:SETTING=VALUE:..."`

	Target        string   `json:"target,omitempty" alias:"label,label_column" help:"column to predict"`
	Weight        string   `json:"weight,omitempty" alias:"weight_column" help:"column of row weights"`
	Offset        string   `json:"offset,omitempty" alias:"base_margin,init_score" help:"column added to the score"`
	Exposure      string   `json:"exposure,omitempty" help:"column whose logarithm is added to the score"`
	Group         string   `json:"group,omitempty" alias:"group_column" help:"column of rows that belong together: queries, or units to keep whole in folds"`
	Event         string   `json:"event,omitempty" help:"column that is 1 for an event and 0 for censoring (cox)"`
	Time          string   `json:"time,omitempty" help:"column that orders the rows for time-ordered folds"`
	Drop          []string `json:"drop,omitempty" alias:"ignore_column" help:"columns to ignore"`
	Categorical   []string `json:"categorical,omitempty" alias:"categorical_feature,cat_features" help:"columns to treat as categories"`
	PositiveClass string   `json:"positive_class,omitempty" help:"class whose log-odds are modelled (default: the last in order)"`
	ClassWeight   []string `json:"class_weight,omitempty" help:"balanced, or CLASS=WEIGHT,..."`

	Loss           string    `json:"loss,omitempty" alias:"objective,loss_function" help:"squared absolute huber quantile expectile poisson gamma tweedie logistic softmax lambdarank cox (default: from the labels)"`
	Quantile       []float64 `json:"quantile,omitempty" alias:"quantile_alpha,expectile" help:"levels of quantile or expectile loss"`
	TweediePower   *float64  `json:"tweedie_power,omitempty" alias:"tweedie_variance_power" help:"variance power of tweedie loss (default 1.5)"`
	HuberThreshold *float64  `json:"huber_threshold,omitempty" help:"fixed threshold of huber loss (default: follows the residuals)"`

	Learner      string   `json:"learner,omitempty" help:"tree stump linear ridge componentwise spline linear-leaf; a,b keeps the better each round; a+b runs a, then b"`
	Rounds       *int     `json:"rounds,omitempty" alias:"n_estimators,num_iterations,num_boost_round,num_round,num_rounds,iterations,num_trees" help:"exactly this many rounds (with --valid, at most)"`
	LearningRate *float64 `json:"learning_rate,omitempty" alias:"eta,shrinkage_rate" help:"factor on every round"`
	Direction    string   `json:"direction,omitempty" help:"gradient or newton"`
	LineSearch   string   `json:"line_search,omitempty" help:"round, leaf or none"`
	Metric       string   `json:"metric,omitempty" alias:"eval_metric" help:"metric that chooses the round"`
	Patience     *int     `json:"patience,omitempty" alias:"early_stopping_rounds,early_stopping_round" help:"stop after this many rounds without a new best (0: never)"`
	Stop         string   `json:"stop,omitempty" help:"aic keeps the round of least corrected AIC (linear learners)"`
	RowFraction  *float64 `json:"row_fraction,omitempty" alias:"subsample,bagging_fraction" help:"share of the rows that each round fits"`
	Sampling     string   `json:"sampling,omitempty" help:"how rows are drawn: uniform, or gradient to favour large gradients"`
	NoIntercept  bool     `json:"no_intercept,omitempty" help:"start from zero, and do not centre the columns"`
	Seed         uint64   `json:"seed,omitempty" alias:"random_state,random_seed" help:"seed of every random choice"`

	Leaves             *int     `json:"leaves,omitempty" learner:"some" alias:"num_leaves,max_leaves,max_leaf_nodes" help:"most leaves in a tree"`
	MaxDepth           *int     `json:"max_depth,omitempty" learner:"some" alias:"depth" help:"most splits from root to leaf (0: no limit)"`
	MinLeafRows        *int     `json:"min_leaf_rows,omitempty" learner:"some" alias:"min_data_in_leaf,min_child_samples,min_samples_leaf" help:"fewest rows in a leaf"`
	Bins               *int     `json:"bins,omitempty" learner:"some" alias:"max_bin,max_bins" help:"most bins for a column's values"`
	L1                 *float64 `json:"l1,omitempty" learner:"some" alias:"lambda_l1,reg_alpha" help:"L1 penalty on leaf values"`
	L2                 *float64 `json:"l2,omitempty" learner:"some" alias:"lambda_l2,reg_lambda,l2_leaf_reg,l2_regularization" help:"L2 penalty on leaf values, and ridge's lambda"`
	MinGain            *float64 `json:"min_gain,omitempty" learner:"some" alias:"min_gain_to_split,min_split_gain,min_split_loss" help:"least gain of a split"`
	ColumnFraction     *float64 `json:"column_fraction,omitempty" learner:"some" alias:"colsample_bytree,feature_fraction" help:"share of the columns that each tree may use"`
	NodeColumnFraction *float64 `json:"node_column_fraction,omitempty" learner:"some" alias:"colsample_bynode,feature_fraction_bynode" help:"share of the tree's columns that each node may use"`
	RandomSplits       *bool    `json:"random_splits,omitempty" learner:"some" alias:"extra_trees" help:"try one random threshold for each column"`
	CategoryPenalty    *float64 `json:"category_penalty,omitempty" learner:"some" help:"gain that a category split pays for each level"`
	LevelScores        *bool    `json:"level_scores,omitempty" learner:"some" help:"let trees use each category's size and mean label (default and best presets)"`
	NoScale            bool     `json:"no_scale,omitempty" learner:"some" help:"do not standardise the columns of a linear learner"`
	Monotone           []string `json:"monotone,omitempty" learner:"all" help:"COLUMN=+1 or COLUMN=-1,...: the score may only rise, or fall, with it"`
	Interactions       string   `json:"interactions,omitempty" learner:"all" alias:"interaction_constraints" help:"sets of columns that may share a branch, as a,b;c,d"`
}

// Setting describes one field of a recipe.
type Setting struct {
	// Name is as in a settings file. The flag has hyphens for its underscores.
	Name    string
	Aliases []string
	Help    string
	// Value is the field itself.
	Value reflect.Value
	// learners says whether "some" or "all" of the learners must know the setting.
	learners string
}

// Flag is the setting's name as messages and the command line spell it.
func (s Setting) Flag() string { return strings.ReplaceAll(s.Name, "_", "-") }

// Settings lists the recipe's fields.
func (r *Recipe) Settings() []Setting {
	value := reflect.ValueOf(r).Elem()
	settings := make([]Setting, value.NumField())
	for i := range settings {
		tag := value.Type().Field(i).Tag
		name, _, _ := strings.Cut(tag.Get("json"), ",")
		aliases := strings.FieldsFunc(tag.Get("alias"), func(r rune) bool { return r == ',' })
		settings[i] = Setting{name, aliases, tag.Get("help"), value.Field(i), tag.Get("learner")}
	}
	return settings
}

// Over returns base with every setting that r gives.
func (r Recipe) Over(base Recipe) Recipe {
	under := base.Settings()
	for i, setting := range r.Settings() {
		if !setting.Value.IsZero() {
			under[i].Value.Set(setting.Value)
		}
	}
	return base
}

// Resuming returns the saved recipe of a run with r's round count and patience.
// It refuses any other change, which would make it a different run.
func (r Recipe) Resuming(saved json.RawMessage) (Recipe, error) {
	if saved == nil {
		return r, nil
	}
	var earlier Recipe
	if err := json.Unmarshal(saved, &earlier); err != nil {
		return r, fmt.Errorf("the settings in the model to resume are damaged: %w", err)
	}
	merged := r.Over(earlier)
	earlier.Rounds, earlier.Patience, earlier.TimeLimit = merged.Rounds, merged.Patience, merged.TimeLimit
	before := earlier.Settings()
	for i, setting := range merged.Settings() {
		if !reflect.DeepEqual(setting.Value.Interface(), before[i].Value.Interface()) {
			return r, fmt.Errorf("%s differs from the run being resumed; leave it out, or add rounds with other settings by init", setting.Flag())
		}
	}
	return merged, nil
}

func set[T any](field *T, given *T) {
	if given != nil {
		*field = *given
	}
}
