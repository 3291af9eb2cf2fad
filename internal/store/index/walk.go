package index

import (
	"iter"
	"math/rand/v2"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// All yields every block, fetched ahead. The table must not change meanwhile.
func (t *Table) All() iter.Seq[arena.Ref] {
	return func(yield func(arena.Ref) bool) {
		for e := range t.leads() {
			s := e.segment()
			if !s.walk(0, s.buckets(), 0, 0, func(b *bucket, slot int) bool { return yield(b.item(slot).ref()) }) {
				return
			}
		}
	}
}

// Scan visits roughly want entries from a cursor, and at most one segment's. It
// returns the next cursor. The first cursor is 0, and so is the one after the
// last. visit must not change the table.
func (t *Table) Scan(cursor uint32, want int, visit func(arena.Ref)) uint32 {
	d := t.dir.Load()
	if d == nil {
		return 0
	}
	e := d.lead(cursor)
	s := e.segment()
	start, end := s.bounds(cursor)
	whole := want >= e.count && uint64(cursor) == start
	first, count := s.home(cursor), s.buckets()
	if want < e.count && want*count/e.count+1 < count-first {
		count = want*count/e.count + 1
		// The least position whose home is the first bucket left out.
		buckets := uint64(s.buckets())
		end = start + ((end-start)*uint64(first+count)+buckets-1)/buckets
	} else {
		count -= first
	}
	// Entries that overflowed from these buckets lie in the ones that follow.
	for count < s.buckets() && s.bucket((first + count - 1) % s.buckets())[overflowAt] != 0 {
		count++
	}
	s.walk(first, count, 0, 0, func(b *bucket, slot int) bool {
		ref := b.item(slot).ref()
		if whole {
			visit(ref)
		} else if position := positionOf(Hash(t.keyOf(ref))); position >= cursor && uint64(position) < end {
			visit(ref)
		}
		return true
	})
	return uint32(end)
}

// Random returns one of the blocks, each as likely as any other. The table must
// not be empty.
func (t *Table) Random(random *rand.Rand) arena.Ref {
	d := t.dir.Load()
	width := uint64(maxBuckets)
	if d.depth == 0 {
		width = uint64(d.entries[0].segment().buckets())
	}
	// Draw among all the slots that could exist until one is occupied.
	for {
		draw := random.Uint64()
		position := uint32(draw)
		i, slot := int(draw>>48*width>>16), int(draw>>32&0xffff*bucketSlots>>16)
		e := &d.entries[d.indexOf(position)]
		if s := e.segment(); i < s.buckets() && e == d.lead(position) && s.bucket(i)[slot] != 0 {
			return s.bucket(i).item(slot).ref()
		}
	}
}

// Compact offers one segment and its blocks to the arena's compaction, and
// returns the next cursor as Scan does. Unless nil, moved hears of each block
// that moves; the old one is already freed.
func (t *Table) Compact(cursor uint32, moved func(old, ref arena.Ref)) uint32 {
	d := t.dir.Load()
	if d == nil {
		return 0
	}
	e := d.lead(cursor)
	s := e.segment()
	if block := t.heap.Move(s.block()); block != s.block() {
		s = s.at(block)
		d.install(cursor, s, e.count, e.earliestMs)
	}
	for i := range s.buckets() {
		b := s.bucket(i)
		for m := b.occupied(); m != 0; m = m.rest() {
			it := b.item(m.first())
			if ref := t.heap.Move(it.ref()); ref != it.ref() {
				b.setItem(m.first(), it^item(it.ref())|item(ref))
				if moved != nil {
					moved(it.ref(), ref)
				}
			}
		}
	}
	_, end := s.bounds(cursor)
	return uint32(end)
}

// Free frees one segment and its blocks, and reports whether that was the last.
// From the first call, the table serves no other purpose.
func (t *Table) Free() (done bool) {
	d := t.dir.Load()
	if d == nil {
		return true
	}
	s := d.entries[d.freed].segment()
	s.walk(0, s.buckets(), 0, 0, func(b *bucket, slot int) bool {
		t.heap.Free(b.item(slot).ref())
		return true
	})
	t.heap.Free(s.block())
	if d.freed += 1 << (d.depth - s.depth()); int(d.freed) < len(d.entries) {
		return false
	}
	t.dir.Store(nil)
	t.count = 0
	return true
}
