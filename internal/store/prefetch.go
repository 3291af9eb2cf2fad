package store

import (
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// A lookup waits for memory twice: for a bucket, then for a record. Hinting a
// whole batch of keys before running any lets those waits overlap.

const (
	maxProbes  = 128
	hotIndexes = 256
)

// prefetcher is the part of a Tx that guesses ahead. It takes no locks.
type prefetcher struct {
	probes    [maxProbes]index.Probe
	addresses [maxProbes]arena.Ref
	pending   int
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
// member will be looked up in its value.
func (tx *Tx) Hint(db int, key *Key, member []byte) {
	if arena.Checked || tx.pending == maxProbes {
		return
	}
	var records *index.Table
	hash := key.Hash
	if hot := &tx.hot[hash%hotIndexes]; member != nil && hot.hash == hash && hot.index != nil {
		records, hash = hot.index, index.Hash(member)
	} else if database := tx.ks.databases[db].Load(); database != nil {
		records = &database.tables[PartitionOf(key.Slot)].records
	} else {
		return
	}
	probe, bucket := records.Probe(hash)
	if bucket != 0 {
		arena.Prefetch(bucket)
		tx.probes[tx.pending] = probe
		tx.pending++
	}
}

// Prefetch fetches the records of the keys hinted since the last call.
func (tx *Tx) Prefetch() {
	n := 0
	for _, probe := range tx.probes[:tx.pending] {
		if tx.addresses[n] = probe.Block(); tx.addresses[n] != 0 {
			n++
		}
	}
	arena.PrefetchAll(tx.addresses[:n])
	tx.pending = 0
}
