package store

import (
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// Kind is a value's type.
type Kind uint8

// The kinds. Any is only for opening a key whatever it holds.
const (
	String Kind = iota
	List
	Set
	ZSet
	Hash
	Stream
	Any Kind = 7
)

// String returns the name that TYPE gives.
func (k Kind) String() string {
	return [...]string{"string", "list", "set", "zset", "hash", "stream", "", "none"}[k]
}

// Box is a value too large to pack inside its record. It is a small Go object
// that describes blocks in the arena, and it does not know its key.
type Box interface {
	// Free frees a part, in some tens of microseconds, and reports whether it
	// was the last. After the first call no other method is called.
	Free() (done bool)
	// Compact offers a part of its blocks to Heap.Move, as quickly, and returns
	// the next cursor. The first cursor is 0, and so is the one after the last.
	// The box may change between calls, so any cursor must be safe.
	Compact(cursor uint64) uint64
	// Clone returns a copy that shares nothing.
	Clone(heap *arena.Heap) Box
	// SizeBytes returns roughly the memory that it takes, without a full walk.
	SizeBytes() int
}

// IndexedBox is a Box whose elements are found through an index, by the hash of
// their names. Lookups in one that is used often are prefetched.
type IndexedBox interface {
	Box
	Index() *index.Table
}

// Tally counts boxes by a grade that their type gives them, so that a snapshot
// knows at its cut which formats it will need.
type Tally [4]int

// TalliedBox is a Box that keeps itself counted.
type TalliedBox interface {
	Box
	// Enrol moves its count to a Tally, or with nil to none.
	Enrol(tally *Tally)
}

// database has one table for each partition.
type database struct {
	tables [Partitions]table
	// walk is that of the last snapshot that found keys in it.
	walk  *databaseWalk
	freed int // tables that Free has finished
	// retainedBytes is its size, once it is flushed and only a snapshot holds it.
	retainedBytes int64
}

// table holds the keys that one database has in one partition.
type table struct {
	records index.Table
	heap    *arena.Heap
	// A boxed record's value is a handle: its box's position here.
	boxes      []Box
	freeBoxes  []uint32
	timedCount int
	// deadlineSum adds up deadlineWeight, for the mean time to live.
	deadlineSum int64
	// timedFieldsCount is the number of records with timedFieldsFlag, and
	// sweepFields what their type's package asked to have called.
	timedFieldsCount int
	sweepFields      FieldSweep
	tally            Tally
	ghosts           ghosts
}

const handleBytes = 4

// deadlineWeight is a deadline in units of 64 ms, capped so that sums fit.
func deadlineWeight(deadlineMs int64) int64 { return min(deadlineMs, 1<<42) >> 6 }

func (t *table) init(heap *arena.Heap) {
	t.heap = heap
	t.records.Init(heap, keyOfRecord)
}

func (t *table) countDeadline(deadlineMs int64, delta int) {
	if deadlineMs != 0 {
		t.timedCount += delta
		t.deadlineSum += int64(delta) * deadlineWeight(deadlineMs)
	}
}

func (t *table) box(r record) Box { return t.boxes[binary.LittleEndian.Uint32(r.value())] }

// putBox keeps a box and writes its handle.
func (t *table) putBox(box Box, handle []byte) {
	at := uint32(len(t.boxes))
	if n := len(t.freeBoxes); n > 0 {
		at, t.freeBoxes = t.freeBoxes[n-1], t.freeBoxes[:n-1]
		t.boxes[at] = box
	} else {
		t.boxes = append(t.boxes, box)
	}
	binary.LittleEndian.PutUint32(handle, at)
	if tallied, ok := box.(TalliedBox); ok {
		tallied.Enrol(&t.tally)
	}
}

func (t *table) takeBox(r record) Box {
	at := binary.LittleEndian.Uint32(r.value())
	box := t.boxes[at]
	t.boxes[at] = nil
	t.freeBoxes = append(t.freeBoxes, at)
	if tallied, ok := box.(TalliedBox); ok {
		tallied.Enrol(nil)
	}
	return box
}

func (db *database) len() int {
	n := 0
	for i := range db.tables {
		n += db.tables[i].records.Len()
	}
	return n
}

func (db *database) tally() (sum Tally) {
	for i := range db.tables {
		for grade, count := range db.tables[i].tally {
			sum[grade] += count
		}
	}
	return sum
}

// Free frees a part of a database that has left the keyspace.
func (db *database) Free() (done bool) {
	t := &db.tables[db.freed]
	if last := len(t.boxes) - 1; last >= 0 {
		if t.boxes[last] == nil || t.boxes[last].Free() {
			t.boxes = t.boxes[:last]
		}
	} else if t.records.Free() {
		t.ghosts.free(t.heap)
		db.freed++
	}
	return db.freed == Partitions
}
