package loss

import "fmt"

func init() { Register[Cox]() }

// Cox is minus the log partial likelihood of proportional hazards, with Breslow's
// rule for ties. Labels are times, and Rows.Events says which are not censored.
type Cox struct{ rowsTogether }

// Name is "cox".
func (Cox) Name() string { return "cox" }

// Link gives the relative hazard.
func (Cox) Link(scores [][]float64) { logLink{}.Link(scores) }

// CheckLabel refuses a negative time.
func (Cox) CheckLabel(label float64) error {
	if label < 0 {
		return fmt.Errorf("cox loss needs times of at least 0, not %v; mark a censored row with 0 in the event column", label)
	}
	return nil
}
