package hash_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

// world is a keyspace that keeps its events, its journal and a snapshot's fields.
type world struct {
	storetest.Unobserved
	t       *testing.T
	ks      *store.Keyspace
	tx      *store.Tx
	events  []string
	journal []string
	saved   []string
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, ks: storetest.Keyspace(t, 1, 1)}
	w.tx = w.ks.NewTx(w)
	w.tx.SetClock(storetest.NowMs)
	w.tx.WaitOpen()
	return w
}

func (w *world) Changed(changes []store.Change) {
	for _, change := range changes {
		w.events = append(w.events, fmt.Sprintf("%s%s", change.Event, change.Fields))
	}
}

func (w *world) readJournal(transaction []byte) {
	for _, word := range strings.Fields(string(transaction)) {
		if word[0] != '*' && word[0] != '$' {
			w.journal = append(w.journal, word)
		}
	}
}

func (w *world) Save(_ int, e *store.Entry) (int, store.Capture) {
	for field := range hash.Of(e).Stored() {
		w.saved = append(w.saved, string(field.Name))
	}
	return 0, nil
}

func (w *world) write(key string) *store.Entry {
	w.tx.EndCommand()
	e, err := w.tx.Write([]byte(key), store.Hash, "test")
	if err != nil {
		w.t.Fatal(err)
	}
	return e
}

func (w *world) read(key string) hash.Hash {
	w.tx.EndCommand()
	return hash.Of(w.tx.Peek([]byte(key)))
}

// fill makes a hash whose fields, numbered from 0, expire together.
func (w *world) fill(key string, size int, deadlineMs int64) {
	h := hash.Of(w.write(key))
	for n := range size {
		name := []byte(strconv.Itoa(n))
		h.Set(name, nil)
		place := h.Find(name)
		place.SetDeadline(deadlineMs)
	}
	w.tx.EndCommand()
}

// sweep runs a Sweeper to its end, and returns the most that a step removed.
func (w *world) sweep() (most int) {
	w.tx.EndCommand()
	w.tx.Commit()
	var sweeper store.Sweeper
	for result := (store.SweepResult{}); !result.Done; w.tx.Commit() {
		result = sweeper.Step(w.tx)
		most = max(most, result.Expired)
	}
	w.tx.WaitOpen()
	return most
}

type field struct {
	value      string
	deadlineMs int64
}

// timedModel is the hash "k" beside a map of its live fields.
type timedModel struct {
	*world
	random        *rand.Rand
	fields        map[string]field
	maxValueBytes int
}

func (m *timedModel) change(name string) {
	h := hash.Of(m.write("k"))
	want, had := m.fields[name]
	place := h.Find([]byte(name))
	if got := (field{string(place.Value), place.DeadlineMs}); place.Found != had || got != want {
		m.t.Fatalf("field %s is %v, %v; want %v, %v", name, got, place.Found, want, had)
	}
	value := strings.Repeat("\xff", m.random.IntN(m.maxValueBytes))
	switch choice := m.random.IntN(10); {
	case choice == 0:
		place.Remove()
		delete(m.fields, name)
		return
	case choice == 1:
		place.Overwrite([]byte(value))
		want = field{value, 0}
	case choice == 2 || !had:
		place.Set([]byte(value))
		want.value = value
	case choice == 3:
		place.SetDeadline(0)
		want.deadlineMs = 0
	default:
		want.deadlineMs = m.tx.NowMs() + 1 + m.random.Int64N(100)
		place.SetDeadline(want.deadlineMs)
	}
	m.fields[name] = want
}

func (m *timedModel) advance(ms int64) {
	m.tx.SetClock(m.tx.NowMs() + ms)
	maps.DeleteFunc(m.fields, func(_ string, f field) bool { return f.deadlineMs != 0 && f.deadlineMs < m.tx.NowMs() })
}

// checkHidden reads the hash in every way while expired fields must stay.
func (m *timedModel) checkHidden() {
	m.tx.KeepExpired = true
	defer func() { m.tx.KeepExpired = false }()
	h, want, expired := m.read("k"), slices.Sorted(maps.Keys(m.fields)), m.tx.ExpiredFields
	h.DropExpired()
	var walked, scanned []string
	for name := range h.All() {
		walked = append(walked, string(name))
	}
	h.Scan(0, 1<<30, func(name, _ []byte) { scanned = append(scanned, string(name)) })
	slices.Sort(walked)
	slices.Sort(scanned)
	if h.Len() != len(want) || !slices.Equal(walked, want) || !slices.Equal(scanned, want) {
		m.t.Fatalf("counted %d, walked %d and scanned %d fields; want %d", h.Len(), len(walked), len(scanned), len(want))
	}
	for stored := range h.Stored() {
		_, live := m.fields[string(stored.Name)]
		if _, found := h.Get(stored.Name); found != live || m.tx.ExpiredFields != expired {
			m.t.Fatalf("Get(%s) found it: %v, and removed %d", stored.Name, found, m.tx.ExpiredFields-expired)
		}
	}
	for range min(len(want), 5) {
		first, _ := h.At(h.Random())
		second, _ := h.At(h.Drawer()())
		if !slices.Contains(want, string(first)) || !slices.Contains(want, string(second)) {
			m.t.Fatalf("drew %s and %s, not both alive", first, second)
		}
	}
}

