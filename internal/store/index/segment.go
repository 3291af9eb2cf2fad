package index

import "github.com/quoitdb/quoit/internal/store/arena"

// segment is a small open-addressed table holding the keys whose positions
// share a prefix. It is one word, so that a prefetch can read it unlocked:
//
//	| prefix length, 8 bits | bucket count, 8 bits | address, 48 bits |
type segment uint64

// bucketCounts are the sizes that a segment grows through. The last are a
// quarter apart, which keeps a large table 68% to 85% full.
var bucketCounts = [...]int{1, 2, 3, 4, 6, 8, 12, 16, 22, 30, 40, 52, 64, 80, 100, maxBuckets}

const (
	maxBuckets = 128
	// halfBuckets is the size of each half of a segment that splits.
	halfBuckets = 80
)

// capacity is how many entries a segment may hold before it grows.
func capacity(buckets int) int { return buckets*bucketSlots*17/20 + 1 }

func bucketsFor(entries int) int {
	for _, buckets := range bucketCounts {
		if capacity(buckets) >= entries {
			return buckets
		}
	}
	return maxBuckets
}

func newSegment(heap *arena.Heap, buckets int, depth uint) segment {
	block := heap.Alloc(buckets * bucketBytes)
	clear(block.Bytes(buckets * bucketBytes))
	return segment(depth)<<56 | segment(buckets)<<arena.RefBits | segment(block)
}

func (s segment) block() arena.Ref { return arena.Ref(s & (1<<arena.RefBits - 1)) }
func (s segment) buckets() int     { return int(uint8(s >> arena.RefBits)) }
func (s segment) depth() uint      { return uint(s>>56) & 31 }

func (s segment) at(block arena.Ref) segment { return s ^ segment(s.block()) | segment(block) }

func (s segment) address(i int) arena.Ref { return s.block() + arena.Ref(i*bucketBytes) }
func (s segment) bucket(i int) *bucket    { return arena.As[bucket](s.address(i)) }

// home returns the bucket where the search for a position starts. It rises with
// the position, which is what lets a cursor survive any resize.
func (s segment) home(position uint32) int {
	return int(uint64(position<<s.depth()) * uint64(s.buckets()) >> 32)
}

func (s segment) next(i int) int {
	if i+1 == s.buckets() {
		return 0
	}
	return i + 1
}

// bounds returns the first position of the segment that holds the given one,
// and the first position after it.
func (s segment) bounds(position uint32) (start, end uint64) {
	width := uint64(1) << (32 - s.depth())
	start = uint64(position) &^ (width - 1)
	return start, start + width
}

func (s segment) insert(hash uint64, it item) {
	i := s.home(positionOf(hash))
	for range s.buckets() {
		b := s.bucket(i)
		if empty := b.match(0); empty != 0 {
			b[empty.first()] = tagOf(hash)
			b.setItem(empty.first(), it)
			return
		}
		if b[overflowAt] != stuckOverflow {
			b[overflowAt]++
		}
		i = s.next(i)
	}
	panic("index: segment is full")
}

// locate finds the slot of an entry that is known to be present.
func (s segment) locate(hash uint64, ref arena.Ref) (bucketIndex, slot int) {
	i := s.home(positionOf(hash))
	for range s.buckets() {
		b := s.bucket(i)
		for m := b.match(tagOf(hash)); m != 0; m = m.rest() {
			if b.item(m.first()).ref() == ref {
				return i, m.first()
			}
		}
		i = s.next(i)
	}
	panic("index: entry is missing")
}

func (s segment) remove(hash uint64, ref arena.Ref) {
	found, slot := s.locate(hash, ref)
	s.bucket(found)[slot] = 0
	for i := s.home(positionOf(hash)); i != found; i = s.next(i) {
		if b := s.bucket(i); b[overflowAt] != stuckOverflow {
			b[overflowAt]--
		}
	}
}

// prefetchAhead is how many buckets a walk fetches before it needs them.
const prefetchAhead = 2

// walk visits the slots of count buckets from the given one, wrapping round.
// It fetches ahead the blocks whose items have, of the given marks, just the wanted, and
// visits only those. visit returns false to stop, and then so does walk.
func (s segment) walk(from, count int, marks, wanted item, visit func(b *bucket, slot int) bool) bool {
	ahead := from
	for step := -prefetchAhead; step < count; step++ {
		if step+prefetchAhead < count {
			s.bucket(ahead).prefetch(marks, wanted)
			ahead = s.next(ahead)
		}
		if step < 0 {
			continue
		}
		b := s.bucket(from)
		for m := b.occupied(); m != 0; m = m.rest() {
			if b.item(m.first())&marks == wanted && !visit(b, m.first()) {
				return false
			}
		}
		from = s.next(from)
	}
	return true
}

func (b *bucket) prefetch(marks, wanted item) {
	var refs [bucketSlots]arena.Ref
	n := 0
	for m := b.occupied(); m != 0; m = m.rest() {
		if it := b.item(m.first()); it&marks == wanted {
			refs[n] = it.ref()
			n++
		}
	}
	arena.PrefetchAll(refs[:n])
}
