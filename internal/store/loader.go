package store

import (
	"bytes"
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// Loader is one goroutine's way to fill a keyspace that has no journal and no
// snapshot. Values are built under no lock, as scratch Entries of its transaction.
// Their records then join their tables as they are, a partition at a time. Nobody
// hears of them.
type Loader struct {
	tx      *Tx
	pending []loaded
	// order and arrivals are pending, by partition.
	order    []int32
	arrivals []index.Arrival
	// boxes is where the handles of pending records point.
	boxes table
}

// loaded is a record that is in no table yet.
type loaded struct {
	index.Arrival
	slot slot.ID
	// plain says that the table need know nothing more of it.
	plain bool
	label int32
}

// MaxLoaders returns how many Loaders can work at once without waiting for one heap.
func (ks *Keyspace) MaxLoaders() int { return ks.arena.Heaps() }

// NewLoader returns a Loader. Those that work at once should have different numbers,
// so that they draw on different heaps.
func (ks *Keyspace) NewLoader(number int, nowMs int64) *Loader {
	tx := ks.NewTx(Unobserved{})
	tx.scratch.init(ks.arena.Heap(number), tx.scratch.shelf)
	tx.SetClock(nowMs)
	return &Loader{tx: tx}
}

// Tx returns the transaction to build values in. It is never begun.
func (l *Loader) Tx() *Tx { return l.tx }

// NamedScratch is Scratch for a value that a Loader may keep under the given name.
func (tx *Tx) NamedScratch(name []byte, kind Kind) *Entry {
	e := tx.Scratch(kind)
	e.key.Name = name
	return e
}

// Keep takes the value of an Entry from NamedScratch, for the next Flush, and leaves
// the Entry empty. The label is the caller's own.
func (l *Loader) Keep(e *Entry, label int) {
	e.key.Locate(e.key.Name)
	f := e.rec.flags()
	if f&boxedFlag != 0 {
		l.boxes.putBox(e.table.takeBox(e.rec), e.rec.value())
	}
	l.pending = append(l.pending, loaded{
		Arrival: index.Arrival{Hash: e.key.Hash, Ref: arena.Ref(e.rec)},
		slot:    e.key.Slot,
		plain:   f&(boxedFlag|timedFlag|timedFieldsFlag) == 0,
		label:   int32(label),
	})
	e.rec = 0
}

// Duplicate is a key that was in its database already.
type Duplicate struct {
	Name  []byte
	Label int
}

// Flush adds what was kept to a database, which is said to be heading for
// expectedKeys. It drops each key that is there already, and returns the first.
func (l *Loader) Flush(db, expectedKeys int) (first *Duplicate) {
	if len(l.pending) == 0 {
		return nil
	}
	ends := l.sort()
	for p, start := 0, 0; p < Partitions; start, p = ends[p], p+1 {
		if start == ends[p] {
			continue
		}
		l.tx.waitFor(uint8(p))
		contents := l.tx.ks.database(db)
		// A dump from a cluster has each slot's keys together, so the runs are long.
		for at, end := start, start; at < ends[p]; at = end {
			id := l.pending[l.order[at]].slot
			for end < ends[p] && l.pending[l.order[end]].slot>>contents.shift == id>>contents.shift {
				end++
			}
			first = l.insert(contents.table(id), at, end, expectedKeys/len(contents.tables), first)
		}
		l.tx.Commit()
	}
	l.pending = l.pending[:0]
	return first
}

// insert adds a run of arrivals to their table, and returns the earliest of its duplicates and another.
func (l *Loader) insert(t *table, from, to, expectedKeys int, first *Duplicate) *Duplicate {
	for at := from; at < to; at++ {
		count := t.records.InsertAll(l.arrivals[at:to], expectedKeys)
		t.countArrivals(count)
		for end := at + count; at < end; at++ {
			if r := &l.pending[l.order[at]]; !r.plain {
				l.enrol(t, r)
			}
		}
		if at < to {
			first = l.drop(&l.pending[l.order[at]], first)
		}
	}
	return first
}

// sort fills order and arrivals, and returns where each partition ends in them.
func (l *Loader) sort() (ends [Partitions]int) {
	count := len(l.pending)
	l.order, l.arrivals = slices.Grow(l.order[:0], count)[:count], slices.Grow(l.arrivals[:0], count)[:count]
	for i := range l.pending {
		ends[PartitionOf(l.pending[i].slot)]++
	}
	for p, start := 0, 0; p < Partitions; p++ {
		ends[p], start = start, start+ends[p]
	}
	for i := range l.pending {
		at := &ends[PartitionOf(l.pending[i].slot)]
		l.order[*at], l.arrivals[*at] = int32(i), l.pending[i].Arrival
		*at++
	}
	return ends
}

// enrol tells a table of the box and the deadlines of a record that has joined it.
func (l *Loader) enrol(t *table, r *loaded) {
	rec := record(r.Ref)
	if rec.flags()&boxedFlag != 0 {
		t.putBox(l.boxes.takeBox(rec), rec.value())
	}
	if deadlineMs := rec.deadlineMs(); deadlineMs != 0 {
		t.countDeadline(deadlineMs, 1)
		t.schedule(r.Hash, rec, deadlineMs)
	}
	if rec.flags()&timedFieldsFlag != 0 {
		t.countTimedFields(1)
		t.shelf.sweepFields = l.tx.scratch.shelf.sweepFields
		t.schedule(r.Hash, rec, longAgoMs)
	}
}

// drop frees a duplicate, and returns the earlier of it and another.
func (l *Loader) drop(r *loaded, first *Duplicate) *Duplicate {
	if first == nil || int(r.label) < first.Label {
		first = &Duplicate{bytes.Clone(keyOfRecord(r.Ref)), int(r.label)}
	}
	if rec := record(r.Ref); rec.flags()&boxedFlag != 0 {
		l.tx.ks.reaper.discard(l.boxes.takeBox(rec), inlineBoxSteps)
	}
	l.tx.scratch.heap.Free(r.Ref)
	return first
}

// Trim gives back the room made for keys that were expected and never came. It
// follows the last Flush of all Loaders.
func (l *Loader) Trim() {
	for db := range l.tx.ks.databases {
		for p := 0; p < Partitions && l.tx.ks.databases[db].Load() != nil; p++ {
			l.tx.waitFor(uint8(p))
			tables := l.tx.ks.database(db).shelves[p].tables
			for i := range tables {
				if t := tables[i].Load(); t != nil {
					t.records.Trim()
				}
			}
			l.tx.Commit()
		}
	}
}
