package slot

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// model is a Set as one flag for each slot.
type model [Count]bool

// randomSet draws its bounds from few slots, so that ranges often touch each other and both ends.
func randomSet(r *rand.Rand) (Set, *model) {
	bounds := []ID{0, 1, 2, 3, 4, 5, 100, 101, 102, Count - 3, Count - 2, Count - 1}
	var ranges []Range
	var m model
	for range r.IntN(5) {
		first := r.IntN(len(bounds))
		next := Range{bounds[first], bounds[min(first+r.IntN(4), len(bounds)-1)]}
		for id := next.First; id <= next.Last; id++ {
			m[id] = true
		}
		ranges = append(ranges, next)
	}
	return NewSet(ranges...), &m
}

func checkSet(t *testing.T, s Set, has func(ID) bool) {
	t.Helper()
	var want []ID
	for id := range ID(Count) {
		if s.Has(id) != has(id) {
			t.Fatalf("%v is wrong about %d", s, id)
		} else if has(id) {
			want = append(want, id)
		}
	}
	if s.Len() != len(want) || !slices.Equal(slices.Collect(s.All()), want) {
		t.Fatalf("%v does not list its %d slots", s, len(want))
	}
	for i, r := range s {
		if r.First > r.Last || i > 0 && r.First <= s[i-1].Last+1 {
			t.Fatalf("%v has ranges that are empty or touch", s)
		}
	}
}

func TestSetAgainstModel(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		a, inA := randomSet(r)
		b, inB := randomSet(r)
		checkSet(t, a.Union(b), func(id ID) bool { return inA[id] || inB[id] })
		checkSet(t, a.Without(b), func(id ID) bool { return inA[id] && !inB[id] })
		checkSet(t, a.Intersect(b), func(id ID) bool { return inA[id] && inB[id] })
		checkSet(t, a, func(id ID) bool { return inA[id] })
	}
}

func TestSetString(t *testing.T) {
	for want, s := range map[string]Set{"": nil, "7": Only(7), "0-16383": Every(), "0-5460 7000": NewSet(Range{7000, 7000}, Range{0, 5460})} {
		if s.String() != want {
			t.Errorf("got %q, want %q", s, want)
		}
	}
}
