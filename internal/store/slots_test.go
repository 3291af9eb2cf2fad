package store_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/storetest"
)

func TestWithATableForEachSlot(t *testing.T) {
	storetest.RunSlotted(t, TestSnapshotHoldsTheDataOfItsCut, hiddenSlotsAreLeftOut, stillSlotsKeepTheirKeys,
		writeToAHiddenSlotReplacesTheExpiredKey, adoptedSlotsJoinTheRest, emptiedSlotsHoldNoMemory)
	// The checked build is several times slower, and the rest run on one goroutine.
	if !arena.Checked {
		storetest.RunSlotted(t, TestKeyspaceFollowsAMap, TestCompactionKeepsDataAndShrinksMemory,
			TestKeysInUseOutlastAScanWithinOneSecond, TestVictimThatComesBackIsKeptLonger, TestNewKeysDisplaceThoseLongIdle,
			TestIdleKeysGoFirstWhereverTheyAre, TestRareTimedKeysAreAllFoundSoonestFirst, TestListedVictimIsSparedOnceItIsUsedOrLasting,
			TestEvictionNamesTheLockInItsWay, TestWhatOnlyASnapshotHoldsIsNotLive, TestSpansStayNearTheLimitAsSizesShift,
			slotsAreCountedAndListed, walksRemoveNoKeyOfSeveralSlots)
	}
}

func (m *model) fill() {
	for range 2000 {
		m.change()
	}
}

func (m *model) names(db int, among slot.Set) (names []string) {
	for p := range m.values {
		if p.db == db && among.Has(p.slot()) {
			names = append(names, p.name)
		}
	}
	slices.Sort(names)
	return names
}

func (m *model) sweep() {
	m.idle(func() {
		for sweeper := (store.Sweeper{}); !sweeper.Step(m.tx).Done; {
			m.tx.Commit()
		}
	})
}

func slotsAreCountedAndListed(t *testing.T) {
	m := newModel(t)
	m.fill()
	m.tx.Select(1)
	want := map[slot.ID][]string{}
	for _, name := range m.names(1, slot.Every()) {
		want[slot.Of([]byte(name))] = append(want[slot.Of([]byte(name))], name)
	}
	for id := range slot.Every().All() {
		var listed, scanned []string
		limited, leastBytes := 0, 0
		m.tx.KeysInSlot(id, math.MaxInt, func(name []byte) { listed = append(listed, string(name)) })
		m.tx.KeysInSlot(id, 2, func([]byte) { limited++ })
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			cursor = m.tx.ScanSlots(slot.Only(id)[0], cursor, 2, func(name []byte, _ store.Kind) { scanned = append(scanned, string(name)) })
		}
		slices.Sort(listed)
		slices.Sort(scanned)
		if !slices.Equal(listed, want[id]) || !slices.Equal(scanned, want[id]) || m.tx.CountSlot(id) != len(listed) || limited != min(len(listed), 2) {
			t.Fatalf("slot %d lists %v, scans %v and counts %d; want %v", id, listed, scanned, m.tx.CountSlot(id), want[id])
		}
		for _, name := range listed {
			leastBytes += len(name) + len(m.values[place{1, name}].text)
		}
		if got := int(m.tx.SlotBytes(id)); len(listed) <= 16 && (got < leastBytes || got > 2*leastBytes+128*len(listed)) {
			t.Fatalf("slot %d takes %d bytes for %d of data", id, got, leastBytes)
		}
	}
}

func hiddenSlotsAreLeftOut(t *testing.T) {
	m := newModel(t)
	m.fill()
	all, hidden := maps.Clone(m.values), m.someSlots()
	m.ks.Hide(hidden)
	maps.DeleteFunc(m.values, func(p place, _ value) bool { return hidden.Has(p.slot()) })
	for db := range modelDatabases {
		m.checkDatabase(db)
		for range 100 {
			if name, found := m.tx.RandomKey(); !found || hidden.Has(slot.Of(name)) {
				t.Fatalf("the random key is %q, %v", name, found)
			}
		}
	}
	s := saver{t, map[place]value{}}
	snapshot := m.tx.CutSlots(s, hidden)
	m.tx.DropSlots(hidden)
	m.idle(func() {
		if got := m.ks.RoughKeys(); got != int64(len(m.values)) {
			t.Errorf("roughly %d keys, want %d", got, len(m.values))
		}
		for range snapshot.Contents() {
			for !snapshot.Walk(m.tx).Done {
			}
		}
		snapshot.End(m.tx)
	})
	if m.tx.LockAll(); m.ks.RoughKeys() != int64(len(m.values)) {
		t.Error("the rough count forgot the partitions that are busy")
	}
	if maps.DeleteFunc(all, func(p place, _ value) bool { return !hidden.Has(p.slot()) }); len(all) == 0 || !maps.Equal(s.saved, all) {
		t.Errorf("%d hidden keys were saved, want %d", len(s.saved), len(all))
	}
	m.checkNothingLeaked()
}

