package index

import "github.com/quoitdb/quoit/internal/store/arena"

// Place is where a patrol found an entry.
type Place struct {
	position     uint32 // of its segment
	bucket, slot uint8
}

// Sighting is an entry and its place.
type Sighting struct {
	Ref arena.Ref
	Place
}

// Patrol appends the entries that lie in the buckets from one position up to
// another, which is at most 1<<32, and starts to fetch their blocks. Ranges that
// adjoin cover each bucket once. It is cheaper than Scan, but an entry that moves
// may be missed or seen twice. scheduledOnly leaves out most that have no deadline.
func (t *Table) Patrol(found []Sighting, from, to uint64, scheduledOnly bool) []Sighting {
	d := t.dir.Load()
	var wanted item
	if scheduledOnly {
		wanted = timedMark
	}
	for d != nil && from < to {
		e := d.lead(uint32(from))
		s := e.segment()
		_, end := s.bounds(uint32(from))
		last := s.buckets()
		if to < end {
			last = s.home(uint32(to))
		}
		for i := s.home(uint32(from)); i < last && (!scheduledOnly || e.earliestMs != never); i++ {
			b := s.bucket(i)
			for m := b.occupied(); m != 0; m = m.rest() {
				if it := b.item(m.first()); it&wanted == wanted {
					arena.Prefetch(it.ref())
					found = append(found, Sighting{it.ref(), Place{uint32(from), uint8(i), uint8(m.first())}})
				}
			}
		}
		from = end
	}
	return found
}

// ExpectPatrol starts to fetch the first buckets from a position.
func (t *Table) ExpectPatrol(from uint32) {
	const buckets = 3
	if d := t.dir.Load(); d != nil {
		s := d.segment(from)
		for i := range buckets {
			arena.Prefetch(s.address(s.home(from) + i))
		}
	}
}

// Expect starts to fetch a place. It needs no lock.
func (t *Table) Expect(p Place) {
	if d := t.dir.Load(); d != nil {
		arena.Prefetch(d.segment(p.position).address(int(p.bucket)))
	}
}

// At returns the block that is now at a place, or 0.
func (t *Table) At(p Place) arena.Ref {
	d := t.dir.Load()
	if d == nil {
		return 0
	}
	s := d.segment(p.position)
	if int(p.bucket) >= s.buckets() || s.bucket(int(p.bucket))[p.slot] == 0 {
		return 0
	}
	return s.bucket(int(p.bucket)).item(int(p.slot)).ref()
}
