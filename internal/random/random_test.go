package random_test

import (
	"slices"
	"testing"

	"github.com/coppice-ml/coppice/internal/random"
)

func TestForksAreEvenAndIndependent(t *testing.T) {
	const draws, side = 64000, 8
	var cells [side * side]float64
	a, b := random.Stream(0).Fork(0), random.Stream(0).Fork(1)
	for i := range draws {
		cells[side*int(side*a.Uniform(i))+b.Below(side, i)]++
	}
	var chiSquared float64
	for _, count := range cells {
		const expected = draws / side / side
		chiSquared += (count - expected) * (count - expected) / expected
	}
	if chiSquared < 30 || chiSquared > 110 {
		t.Errorf("χ² is %v on 63 degrees of freedom", chiSquared)
	}
}

func TestPermutationHasEveryNumberOnce(t *testing.T) {
	order := random.Stream(3).Permutation(100)
	distinct := slices.Compact(slices.Sorted(slices.Values(order)))
	if slices.IsSorted(order) || len(distinct) != 100 || distinct[99] != 99 {
		t.Errorf("got %v", order)
	}
}
