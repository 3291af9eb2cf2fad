// Package index is the hash table behind the keyspace and behind large hashes,
// sets and sorted sets. It maps keys to arena blocks, each of which holds its
// own key, in about nine bytes an entry.
//
// The top 32 bits of a key's hash are its position. A directory maps position
// prefixes to segments of at most a thousand entries, which grow, split, shrink
// and merge one at a time, so no step takes longer as the table grows:
//
//	directory   00 ─┐   01 ─┐   10        11
//	segments      prefix 0      prefix 10  prefix 11
//
// A cursor is a position. Entries never change position, so a scan sees every
// entry that stays for its duration exactly once, whatever resizing happens.
//
// The caller's lock guards a Table, except for a Prefetcher and EarliestMs. The table
// owns its segments and the caller owns the blocks.
package index

import (
	"hash/maphash"
	"math"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// seed keys the hash, so that nobody outside the process can choose collisions.
var seed = maphash.MakeSeed()

// Hash returns the hash that a Table's methods take for key.
func Hash(key []byte) uint64 { return maphash.Bytes(seed, key) }

func positionOf(hash uint64) uint32 { return uint32(hash >> 32) }

// KeyFunc returns the key that a block holds.
type KeyFunc func(arena.Ref) []byte

// Table is a hash table of blocks. It must not be copied after Init.
type Table struct {
	dir   atomic.Pointer[directory] // nil until the first Insert
	keyOf KeyFunc
	// small is the directory while there is one segment, and only is its entry. Here
	// they spare a lookup two waits for memory.
	small directory
	only  [1]entry
	count int
	heap  *arena.Heap
	// earliestMs is at or before every deadline scheduled.
	earliestMs atomic.Int64
	capture    *Capture // nil unless one is running
}

// directory has an entry for each prefix of its depth. A segment with a shorter
// prefix stands in several neighbouring entries.
type directory struct {
	entries []entry
	depth   uint
	deepest int32 // segments whose prefix is as long as depth
	freed   int32 // entries whose segments Free has freed
}

// entry names a segment. count and earliestMs are kept in its first entry only.
type entry struct {
	word       atomic.Uint64
	count      int
	earliestMs int64
}

// never is the earliest deadline where there is none.
const never = math.MaxInt64

func (e *entry) segment() segment { return segment(e.word.Load()) }

func (d *directory) indexOf(position uint32) int {
	return int(uint64(position) << (d.depth & 31) >> 32)
}

func (d *directory) segment(position uint32) segment { return d.entries[d.indexOf(position)].segment() }

// lead returns the first entry of the segment that holds a position.
func (d *directory) lead(position uint32) *entry {
	i := d.indexOf(position)
	spare := d.depth - d.entries[i].segment().depth()
	return &d.entries[i>>spare<<spare]
}

// Init prepares an empty table, which takes no memory until it is used.
func (t *Table) Init(heap *arena.Heap, keyOf KeyFunc) {
	t.heap, t.keyOf, t.small.entries = heap, keyOf, t.only[:]
	t.earliestMs.Store(never)
}

// newDirectory returns one that has yet to be filled. Of depth 0 there is only one.
func (t *Table) newDirectory(depth uint, deepest int32) *directory {
	if depth > 0 {
		return &directory{entries: make([]entry, 1<<depth), depth: depth, deepest: deepest}
	}
	t.small.deepest, t.small.freed = deepest, 0
	return &t.small
}

// Vacate gives back the last bucket of a table that is empty, unless it has a Capture.
func (t *Table) Vacate() {
	if t.count == 0 && t.capture == nil && t.dir.Load() == &t.small {
		t.dir.Store(nil)
		t.heap.Free(t.only[0].segment().block())
		t.earliestMs.Store(never)
	}
}

// Len returns the number of entries.
func (t *Table) Len() int { return t.count }

// Find returns the block that holds key, or 0.
func (t *Table) Find(hash uint64, key []byte) arena.Ref {
	d := t.dir.Load()
	if d == nil {
		return 0
	}
	s := d.segment(positionOf(hash))
	i, tag := s.home(positionOf(hash)), tagOf(hash)
	for range s.buckets() {
		b := s.bucket(i)
		for m := b.match(tag); m != 0; m = m.rest() {
			if ref := b.item(m.first()).ref(); string(t.keyOf(ref)) == string(key) {
				return ref
			}
		}
		if b[overflowAt] == 0 {
			break
		}
		i = s.next(i)
	}
	return 0
}

// Insert adds a block whose key is not in the table.
func (t *Table) Insert(hash uint64, ref arena.Ref) {
	if t.dir.Load() == nil {
		d := t.newDirectory(0, 1)
		d.install(0, newSegment(t.heap, 1, 0), 0, never)
		t.dir.Store(d)
	}
	position := positionOf(hash)
	e := t.dir.Load().lead(position)
	if e.count >= capacity(e.segment().buckets()) {
		t.grow(position)
		e = t.dir.Load().lead(position)
	}
	it := item(ref)
	if t.capture.isAhead(hash) {
		it |= savedMark
	}
	e.segment().insert(hash, it)
	e.count++
	t.count++
}

// Replace points an entry at another block with the same key. It does not read
// the old block, which may already be freed.
func (t *Table) Replace(hash uint64, old, ref arena.Ref) {
	b, slot := t.slotOf(hash, old)
	b.setItem(slot, b.item(slot)^item(old)|item(ref))
}

func (t *Table) slotOf(hash uint64, ref arena.Ref) (*bucket, int) {
	s := t.dir.Load().segment(positionOf(hash))
	i, slot := s.locate(hash, ref)
	return s.bucket(i), slot
}

// Remove drops an entry. It neither reads nor frees the block.
func (t *Table) Remove(hash uint64, ref arena.Ref) {
	e := t.dir.Load().lead(positionOf(hash))
	s := e.segment()
	s.remove(hash, ref)
	e.count--
	t.count--
	if e.count < s.buckets()*bucketSlots/3 {
		t.shrink(positionOf(hash))
	}
}

// SizeBytes returns the memory of the table itself, without its blocks.
func (t *Table) SizeBytes() int {
	size := 0
	for e := range t.leads() {
		size += e.segment().buckets() * bucketBytes
	}
	return size
}
