package loss

import (
	"errors"
	"fmt"
)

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
func (s LineSearch) Resolve(l Loss, hasLeaves bool) (LineSearch, error) {
	usual := Round
	switch l.(type) {
	case LambdaRank:
		if s == Round || s == Leaf {
			return s, fmt.Errorf("lambdarank loss has no value for the %s line search to minimise; leave line-search out", s)
		}
		usual = None
	case Cox:
		if s == Leaf {
			return s, errors.New("under cox loss each leaf's best value depends on the others, so there is no leaf line search; use round")
		}
	case kinked, Huber:
		if hasLeaves {
			usual = Leaf
		}
	}
	switch {
	case s == Leaf && !hasLeaves:
		return s, errors.New("the leaf line search needs a learner with constant leaves; use round")
	case s == "":
		return usual, nil
	}
	return s, s.Check()
}

// CheckRows says why a loss cannot be used with or without groups, events and
// an exposure, or on so many ranks.
func CheckRows(l Loss, groups, events, exposure bool, ranks int) error {
	_, ranking := l.(LambdaRank)
	_, survival := l.(Cox)
	_, logLinked := l.(LogLinked)
	switch {
	case ranking && !groups:
		return errors.New("lambdarank loss needs a group column, which says what query each row belongs to")
	case survival && !events:
		return errors.New("cox loss needs an event column, which is 1 for an event and 0 for censoring")
	case events && !survival:
		return fmt.Errorf("an event column has no meaning under %s loss; use cox loss", l.Name())
	case exposure && !logLinked:
		return fmt.Errorf("an exposure needs poisson, gamma or tweedie loss, not %s; an offset suits any loss", l.Name())
	case ranks > 1 && (ranking || survival):
		return fmt.Errorf("%s loss compares rows with each other, so it cannot be shared among %d processes; train in one", l.Name(), ranks)
	}
	return nil
}
