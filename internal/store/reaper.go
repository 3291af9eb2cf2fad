package store

import (
	"sync"
	"sync/atomic"
)

const (
	// inlineBoxSteps is how much of a deleted value its deleter frees.
	inlineBoxSteps = 4
	// inlineFlushKeys is the largest database that its flusher frees.
	inlineFlushKeys = 8192
)

// garbage is a value or database that nothing refers to any more.
type garbage interface{ Free() (done bool) }

// reaper queues large garbage, to be freed in steps and under no partition's lock.
type reaper struct {
	mu      sync.Mutex
	queue   []garbage
	pending atomic.Int64 // queued or being freed
	freed   atomic.Int64
}

// discard frees g if that takes no more than the given steps, and otherwise queues the rest.
func (r *reaper) discard(g garbage, steps int) {
	for range steps {
		if g.Free() {
			return
		}
	}
	r.pending.Add(1)
	r.push(g)
}

func (r *reaper) push(g garbage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = append(r.queue, g)
}

func (r *reaper) pop() garbage {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := len(r.queue) - 1
	if last < 0 {
		return nil
	}
	g := r.queue[last]
	r.queue[last], r.queue = nil, r.queue[:last]
	return g
}

// Reap frees a part of the queued garbage, and reports whether it found any.
func (ks *Keyspace) Reap() bool {
	r := &ks.reaper
	g := r.pop()
	if g == nil {
		return false
	}
	if g.Free() {
		r.pending.Add(-1)
		r.freed.Add(1)
	} else {
		r.push(g)
	}
	return true
}

// HasGarbage reports whether anything waits to be freed in the background.
func (ks *Keyspace) HasGarbage() bool { return ks.reaper.pending.Load() > 0 }

// Garbage returns how many values wait to be freed in the background, and how many have been.
func (ks *Keyspace) Garbage() (pending, freed int64) {
	return ks.reaper.pending.Load(), ks.reaper.freed.Load()
}
