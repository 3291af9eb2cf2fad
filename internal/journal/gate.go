package journal

import "sync/atomic"

const recentSlots = 1 << 15

// Gate tells which offset a reply depends on, and how far the stream is safe.
// It remembers recent writes by key hash, so that a read of a quiet key does
// not wait. Keys that share a slot only make each other wait longer.
type Gate struct {
	recent [recentSlots]atomic.Uint64
	floor  atomic.Uint64 // the last write to every key at once
	safe   atomic.Uint64
	wake   atomic.Pointer[func()]
}

func raise(v *atomic.Uint64, to uint64) {
	for old := v.Load(); old < to && !v.CompareAndSwap(old, to); old = v.Load() {
	}
}

// Mark notes a write to the key with the given hash.
func (g *Gate) Mark(hash, offset uint64) { raise(&g.recent[hash%recentSlots], offset) }

// MarkAll notes a write to every key.
func (g *Gate) MarkAll(offset uint64) { raise(&g.floor, offset) }

// Needs returns the offset that must be safe before a key's state is revealed.
func (g *Gate) Needs(hash uint64) uint64 {
	return max(g.recent[hash%recentSlots].Load(), g.floor.Load())
}

// Safe returns the offset up to which replies may leave.
func (g *Gate) Safe() uint64 { return g.safe.Load() }

// OnRelease sets the function that hears of each Release.
func (g *Gate) OnRelease(wake func()) { g.wake.Store(&wake) }

// Release declares the stream safe up to an offset.
func (g *Gate) Release(offset uint64) {
	raise(&g.safe, offset)
	if wake := g.wake.Load(); wake != nil {
		(*wake)()
	}
}
