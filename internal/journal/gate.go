package journal

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	recentSlots = 1 << 15
	// maxVoids is how many are told apart. Beyond that the oldest are joined.
	maxVoids = 256
)

// void is a stretch of the stream, after from and as far as to, that no reply may reveal.
type void struct{ from, to uint64 }

// Gate tells which offset a reply depends on, and how far the stream is safe: as
// far as every Hold has released. It remembers recent writes by key hash, so that
// a read of a quiet key does not wait. Keys that share a slot only make each other
// wait longer.
type Gate struct {
	safe  atomic.Uint64 // the highest number while there is no Hold
	floor atomic.Uint64 // the last write to every key at once
	// voids is in order, and is replaced, never changed. It is stored before safe passes it.
	voids  atomic.Pointer[[]void]
	recent [recentSlots]atomic.Uint64

	mu      sync.Mutex
	holds   []*Hold
	failure atomic.Pointer[error]
	// listeners is replaced, never changed.
	listeners []*func()
}

// Hold is one party's say over when replies may leave. Any goroutine may use it.
type Hold struct {
	gate *Gate
	// These are guarded by the gate's mutex.
	released uint64
	failure  error
}

// Hold makes the replies that depend on later writes wait for a new party too.
func (j *Journal) Hold() *Hold {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.Gate.add(j.end.Offset)
}

func (g *Gate) add(offset uint64) *Hold {
	h := &Hold{gate: g, released: offset}
	g.edit(func() { g.holds = append(g.holds, h) })
	return h
}

// Release declares the stream safe up to an offset.
func (h *Hold) Release(offset uint64) { h.gate.edit(func() { h.released = max(h.released, offset) }) }

// Retract takes back what the party has released, unless replies may have left for it.
func (h *Hold) Retract() { h.gate.edit(func() { h.released = h.gate.safe.Load() }) }

// Fail says that nothing more can be released for now, or with nil that it can again.
// Meanwhile a client whose reply would wait is sent the cause and disconnected.
func (h *Hold) Fail(cause error) { h.gate.edit(func() { h.failure = cause }) }

// Drop ends the party's say. It may be called again.
func (h *Hold) Drop() {
	g := h.gate
	g.edit(func() { g.holds = slices.DeleteFunc(g.holds, func(other *Hold) bool { return other == h }) })
}

// Abandon drops some holds, and makes void what any of them has yet to release: a reply that
// depends on that never leaves. Later reads depend on no write so far. Every partition must
// be locked, and the journal relaying.
func (j *Journal) Abandon(holds []*Hold) {
	g, end := &j.Gate, j.Offset()
	g.edit(func() {
		from := end
		for _, h := range holds {
			from = min(from, h.released)
		}
		if from < end {
			g.addVoid(void{from, end})
		}
		g.holds = slices.DeleteFunc(g.holds, func(h *Hold) bool { return slices.Contains(holds, h) })
	})
}

func (g *Gate) addVoid(v void) {
	var voids []void
	if old := g.voids.Load(); old != nil {
		voids = slices.Clone(*old)
	}
	if voids = append(voids, v); len(voids) > maxVoids {
		voids[1].from = min(voids[0].from, voids[1].from)
		voids = voids[1:]
	}
	g.voids.Store(&voids)
	g.floor.Store(0)
	for i := range g.recent {
		g.recent[i].Store(0)
	}
}

// IsVoid reports whether a reply that depends on an offset must never leave. To let one
// go, ask Safe first.
func (g *Gate) IsVoid(offset uint64) bool {
	voids := g.voids.Load()
	return voids != nil && covers(*voids, offset)
}

func covers(voids []void, offset uint64) bool {
	for i := len(voids) - 1; i >= 0 && offset != 0 && offset <= voids[i].to; i-- {
		if offset > voids[i].from {
			return true
		}
	}
	return false
}

// Join returns the offset that replies need if they leave together with a later one.
func (g *Gate) Join(earlier, later uint64) uint64 {
	if later <= earlier || g.IsVoid(earlier) {
		return earlier
	}
	return later
}

// edit changes the holds, and passes on what follows from that.
func (g *Gate) edit(change func()) {
	g.mu.Lock()
	change()
	safe, failure := uint64(math.MaxUint64), (*error)(nil)
	for _, h := range g.holds {
		if safe = min(safe, h.released); h.failure != nil {
			cause := h.failure
			failure = &cause
		}
	}
	g.safe.Store(safe)
	g.failure.Store(failure)
	listeners := g.listeners
	g.mu.Unlock()
	for _, wake := range listeners {
		(*wake)()
	}
}

func raise(v *atomic.Uint64, to uint64) {
	for old := v.Load(); old < to && !v.CompareAndSwap(old, to); old = v.Load() {
	}
}

// Guarded reports whether there is any Hold. If there is none after a transaction
// has appended, no reply will wait for it, and it need not Mark.
func (g *Gate) Guarded() bool { return g.safe.Load() != math.MaxUint64 }

// Slot returns where a key's last write is noted, for prefetching.
func (g *Gate) Slot(hash uint64) *atomic.Uint64 { return &g.recent[hash%recentSlots] }

// Mark notes a write to the key with the given hash.
func (g *Gate) Mark(hash, offset uint64) { raise(g.Slot(hash), offset) }

// MarkAll notes a write to every key.
func (g *Gate) MarkAll(offset uint64) { raise(&g.floor, offset) }

// Needs returns the offset that must be safe before a key's state is revealed.
func (g *Gate) Needs(hash uint64) uint64 {
	return max(g.Slot(hash).Load(), g.floor.Load())
}

// Floor is Needs for what belongs to no key.
func (g *Gate) Floor() uint64 { return g.floor.Load() }

// Safe returns the offset up to which replies may leave.
func (g *Gate) Safe() uint64 { return g.safe.Load() }

// Failure returns why later offsets will not become safe for now, or nil.
func (g *Gate) Failure() error {
	if failure := g.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// OnChange has wake called whenever Safe or Failure may have changed. It must neither
// wait nor use the journal.
func (g *Gate) OnChange(wake func()) (stop func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners = append(slices.Clip(g.listeners), &wake)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.listeners = slices.DeleteFunc(slices.Clone(g.listeners), func(other *func()) bool { return other == &wake })
	}
}
