package store

import (
	"sync"
	"sync/atomic"
)

const (
	// A compaction starts when it would give back a twentieth of the memory,
	// and at least minWasteBytes.
	wasteDivisor  = 20
	minWasteBytes = 1 << 20
)

// compactor walks every table, offering each block to the arena's compaction.
type compactor struct {
	running atomic.Bool
	mu      sync.Mutex // held for a step
	at      tableCursor
	// A table's records come first, as part 0, then its boxes.
	part   int
	cursor uint64
}

// StartCompaction starts one if enough memory is wasted and none is running.
func (ks *Keyspace) StartCompaction() {
	c := &ks.compactor
	c.mu.Lock()
	defer c.mu.Unlock()
	if stats := ks.arena.Stats(); !c.running.Load() && stats.ReclaimableBytes >= max(stats.UsedBytes/wasteDivisor, minWasteBytes) {
		ks.arena.BeginCompaction()
		c.at, c.part, c.cursor = tableCursor{}, 0, 0
		c.running.Store(true)
	}
}

// Compacting reports whether a compaction is running.
func (ks *Keyspace) Compacting() bool { return ks.compactor.running.Load() }

// Trim gives the system the memory that has been free since the last Trim.
func (ks *Keyspace) Trim() { ks.arena.Trim() }

// Compact does a step of the running compaction, and reports whether it could.
// It needs an idle Tx and never waits, so writers can join in.
func (tx *Tx) Compact() bool {
	ks, c := tx.ks, &tx.ks.compactor
	if !c.mu.TryLock() {
		return false
	}
	defer c.mu.Unlock()
	if !c.running.Load() {
		return false
	}
	for c.at.db < ks.Databases() && ks.databases[c.at.db].Load() == nil {
		c.at, c.part, c.cursor = tableCursor{db: c.at.db + 1}, 0, 0
	}
	if c.at.db == ks.Databases() {
		ks.arena.EndCompaction()
		c.running.Store(false)
		return true
	}
	if !tx.tryLock(uint8(c.at.partition)) {
		return false
	}
	c.step(&ks.database(c.at.db).tables[c.at.partition])
	tx.Commit()
	return true
}

func (c *compactor) step(t *table) {
	switch {
	case c.part == 0:
		c.cursor = uint64(t.records.Compact(uint32(c.cursor), nil))
	case c.part <= len(t.boxes) && t.boxes[c.part-1] != nil:
		c.cursor = t.boxes[c.part-1].Compact(c.cursor)
	default:
		c.cursor = 0
	}
	if c.cursor != 0 {
		return
	}
	if c.part++; c.part > len(t.boxes) {
		c.part = 0
		c.at.advance()
	}
}
