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

// add counts a table's boxes, which may be nil.
func (sum *Tally) add(l *boxList) {
	for grade := 0; l != nil && grade < len(sum); grade++ {
		sum[grade] += l.tally[grade]
	}
}

// TalliedBox is a Box that keeps itself counted.
type TalliedBox interface {
	Box
	// Enrol moves its count to a Tally, or with nil to none.
	Enrol(tally *Tally)
}

// table holds the keys that one database has in one partition or, in a slotted
// keyspace, in one slot. There may be 16,384, so it is kept small.
type table struct {
	records index.Table
	heap    *arena.Heap
	// shelf adds up the counts of the partition's tables.
	shelf      *shelf
	boxes      *boxList // nil until the first
	timedCount int
	// deadlineSum adds up deadlineWeight, for the mean time to live.
	deadlineSum int64
	// timedFieldsCount is the number of records with timedFieldsFlag.
	timedFieldsCount int32
	// bit stands for the table in its shelf's sets.
	bit uint8
}

// boxList holds a table's boxes. A boxed record's value is a handle: its box's position here.
type boxList struct {
	boxes []Box
	free  []uint32
	tally Tally
}

const handleBytes = 4

// deadlineWeight is a deadline in units of 64 ms, capped so that sums fit.
func deadlineWeight(deadlineMs int64) int64 { return min(deadlineMs, 1<<42) >> 6 }

func (t *table) init(heap *arena.Heap, s *shelf) {
	t.heap, t.shelf = heap, s
	t.records.Init(heap, keyOfRecord)
}

func (t *table) counts() counts {
	return counts{t.records.Len(), t.timedCount, int(t.timedFieldsCount), t.deadlineSum}
}

// countArrivals follows the insertion of some records.
func (t *table) countArrivals(keys int) {
	t.shelf.keys += keys
	t.shelf.filled |= 1 << (t.bit % 64)
}

// countDeparture follows the removal of a record.
func (t *table) countDeparture() {
	if t.shelf.keys--; t.records.Len() > 0 {
		return
	}
	t.shelf.filled &^= 1 << (t.bit % 64)
	// A bucket for each slot would be a megabyte that no eviction could free.
	if len(t.shelf.tables) > 1 {
		t.records.Vacate()
	}
}

func (t *table) countDeadline(deadlineMs int64, delta int) {
	if deadlineMs != 0 {
		weight := int64(delta) * deadlineWeight(deadlineMs)
		t.timedCount += delta
		t.deadlineSum += weight
		t.shelf.timed += delta
		t.shelf.deadlineSum += weight
	}
}

func (t *table) countTimedFields(delta int) {
	t.timedFieldsCount += int32(delta)
	t.shelf.timedFields += delta
}

// schedule has a Sweeper visit a record after a deadline.
func (t *table) schedule(hash uint64, rec record, deadlineMs int64) {
	t.records.Schedule(hash, arena.Ref(rec), deadlineMs)
	t.shelf.schedule(deadlineMs)
}

// allBoxes has nil at the positions that are free.
func (t *table) allBoxes() []Box {
	if t.boxes == nil {
		return nil
	}
	return t.boxes.boxes
}

func (t *table) box(r record) Box { return t.boxes.boxes[binary.LittleEndian.Uint32(r.value())] }

// putBox keeps a box and writes its handle.
func (t *table) putBox(box Box, handle []byte) {
	if t.boxes == nil {
		t.boxes = &boxList{}
	}
	l := t.boxes
	at := uint32(len(l.boxes))
	if n := len(l.free); n > 0 {
		at, l.free = l.free[n-1], l.free[:n-1]
		l.boxes[at] = box
	} else {
		l.boxes = append(l.boxes, box)
	}
	binary.LittleEndian.PutUint32(handle, at)
	if tallied, ok := box.(TalliedBox); ok {
		tallied.Enrol(&l.tally)
	}
}

func (t *table) takeBox(r record) Box {
	l, at := t.boxes, binary.LittleEndian.Uint32(r.value())
	box := l.boxes[at]
	l.boxes[at] = nil
	l.free = append(l.free, at)
	if tallied, ok := box.(TalliedBox); ok {
		tallied.Enrol(nil)
	}
	return box
}

// remains are tables that have left the keyspace.
type remains struct {
	tables []*table
	keys   int
	// retainedBytes is their size, while only a snapshot holds them.
	retainedBytes int64
}

// add takes a table, which may be nil.
func (r *remains) add(t *table) {
	if t != nil {
		r.tables, r.keys = append(r.tables, t), r.keys+t.records.Len()
	}
}

// Free frees a box's part, or some hundreds of records.
func (r *remains) Free() (done bool) {
	const stepKeys = 256
	for keys := 0; len(r.tables) > 0 && keys < stepKeys; {
		t := r.tables[len(r.tables)-1]
		if boxes := t.allBoxes(); len(boxes) > 0 {
			if last := len(boxes) - 1; boxes[last] == nil || boxes[last].Free() {
				t.boxes.boxes = boxes[:last]
			}
			return false
		}
		if keys += t.records.Len() + 1; t.records.Free() {
			r.tables = r.tables[:len(r.tables)-1]
		}
	}
	return len(r.tables) == 0
}
