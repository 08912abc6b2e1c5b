package loss

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Metric is a measure of a model's scores.
type Metric struct {
	Name           string
	HigherIsBetter bool
	// Measure returns the metric at the objective's scores, which must be
	// refreshed, or NaN where it is undefined.
	Measure func(*Objective) float64
}

type measure = func(*Objective) float64

// metricKind is a metric before it is fitted to a loss.
type metricKind struct {
	name, aliases string
	higher        bool
	// bind returns nil if the metric does not suit the loss.
	bind func(l Loss) measure
	// bindAt is for a name that is followed by @ and a number; nil if none may be.
	bindAt func(l Loss, number float64) (measure, error)
}

var metricKinds = []metricKind{
	{name: "rmse", aliases: "l2_root root_mean_squared_error", bind: rootMeanSquaredError},
	{name: "mse", aliases: "l2 mean_squared_error", bind: meanSquaredError},
	{name: "mae", aliases: "l1 mean_absolute_error", bind: meanAbsoluteError},
	{name: "mape", aliases: "mean_absolute_percentage_error", bind: meanRelativeError},
	{name: "r2", aliases: "r2_score r_squared", higher: true, bind: explainedShare},
	{name: "pinball", aliases: "quantile mean_pinball_loss", bind: pinball, bindAt: pinballAt},
	{name: "poisson_deviance", aliases: "poisson poisson_nloglik mean_poisson_deviance", bind: devianceOf(Poisson{})},
	{name: "gamma_deviance", aliases: "gamma gamma_nloglik mean_gamma_deviance", bind: devianceOf(Gamma{})},
	{name: "tweedie_deviance", aliases: "tweedie tweedie_nloglik mean_tweedie_deviance", bind: tweedieDeviance, bindAt: tweedieDevianceAt},
	{name: "log_loss", aliases: "logloss binary_logloss multi_logloss mlogloss cross_entropy", bind: logLoss},
	{name: "accuracy", aliases: "accuracy_score", higher: true, bind: forClasses(averaged(hits))},
	{name: "error", aliases: "binary_error multi_error merror", bind: forClasses(averaged(misses))},
	{name: "auc", aliases: "roc_auc roc_auc_ovr", higher: true, bind: forClasses(eachClass(areaUnderROC))},
	{name: "average_precision", aliases: "aucpr prauc pr_auc", higher: true, bind: forClasses(eachClass(averagePrecision))},
	{name: "brier", aliases: "brier_score brier_score_loss brierscore", bind: forClasses(averaged(brierTerms))},
	{name: "ndcg", aliases: "ndcg_score", higher: true, bind: wholeNDCG, bindAt: ndcgAt},
	{name: "concordance", aliases: "c_index cindex concordance_index", higher: true, bind: concordance},
	{name: "loss", bind: func(Loss) measure { return (*Objective).Mean }},
}

// FindMetric returns the named metric, or says why it does not suit the loss.
// "loss" is always the mean of the loss itself. A number after @ is NDCG's cutoff,
// the pinball loss's level or the Tweedie deviance's power.
func FindMetric(name string, l Loss) (Metric, error) {
	word, after, hasNumber := strings.Cut(strings.ToLower(strings.TrimSpace(name)), "@")
	word = strings.ReplaceAll(word, "-", "_")
	at := slices.IndexFunc(metricKinds, func(kind metricKind) bool {
		return word == kind.name || slices.Contains(strings.Fields(kind.aliases), word)
	})
	if at < 0 && (word == l.Name() || word == l.Name()+"_nloglik") {
		return FindMetric("loss", l)
	}
	if at < 0 {
		return Metric{}, noMetric(name, l)
	}
	kind := metricKinds[at]
	metric := Metric{kind.name, kind.higher, kind.bind(l)}
	if hasNumber {
		number, err := strconv.ParseFloat(after, 64)
		switch {
		case kind.bindAt == nil:
			err = errors.New("it takes no number after @")
		case err != nil:
			err = errors.New("a number must follow the @")
		default:
			metric.Name += "@" + strconv.FormatFloat(number, 'f', -1, 64)
			metric.Measure, err = kind.bindAt(l, number)
		}
		if err != nil {
			return Metric{}, fmt.Errorf("metric %q: %w", name, err)
		}
	}
	if metric.Measure == nil {
		return Metric{}, noMetric(name, l)
	}
	return metric, nil
}

func noMetric(name string, l Loss) error {
	var names []string
	for _, kind := range metricKinds {
		if kind.bind(l) != nil {
			names = append(names, kind.name)
		}
	}
	return fmt.Errorf("no metric %q for %s loss; choose from %s", name, l.Name(), strings.Join(names, ", "))
}

// DefaultMetrics returns the metrics usually reported for a loss. The first is
// cheap and comparable from round to round, and chooses the round in early stopping.
func DefaultMetrics(l Loss) []Metric {
	var metrics []Metric
	for _, name := range strings.Fields(usualMetrics(l)) {
		if metric, err := FindMetric(name, l); err == nil {
			metrics = append(metrics, metric)
		}
	}
	return metrics
}

// usualMetrics may list some that do not suit the loss.
func usualMetrics(l Loss) string {
	const errors, classes = " rmse mae r2", " accuracy auc average_precision brier"
	switch l := l.(type) {
	case Squared:
		return errors
	case Absolute:
		return "mae rmse r2"
	case Huber:
		if l.Threshold == 0 {
			return "mae rmse r2" // its own value moves with the threshold
		}
	case Quantile:
		return "pinball" + errors
	case Poisson, Gamma, Tweedie:
		return l.Name() + "_deviance" + errors
	case Logistic, Softmax:
		return "log_loss" + classes
	case LambdaRank:
		return "ndcg@10 ndcg@1 ndcg@3 ndcg@5 ndcg"
	case Cox:
		return "loss concordance"
	case Classifier:
		return "loss log_loss" + classes
	}
	return "loss" + errors
}

func wholeNDCG(l Loss) measure {
	measure, _ := ndcgAt(l, everyRank)
	return measure
}

func ndcgAt(l Loss, cutoff float64) (measure, error) {
	if !(cutoff >= 1 && cutoff <= everyRank) || cutoff != math.Trunc(cutoff) {
		return nil, errors.New("the cutoff must be a whole number of rows, at least 1")
	}
	if _, survival := l.(Cox); survival || Outputs(l) > 1 {
		return nil, nil
	}
	return func(o *Objective) float64 {
		if o.gauged().everyRow().Groups == nil {
			return math.NaN()
		}
		return o.byQuery().ndcg(gathered(o, o.Scores[0]), int(cutoff), nil)
	}, nil
}
