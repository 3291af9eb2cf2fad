package list

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

func open(t testing.TB, tx *store.Tx, key string) List {
	t.Helper()
	e, err := tx.Write([]byte(key), store.List, "test")
	if err != nil {
		t.Fatal(err)
	}
	return Of(e)
}

// model makes the same random changes to a list and to a slice.
type model struct {
	*testing.T
	*rand.Rand
	tx    *store.Tx
	sizes []int
	want  [][]byte
}

func (m *model) element() []byte {
	return bytes.Repeat([]byte{"\x00a\xff"[m.IntN(3)]}, m.sizes[m.IntN(len(m.sizes))])
}

// index converts a distance from an end.
func (m *model) index(from End, n int) int {
	if from == Front {
		return n
	}
	return len(m.want) - 1 - n
}

func (m *model) pushed(end End, element []byte) {
	m.want = slices.Insert(m.want, int(end)*len(m.want), element)
}

// grow and shrink report whether they changed the list.
func (m *model) grow(l List, end End) bool {
	element := m.element()
	switch choice := m.IntN(6); {
	case choice == 0:
		index := m.IntN(len(m.want) + 1)
		l.Insert(index, element)
		m.want = slices.Insert(m.want, index, element)
	case choice == 1 && len(m.want) > 0:
		index := m.IntN(len(m.want))
		l.Set(index, element)
		m.want[index] = element
	case choice == 2 && len(m.want) > 0:
		from := End(m.IntN(2))
		l.Duplicate(from, end)
		m.pushed(end, m.want[m.index(from, 0)])
	default:
		if m.pushed(end, element); l.Push(end, element) != len(m.want) {
			m.Fatal("Push returned the wrong length")
		}
	}
	return true
}

func (m *model) shrink(l List, end End, limit int) bool {
	before := len(m.want)
	if m.IntN(2) == 0 {
		l.Drop(end, limit)
		n := min(limit, before)
		m.want = m.want[n*int(end.other()):][:before-n]
		return n > 0
	}
	element := m.element()
	removed := l.Remove(end, element, limit)
	for n := 0; n < len(m.want) && before-len(m.want) < limit; {
		if i := m.index(end, n); bytes.Equal(m.want[i], element) {
			m.want = slices.Delete(m.want, i, i+1)
		} else {
			n++
		}
	}
	if removed != before-len(m.want) {
		m.Fatalf("removed %d, want %d", removed, before-len(m.want))
	}
	return removed > 0
}

func (m *model) step(growing bool) {
	l, end, reported := open(m, m.tx, "list"), End(m.IntN(2)), m.tx.Changes
	var changed bool
	switch {
	case growing == (m.IntN(4) > 0):
		changed = m.grow(l, end)
	case !growing && m.IntN(20) == 0:
		changed = m.shrink(l, end, m.IntN(len(m.want)+2))
	default:
		changed = m.shrink(l, end, m.IntN(3))
	}
	if changed != (m.tx.Changes != reported) {
		m.Fatalf("changed is %v, and the opposite was reported", changed)
	}
	m.checkPart(l, end)
	if m.IntN(200) == 0 {
		clone := open(m, m.tx, "clone")
		if m.checkAll(l); l.e.Exists() {
			l.e.CopyTo(clone.e)
			m.checkAll(clone)
			clone.Drop(Front, math.MaxInt)
		}
	}
	m.tx.EndCommand()
}

func (m *model) checkPart(l List, from End) {
	if l.Len() != len(m.want) || l.e.Exists() != (len(m.want) > 0) {
		m.Fatalf("the length is %d, want %d", l.Len(), len(m.want))
	}
	if len(m.want) == 0 {
		return
	}
	checkBox(m.T, l.box())
	skip := m.IntN(len(m.want))
	if !bytes.Equal(l.At(skip), m.want[skip]) || !bytes.Equal(l.Peek(from), m.want[m.index(from, 0)]) {
		m.Fatalf("element %d, or the one at end %d, is wrong", skip, from)
	}
	var got, want resp.Writer
	count := min(m.IntN(8), len(m.want)-skip)
	l.Reply(&got, from, skip, count)
	want.Array(count)
	for n := range count {
		want.Bulk(m.want[m.index(from, skip+n)])
	}
	if !bytes.Equal(got.Bytes(), want.Bytes()) {
		m.Fatalf("the %d elements after %d from end %d are wrong", count, skip, from)
	}
}

func (m *model) checkAll(l List) {
	backward := slices.Collect(l.From(Back))
	slices.Reverse(backward)
	if !slices.EqualFunc(slices.Collect(l.All()), m.want, bytes.Equal) || !slices.EqualFunc(backward, m.want, bytes.Equal) {
		m.Fatal("a walk of the whole list is wrong")
	}
}

func checkBox(t *testing.T, b *box) {
	if b == nil {
		return
	}
	footprints, blocks := 0, int(b.spare.capacity)
	for i := range b.chunks.len {
		c := b.chunks.at(i)
		if c.count < 1 || c.count > 1 && c.size() > chunkBytes || i > 0 && c.start != b.chunks.at(i-1).limit() {
			t.Fatalf("chunk %d is %+v", i, *c)
		}
		if i > 0 && i < b.chunks.len-1 && c.wasteful() {
			t.Fatalf("chunk %d wastes room: %+v", i, *c)
		}
		footprints += c.size() - 1
		blocks += int(c.capacity)
	}
	if footprints != b.footprintBytes || blocks != b.blockBytes || footprints < repackBytes {
		t.Fatalf("the box counts %d and %d bytes, want %d and %d", b.footprintBytes, b.blockBytes, footprints, blocks)
	}
}

