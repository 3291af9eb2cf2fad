package store_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

type place struct {
	db   int
	name string
}

func (p place) slot() slot.ID { return slot.Of([]byte(p.name)) }

type value struct {
	text       string
	deadlineMs int64
}

// model is a keyspace of strings beside the map that it should equal.
type model struct {
	t      *testing.T
	ks     *store.Keyspace
	tx     *store.Tx
	values map[place]value
	random *rand.Rand
}

const modelDatabases = 3

func newModel(t *testing.T) *model {
	ks, tx := storetest.New(t)
	return &model{t, ks, tx, map[place]value{}, rand.New(rand.NewPCG(7, 7))}
}

// pick opens a random key. Some share a slot, and some names and values are long enough for wide records.
func (m *model) pick() (place, *store.Entry) {
	n := m.random.IntN(600)
	p := place{m.random.IntN(modelDatabases), fmt.Sprint("k", n) + strings.Repeat("x", n%50/49*300)}
	if n%4 == 0 {
		p.name += fmt.Sprint("{", n%24, "}")
	}
	m.tx.Select(p.db)
	e, err := m.tx.Write([]byte(p.name), store.String, "test")
	if err != nil {
		m.t.Fatal(err)
	}
	return p, e
}

func (m *model) text() string {
	size := m.random.IntN(1 << m.random.IntN(9))
	if m.random.IntN(100) == 0 {
		size = []int{1000, 65_500}[m.random.IntN(2)] + m.random.IntN(70)
	}
	return strings.Repeat(string(rune('a'+m.random.IntN(26))), size)
}

func (m *model) deadlineMs() int64 {
	return m.random.Int64N(2) * (m.tx.NowMs() + 1 + m.random.Int64N(1000))
}

func (m *model) change() {
	defer m.tx.EndCommand()
	p, e := m.pick()
	v, exists := m.values[p]
	if got := (value{string(e.Bytes()), e.DeadlineMs()}); e.Exists() != exists || got != v {
		m.t.Fatalf("%v holds %.20v, want %.20v", p, got, v)
	}
	switch roll := m.random.IntN(10); {
	case roll < 3 || !exists:
		v = value{m.text(), m.deadlineMs()}
		e.SetString([]byte(v.text), v.deadlineMs)
	case roll < 6:
		offset := m.random.IntN(len(v.text) + 1)
		remove, insert := m.random.IntN(len(v.text)-offset+1), m.text()
		copy(e.Splice(offset, remove, len(insert))[offset:], insert)
		v.text = v.text[:offset] + insert + v.text[offset+remove:]
	case roll < 8:
		v.deadlineMs = m.deadlineMs()
		e.SetDeadline(v.deadlineMs)
	case roll < 9:
		e.Delete()
		delete(m.values, p)
		return
	default:
		if to, dst := m.pick(); to != p {
			e.MoveTo(dst)
			delete(m.values, p)
			p = to
		}
	}
	m.values[p] = v
}

// someSlots returns about a third of them.
func (m *model) someSlots() slot.Set {
	ranges := make([]slot.Range, 60)
	for i := range ranges {
		first := slot.ID(m.random.IntN(slot.Count))
		ranges[i] = slot.Range{First: first, Last: min(first+slot.ID(m.random.IntN(200)), slot.Count-1)}
	}
	return slot.NewSet(ranges...)
}

func (m *model) changeDatabases() {
	if m.random.IntN(3) == 0 {
		slots := m.someSlots()
		m.tx.DropSlots(slots)
		maps.DeleteFunc(m.values, func(p place, _ value) bool { return slots.Has(p.slot()) })
		return
	}
	a, b := m.random.IntN(modelDatabases), m.random.IntN(modelDatabases)
	if a == b {
		m.tx.Flush(a)
	} else {
		m.tx.Swap(a, b)
	}
	old := m.values
	m.values = map[place]value{}
	for p, v := range old {
		if p.db == a || p.db == b {
			p.db = a + b - p.db
		}
		if a != b || p.db != a {
			m.values[p] = v
		}
	}
}

// idle runs work that needs the transaction to be idle.
func (m *model) idle(work func()) {
	m.tx.Commit()
	work()
	m.tx.WaitOpen()
}

func (m *model) advance(ms int64) {
	m.idle(func() { m.tx.SetClock(m.tx.NowMs() + ms) })
	maps.DeleteFunc(m.values, func(_ place, v value) bool { return v.deadlineMs != 0 && v.deadlineMs < m.tx.NowMs() })
}

