package zset

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

func TestFillerSortsAnyOrder(t *testing.T) {
	_, tx := storetest.New(t)
	random := rand.New(rand.NewPCG(1, 2))
	shapes := map[string]func(i int) element{
		"scattered scores": func(i int) element { return element{fmt.Sprint(i), random.NormFloat64() * 1e6} },
		"scores of every size": func(i int) element {
			return element{fmt.Sprint(i), math.Ldexp(float64(i%3-1), random.IntN(2200)-1100)}
		},
		"few scores":      func(i int) element { return element{fmt.Sprint("member:", i), float64(i % 3)} },
		"long prefixes":   func(i int) element { return element{fmt.Sprint(strings.Repeat("x", 200), i), 1} },
		"trailing zeroes": func(i int) element { return element{fmt.Sprint(i/40, strings.Repeat("\x00", i%40)), 0} },
	}
	var f Filler
	for why, shape := range shapes {
		for _, count := range []int{1, 100, 129, 2 * pileWidth, pileWidth*pileWidth + 1, manyEntries + 5} {
			if count > manyEntries && why != "few scores" {
				continue
			}
			var want, got []element
			z := Of(tx.Scratch(store.ZSet))
			f.Start(z, count%2*count)
			for _, i := range random.Perm(count) {
				e := shape(i)
				f.Add([]byte(e.name), e.score)
				want = append(want, e)
			}
			if !f.Finish() {
				t.Fatalf("%s, %d: a member is said to be repeated", why, count)
			}
			for name, score := range z.All() {
				got = append(got, element{string(name), score})
			}
			if slices.SortFunc(want, compareElements); !slices.Equal(got, want) {
				t.Errorf("%s, %d: the members differ", why, count)
			}
			// The tree must also bear changes.
			if b := z.box(); b != nil && count > 1 {
				z.Remove([]byte(want[count-1].name))
				z.Add([]byte("new"), 0.5, 0)
				checkBox(t, b)
			}
			tx.EndCommand()
		}
	}
}
