package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/slot"
)

// deal gives out ranges at random, and with gaps leaves some unowned.
func deal(r *rand.Rand, shards int, gaps bool) []slot.Set {
	held, longest := make([]slot.Set, shards), 200+r.IntN(8000)
	for first := 0; first < slot.Count; {
		last := min(first+r.IntN(longest), slot.Count-1)
		if owner := r.IntN(shards); !gaps || r.IntN(4) > 0 {
			held[owner] = held[owner].Union(slot.Set{{First: slot.ID(first), Last: slot.ID(last)}})
		}
		first = last + 1
	}
	return held
}

func apply(t *testing.T, before []slot.Set, transfers []Transfer) (after []slot.Set, moved int) {
	t.Helper()
	after = slices.Clone(before)
	for _, move := range transfers {
		owned := slot.Every().Without(slot.NewSet(slices.Concat(after...)...))
		if move.From != Nobody {
			owned, after[move.From] = after[move.From], after[move.From].Without(move.Slots)
		}
		if len(move.Slots) == 0 || len(move.Slots.Without(owned)) > 0 {
			t.Fatalf("%v moves what its source lacks, in %v", move, before)
		}
		after[move.To], moved = after[move.To].Union(move.Slots), moved+move.Slots.Len()
	}
	return after, moved
}

// fewestMoves tries every way of rounding the shares.
func fewestMoves(held []slot.Set, weights []int64, total int64) int {
	fewest := slot.Count
	for ups := range 1 << len(held) {
		sum, moves := 0, 0
		for i, weight := range weights {
			quota := int((weight*slot.Count + int64(ups>>i&1)*(total-1)) / total)
			sum, moves = sum+quota, moves+max(quota-held[i].Len(), 0)
		}
		if sum == slot.Count {
			fewest = min(fewest, moves)
		}
	}
	return fewest
}

func TestBalanceIsFairAndMovesTheFewest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		held := deal(r, 1+r.IntN(8), r.IntN(4) == 0)
		weights, total := make([]int64, len(held)), int64(0)
		for total == 0 {
			for i := range weights {
				weights[i] = r.Int64N(4)
				total += weights[i]
			}
		}
		transfers := Balance(held, weights)
		after, moved := apply(t, held, transfers)
		for i, slots := range after {
			if off := int64(slots.Len())*total - weights[i]*slot.Count; off <= -total || off >= total {
				t.Fatalf("%v by %v leaves shard %d with %d", held, weights, i, slots.Len())
			}
		}
		if want := fewestMoves(held, weights, total); moved != want || slot.NewSet(slices.Concat(after...)...).Len() != slot.Count {
			t.Fatalf("%v by %v moves %d, want %d and all slots owned", held, weights, moved, want)
		}
		// An interruption, even after the last, costs no move.
		partway, done := apply(t, held, transfers[:r.IntN(len(transfers)+1)])
		if _, left := apply(t, partway, Balance(partway, weights)); done+left != moved {
			t.Fatalf("%v by %v moves %d and then %d, want %d in all", held, weights, done, left, moved)
		}
	}
}

func TestDrainMovesOnlyTheLeaversSlots(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		held := deal(r, 2+r.IntN(7), r.IntN(4) == 0)
		heirs := indexes(len(held))[1 : 2+r.IntN(len(held)-1)]
		after, moved := apply(t, held, Drain(held, 0, heirs))
		if len(after[0]) > 0 || moved != held[0].Len() {
			t.Fatalf("%v becomes %v", held, after)
		}
		for i := 1; i < len(held); i++ {
			isPoorer := func(heir int) bool { return after[heir].Len() < after[i].Len()-1 }
			if !slices.Equal(after[i], held[i]) && (!slices.Contains(heirs, i) || slices.ContainsFunc(heirs, isPoorer)) {
				t.Fatalf("%v with heirs %v becomes %v", held, heirs, after)
			}
		}
	}
}

func TestRangesStayWhole(t *testing.T) {
	three := Split(3)
	lopsided := []slot.Set{three[2].Union(slot.Set{{First: 0, Last: 2730}}), {{First: 2731, Last: 10922}}, nil}
	for _, c := range []struct {
		held      []slot.Set
		transfers []Transfer
		want      string
	}{
		{three, nil, "[0-5460 5461-10922 10923-16383]"},
		{three, Drain(three, 1, []int{0, 2}), "[0-8191  8192-16383]"},
		{three, Balance(three, []int64{1, 2, 1}), "[0-4095 4096-12287 12288-16383]"},
		{lopsided, Balance(lopsided, []int64{1, 1, 1}), "[10923-16383 5461-10922 0-5460]"},
		{append(Split(2), nil), Balance(append(Split(2), nil), []int64{1, 1, 1}), "[0-5461 10923-16383 5462-10922]"},
	} {
		if after, _ := apply(t, c.held, c.transfers); fmt.Sprint(after) != c.want {
			t.Errorf("got %v, want %s", after, c.want)
		}
	}
}

func TestCopiesAreKeptApart(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		machines, zones := 2+r.IntN(7), 1+r.IntN(3)
		var nodes []Site
		for i := range 2 * machines {
			nodes = append(nodes, Site{fmt.Sprint("m", i/2), fmt.Sprint("z", i/2%zones)})
		}
		r.Shuffle(len(nodes), func(a, b int) { nodes[a], nodes[b] = nodes[b], nodes[a] })
		var shards [][]Site
		var spares []Site
		primaries, used := Primaries(nodes, machines), map[string]bool{}
		for i, n := range nodes {
			if slices.Contains(primaries, i) {
				shards, used[n.Machine] = append(shards, []Site{n}), true
			} else {
				spares = append(spares, n)
			}
		}
		for i, at := range Replicas(shards, spares) {
			shards[at] = append(shards[at], spares[i])
		}
		for _, s := range shards {
			if len(used) != machines || len(s) != 2 || s[0].Machine == s[1].Machine || zones > 1 && machines%zones == 0 && s[0].Zone == s[1].Zone {
				t.Fatalf("%v are placed as %v", nodes, shards)
			}
		}
	}
}
