package engine

import (
	"bytes"
	"container/list"
	"sync"

	"github.com/quoitdb/quoit/internal/store"
)

// observers knows who watches, or is blocked on, each key. A client joins while
// it holds the key's lock, so it misses no change, and can leave at any time.
type observers struct {
	keyspace *store.Keyspace
	shards   [store.Partitions]observerShard
}

type observerShard struct {
	mu   sync.Mutex
	keys map[keyID]*observedKey
}

type keyID struct {
	db   int
	name string
}

// observedKey is guarded by its shard's mutex.
type observedKey struct {
	store.Key
	db       int
	shard    *observerShard
	watchers map[*client]struct{}
	waiters  list.List // of *waiter, oldest first
	// lossWaiters counts the waiters that must hear if the key goes.
	lossWaiters int
	// isReady is set while it is in some worker's ready list.
	isReady bool
}

// join calls add on a key's entry, which it makes if need be.
func (o *observers) join(db int, key store.Key, add func(*observedKey)) *observedKey {
	shard := &o.shards[store.PartitionOf(key.Slot)]
	shard.mu.Lock()
	defer shard.mu.Unlock()
	k := shard.keys[keyID{db, string(key.Name)}]
	if k == nil {
		key.Name = bytes.Clone(key.Name)
		k = &observedKey{Key: key, db: db, shard: shard}
		if shard.keys == nil {
			shard.keys = map[keyID]*observedKey{}
		}
		shard.keys[keyID{db, string(key.Name)}] = k
		o.keyspace.Observe(key.Slot, 1)
	}
	add(k)
	return k
}

// leave calls remove on a key's entry, and drops it if nobody is left.
func (o *observers) leave(k *observedKey, remove func()) {
	k.shard.mu.Lock()
	defer k.shard.mu.Unlock()
	if remove(); len(k.watchers) == 0 && k.waiters.Len() == 0 {
		delete(k.shard.keys, keyID{k.db, string(k.Name)})
		o.keyspace.Observe(k.Slot, -1)
	}
}

func (o *observers) each(visit func(*observedKey)) {
	for i := range o.shards {
		shard := &o.shards[i]
		shard.mu.Lock()
		for _, k := range shard.keys {
			visit(k)
		}
		shard.mu.Unlock()
	}
}

// ObservedKeys implements store.Hooks.
func (w *worker) ObservedKeys(db int) []store.Key {
	var keys []store.Key
	w.engine.observers.each(func(k *observedKey) {
		if k.db == db {
			keys = append(keys, k.Key)
		}
	})
	return keys
}

// DroppedSlots implements store.Hooks. To a client that caches, that is a flush.
func (w *worker) DroppedSlots() { w.announceFlush() }

// Changed implements store.Hooks. It breaks the watches on the keys, and notes
// those that clients are blocked on.
func (w *worker) Changed(changes []store.Change) {
	for i := range changes {
		change := &changes[i]
		if change.Event == store.EventKeyMiss {
			continue
		}
		shard := &w.engine.observers.shards[store.PartitionOf(change.Key.Slot)]
		shard.mu.Lock()
		if k := shard.keys[keyID{change.DB, string(change.Key.Name)}]; k != nil {
			if change.Event.Touches() {
				for c := range k.watchers {
					c.watchBroken.Store(true)
				}
			}
			if k.waiters.Len() > 0 && !k.isReady {
				k.isReady = true
				w.ready = append(w.ready, k)
			}
		}
		shard.mu.Unlock()
	}
	for _, changed := range w.engine.Table.Changed {
		changed(&w.call, changes)
	}
}
