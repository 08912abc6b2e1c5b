package loss

import (
	"fmt"
	"math"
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

// FindMetric returns the named metric, or says why it does not suit the loss.
// "loss" is always the mean of the loss itself.
func FindMetric(name string, l Loss) (Metric, error) {
	all := append(DefaultMetrics(l), Metric{Name: "loss", Measure: (*Objective).Mean})
	names := make([]string, len(all))
	for i, metric := range all {
		if names[i] = metric.Name; strings.EqualFold(metric.Name, strings.TrimSpace(name)) {
			return metric, nil
		}
	}
	return Metric{}, fmt.Errorf("no metric %q for %s loss; choose from %s", name, l.Name(), strings.Join(names, ", "))
}

// DefaultMetrics returns the metrics usually reported for a loss, the main one first.
func DefaultMetrics(l Loss) []Metric {
	if _, ok := l.(Classifier); ok {
		return []Metric{{Name: "log_loss", Measure: (*Objective).Mean}}
	}
	return []Metric{{Name: "rmse", Measure: func(o *Objective) float64 { return math.Sqrt(2 * o.Mean()) }}}
}
