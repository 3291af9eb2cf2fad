package index

import "github.com/quoitdb/quoit/internal/store/arena"

// Capture hands over each entry that a table had when it started, once and as it
// was then, while the table goes on changing.
//
// Its steps pass through the positions in order. Ahead of them, an entry carries
// savedMark if it is new or if a writer has had it saved early. A step clears the
// marks that it passes, so none is left at the end, and no block is written to.
type Capture struct {
	table *Table
	// from is the first position that no step has passed.
	from uint32
	save func(arena.Ref) (sizeBytes int)
}

// stepBytes is how much a step saves before it stops within a segment.
const stepBytes = 48 << 10

// Capture starts one, of a table that is not empty and has no other. It must be
// stepped to its end. save must not change the table, and returns roughly how much
// it copied.
func (t *Table) Capture(save func(arena.Ref) (sizeBytes int)) *Capture {
	t.capture = &Capture{table: t, save: save}
	return t.capture
}

// Preserve must be called before an entry changes or is removed, if the table may
// have a Capture. It saves the entry if that is still owed.
func (t *Table) Preserve(hash uint64, ref arena.Ref) {
	if t.capture != nil {
		t.preserve(hash, ref)
	}
}

func (t *Table) preserve(hash uint64, ref arena.Ref) {
	if t.Claim(hash, ref) {
		t.capture.save(ref)
	}
}

// Claim is Preserve for a caller that does the saving, which it must if the result is true.
func (t *Table) Claim(hash uint64, ref arena.Ref) (owed bool) {
	if !t.capture.isAhead(hash) {
		return false
	}
	b, slot := t.slotOf(hash, ref)
	it := b.item(slot)
	b.setItem(slot, it|savedMark)
	return it&savedMark == 0
}

// isAhead reports whether a step has yet to pass a hash. The receiver may be nil.
func (c *Capture) isAhead(hash uint64) bool { return c != nil && positionOf(hash) >= c.from }

// Step saves at most one segment's entries, and reports whether the capture has ended.
func (c *Capture) Step() (done bool) {
	s := c.table.dir.Load().segment(c.from)
	// A merge may have joined the segment to one that has been passed. The entries
	// from that one get no mark, since a split could put them out of every step's reach.
	start, _ := s.bounds(c.from)
	merged, savedBytes := start != uint64(c.from), 0
	return s.walk(0, s.buckets(), savedMark, 0, func(b *bucket, slot int) bool {
		it := b.item(slot)
		if !merged || c.isAhead(Hash(c.table.keyOf(it.ref()))) {
			savedBytes += c.save(it.ref())
			b.setItem(slot, it|savedMark)
		}
		return savedBytes < stepBytes
	}) && c.Skip()
}

// Skip is Step without the saving, for a capture that is no longer wanted.
func (c *Capture) Skip() (done bool) {
	s := c.table.dir.Load().segment(c.from)
	for i := range s.buckets() {
		b := s.bucket(i)
		for slot := range bucketSlots {
			b[itemsAt+slot*itemBytes] &^= byte(savedMark)
		}
	}
	_, end := s.bounds(c.from)
	if c.from = uint32(end); c.from == 0 {
		c.table.capture = nil
	}
	return c.from == 0
}
