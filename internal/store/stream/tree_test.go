package stream

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// TestTree takes a tree three levels high and back, against a sorted slice.
func TestTree(t *testing.T) {
	a := arena.New(1)
	defer a.Close()
	m, r := &memory{heap: a.Heap(0)}, rand.New(rand.NewPCG(1, 1))
	var tr tree[uint64]
	var model []uint64
	for step := range 120_000 {
		key, growing := r.Uint64N(20_000), step/30_000%2 == 0
		at, found := slices.BinarySearch(model, key)
		checkNeighbours(t, &tr, model, key)
		if growing == (r.IntN(5) > 0) {
			it, added := tr.put(m, ID{Ms: key})
			if it.value = key; added == found {
				t.Fatalf("put %d: added is %v", key, added)
			} else if added {
				model = slices.Insert(model, at, key)
			}
		} else if len(model) > 0 {
			at = at % len(model) * r.IntN(2)
			tr.remove(m, ID{Ms: model[at]})
			model = slices.Delete(model, at, at+1)
		}
		if step == 29_999 && tr.height < 2 || tr.len != len(model) {
			t.Fatalf("step %d: height %d, %d items, want %d", step, tr.height, tr.len, len(model))
		}
	}
	for !tr.freeLeaf(m) {
		continue
	}
	if used := a.Stats().UsedBytes; used != 0 || m.bytes != 0 {
		t.Fatalf("%d bytes leaked, and %d are counted", used, m.bytes)
	}
}

func checkNeighbours(t *testing.T, tr *tree[uint64], model []uint64, key uint64) {
	check := func(name string, it *item[uint64], at int) {
		if exists := at >= 0 && at < len(model); exists != (it != nil) || exists && it.value != model[at] {
			t.Fatalf("%s of %d is %v", name, key, it)
		}
	}
	at, found := slices.BinarySearch(model, key)
	if check("ceiling", tr.ceiling(ID{Ms: key}), at); !found {
		at--
	}
	check("floor", tr.floor(ID{Ms: key}), at)
}