// usedBytes returns the memory in use once all garbage is freed.
func usedBytes(ks *store.Keyspace) int64 {
	for more := true; more; {
		more = ks.Reap()
	}
	return ks.Memory().UsedBytes
}

func TestModel(t *testing.T) {
	for seed, test := range []struct {
		length int
		sizes  []int
	}{
		{6, []int{0, 1, 9, 700, packedBytes, 5000}},
		{120, []int{0, 1, 30, 60}},
		{2500, []int{0, 1, 2, 20}},
		{600, []int{3, longTag - 1, longTag, longTag + 1}},
		{200, []int{0, 5, 5, 300, 2000, chunkBytes - 10, chunkBytes - 9, 20000}},
	} {
		t.Run(fmt.Sprint(test.sizes), func(t *testing.T) {
			ks, tx := storetest.New(t)
			for _, key := range []string{"list", "clone"} { // the index keeps a bucket for each
				open(t, tx, key).PushBack(nil)
				open(t, tx, key).Drop(Front, 1)
			}
			before := usedBytes(ks)
			m := &model{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), tx: tx, sizes: test.sizes}
			for steps := 0; steps < 20000; {
				for ; len(m.want) < test.length; steps++ {
					m.step(true)
				}
				for ; len(m.want) > 0; steps++ {
					m.step(false)
				}
			}
			if after := usedBytes(ks); after != before {
				t.Errorf("%d bytes are in use, want %d", after, before)
			}
		})
	}
}

func numbered(i, size int) []byte { return fmt.Appendf(nil, "%0*d", size, i) }

func TestMemoryFollowsContent(t *testing.T) {
	for _, size := range []int{10, 100, 300, 2100, 5000} {
		_, tx := storetest.New(t)
		l, count := open(t, tx, "list"), 2<<20/size
		check := func(when string) {
			content := l.Len() * footprint(numbered(0, size))
			if got := l.e.SizeBytes(); got > content+content/12+3*chunkBytes {
				t.Errorf("%s, %d elements of %d bytes take %d", when, l.Len(), size, got)
			}
		}
		for i := range count {
			l.Push(End(i%2), numbered(min(i%21, 1), size))
		}
		check("after pushes")
		for i := range 500 {
			l.Insert(i*7919%count, numbered(1, size))
		}
		check("after inserts")
		l.Remove(Front, numbered(1, size), math.MaxInt)
		check("after most are removed")
		l.Drop(Back, l.Len()-5)
		check("after a trim")
	}
}

func TestCompactionMovesChunks(t *testing.T) {
	const count, size = 20000, 200
	ks, tx := storetest.New(t)
	kept, dropped := open(t, tx, "kept"), open(t, tx, "dropped")
	for i := range count {
		kept.PushBack(numbered(i, size))
		dropped.PushBack(numbered(i, size))
	}
	dropped.Drop(Front, count)
	usedBytes(ks)
	tx.EndCommand()
	tx.Commit()

	before := ks.Memory().ActiveBytes
	for ks.StartCompaction(); ks.Compacting(); {
		tx.Compact()
	}
	if after := ks.Memory().ActiveBytes; after > before*3/4 {
		t.Errorf("compaction went from %d to %d bytes", before, after)
	}
	tx.WaitOpen()
	kept = open(t, tx, "kept")
	for i := range count {
		if !bytes.Equal(kept.At(i), numbered(i, size)) {
			t.Fatalf("element %d is %q", i, kept.At(i))
		}
	}
}

func TestSteadyUseAllocatesNothing(t *testing.T) {
	for _, count := range []int{0, 10, 50000} {
		_, tx := storetest.New(t)
		l, element := open(t, tx, "list"), numbered(0, 20)
		for range count {
			l.PushBack(element)
		}
		var w resp.Writer
		allocations := testing.AllocsPerRun(1, func() {
			for range 2000 {
				l.Push(Front, element)
				l.Duplicate(Back, Front)
				l.Set(l.Len()/2, element)
				w.Reset(w.Bytes())
				l.Reply(&w, Front, l.Len()/2, 1)
				for first := range l.All() {
					w.Bulk(first)
					break
				}
				l.Drop(Back, 2)
			}
		})
		if allocations > 0 {
			t.Errorf("%v allocations on a list of %d", allocations, count)
		}
	}
}

func TestEncoding(t *testing.T) {
	for _, test := range []struct {
		setting, count, size int
		want                 string
	}{
		{-2, 700, 9, "listpack"},
		{-2, 800, 9, "quicklist"},
		{-1, 700, 9, "quicklist"},
		{-2, 1, 9000, "quicklist"},
		{-5, 1, 9000, "listpack"},
		{4, 4, 9, "listpack"},
		{4, 5, 9, "quicklist"},
		{4, 1, 9000, "quicklist"},
	} {
		ks, tx := storetest.New(t)
		ks.SetLimits(store.Limits{ListSize: test.setting})
		l := open(t, tx, "list")
		for range test.count {
			l.PushBack([]byte(strings.Repeat("x", test.size)))
		}
		if got := l.Encoding(); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
