package engine

import (
	"math"
	"time"
)

// evictionSlice is how long a command evicts before it goes ahead, provided that it
// has made up for the writes before it. Later commands, and the janitor, carry on.
const evictionSlice = 500 * time.Microsecond

// maxContended is how often in a row an eviction may meet a busy lock.
const maxContended = 16

// makeRoom evicts keys while the data is over maxmemory. It needs an idle
// transaction, and reports whether more remains to be done.
func (w *worker) makeRoom() (more bool) {
	e, markBytes := w.engine, w.usedMarkBytes
	if w.isFull, w.usedMarkBytes = false, math.MaxInt64; e.settings.maxMemory.Load() == 0 {
		return false
	}
	defer func() { w.usedMarkBytes = e.Keyspace.RoughlyUsedBytes() }()
	if !w.overMemoryLimit() {
		return false
	}
	if !e.mayDropKeys() {
		w.isFull = true
		return false
	}
	// An eviction is no client's doing, so none is spared its invalidation.
	w.endLap()
	client := w.call.Client
	w.call.Client, w.tx.KeepExpired = nil, false
	for start, contended := e.Clock.Real(), 0; !w.isFull && !more && w.overMemoryLimit(); {
		evicted, busy := w.tx.Evict()
		w.needsOffset = max(w.needsOffset, w.commit())
		w.isFull = !evicted && busy == nil
		if contended++; busy == nil {
			contended = 0
		}
		more = contended == maxContended || !w.isFull && e.Clock.Real()-start > evictionSlice && e.Keyspace.RoughlyUsedBytes() <= markBytes
	}
	w.endLap()
	w.call.Client = client
	return more
}

// overMemoryLimit reports whether the data is over maxmemory, not counting what has
// been deleted and only waits to be freed.
func (w *worker) overMemoryLimit() bool {
	ks, limit := w.engine.Keyspace, w.engine.settings.maxMemory.Load()
	for limit != 0 && ks.RoughlyUsedBytes() > limit {
		if !ks.Reap() {
			pending, _ := ks.Garbage()
			return pending == 0
		}
	}
	return false
}

// OutOfMemory reports whether, as the command began, the data was over maxmemory
// with nothing left to evict.
func (w *worker) OutOfMemory() bool { return w.isFull }
