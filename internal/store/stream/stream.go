// Package stream is the stream type: a log of entries in the order of their IDs,
// and the groups of consumers that read it.
//
// Entries are packed into blocks under an ordered index, and each group files its
// pending entries in indexes of the same kind. All of these are in the arena; only
// the descriptions of groups, consumers and producers are Go objects.
//
// A Stream is a store.Box, and exists even when it is empty. It does not know its
// key, so whoever changes one reports that to the store.Entry. All its state can
// be read, and set again through New, Append, SetTotals and the like, without a clock.
package stream

import (
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
)

// MaxEntryBytes is the limit on EntryBytes.
const MaxEntryBytes = 1 << 30

// EntryBytes adds up the lengths of an entry's names and values.
func EntryBytes(fields [][]byte) (size int) {
	for _, s := range fields {
		size += len(s)
	}
	return size
}

// BlockLimits are stream-node-max-entries and stream-node-max-bytes. Zero is no limit.
type BlockLimits struct{ Entries, Bytes int64 }

// Totals is what a stream remembers of entries that may be gone.
type Totals struct {
	// LastID is not before any entry's.
	LastID ID
	// MaxDeletedID is the greatest that Delete has removed.
	MaxDeletedID ID
	EntriesAdded int64
}

// Stream is a stream.
type Stream struct {
	memory
	totals Totals
	blocks tree[block]
	len    int
	// groups is in the order of their names.
	groups    []*Group
	producers *Producers
	retention Retention
	// compactFrom is the part of a compaction's place that its cursor has no room for.
	compactFrom ID
	grading
	capture *capture // nil unless one is running
}

// New returns an empty stream.
func New(heap *arena.Heap, retention Retention) *Stream {
	return &Stream{memory: memory{heap: heap}, retention: retention}
}

// Of returns the stream of a key that was opened as one, or nil if it is missing.
func Of(e *store.Entry) *Stream {
	s, _ := e.Box().(*Stream)
	return s
}

// Len returns the number of entries.
func (s *Stream) Len() int { return s.len }

// Blocks returns the number of blocks.
func (s *Stream) Blocks() int { return s.blocks.len }

// Totals returns the stream's history.
func (s *Stream) Totals() Totals { return s.totals }

// SetTotals rewrites the stream's history.
func (s *Stream) SetTotals(totals Totals) {
	s.totals = totals
	for _, g := range s.groups {
		g.resume = bookmark{} // IDs may now be used again
	}
}

// FirstID returns the first entry's ID, or the zero ID if there is none.
func (s *Stream) FirstID() ID {
	var p placed
	if it := s.blocks.ceiling(ID{}); it != nil {
		p.decode(it.value.bytes(), it.key, int(it.value.start))
	}
	return p.id
}

// TopID returns the last entry's ID, or the zero ID if there is none.
func (s *Stream) TopID() ID {
	var c Cursor
	if c.SeekAfter(s, MaxID()); c.Prev() {
		return c.ID()
	}
	return ID{}
}

// Append adds an entry, whose ID is after Totals().LastID. Its fields are one or
// more names, each followed by its value.
func (s *Stream) Append(id ID, fields [][]byte, limits BlockLimits) {
	tail := s.blocks.floor(MaxID())
	if tail != nil {
		s.blocks.preserve(tail.key)
	}
	// After SetTotals, a block may end with deleted entries that are not before id.
	if tail != nil && !tail.value.last.Less(id) {
		s.cutTail(tail, id)
	}
	if tail == nil || !tail.value.takes(fields, limits) {
		expectedBytes := s.closeBlock(tail)
		tail, _ = s.blocks.put(&s.memory, id)
		tail.value.begin(&s.memory, fields, expectedBytes)
	}
	tail.value.add(&s.memory, tail.key, id, fields)
	s.len++
	s.totals.LastID = id
	s.totals.EntriesAdded++
}

// cutTail drops the deleted entries from id on, which would be out of order.
func (s *Stream) cutTail(tail *item[block], id ID) {
	b := &tail.value
	b.used = uint32(b.seek(tail.key, id))
	var p placed
	p.decode(b.bytes(), tail.key, entryBefore(b.bytes(), int(b.used)))
	b.last = p.id
}

// closeBlock gives back the spare room of the last block, if there is one, and
// returns how much the next is likely to need.
func (s *Stream) closeBlock(tail *item[block]) (expectedBytes int) {
	const spareDivisor, mostExpectedBytes = 8, 8 << 10
	if tail == nil {
		return 0
	}
	used := int(tail.value.used)
	if int(tail.value.capacity) > arena.Fit(used+used/spareDivisor) {
		tail.value.resize(&s.memory, used)
	}
	return min(used+used/(2*spareDivisor), mostExpectedBytes)
}

// Has reports whether an entry exists.
func (s *Stream) Has(id ID) bool {
	var c Cursor
	return c.Find(s, id)
}

// Delete removes an entry, and reports whether there was one. It stays pending
// wherever it was.
func (s *Stream) Delete(id ID) bool {
	var c Cursor
	if !c.Find(s, id) {
		return false
	}
	s.blocks.preserve(c.block.key)
	s.len--
	if c.block.value.bury(c.block.key, c.entry.at); c.block.value.live == 0 {
		s.dropBlock(c.block)
	}
	if s.totals.MaxDeletedID.Less(id) {
		s.totals.MaxDeletedID = id
	}
	return true
}

func (s *Stream) dropBlock(it *item[block]) {
	s.len -= int(it.value.live)
	data := it.value.data
	s.blocks.remove(&s.memory, it.key)
	s.free(data)
}

// dropAmongMany is dropBlock where saving each for a capture would take too long.
func (s *Stream) dropAmongMany(it *item[block]) {
	if s.blocks.captured.surrender(it) {
		s.bytes -= arena.Size(it.value.data)
		it.value.data = 0
	}
	s.dropBlock(it)
}
