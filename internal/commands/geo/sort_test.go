package geo

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortsAgreeWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for size := 1; size < 400; size++ {
		items, distinct := make([]ranked, size), 1+r.IntN(size)
		for i := range items {
			items[i] = ranked{float64(r.IntN(distinct)), i}
		}
		want := slices.Clone(items)
		slices.SortStableFunc(want, func(a, b ranked) int { return cmp.Compare(a.key, b.key) })
		for _, depth := range []int{1, 100} {
			first, count := slices.Clone(items), 1+r.IntN(size)
			quicksort(first, count, depth, func() {})
			if !slices.EqualFunc(first[:count], want[:count], func(a, b ranked) bool { return a.key == b.key }) {
				t.Fatalf("the first %d of %d are wrong at depth %d", count, size, depth)
			}
		}
		if sortStable(items, func() {}); !slices.Equal(items, want) {
			t.Fatalf("%d items are out of order", size)
		}
	}
}