func (m *model) checkDatabase(db int) {
	var want []string
	timed := 0
	for p, v := range m.values {
		if p.db == db {
			want = append(want, p.name)
			timed += int(min(v.deadlineMs, 1))
		}
	}
	if stats := m.tx.Stats(db); stats.Keys != len(want) || stats.Timed != timed || stats.MeanTTLMs > 1000 {
		m.t.Fatalf("database %d has %+v, want %d keys, %d timed", db, stats, len(want), timed)
	}
	var got []string
	m.tx.Select(db)
	visit := func(name []byte, _ store.Kind) { got = append(got, string(name)) }
	for cursor := m.tx.Scan(0, 7, visit); cursor != 0; {
		cursor = m.tx.Scan(cursor, 7, visit)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		m.t.Fatalf("a scan of database %d gave %d keys, want %d", db, len(got), len(want))
	}
}

func TestKeyspaceFollowsAMap(t *testing.T) {
	m := newModel(t)
	for range 40 {
		for range 1500 {
			m.change()
		}
		m.advance(m.random.Int64N(500))
		m.sweep()
		for db := range modelDatabases {
			m.checkDatabase(db)
		}
		m.changeDatabases()
	}
	m.checkNothingLeaked()
}

func (m *model) checkNothingLeaked() {
	emptyBytes := store.New(1, 1).Memory().UsedBytes
	for db := range modelDatabases {
		m.tx.Flush(db)
	}
	for m.ks.Reap() {
	}
	if used := m.ks.Memory().UsedBytes; used != emptyBytes {
		m.t.Errorf("%d bytes in use after flushing, want %d", used, emptyBytes)
	}
}

type saver struct {
	t     *testing.T
	saved map[place]value
}

func (s saver) Save(db int, e *store.Entry) (int, store.Capture) {
	p := place{db, string(e.Name())}
	if _, again := s.saved[p]; again {
		s.t.Errorf("%v was saved twice", p)
	}
	s.saved[p] = value{string(e.Bytes()), e.DeadlineMs()}
	return e.SizeBytes(), nil
}

func TestSnapshotHoldsTheDataOfItsCut(t *testing.T) {
	m := newModel(t)
	for round := range 8 {
		for range 2000 {
			m.change()
		}
		s, want := saver{t, map[place]value{}}, maps.Clone(m.values)
		snapshot := m.tx.Cut(s)
		if m.tx.Cut(s) != nil {
			t.Fatal("two snapshots ran at once")
		}
		for left := len(snapshot.Contents()); left > 0; {
			m.change()
			m.change()
			if m.random.IntN(200) == 0 && round%2 == 1 {
				m.changeDatabases()
			}
			m.idle(func() {
				if snapshot.Walk(m.tx).Done {
					left--
				}
			})
		}
		m.idle(func() { snapshot.End(m.tx) })
		if !maps.Equal(s.saved, want) {
			t.Fatalf("round %d saved %d keys, which differ from the %d at the cut", round, len(s.saved), len(want))
		}
	}
	m.checkNothingLeaked()
}

func TestCompactionKeepsDataAndShrinksMemory(t *testing.T) {
	m := newModel(t)
	text := func(i int) []byte { return fmt.Appendf(nil, "%0200d", i) }
	const keys = 40_000
	for i := range 2 * keys {
		if e := m.tx.Overwrite(text(i % keys)[190:], "test"); i < keys {
			e.SetString(text(i), 0)
		} else if i%5 != 0 {
			e.Delete()
		}
		m.tx.EndCommand()
	}
	before := m.ks.Memory()
	m.idle(func() {
		for m.ks.StartCompaction(); m.tx.Compact(); {
		}
	})
	if after := m.ks.Memory(); after.ActiveBytes > before.ActiveBytes/3 || after.UsedBytes != before.UsedBytes {
		t.Errorf("before compaction %+v, after %+v", before, after)
	}
	for i := 0; i < keys; i += 5 {
		if got, _, _ := m.tx.LookupString(text(i)[190:]); !bytes.Equal(got, text(i)) {
			t.Fatalf("key %d holds %q", i, got)
		}
	}
}

func TestOrdinaryTransactionTakesAllItsLocksOrNone(t *testing.T) {
	ks, open := storetest.New(t)
	first, second := ks.NewTx(storetest.Unobserved{}), ks.NewTx(storetest.Unobserved{})
	a, b := store.NewKey([]byte("a")), store.NewKey([]byte("b"))
	open.Peek(b.Name)
	busy := first.Begin([]store.Key{a, b})
	if busy == nil || first.BeginOpen() == nil {
		t.Fatal("a held lock was taken again")
	}
	if second.Begin([]store.Key{a}) != nil {
		t.Fatal("the transaction that failed kept a lock")
	}
	second.Commit()
	woken := 0
	busy.Notify(func() { woken++ })
	if woken != 0 {
		t.Fatal("woken while the lock was held")
	}
	open.Reserve(b.Slot)
	open.Commit()
	if woken != 1 || first.Begin([]store.Key{b}) == nil {
		t.Fatalf("woken %d times, or a reserved slot was taken", woken)
	}
	open.WaitOpen()
	open.Unreserve(b.Slot)
	open.Commit()
	if first.Begin([]store.Key{a, b}) != nil {
		t.Fatal("the locks are still busy")
	}
}
