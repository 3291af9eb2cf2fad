package store

import (
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/store/arena"
)

const (
	// A compaction starts when it would give back a twentieth of the memory,
	// and at least minWasteBytes.
	wasteDivisor  = 20
	minWasteBytes = 1 << 20
	// At the memory limit it starts at an eightieth.
	tightWasteDivisor = 80
	// There, each step lets the spans grow by about a sixty-fourth of what it walks.
	recordsStepBytes = 512
	boxStepBytes     = 64
)

// compactor walks every table, offering each block to the arena's compaction.
type compactor struct {
	running atomic.Bool
	// allowedBytes is how large the spans may grow, at the memory limit, before the
	// next step. triedBytes is their size when a compaction was last not worth it.
	allowedBytes, triedBytes atomic.Int64

	mu sync.Mutex // held for a step
	at shelfCursor
	// A table's records come first, as part 0, then its boxes.
	part   int
	cursor uint64
}

// StartCompaction starts one if enough memory is wasted and none is running.
func (ks *Keyspace) StartCompaction() { ks.startCompaction(wasteDivisor) }

func (ks *Keyspace) startCompaction(divisor int64) {
	c := &ks.compactor
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running.Load() {
		return
	}
	stats := ks.arena.Stats()
	if stats.ReclaimableBytes < max(stats.UsedBytes/divisor, minWasteBytes) {
		c.triedBytes.Store(stats.ActiveBytes)
		return
	}
	ks.arena.BeginCompaction()
	c.at, c.part, c.cursor = shelfCursor{}, 0, 0
	c.allowedBytes.Store(stats.ActiveBytes)
	c.triedBytes.Store(0)
	c.running.Store(true)
}

// Contain keeps the memory that the data occupies near a limit on its live bytes.
// Evicted keys leave holes that values of another size cannot fill, so it starts
// compactions early and gives idle pages back. It reports whether a compaction has
// fallen behind, so that CatchUp should be called before anything more is written.
func (ks *Keyspace) Contain(limitBytes int64) (behind bool) {
	c, slackBytes := &ks.compactor, max(limitBytes/tightWasteDivisor, minWasteBytes)
	activeBytes, idleBytes := ks.arena.ActiveBytes(), ks.arena.IdleBytes()
	if idleBytes > slackBytes && activeBytes+idleBytes-limitBytes > 3*slackBytes {
		ks.arena.ReleaseIdle()
	}
	if activeBytes-limitBytes <= slackBytes {
		return false
	}
	if !c.running.Load() && activeBytes > c.triedBytes.Load()+slackBytes/4 {
		ks.startCompaction(tightWasteDivisor)
	}
	return c.running.Load() && activeBytes > c.allowedBytes.Load()
}

// Compacting reports whether a compaction is running.
func (ks *Keyspace) Compacting() bool { return ks.compactor.running.Load() }

// Trim gives the system the memory that has been free since the last Trim.
func (ks *Keyspace) Trim() { ks.arena.Trim() }

// Compact does a step of the running compaction, and reports whether it could.
// It needs an idle Tx and never waits, so writers can join in.
func (tx *Tx) Compact() bool { return tx.ks.compactor.mu.TryLock() && tx.compactAndUnlock() }

// CatchUp is Compact, but waits for another goroutine's step.
func (tx *Tx) CatchUp() bool {
	tx.ks.compactor.mu.Lock()
	return tx.compactAndUnlock()
}

func (tx *Tx) compactAndUnlock() bool {
	ks, c := tx.ks, &tx.ks.compactor
	defer c.mu.Unlock()
	if !c.running.Load() {
		return false
	}
	for c.at.db < ks.Databases() && ks.databases[c.at.db].Load() == nil {
		c.at, c.part, c.cursor = shelfCursor{db: c.at.db + 1}, 0, 0
	}
	if c.at.db == ks.Databases() {
		ks.arena.EndCompaction()
		c.running.Store(false)
		return true
	}
	if !tx.lockSoon(uint8(c.at.partition)) {
		return false
	}
	c.stepShelf(&ks.database(c.at.db).shelves[c.at.partition], ks.arena.Heap(c.at.partition))
	tx.Commit()
	return true
}

// stepShelf takes one step of a large table, or passes several small ones.
func (c *compactor) stepShelf(s *shelf, heap *arena.Heap) {
	const stepKeys = 256
	s.ghosts.compact(heap)
	for keys := 0; c.at.table < len(s.tables); c.at.table++ {
		if keys >= stepKeys {
			return
		}
		t := s.tables[c.at.table].Load()
		if t == nil {
			c.part, c.cursor = 0, 0
			continue
		}
		if keys += t.records.Len(); !c.step(t) {
			return
		}
	}
	c.at.advance()
}

// step reports whether it has finished the table.
func (c *compactor) step(t *table) (done bool) {
	boxes := t.allBoxes()
	switch {
	case c.part == 0:
		c.cursor = uint64(t.records.Compact(uint32(c.cursor), nil))
		c.allowedBytes.Add(int64(min(t.records.Len()+1, recordsStepBytes)))
	case c.part <= len(boxes) && boxes[c.part-1] != nil:
		c.cursor = boxes[c.part-1].Compact(c.cursor)
		c.allowedBytes.Add(boxStepBytes)
	default:
		c.cursor = 0
	}
	if c.cursor != 0 {
		return false
	}
	if c.part++; c.part > len(boxes) {
		c.part = 0
	}
	return c.part == 0
}
