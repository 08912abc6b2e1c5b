package loss

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Options are the settings that some of the named losses take. Nil is not given.
type Options struct {
	// Levels are those of quantile or expectile loss, in any order.
	Levels []float64
	// Power is Tweedie's, and Threshold fixes Huber's.
	Power, Threshold *float64
}

// builtIn lists each loss with the names that LightGBM, XGBoost, CatBoost and
// scikit-learn have for it.
var builtIn = []struct {
	loss    Loss
	aliases string
}{
	{Squared{}, "regression regression_l2 l2 mse mean_squared_error rmse l2_root root_mean_squared_error reg:squarederror reg:linear squared_error"},
	{Absolute{}, "regression_l1 l1 mae mean_absolute_error reg:absoluteerror absolute_error"},
	{Huber{}, ""},
	{Quantile{}, "pinball reg:quantileerror multiquantile"},
	{Expectile{}, "reg:expectileerror"},
	{Poisson{}, "count:poisson"},
	{Gamma{}, "reg:gamma"},
	{Tweedie{}, "reg:tweedie"},
	{Logistic{}, "binary binary:logistic logloss"},
	{Softmax{}, "multiclass multi:softmax multi:softprob"},
	{LambdaRank{}, "rank:ndcg lambdamart"},
	{Cox{}, "survival:cox"},
}

// Names lists the built-in losses.
func Names() []string {
	names := make([]string, len(builtIn))
	for i, entry := range builtIn {
		names[i] = entry.loss.Name()
	}
	return names
}

// ByName returns a built-in loss, and refuses an option that it would ignore.
// An empty name gives quantile loss if there are levels, and otherwise nil, which
// leaves the choice to the labels.
func ByName(name string, options Options) (Loss, error) {
	if name = strings.ToLower(strings.TrimSpace(name)); name == "" && len(options.Levels) > 0 {
		name = Quantile{}.Name()
	}
	if name == "" {
		return nil, options.refuse("")
	}
	for _, entry := range builtIn {
		if name == entry.loss.Name() || slices.Contains(strings.Fields(entry.aliases), name) {
			return options.apply(entry.loss)
		}
	}
	return nil, fmt.Errorf("unknown loss %q; choose from %s", name, strings.Join(Names(), ", "))
}

func (o Options) apply(l Loss) (Loss, error) {
	var err error
	levels := slices.Sorted(slices.Values(orMiddle(o.Levels)))
	switch l.(type) {
	case Quantile:
		l, o.Levels, err = Quantile{levels}, nil, checkLevels(l.Name(), levels)
	case Expectile:
		l, o.Levels, err = Expectile{levels}, nil, checkLevels(l.Name(), levels)
	case Tweedie:
		power := usualPower
		if o.Power != nil {
			power = *o.Power
		}
		l, o.Power, err = Tweedie{Power: power}, nil, checkPower(power)
	case Huber:
		if o.Threshold != nil {
			fixed := Huber{*o.Threshold}
			if l, o.Threshold, err = fixed, nil, fixed.Check(); fixed.Threshold == 0 {
				err = errors.New("huber-threshold must be above 0; leave it out to follow the residuals")
			}
		}
	}
	if err = cmp.Or(err, o.refuse(l.Name())); err != nil {
		return nil, err
	}
	return l, nil
}

// refuse names an option that is still set.
func (o Options) refuse(lossName string) error {
	var option, owner string
	switch {
	case len(o.Levels) > 0:
		option, owner = "quantile", "quantile or expectile"
	case o.Power != nil:
		option, owner = "tweedie-power", "tweedie"
	case o.Threshold != nil:
		option, owner = "huber-threshold", "huber"
	default:
		return nil
	}
	if lossName == "" {
		return fmt.Errorf("%s is a setting of %s loss; choose that loss, or leave it out", option, owner)
	}
	return fmt.Errorf("%s is a setting of %s loss, not of %s; leave it out", option, owner, lossName)
}
