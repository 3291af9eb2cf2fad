// Package tracking is the server's side of client-side caching: it knows which
// clients may hold a copy of a key, and tells them when the key changes.
//
// A key is remembered, and its change reported, under the key's own lock in the
// store, so no change slips between a read and its entry. As in Redis, a name
// stands for its key in every database.
//
// Lock order: the Table's, then a shard's.
package tracking

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/store"
)

// Table holds a server's trackers and the keys that they have read.
type Table struct {
	observe func(delta int32)

	seed        maphash.Seed
	shards      [256]shard
	keys, items atomic.Int64
	// nextVictim is the shard that Trim takes keys from next.
	nextVictim atomic.Uint32

	mu       sync.RWMutex
	trackers trackerSet
	prefixes prefixIndex
}

type trackerSet map[*Tracker]struct{}

// NewTable returns an empty table. It calls observe with 1 when it starts to need
// every change, and with -1 when that ends.
func NewTable(observe func(delta int32)) *Table {
	return &Table{observe: observe, seed: maphash.MakeSeed(), trackers: trackerSet{}}
}

// Start starts a tracker, or gives a started one new options and more prefixes.
func (t *Table) Start(tracker *Tracker, options Options, prefixes []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.trackers) == 0 {
		t.observe(1)
	}
	tracker.options.Store(&options)
	tracker.broken.Store(false)
	t.trackers[tracker] = struct{}{}
	t.prefixes.add(tracker, prefixes)
}

// Stop ends a started tracker for good. Its keys are swept up later.
func (t *Table) Stop(tracker *Tracker) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tracker.stopped.Store(true)
	t.prefixes.remove(tracker)
	if delete(t.trackers, tracker); len(t.trackers) == 0 {
		t.observe(-1)
		t.forgetAll()
	}
}

func (t *Table) shardOf(key []byte) *shard {
	return &t.shards[maphash.Bytes(t.seed, key)%uint64(len(t.shards))]
}

// edit runs a change to a shard under its lock, and keeps the totals.
func (t *Table) edit(s *shard, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys, items := len(s.keys), s.items
	if change(); s.items != items || len(s.keys) != keys {
		t.keys.Add(int64(len(s.keys) - keys))
		t.items.Add(int64(s.items - items))
	}
}

// Remember notes that a client has read a key, whose lock is held.
func (t *Table) Remember(tracker *Tracker, key []byte) {
	s := t.shardOf(key)
	t.edit(s, func() { s.add(tracker, key) })
}

// Invalidate tells the readers of the changed keys, and forgets them. The author
// is the tracker, if any, of the client that made the changes.
func (t *Table) Invalidate(out *push.Outbox, author *Tracker, changes []store.Change) {
	if t.keys.Load() == 0 {
		return
	}
	if !author.Options().NoLoop {
		author = nil
	}
	for i := range changes {
		change, spared := &changes[i], author
		switch {
		case !change.Event.Touches():
			continue
		case change.Event == store.EventExpired:
			spared = nil
		}
		s := t.shardOf(change.Key.Name)
		t.edit(s, func() {
			if _, found := s.keys[string(change.Key.Name)]; found {
				s.invalidate(out, string(change.Key.Name), spared)
			}
		})
	}
}

// InvalidateAll tells every tracker that all keys have changed.
func (t *Table) InvalidateAll(out *push.Outbox) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if len(t.trackers) == 0 {
		return
	}
	t.forgetAll()
	for tracker := range t.trackers {
		tracker.invalidate(out)
	}
}

func (t *Table) forgetAll() {
	for i := range t.shards {
		s := &t.shards[i]
		t.edit(s, func() { s.keys, s.items, s.sweepAt = nil, 0, 0 })
	}
}

// Trim invalidates keys at random until at most maxKeys are left, unless that is
// 0. It calls step for each.
func (t *Table) Trim(out *push.Outbox, maxKeys int64, step func()) {
	for maxKeys > 0 && t.keys.Load() > maxKeys {
		s := &t.shards[t.nextVictim.Add(1)%uint32(len(t.shards))]
		t.edit(s, func() {
			excess := t.keys.Load() - maxKeys
			for key := range s.keys {
				if excess--; excess < 0 {
					return
				}
				s.invalidate(out, key, nil)
				step()
			}
		})
	}
}

// Totals is the table's size.
type Totals struct {
	// Items counts the pairs of a key and a tracker.
	Trackers, Keys, Items, Prefixes int64
}

// Totals returns the table's size.
func (t *Table) Totals() Totals {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return Totals{int64(len(t.trackers)), t.keys.Load(), t.items.Load(), t.prefixes.count.Load()}
}
