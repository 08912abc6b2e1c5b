package tree

// separate bounds the two sides of a monotone split by a pivot between them.
func separate(sign int, pivot float64, leftLower, leftUpper, rightLower, rightUpper *float64) {
	if sign > 0 {
		*leftUpper, *rightLower = pivot, pivot
	} else {
		*leftLower, *rightUpper = pivot, pivot
	}
}

// monotoneTree makes a tree's leaf values keep the constraints, whatever
// search chose them.
type monotoneTree struct {
	*Tree
	constraints []constraint
	weights     []float64 // of the leaves
}

func (t monotoneTree) enforce(node int32, lower, upper float64) {
	if node < 0 {
		t.Leaves[^node] = min(max(t.Leaves[^node], lower), upper)
		return
	}
	s := &t.Splits[node]
	leftLower, leftUpper, rightLower, rightUpper := lower, upper, lower, upper
	if sign := t.constraints[s.Feature].monotone; sign != 0 {
		leftSum, leftWeight := t.total(s.Left)
		rightSum, rightWeight := t.total(s.Right)
		left, right := leftSum/leftWeight, rightSum/rightWeight
		pivot := (left + right) / 2
		if float64(sign)*(right-left) < 0 {
			pivot = (leftSum + rightSum) / (leftWeight + rightWeight)
		}
		separate(sign, min(max(pivot, lower), upper), &leftLower, &leftUpper, &rightLower, &rightUpper)
	}
	t.enforce(s.Left, leftLower, leftUpper)
	t.enforce(s.Right, rightLower, rightUpper)
}

func (t monotoneTree) total(node int32) (sum, weight float64) {
	if node < 0 {
		weight = max(t.weights[^node], smallestGradientSize)
		return float64(weight * t.Leaves[^node]), weight
	}
	leftSum, leftWeight := t.total(t.Splits[node].Left)
	rightSum, rightWeight := t.total(t.Splits[node].Right)
	return leftSum + rightSum, leftWeight + rightWeight
}
