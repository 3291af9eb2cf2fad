package index

import "github.com/quoitdb/quoit/internal/store/arena"

// Deadlines need no second table. An entry that has one carries a mark, and a
// segment remembers a time before which none of its entries is due. A sweep so
// skips whole segments, and in the others reads only the marked blocks.

// Schedule notes that an entry has been given a deadline. One that is removed
// or put off needs no call.
func (t *Table) Schedule(hash uint64, ref arena.Ref, deadlineMs int64) {
	b, slot := t.slotOf(hash, ref)
	b.setItem(slot, b.item(slot)|timedMark)
	e := t.dir.Load().lead(positionOf(hash))
	e.earliestMs = min(e.earliestMs, deadlineMs, never-1)
	if deadlineMs < t.earliestMs.Load() {
		t.earliestMs.Store(deadlineMs)
	}
}

// EarliestMs returns a time at or before every deadline. It needs no lock.
func (t *Table) EarliestMs() int64 { return t.earliestMs.Load() }

// Sweep visits the scheduled entries of the first segment, from the cursor on,
// that may have a deadline before nowMs. It returns the next cursor as Scan
// does. visit must not change the table. It returns the entry's deadline, or 0
// if it has none or the caller is about to remove it.
func (t *Table) Sweep(cursor uint32, nowMs int64, visit func(arena.Ref) int64) uint32 {
	d := t.dir.Load()
	if d == nil {
		return 0
	}
	for swept := false; !swept; {
		e := d.lead(cursor)
		if swept = e.earliestMs < nowMs; swept {
			e.sweep(visit)
		}
		_, end := e.segment().bounds(cursor)
		if cursor = uint32(end); cursor == 0 {
			earliestMs := int64(never)
			for e := range t.leads() {
				earliestMs = min(earliestMs, e.earliestMs)
			}
			t.earliestMs.Store(earliestMs)
			break
		}
	}
	return cursor
}

func (e *entry) sweep(visit func(arena.Ref) int64) {
	s := e.segment()
	e.earliestMs = never
	s.walk(0, s.buckets(), timedMark, timedMark, func(b *bucket, slot int) bool {
		if deadlineMs := visit(b.item(slot).ref()); deadlineMs != 0 {
			e.earliestMs = min(e.earliestMs, deadlineMs, never-1)
		} else {
			b.setItem(slot, b.item(slot)&^timedMark)
		}
		return true
	})
}
