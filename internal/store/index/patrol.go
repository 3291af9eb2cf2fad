package index

import "github.com/quoitdb/quoit/internal/store/arena"

// Patrol visits the entries that lie in the buckets from one position up to
// another, which is at most 1<<32. Ranges that adjoin visit each bucket once.
// It is cheaper than Scan, and an entry that moves may be missed or seen twice.
// With scheduledOnly, it leaves out most entries that have no deadline, unread.
// visit must not change the table.
func (t *Table) Patrol(from, to uint64, scheduledOnly bool, visit func(arena.Ref)) {
	d := t.dir.Load()
	var wanted item
	if scheduledOnly {
		wanted = timedMark
	}
	for d != nil && from < to {
		e := d.lead(uint32(from))
		s := e.segment()
		_, end := s.bounds(uint32(from))
		first, last := s.home(uint32(from)), s.buckets()
		if to < end {
			last = s.home(uint32(to))
		}
		if !scheduledOnly || e.earliestMs != never {
			s.walk(first, last-first, wanted, wanted, func(b *bucket, slot int) bool {
				visit(b.item(slot).ref())
				return true
			})
		}
		from = end
	}
}

// Holds reports whether a block is in the table under the given hash's tag. It
// does not read the block, which may have been freed.
func (t *Table) Holds(hash uint64, ref arena.Ref) bool {
	d := t.dir.Load()
	if d == nil {
		return false
	}
	s := d.segment(positionOf(hash))
	i := s.home(positionOf(hash))
	for range s.buckets() {
		b := s.bucket(i)
		for m := b.match(tagOf(hash)); m != 0; m = m.rest() {
			if b.item(m.first()).ref() == ref {
				return true
			}
		}
		if b[overflowAt] == 0 {
			break
		}
		i = s.next(i)
	}
	return false
}