// checkSwept demands that a sweep leaves just the live fields, also in a copy
// that has been renamed.
func (m *timedModel) checkSwept() {
	if e := m.write("k"); e.Exists() {
		copied := m.tx.Overwrite([]byte("copy"), "test")
		e.CopyTo(copied)
		copied.MoveTo(m.tx.Overwrite([]byte("moved"), "test"))
	} else {
		m.write("moved").Delete()
	}
	m.sweep()
	timedKeys := 0
	for _, key := range []string{"k", "moved"} {
		got, timed := map[string]field{}, 0
		for stored := range m.read(key).Stored() {
			got[string(stored.Name)] = field{string(stored.Value), stored.DeadlineMs}
			timed = max(timed, int(min(stored.DeadlineMs, 1)))
		}
		if timedKeys += timed; !maps.Equal(got, m.fields) {
			m.t.Fatalf("%s stores %d fields that are not the %d live ones", key, len(got), len(m.fields))
		}
	}
	if stats := m.tx.Stats(0); stats.WithTimedFields != timedKeys || stats.Keys != 2*min(len(m.fields), 1) {
		m.t.Fatalf("%+v with %d fields; want %d keys with deadlines", stats, len(m.fields), timedKeys)
	}
}

func TestWithATableForEachSlot(t *testing.T) {
	storetest.RunSlotted(t, TestFieldsThatExpireTogetherGoInBoundedSteps, TestExpiryInAReadIsAChangeOfItsOwn)
}

func TestDeadlinesFollowAMap(t *testing.T) {
	for _, c := range []struct{ pool, maxValueBytes int }{{2, 8}, {8, 600}, {30, 600}, {100, 60}, {900, 8}, {3000, 300}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			m := &timedModel{newWorld(t), rand.New(rand.NewPCG(uint64(c.pool), 0)), map[string]field{}, c.maxValueBytes}
			for range 20 + 400/c.pool {
				for range c.pool {
					m.change(strconv.Itoa(m.random.IntN(c.pool)))
				}
				m.advance(m.random.Int64N(50))
				if m.checkHidden(); m.random.IntN(2) == 0 {
					m.checkSwept()
				}
			}
		})
	}
}

func TestFieldsThatExpireTogetherGoInBoundedSteps(t *testing.T) {
	w := newWorld(t)
	const large, small, smallCount = 50_000, 100, 300
	w.fill("{k}", large, storetest.NowMs+1)
	for n := range smallCount {
		w.fill(fmt.Sprint("{k}", n), small, storetest.NowMs+1)
	}
	w.tx.SetClock(storetest.NowMs + 2)
	if most := w.sweep(); most > 4000 {
		t.Errorf("one step removed %d fields", most)
	}
	if stats := w.tx.Stats(0); stats != (store.DatabaseStats{}) || w.tx.ExpiredFields != large+small*smallCount {
		t.Errorf("%d fields expired, leaving %+v", w.tx.ExpiredFields, stats)
	}
}

func TestExpiryInAReadIsAChangeOfItsOwn(t *testing.T) {
	for _, entries := range []int{0, 512} {
		w := newWorld(t)
		w.ks.SetLimits(store.Limits{HashEntries: entries, HashValueBytes: 64})
		w.fill("k", 2, storetest.NowMs+2)
		w.fill("k", 1, storetest.NowMs+1)
		reader := w.ks.Journal().Follow()
		w.ks.ObserveAll(1)
		w.tx.Cut(w)
		changes := w.tx.Changes
		for n := range 2 {
			w.tx.SetClock(storetest.NowMs + 2 + int64(n))
			if _, found := w.read("k").Get([]byte(strconv.Itoa(n))); found {
				t.Errorf("field %d outlived its deadline", n)
			}
			w.tx.EndCommand()
			w.tx.Seal()
		}
		w.readJournal(reader.Peek(nil)[0])
		slices.Sort(w.saved)
		got := fmt.Sprint(w.events, w.journal, w.saved, w.tx.Changes-changes)
		if want := "[hexpired[0] hexpired[1] del[]] [SELECT 0 HDEL k 0 HDEL k 1] [0 1] 0"; got != want {
			t.Errorf("events, journal, snapshot and changes are %s; want %s", got, want)
		}
	}
}

func TestChangesNameTheirFields(t *testing.T) {
	w := newWorld(t)
	w.ks.ObserveAll(1)
	w.fill("k", 1, storetest.NowMs+1)
	h := hash.Of(w.write("k"))
	h.Set([]byte("0"), nil)
	h.Set([]byte("1"), nil)
	h = hash.Of(w.write("k"))
	for _, name := range []string{"1", "missing", "0"} {
		h.Remove([]byte(name))
	}
	w.tx.EndCommand()
	if got, want := fmt.Sprint(w.events), "[new[] test[0 0] test[0 1] test[1 0] del[]]"; got != want {
		t.Errorf("events are %s; want %s", got, want)
	}
}
