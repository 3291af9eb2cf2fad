package index

import (
	"slices"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// Arrival is a block on its way into a table.
type Arrival struct {
	Hash uint64
	Ref  arena.Ref
}

const (
	// trust is how many times its real entries a table makes room for, on a promise.
	trust = 16
	// plannedEntries leaves a segment of maxBuckets room for more than its share.
	plannedEntries = 920
	// arrivalsGroup is how many buckets InsertAll fetches together.
	arrivalsGroup = 32
)

// InsertAll adds blocks up to the first whose key is in the table, and returns how
// many. expected is the size that the table is said to be heading for, which spares
// it most of its growing. That need not be true, if Trim follows the last call. The
// table must have no Capture.
func (t *Table) InsertAll(arrivals []Arrival, expected int) (inserted int) {
	for expected > trust*(t.count+len(arrivals)) {
		expected /= trust
	}
	if expected = max(expected, len(arrivals)); expected > t.count && expected > t.roughCapacity() {
		t.resize(expected)
	}
	for group := range slices.Chunk(arrivals, arrivalsGroup) {
		count := t.insertGroup(group)
		inserted += count
		if t.count += count; count < len(group) {
			break
		}
	}
	return inserted
}

// insertGroup is InsertAll for a few, which it leaves the caller to count.
func (t *Table) insertGroup(group []Arrival) (inserted int) {
	d := t.dir.Load()
	if !arena.Checked {
		var homes [arrivalsGroup]arena.Ref
		for i, a := range group {
			s := d.segment(positionOf(a.Hash))
			homes[i] = s.address(s.home(positionOf(a.Hash)))
		}
		arena.PrefetchForWriting(homes[:len(group)])
	}
	for i, a := range group {
		position := positionOf(a.Hash)
		e := d.lead(position)
		if e.segment().mayHold(a.Hash) && t.Find(a.Hash, t.keyOf(a.Ref)) != 0 {
			return i
		}
		if e.count >= capacity(e.segment().buckets()) {
			t.grow(position)
			d = t.dir.Load()
			e = d.lead(position)
		}
		e.segment().insert(a.Hash, item(a.Ref))
		e.count++
	}
	return len(group)
}

// mayHold rules out most keys that are missing, without reading them.
func (s segment) mayHold(hash uint64) bool {
	i := s.home(positionOf(hash))
	for range s.buckets() {
		b := s.bucket(i)
		if matches := b.match(tagOf(hash)); matches != 0 || b[overflowAt] == 0 {
			return matches != 0
		}
		i = s.next(i)
	}
	return false
}

// roughCapacity takes all segments to be like the first, and as deep as the deepest.
func (t *Table) roughCapacity() int {
	d := t.dir.Load()
	if d == nil {
		return 0
	}
	return len(d.entries) * capacity(d.segment(0).buckets())
}

// resize moves all entries to equal segments, with room for so many.
func (t *Table) resize(entries int) {
	var old []segment
	for e := range t.leads() {
		old = append(old, e.segment())
	}
	depth := uint(0)
	for entries>>depth >= plannedEntries {
		depth++
	}
	share := entries>>depth + 1
	if depth > 0 {
		share += share / 16
	}
	d := t.newDirectory(depth, 1<<depth)
	for i := range d.entries {
		d.install(uint32(uint64(i)<<32>>depth), newSegment(t.heap, bucketsFor(share), depth), 0, never)
	}
	t.dir.Store(d)
	t.count = 0
	for _, s := range old {
		s.walk(0, s.buckets(), 0, 0, func(b *bucket, slot int) bool {
			it := b.item(slot)
			hash := Hash(t.keyOf(it.ref()))
			if t.Insert(hash, it.ref()); it&timedMark != 0 {
				t.Schedule(hash, it.ref(), t.EarliestMs())
			}
			return true
		})
		t.heap.Free(s.block())
	}
}

// Trim gives back the room that InsertAll made for entries that never came.
func (t *Table) Trim() {
	for position := uint64(0); t.dir.Load() != nil && position < 1<<32; {
		if e := t.dir.Load().lead(uint32(position)); e.count < e.segment().buckets()*bucketSlots/2 {
			t.shrink(uint32(position))
		}
		_, position = t.dir.Load().segment(uint32(position)).bounds(uint32(position))
	}
}
