package store

import (
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

const (
	hotIndexes    = 256
	maxGhostHints = 128
	maxLocks      = 128
)

// prefetcher is the part of a Tx that fetches ahead for a batch of commands.
type prefetcher struct {
	lookups   index.Prefetcher
	slots     [maxLocks / 2]slotHint
	slotCount int
	// locks holds the addresses of locks and of the gate's slots, which another core may have used last.
	locks     [maxLocks]arena.Ref
	lockCount int
	// ghostHints is how many more hints also fetch the key's ghost. Evictions earn
	// them, so that they are spent only while many keys are new.
	ghostHints int
	// hot remembers, by key hash, the indexes of large values used lately. One
	// that has since been freed only wastes a guess.
	hot [hotIndexes]struct {
		hash  uint64
		index *index.Table
	}
}

func (p *prefetcher) noteBox(hash uint64, box Box) {
	if indexed, ok := box.(IndexedBox); ok {
		hot := &p.hot[hash%hotIndexes]
		hot.hash, hot.index = hash, indexed.Index()
	}
}

// Hint says that a key is about to be opened and, unless member is nil, that
// member will be looked up in its value. It takes no lock.
func (tx *Tx) Hint(db int, key *Key, member []byte) {
	if member != nil {
		if hot := &tx.hot[key.Hash%hotIndexes]; hot.hash == key.Hash && hot.index != nil {
			tx.lookups.Add(hot.index, index.Hash(member))
			return
		}
	}
	p := PartitionOf(key.Slot)
	if database := tx.ks.databases[db].Load(); database != nil {
		if database.shift == 0 {
			tx.hintSlot(&database.tables[key.Slot], key.Hash)
		} else if t := database.find(key.Slot); t != nil {
			tx.lookups.Add(&t.records, key.Hash)
		}
		if tx.ghostHints > 0 {
			tx.ghostHints--
			database.shelves[p].ghosts.expect(key.Hash)
		}
	}
	if tx.lockCount < maxLocks-1 {
		tx.locks[tx.lockCount] = arena.AddressOf(&tx.ks.partitions[p])
		if tx.lockCount++; tx.ks.journal.Gate.Guarded() {
			tx.locks[tx.lockCount] = arena.AddressOf(tx.ks.journal.Gate.Slot(key.Hash))
			tx.lockCount++
		}
	}
}

// slotHint is a lookup whose table has yet to be found. With one for each slot, neither the
// tables nor their list stay in the cache.
type slotHint struct {
	table *atomic.Pointer[table]
	hash  uint64
}

func (p *prefetcher) hintSlot(t *atomic.Pointer[table], hash uint64) {
	if p.slotCount < len(p.slots) {
		arena.Prefetch(arena.AddressOf(t))
		p.slots[p.slotCount] = slotHint{t, hash}
		p.slotCount++
	}
}

// Prefetch fetches for the hints since the last call.
func (tx *Tx) Prefetch() {
	for _, hint := range tx.slots[:tx.slotCount] {
		if t := hint.table.Load(); t != nil {
			arena.Prefetch(arena.AddressOf(t))
			tx.lookups.Add(&t.records, hint.hash)
		}
	}
	tx.slotCount = 0
	arena.PrefetchForWriting(tx.locks[:tx.lockCount])
	tx.lockCount = 0
	tx.lookups.Run()
}
