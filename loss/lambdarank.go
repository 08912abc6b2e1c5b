package loss

import "fmt"

func init() { Register[LambdaRank]() }

// MaxRelevance is the highest label of a ranking. A row's gain is 2^label - 1.
const MaxRelevance = 31

// LambdaRank orders the rows of each of Rows.Groups by relevance. It has
// gradients but no value, so it takes a fixed step. Its mean is 1 - NDCG.
type LambdaRank struct{ rowsTogether }

// Name is "lambdarank".
func (LambdaRank) Name() string { return "lambdarank" }

// CheckLabel refuses a relevance out of range.
func (LambdaRank) CheckLabel(label float64) error {
	if label < 0 || label > MaxRelevance {
		return fmt.Errorf("lambdarank loss needs relevance grades from 0 to %d, not %v", MaxRelevance, label)
	}
	return nil
}
