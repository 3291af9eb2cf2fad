package index

import "iter"

// mergeEntries is the most that two neighbouring segments hold when they merge:
// well below a full segment, so that the two steps cannot alternate.
const mergeEntries = 500

// install makes s the segment for all positions that share its prefix with the
// given one.
func (d *directory) install(position uint32, s segment, count int, earliestMs int64) {
	spare := d.depth - s.depth()
	entries := d.entries[d.indexOf(position)>>spare<<spare:][:1<<spare]
	for i := range entries {
		entries[i].word.Store(uint64(s))
	}
	entries[0].count, entries[0].earliestMs = count, earliestMs
}

// leads yields each segment's first entry and first position.
func (t *Table) leads() iter.Seq2[*entry, uint32] {
	return func(yield func(*entry, uint32) bool) {
		d := t.dir.Load()
		for i := 0; d != nil && i < len(d.entries); i += 1 << (d.depth - d.entries[i].segment().depth()) {
			if !yield(&d.entries[i], uint32(uint64(i)<<32>>d.depth)) {
				return
			}
		}
	}
}

// setDepth replaces the directory with one of another size.
func (t *Table) setDepth(depth uint) *directory {
	d := t.newDirectory(depth, 0)
	for e, position := range t.leads() {
		d.install(position, e.segment(), e.count, e.earliestMs)
		if e.segment().depth() == depth {
			d.deepest++
		}
	}
	t.dir.Store(d)
	return d
}

// pour empties and frees a segment. An entry goes to low or high by the bit of
// its position after the old prefix.
func (t *Table) pour(old, low, high segment) {
	halves := [2]segment{low, high}
	old.walk(0, old.buckets(), 0, 0, func(b *bucket, slot int) bool {
		it := b.item(slot)
		hash := Hash(t.keyOf(it.ref()))
		halves[hash<<old.depth()>>63].insert(hash, it)
		return true
	})
	t.heap.Free(old.block())
}

// countHigh returns how many of a segment's entries pour would send high.
func (t *Table) countHigh(s segment) (count int) {
	s.walk(0, s.buckets(), 0, 0, func(b *bucket, slot int) bool {
		count += int(Hash(t.keyOf(b.item(slot).ref())) << s.depth() >> 63)
		return true
	})
	return count
}

func (t *Table) rebuild(position uint32, buckets int) {
	d := t.dir.Load()
	e := d.lead(position)
	s := newSegment(t.heap, buckets, e.segment().depth())
	t.pour(e.segment(), s, s)
	d.install(position, s, e.count, e.earliestMs)
}

func (t *Table) grow(position uint32) {
	d := t.dir.Load()
	e := d.lead(position)
	old, count, earliestMs := e.segment(), e.count, e.earliestMs
	if old.buckets() < maxBuckets {
		t.rebuild(position, bucketsFor(count+1))
		return
	}
	depth := old.depth() + 1
	if depth > d.depth {
		d = t.setDepth(depth)
	}
	// Keys that arrive in the order of a walk all fall on one side.
	highCount := t.countHigh(old)
	low := newSegment(t.heap, max(halfBuckets, bucketsFor(count-highCount)), depth)
	high := newSegment(t.heap, max(halfBuckets, bucketsFor(highCount)), depth)
	t.pour(old, low, high)
	bit := uint32(1) << (32 - depth)
	d.install(position&^bit, low, count-highCount, earliestMs)
	d.install(position|bit, high, highCount, earliestMs)
	if depth == d.depth {
		d.deepest += 2
	}
}

func (t *Table) shrink(position uint32) {
	for t.merge(position) {
	}
	e := t.dir.Load().lead(position)
	if buckets := bucketsFor(e.count + e.count/4 + 2); buckets < e.segment().buckets() {
		t.rebuild(position, buckets)
	}
}

// merge joins the segment at a position with its neighbour if both are sparse.
func (t *Table) merge(position uint32) bool {
	d := t.dir.Load()
	e := d.lead(position)
	depth := e.segment().depth()
	if depth == 0 {
		return false
	}
	other := d.lead(position ^ 1<<(32-depth))
	count := e.count + other.count
	if other.segment().depth() != depth || count > mergeEntries {
		return false
	}
	s := newSegment(t.heap, bucketsFor(count+count/4), depth-1)
	t.pour(e.segment(), s, s)
	t.pour(other.segment(), s, s)
	d.install(position, s, count, min(e.earliestMs, other.earliestMs))
	if depth == d.depth {
		if d.deepest -= 2; d.deepest == 0 {
			t.setDepth(depth - 1)
		}
	}
	return true
}
