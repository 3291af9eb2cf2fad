package stream

import (
	"math"

	"github.com/quoitdb/quoit/internal/store"
)

// Run is one of the sequences that a stream is made of, with a function to visit
// its items. It serves one call of All or Capture, before the stream changes.
type Run interface {
	// All visits every item in order.
	All(tx *store.Tx)

	start(m *memory, enclose func(first ID, fill func()))
	step() (done bool)
	skip() (done bool)
}

// itemsPerPiece is how many small items are saved together.
const itemsPerPiece = 256

// BlockRun visits each block with a cursor that ends where the block does.
func (s *Stream) BlockRun(visit func(entries *Cursor)) Run {
	var c Cursor
	return &run[block]{tree: &s.blocks, last: MaxID(), perPiece: 1, dispose: func(b *block) { s.heap.Free(b.data) },
		visit: func(it *item[block]) {
			c.enter(it)
			visit(&c)
		}}
}

// PendingRun visits the pending entries, without their owners.
func (g *Group) PendingRun(visit func(Pending)) Run {
	return &run[delivery]{tree: &g.pending, last: MaxID(), perPiece: itemsPerPiece, visit: func(it *item[delivery]) {
		visit(Pending{ID: it.key, DeliveredMs: it.value.deliveredMs, Deliveries: it.value.deliveries})
	}}
}

// OwnedRun visits the IDs that are pending with a consumer.
func (c *Consumer) OwnedRun(visit func(ID)) Run {
	return &run[struct{}]{tree: &c.owned, last: MaxID(), perPiece: itemsPerPiece, visit: func(it *item[struct{}]) { visit(it.key) }}
}

// ReleasedRun visits the IDs of released entries, in the order of their release.
func (g *Group) ReleasedRun(tx *store.Tx, visit func(ID)) Run {
	g.trackAge(tx)
	return &run[ID]{tree: &g.byAge, last: ID{0, math.MaxUint64}, perPiece: itemsPerPiece, visit: func(it *item[ID]) { visit(it.value) }}
}

// run is the items of a tree up to a key. While it is captured, its pieces are
// ranges of keys. A writer has the range around a key saved before it changes,
// adds or removes the item there, and the steps fill the gaps between those ranges.
type run[V any] struct {
	tree     *tree[V]
	last     ID
	perPiece int
	visit    func(*item[V])
	// dispose frees what a surrendered item refers to.
	dispose func(*V)

	memory  *memory
	enclose func(first ID, fill func())
	// from is the first key that no step has passed.
	from ID
	// early maps the first key of each range that a writer dealt with to its last.
	early tree[ID]
	// surrendered holds the items that left the tree unsaved. Each has such a range.
	surrendered tree[V]
}

func (r *run[V]) All(tx *store.Tx) {
	for it := r.tree.ceiling(ID{}); it != nil && !r.last.Less(it.key); it = r.tree.after(it.key) {
		r.visit(it)
		tx.Step()
	}
}

func (r *run[V]) start(m *memory, enclose func(first ID, fill func())) {
	r.memory, r.enclose, r.tree.captured = m, enclose, r
}

// preserve must be called before an item changes. Adding and removing one call it.
func (t *tree[V]) preserve(key ID) {
	if t.captured != nil {
		t.captured.preserve(key)
	}
}

// gapAt reports whether a key is owed, and where the gap that it is in starts.
func (r *run[V]) gapAt(key ID) (start ID, owed bool) {
	start = r.from
	if before := r.early.floor(key); before != nil {
		if start, owed = before.value.Next(); !owed {
			return ID{}, false
		}
	}
	return start, !key.Less(start) && !r.last.Less(key)
}

func (r *run[V]) preserve(key ID) {
	start, owed := r.gapAt(key)
	if !owed {
		return
	}
	// Reaching back keeps the pieces large in whatever order keys are changed.
	for range r.perPiece / 2 {
		previous, ok := key.Prev()
		it := r.tree.floor(previous)
		if !ok || it == nil || it.key.Less(start) {
			break
		}
		key = it.key
	}
	r.noteEarly(key, r.save(key))
}

func (r *run[V]) noteEarly(first, last ID) {
	it, _ := r.early.put(r.memory, first)
	it.value = last
}

// surrender takes over an item that is about to be removed, if it is owed. That
// costs the writer less than saving it, but keeps it in memory. The receiver may be nil.
func (r *run[V]) surrender(it *item[V]) (taken bool) {
	if r != nil {
		if _, taken = r.gapAt(it.key); taken {
			r.noteEarly(it.key, it.key)
			kept, _ := r.surrendered.put(r.memory, it.key)
			kept.value = it.value
		}
	}
	return taken
}

// save saves a piece from a key in a gap, and returns the piece's last key.
func (r *run[V]) save(first ID) (last ID) {
	last = r.last
	if next := r.early.ceiling(first); next != nil {
		last, _ = next.key.Prev()
	}
	it := r.tree.ceiling(first)
	if it == nil || last.Less(it.key) {
		return last
	}
	r.enclose(first, func() {
		for n := 0; it != nil && !last.Less(it.key); it, n = r.tree.after(it.key), n+1 {
			if n == r.perPiece {
				last, _ = it.key.Prev()
				return
			}
			r.visit(it)
		}
	})
	return last
}

func (r *run[V]) step() (done bool) {
	var last ID
	if early := r.early.get(r.from); early == nil {
		last = r.save(r.from)
	} else {
		last = early.value
		r.early.remove(r.memory, r.from)
	}
	if it := r.surrendered.get(r.from); it != nil {
		r.enclose(it.key, func() { r.visit(it) })
		r.drop(it)
	}
	r.from, _ = last.Next()
	return last == r.last && r.skip()
}

func (r *run[V]) drop(surrendered *item[V]) {
	r.dispose(&surrendered.value)
	r.surrendered.remove(r.memory, surrendered.key)
}

func (r *run[V]) skip() (done bool) {
	r.tree.captured = nil
	if it := r.surrendered.ceiling(ID{}); it != nil {
		r.drop(it)
		return false
	}
	return r.early.freeLeaf(r.memory) && r.surrendered.freeLeaf(r.memory)
}

// capture is a store.Capture of some runs, one after another.
type capture struct {
	stream *Stream
	memory memory
	runs   []Run
	// removed holds the groups that the stream has lost meanwhile.
	removed []*Group
}

// Capture starts one of the given runs. Their items are visited only within calls
// of fill, each of which makes a piece. A piece's place is given by the number of
// its run and then by first. A step saves at most one, those of steps ascend, and
// one that a writer saves is after them.
func (s *Stream) Capture(runs []Run, enclose func(run int, first ID, fill func())) store.Capture {
	s.capture = &capture{stream: s, memory: memory{heap: s.heap}, runs: runs}
	for i, r := range runs {
		r.start(&s.capture.memory, func(first ID, fill func()) { enclose(i, first, fill) })
	}
	return s.capture
}

// Step implements store.Capture.
func (c *capture) Step() (done bool) { return c.advance(Run.step) }

// Skip implements store.Capture.
func (c *capture) Skip() (done bool) { return c.advance(Run.skip) }

func (c *capture) advance(step func(Run) (done bool)) (done bool) {
	switch {
	case len(c.runs) > 0:
		if step(c.runs[0]) {
			c.runs = c.runs[1:]
		}
	case len(c.removed) > 0:
		if c.removed[0].freePart() {
			c.removed = c.removed[1:]
		}
	default:
		c.stream.capture = nil
	}
	return c.stream.capture == nil
}
