package engine

import (
	"math"
	"time"

	"github.com/quoitdb/quoit/internal/store"
)

const (
	// roomSlice is how long a loop works for room before it serves its other clients.
	roomSlice = 500 * time.Microsecond
	// stepsPerClockRead keeps the clock from costing a tenth of an eviction.
	stepsPerClockRead = 8
)

// room is the part of a worker that holds the data to maxmemory. A command evicts
// before it takes its locks. If a slice of that is not enough, reads go ahead and
// writers wait, so that they can neither outrun eviction nor be refused.
type room struct {
	// limitBytes is maxmemory as last seen, or 0 for none.
	limitBytes int64
	// markBytes is the size above which writers wait. It is the limit, except while
	// it comes down to one that the data was already over.
	markBytes int64
	// isFull is set while the data is over the limit and nothing can be evicted.
	isFull bool
	// sliceSpent is set for the rest of a turn in which a slice has run out.
	sliceSpent bool
	// owedBytes is how far the data is over the mark.
	owedBytes int64
	// scattered is set while a compaction is behind the writers.
	scattered bool
	// obstacle is a busy lock that may guard the only keys to evict.
	obstacle *store.Lock
}

// hasRoom reports whether a command may run without a call to makeRoom.
func (w *worker) hasRoom() bool {
	return w.limitBytes == 0 || !w.scattered && w.engine.Keyspace.LiveBytes() <= w.limitBytes
}

// knowsLimit reports whether maxmemory is as makeRoom last saw it.
func (w *worker) knowsLimit() bool { return w.limitBytes == w.engine.settings.maxMemory.Load() }

// makeRoom works for up to a slice to bring the data, and the memory that it
// occupies, within maxmemory. It needs an idle transaction.
func (w *worker) makeRoom() {
	e, ks := w.engine, w.engine.Keyspace
	if !w.knowsLimit() {
		w.room = room{limitBytes: e.settings.maxMemory.Load(), markBytes: math.MaxInt64}
	}
	if w.limitBytes == 0 {
		return
	}
	w.isFull, w.scattered = false, ks.Contain(w.limitBytes)
	if !w.sliceSpent && !w.hasRoom() {
		w.spendSlice()
	}
	liveBytes := ks.LiveBytes()
	if liveBytes <= w.limitBytes {
		w.markBytes = w.limitBytes
	}
	w.owedBytes = liveBytes - w.markBytes
	if w.sliceSpent && w.markBytes == math.MaxInt64 && !w.isFull {
		// Only the next slice can tell whether a write is to be refused.
		w.owedBytes = liveBytes - w.limitBytes
	}
}

func (w *worker) spendSlice() {
	e, ks := w.engine, w.engine.Keyspace
	w.endLap()
	// An eviction is no client's doing, so none is spared its invalidation.
	client := w.call.Client
	w.call.Client, w.tx.KeepExpired, w.obstacle = nil, false, nil
	start, beforeBytes := e.Clock.Real(), ks.LiveBytes()
	for steps := 1; !w.sliceSpent && (w.freeStep() || w.compactStep()); steps++ {
		w.sliceSpent = w.sliceSpent || steps%stepsPerClockRead == 0 && e.Clock.Real()-start > roomSlice
	}
	freedBytes := max(beforeBytes-ks.LiveBytes(), 0)
	e.freedBytes.Add(freedBytes)
	// Writers may use half of what was freed above the limit.
	w.markBytes = max(min(w.markBytes, beforeBytes-freedBytes/2), w.limitBytes)
	if w.isFull || !e.mayEvict() {
		w.markBytes = math.MaxInt64
	}
	w.endLap()
	w.lapStart, w.call.Client = e.Clock.Real(), client
}

// freeStep frees some garbage or evicts a key, if that is needed and possible.
func (w *worker) freeStep() bool {
	e, ks := w.engine, w.engine.Keyspace
	if w.isFull || ks.LiveBytes() <= w.limitBytes {
		return false
	}
	// What has been deleted costs no keys, even while another goroutine frees it.
	if ks.HasGarbage() {
		w.sliceSpent = !ks.Reap()
		return true
	}
	if !e.mayEvict() {
		return false
	}
	evicted, busy := w.tx.Evict(e.mayEvict)
	if evicted && e.IsReplica() {
		e.conditions.strayed.Store(true)
	}
	// No reply waits for this: one that reveals the key's absence depends on the key.
	w.commit()
	w.obstacle, w.sliceSpent = busy, busy != nil
	// Others may have evicted the last keys, and made room by it.
	w.isFull = !evicted && busy == nil && !ks.HasGarbage() && ks.LiveBytes() > w.limitBytes && e.mayEvict()
	return !w.isFull
}

// FreeDownTo frees garbage, and evicts as the policy allows, until the data is within a size.
// It reports whether it is. No loop or handler may call it.
func (e *Engine) FreeDownTo(sizeBytes int64) (fits bool) {
	for isFull := false; !isFull && e.Keyspace.LiveBytes() > sizeBytes; {
		var busy *store.Lock
		e.errand(func(w *worker) {
			w.room, w.tx.KeepExpired = room{limitBytes: sizeBytes}, false
			for start := e.Clock.Real(); !w.sliceSpent && w.freeStep() && e.Clock.Real()-start < roomSlice; {
			}
			isFull, busy = w.isFull || !e.mayEvict() && !e.Keyspace.HasGarbage(), w.obstacle
			w.room = room{}
		})
		if busy != nil {
			busy.Wait()
		}
	}
	return e.Keyspace.LiveBytes() <= sizeBytes
}

// compactStep helps a compaction that is behind. One that a busy lock holds up
// must not hold up writers.
func (w *worker) compactStep() bool {
	w.scattered = w.scattered && w.tx.CatchUp() && w.engine.Keyspace.Contain(w.limitBytes)
	return w.scattered
}

// awaitsRoom parks a client whose write must wait for more eviction or compaction.
func (w *worker) awaitsRoom(r *request) bool {
	c := r.client
	if w.owedBytes <= 0 && !w.scattered || !r.mayWrite() {
		c.freedGoalBytes = 0
		return false
	}
	// It waits only for what was owed when it came, or large writers could starve it.
	freedBytes := w.engine.freedBytes.Load()
	if c.freedGoalBytes == 0 && w.owedBytes > 0 {
		c.freedGoalBytes = freedBytes + w.owedBytes
	}
	if freedBytes >= c.freedGoalBytes && !w.scattered {
		c.freedGoalBytes = 0
		return false
	}
	if c.state = parked; w.obstacle != nil {
		w.obstacle.Notify(c.wakeUp)
	} else {
		c.wakeUp()
	}
	return true
}

// OutOfMemory reports whether, as the command began, the data was over maxmemory
// with nothing left to evict.
func (w *worker) OutOfMemory() bool { return w.isFull }
