package store

import (
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// Capture is a large value that is being saved piece by piece, as it was when the
// Capture started. A box that has one saves a piece itself before changing it. The
// store keeps the value in being until the Capture ends, whatever happens to its key.
type Capture interface {
	// Step saves the next piece, in some tens of microseconds, and reports whether
	// the Capture has ended. It is called under the value's lock.
	Step() (done bool)
	// Skip is Step without the saving, for a Capture that is no longer wanted.
	Skip() (done bool)
}

type keyInTable struct {
	table *table
	name  string
}

// heldValue follows a captured value from key to key. Its partition's lock guards it.
type heldValue struct {
	capture Capture
	// partition changes only under the locks of both the old and the new.
	partition atomic.Uint32
	// While a key has the value, that key's record has capturedFlag.
	db  *database
	key keyInTable
	// After that, one of these is for the walk to free.
	box           Box
	record        record
	retainedBytes int64

	heldString
}

func (s *Snapshot) hold(w *databaseWalk, e *Entry, capture Capture) {
	v := &heldValue{capture: capture, heldString: heldString{sizeBytes: len(e.Bytes())}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attach(v, w.db, e)
	w.values = append(w.values, v)
}

// attach needs the mutex.
func (s *Snapshot) attach(v *heldValue, db *database, e *Entry) {
	v.db, v.key = db, keyInTable{e.table, string(e.key.Name)}
	v.partition.Store(uint32(PartitionOf(NewKey(e.key.Name).Slot)))
	*arena.As[flags](arena.Ref(e.rec)) |= capturedFlag
	s.held[v.key] = v
	s.claims[db]++
}

// detach parts a captured value from the key that has it.
func (s *Snapshot) detach(ks *Keyspace, key keyInTable, rec record) *heldValue {
	*arena.As[flags](arena.Ref(rec)) &^= capturedFlag
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.held[key]
	delete(s.held, key)
	s.unclaim(ks, v.db)
	v.db = nil
	return v
}

// current returns the record of a value that is not a box, or that a key still has.
func (v *heldValue) current() record {
	if v.db == nil {
		return v.record
	}
	key := NewKey([]byte(v.key.name))
	return record(v.key.table.records.Find(key.Hash, key.Name))
}

func (s *Snapshot) nextValue(w *databaseWalk) *heldValue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(w.values) == 0 {
		return nil
	}
	return w.values[0]
}

func (s *Snapshot) stepValue(tx *Tx, w *databaseWalk, v *heldValue) (inTheWay bool) {
	p := uint8(v.partition.Load())
	tx.waitFor(p)
	defer tx.Commit()
	if p == uint8(v.partition.Load()) && s.step(v.capture) {
		switch {
		case v.db != nil:
			s.detach(tx.ks, v.key, v.current())
		case v.box != nil:
			tx.ks.reaper.discard(v.box, 0)
		default:
			v.key.table.heap.Free(arena.Ref(v.record))
		}
		tx.ks.retainedBytes.Add(-v.retainedBytes)
		s.mu.Lock()
		w.values[0], w.values = nil, w.values[1:]
		s.mu.Unlock()
	}
	return tx.ks.partitions[p].lock.isWanted()
}

func (e *Entry) isCaptured() bool { return e.rec.flags()&capturedFlag != 0 }

func (e *Entry) detach() *heldValue {
	return e.tx.ks.snapshot.detach(e.tx.ks, keyInTable{e.table, string(e.key.Name)}, e.rec)
}

// followBox notes that a key's captured box now belongs to another.
func (e *Entry) followBox(dst *Entry) {
	s, v := e.tx.ks.snapshot, e.detach()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attach(v, e.tx.ks.database(dst.db), dst)
}