func stillSlotsKeepTheirKeys(t *testing.T) {
	for hides, still := range map[bool]func(*store.Keyspace, slot.Set){true: (*store.Keyspace).Hide, false: (*store.Keyspace).Freeze} {
		c, id := newCache(t, math.MaxInt, store.Reuse, leastUsed()), slot.Of([]byte("still"))
		c.askAll("{still}", 100)
		c.askAll("other", 100)
		c.open(func() {
			c.tx.Overwrite([]byte("{still}timed"), "test").SetString(nil, c.tx.NowMs()+1)
			e, _ := c.tx.Write([]byte("{still}hash"), store.Hash, "test")
			hash.Of(e).Set([]byte("field"), nil)
			field := hash.Of(e).Find([]byte("field"))
			field.SetDeadline(c.tx.NowMs() + 1)
		})
		c.evict() // lists victims in the slot too
		c.tx.WaitOpen()
		before := c.tx.CountSlot(id)
		still(c.ks, slot.Only(id))
		c.advance(10)
		c.sweep()
		if hides {
			e := c.tx.Peek([]byte("{still}hash"))
			if c.tx.Peek([]byte("{still}timed")).Exists() || e.Exists() && hash.Of(e).Find([]byte("field")).Found {
				t.Error("what has expired can be read")
			}
		}
		c.tx.EndCommand()
		c.idle(func() {
			for evicted := true; evicted; {
				evicted, _ = c.evict()
			}
		})
		if left := c.tx.CountSlot(id); left != before || c.tx.Expired+c.tx.ExpiredFields != 0 || c.tx.Evicted != int64(202-before) {
			t.Errorf("%d of %d keys are left, after %+v", left, before, c.tx.Counters)
		}
		timed := func() int { stats := c.tx.Stats(0); return stats.Timed + stats.WithTimedFields }
		still(c.ks, nil)
		due := timed()
		if c.sweep(); due == 0 || timed() != 0 {
			t.Errorf("%d of %d due keys outlived the first sweep afterwards", timed(), due)
		}
	}
}

func writeToAHiddenSlotReplacesTheExpiredKey(t *testing.T) {
	m, name := newModel(t), []byte("k")
	m.tx.Overwrite(name, "test").SetString([]byte("old"), m.tx.NowMs()+1)
	m.tx.EndCommand()
	m.advance(10)
	m.ks.Hide(slot.Every())
	m.tx.Overwrite(name, "test").SetString([]byte("new"), store.KeepDeadline)
	m.ks.Hide(nil)
	if got, _, _ := m.tx.LookupString(name); string(got) != "new" || m.tx.Stats(0) != (store.DatabaseStats{Keys: 1}) {
		t.Errorf("the key holds %q among %+v", got, m.tx.Stats(0))
	}
}

func adoptedSlotsJoinTheRest(t *testing.T) {
	m := newModel(t)
	m.fill()
	slots, other := m.someSlots(), &model{t, m.ks.Stage(), nil, map[place]value{}, m.random}
	other.tx = other.ks.NewTx(store.Unobserved{})
	other.tx.SetClock(m.tx.NowMs())
	other.tx.WaitOpen()
	other.fill()
	other.tx.Commit()

	m.tx.LockAll()
	reader := m.ks.Journal().Follow()
	if m.tx.AdoptSlots(other.ks, slots) {
		t.Fatal("slots were adopted behind the journal's back")
	}
	if reader.Close(); !m.tx.AdoptSlots(other.ks, slots) {
		t.Fatal("nothing was adopted")
	}
	maps.DeleteFunc(m.values, func(p place, _ value) bool { return slots.Has(p.slot()) })
	maps.DeleteFunc(other.values, func(p place, _ value) bool { return !slots.Has(p.slot()) })
	maps.Copy(m.values, other.values)
	for range 2 {
		m.advance(400)
		m.sweep()
		for db := range modelDatabases {
			m.checkDatabase(db)
		}
		m.fill()
	}
	m.checkNothingLeaked()
}

func emptiedSlotsHoldNoMemory(t *testing.T) {
	c := newCache(t, math.MaxInt, store.LastUse, store.Policy{Choice: store.AtRandom})
	emptyBytes := c.ks.Memory().UsedBytes
	c.askAll("k", 5000)
	for evicted := true; evicted; {
		evicted, _ = c.evict()
	}
	if used := c.ks.Memory().UsedBytes; used != emptyBytes || c.tx.Evicted != 5000 {
		t.Errorf("%d bytes are in use after %d evictions, want %d", used, c.tx.Evicted, emptyBytes)
	}
}

func walksRemoveNoKeyOfSeveralSlots(t *testing.T) {
	m := newModel(t)
	for n := range 3000 {
		m.tx.Overwrite(fmt.Append(nil, n), "test").SetString(nil, m.tx.NowMs()+1)
		m.tx.EndCommand()
	}
	m.advance(10)
	if name, found := m.tx.RandomKey(); found {
		t.Errorf("the random key %q has expired", name)
	}
	m.tx.Overwrite([]byte("live"), "test").SetString(nil, 0)
	if name, _ := m.tx.RandomKey(); string(name) != "live" {
		t.Errorf("the random key is %q", name)
	}
	m.tx.Scan(0, math.MaxInt, func([]byte, store.Kind) {})
	if m.tx.EndCommand(); m.tx.Expired != 0 {
		t.Errorf("%d keys were removed in one transaction", m.tx.Expired)
	}
	m.tx.Commit()
	w := &watcher{}
	tx := m.ks.NewTx(w)
	tx.SetClock(m.tx.NowMs())
	m.ks.ObserveAll(1)
	for sweeper := (store.Sweeper{}); !sweeper.Step(tx).Done; w.changed = nil {
		tx.Commit()
		if slices.ContainsFunc(w.changed, func(name string) bool { return slot.Of([]byte(name)) != slot.Of([]byte(w.changed[0])) }) {
			t.Fatalf("one step removed %s", strings.Join(w.changed, " "))
		}
	}
	if tx.Expired != 3000 {
		t.Errorf("the sweep removed %d keys", tx.Expired)
	}
}
