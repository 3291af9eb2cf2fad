package index

import "github.com/quoitdb/quoit/internal/store/arena"

// Probe guesses, without the table's lock, what a Find will read, so that many
// lookups can wait for memory together. Its segment may be stale and its bucket
// reused, but the arena keeps both readable, and a guess is only ever
// prefetched. The race detector would object, so checked builds must not probe.
type Probe struct {
	segment segment
	home    int32
	tag     byte
}

// Probe starts a guess, and returns the address to prefetch before Block is
// called. It returns 0 if the table is unused.
func (t *Table) Probe(hash uint64) (Probe, arena.Ref) {
	d := t.dir.Load()
	if d == nil {
		return Probe{}, 0
	}
	s := d.segment(positionOf(hash))
	home := s.home(positionOf(hash))
	return Probe{s, int32(home), tagOf(hash)}, s.address(home)
}

// Block returns the address that probably holds the key, or 0. It looks only in
// the two buckets that were prefetched.
func (p Probe) Block() arena.Ref {
	b := p.segment.bucket(int(p.home))
	m := b.match(p.tag)
	if m == 0 && b[overflowAt] != 0 {
		b = p.segment.bucket(p.segment.next(int(p.home)))
		m = b.match(p.tag)
	}
	if m == 0 {
		return 0
	}
	return b.item(m.first()).ref()
}
