package loss

import "fmt"

// LineSearch says how a round's multiplier is chosen.
type LineSearch string

// The line searches. The zero value lets the loss choose.
const (
	// Round finds one multiplier for the whole step.
	Round LineSearch = "round"
	// Leaf finds the best value of every leaf.
	Leaf LineSearch = "leaf"
	// None takes the step as it was fitted.
	None LineSearch = "none"
)

// Check refuses an unknown line search.
func (s LineSearch) Check() error {
	if s != "" && s != Round && s != Leaf && s != None {
		return fmt.Errorf("line-search must be round, leaf or none, not %q", string(s))
	}
	return nil
}

// Resolve returns the search to use on a step, which may have leaves or not, or
// says why the one asked for cannot be.
func (s LineSearch) Resolve(_ Loss, hasLeaves bool) (LineSearch, error) {
	switch {
	case s == Leaf && !hasLeaves:
		return s, fmt.Errorf("the leaf line search needs a learner with constant leaves; use round")
	case s == "":
		return Round, nil
	}
	return s, s.Check()
}

// CheckRows says why a loss cannot be used with or without groups, events and
// an exposure, or across ranks.
func CheckRows(l Loss, groups, events, exposure bool, _ int) error {
	switch {
	case events:
		return fmt.Errorf("an event column has no meaning under %s loss", l.Name())
	case exposure:
		return fmt.Errorf("an exposure needs a loss with a log link, not %s", l.Name())
	}
	return nil
}
