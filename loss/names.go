package loss

import "fmt"

// Options are the settings that some of the named losses take. Nil is not given.
type Options struct {
	// Levels are those of quantile or expectile loss.
	Levels []float64
	// Power is Tweedie's, and Threshold fixes Huber's.
	Power, Threshold *float64
}

// ByName returns a built-in loss. An empty name gives nil, which leaves the
// choice to the labels.
func ByName(name string, _ Options) (Loss, error) {
	switch name {
	case "":
		return nil, nil
	case "squared":
		return Squared{}, nil
	case "logistic", "binary":
		return Logistic{}, nil
	case "softmax":
		return Softmax{}, nil
	}
	return nil, fmt.Errorf("unknown loss %q", name)
}
