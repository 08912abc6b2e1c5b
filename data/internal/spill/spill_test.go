package spill

import (
	"slices"
	"testing"
)

func TestValuesComeBackFromMemoryAndFile(t *testing.T) {
	store := NewStore(100)
	var (
		block  Block
		floats []Ref[float64]
		texts  []Texts
	)
	for i := range 10 {
		texts = append(texts, PutTexts(&block, []string{"a", "", string(rune('k' + i))}))
		floats = append(floats, Put(&block, []float64{float64(i), 0.5}))
		if store.Commit(&block); store.Err() != nil {
			t.Fatal(store.Err())
		}
	}
	if floats[0].place.store != nil || floats[9].place.store == nil {
		t.Error("the first block should be in memory, and the last in the file")
	}
	for i := range floats {
		if got, err := floats[i].Get(new([]float64)); err != nil || !slices.Equal(got, []float64{float64(i), 0.5}) {
			t.Errorf("block %d: got %v, %v", i, got, err)
		}
		if got, err := texts[i].Get(); err != nil || !slices.Equal(got, []string{"a", "", string(rune('k' + i))}) {
			t.Errorf("block %d: got %q, %v", i, got, err)
		}
	}
	if err := store.Close(); err != nil {
		t.Error(err)
	}
}
