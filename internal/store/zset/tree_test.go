package zset

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

// element is a member of the model, which is a sorted slice.
type element struct {
	name  string
	score float64
}

func compareElements(a, b element) int {
	return cmp.Or(cmp.Compare(a.score, b.score), strings.Compare(a.name, b.name))
}

// checkBox verifies every invariant of the tree and its agreement with the
// table. It returns the members in order, and the number of leaves.
func checkBox(t *testing.T, b *box) (members []element, leaves int) {
	t.Helper()
	nodeBytes, blocksBytes := 0, 0
	var visit func(n *node)
	visit = func(n *node) {
		nodeBytes += arena.Fit(n.sizeBytes())
		if n.height == 0 {
			leaves++
		}
		for i := range int(n.len) {
			if m := n.block(i); n.height == 0 {
				if n.keys[i] != keyOf(m.score()) {
					t.Fatalf("%q has a stale key", m.name())
				}
				members = append(members, element{string(m.name()), m.score()})
				blocksBytes += arena.Size(arena.Ref(m))
				continue
			}
			child, before := n.branch().child(i), len(members)
			if child.len == 0 || child.height != n.height-1 || child.keys[0] != n.keys[i] || child.block(0) != n.block(i) {
				t.Fatalf("entry %d at height %d does not describe its child", i, n.height)
			}
			if visit(child); n.branch().counts[i] != len(members)-before {
				t.Fatalf("entry %d at height %d counts %d of %d members", i, n.height, n.branch().counts[i], len(members)-before)
			}
		}
	}
	root := nodeAt(b.order.root)
	visit(root)
	switch {
	case root.height > 0 && root.len < 2:
		t.Fatal("the root has a single child")
	case !slices.IsSortedFunc(members, compareElements):
		t.Fatal("the members are out of order")
	case len(members) != b.members.Len():
		t.Fatalf("the tree has %d members and the table %d", len(members), b.members.Len())
	case nodeBytes != b.order.sizeBytes || blocksBytes != b.blocksBytes:
		t.Fatalf("counted %d and %d bytes, want %d and %d", b.order.sizeBytes, b.blocksBytes, nodeBytes, blocksBytes)
	}
	return members, leaves
}

func TestKeysKeepTheOrderOfScores(t *testing.T) {
	tiny := math.SmallestNonzeroFloat64
	scores := []float64{math.Inf(-1), -math.MaxFloat64, -1, -tiny, math.Copysign(0, -1), 0, tiny, 1, math.MaxFloat64, math.Inf(1)}
	for _, a := range scores {
		for _, b := range scores {
			if cmp.Compare(keyOf(a), keyOf(b)) != cmp.Compare(a, b) {
				t.Errorf("the keys of %v and %v are out of order", a, b)
			}
		}
	}
}

func TestMemoryFollowsTheNumberOfMembers(t *testing.T) {
	const count = 50_000
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		name  string
		score func(i int) float64
		fill  float64
	}{
		{"ascending", func(i int) float64 { return float64(i) }, 0.94},
		{"descending", func(i int) float64 { return float64(-i) }, 0.94},
		{"random", func(int) float64 { return random.Float64() }, 0.82},
		{"equal", func(int) float64 { return 7 }, 0.94},
	} {
		t.Run(c.name, func(t *testing.T) {
			ks, tx := storetest.New(t)
			z := open(t, tx, "z")
			name := func(i int) []byte { return fmt.Appendf(nil, "member:%07d", i) }
			for i := range count {
				z.Add(name(i), c.score(i), 0)
			}
			if _, leaves := checkBox(t, z.box()); count < c.fill*float64(leaves*fanout) {
				t.Errorf("leaves are %.2f full, want %.2f", count/float64(leaves*fanout), c.fill)
			}
			if each := ks.Memory().UsedBytes / count; each > 52 {
				t.Errorf("a member takes %d bytes", each)
			}
			for _, i := range random.Perm(count)[count/50:] {
				z.Remove(name(i))
			}
			checkBox(t, z.box())
			if each := int(ks.Memory().UsedBytes) / z.Len(); each > 120 {
				t.Errorf("after shrinking, a member takes %d bytes", each)
			}
		})
	}
}

// TestTallTree reaches three levels of branches, and takes them down by spans.
func TestTallTree(t *testing.T) {
	const count = fanout * fanout * fanout
	_, tx := storetest.New(t)
	z := open(t, tx, "z")
	for i := range count {
		z.Add([]byte{byte(i >> 16), byte(i >> 8), byte(i)}, float64(i/1000), 0)
	}
	if height := nodeAt(z.box().order.root).height; height != 3 {
		t.Fatalf("the height is %d", height)
	}
	want, _ := checkBox(t, z.box())
	for random := rand.New(rand.NewPCG(2, 2)); len(want) > 2; {
		s := Span{random.IntN(len(want) / 3), len(want) * 2 / 3}
		z.RemoveSpan(s)
		want = slices.Delete(want, s.First, s.First+s.Count)
		if got, _ := checkBox(t, z.box()); !slices.Equal(got, want) {
			t.Fatalf("wrong members after removing %v", s)
		}
		rank := random.IntN(len(want))
		if got, _, _ := z.Rank([]byte(want[rank].name)); got != rank {
			t.Fatalf("rank %d, want %d", got, rank)
		}
	}
	if size := z.box().order.sizeBytes; size != leafBytes {
		t.Errorf("the tree still takes %d bytes", size)
	}
}
