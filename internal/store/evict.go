package store

import (
	"math"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// EventEvicted is the removal of a key to make room.
const EventEvicted Event = "evicted"

// Choice is how an eviction ranks the keys that it samples.
type Choice uint8

// The choices. With None, nothing is evicted.
const (
	None Choice = iota
	LeastUsed
	SoonestToExpire
	AtRandom
)

// Policy says which keys may be evicted, and which go first.
type Policy struct {
	Choice    Choice
	TimedOnly bool
	// Samples is how many keys of each database are compared.
	Samples int
}

// EvictResult is the outcome of an attempt to evict.
type EvictResult uint8

// The outcomes.
const (
	Evicted EvictResult = iota
	// Contended means that other transactions were in the way.
	Contended
	NothingToEvict
)

// victim is the best key found so far. It is named, since its lock is not kept.
type victim struct {
	name  []byte
	db    int
	score int64
	found bool
}

// Evict removes one key. It needs an idle Tx, which the caller must then commit,
// and it never waits.
func (tx *Tx) Evict() EvictResult {
	policy := &tx.Limits().Policy
	if policy.Choice == None {
		return NothingToEvict
	}
	best, contended := &tx.victim, false
	best.found = false
	for id := range tx.ks.databases {
		if tx.ks.databases[id].Load() != nil {
			contended = tx.sampleDatabase(id, policy) || contended
		}
	}
	if !best.found && !contended {
		return NothingToEvict
	}
	if !best.found || !tx.tryLock(PartitionOf(NewKey(best.name).Slot)) {
		return Contended
	}
	tx.Select(best.db)
	if e := tx.Peek(best.name); e.rec != 0 && (!policy.TimedOnly || e.DeadlineMs() != 0) {
		tx.Evicted++
		e.drop(EventEvicted)
	}
	tx.EndCommand()
	return Evicted
}

// sampleDatabase weighs a key from each of several partitions against the victim,
// and reports whether any was busy.
func (tx *Tx) sampleDatabase(id int, policy *Policy) (contended bool) {
	// An odd stride visits every partition, and favours none for its neighbours.
	p, stride := uint8(tx.random.Uint32()), uint8(tx.random.Uint32())|1
	for wanted, left := policy.Samples, Partitions; wanted > 0 && left > 0; left, p = left-1, p+stride {
		if !tx.tryLock(p) {
			contended = true
			continue
		}
		// Keys that share a hash tag crowd one partition, and must face each other.
		if db := tx.ks.databases[id].Load(); db != nil {
			t := &db.tables[p]
			for range min(t.evictable(policy), wanted, 1+t.evictable(policy)/crowdedKeys) {
				tx.weigh(id, tx.sample(t, policy), policy)
				wanted--
			}
		}
		tx.unlockAll()
	}
	return contended
}

// crowdedKeys is how many keys earn a partition one more sample.
const crowdedKeys = 64

func (t *table) evictable(policy *Policy) int {
	if policy.TimedOnly {
		return t.timedCount
	}
	return t.records.Len()
}

// sample returns a random one of a table's evictable records, of which it has some.
func (tx *Tx) sample(t *table, policy *Policy) record {
	const tries = 16
	for range tries {
		if r := record(t.records.Random(tx.random)); !policy.TimedOnly || r.deadlineMs() != 0 {
			return r
		}
	}
	var found record
	for cursor := tx.random.Uint32(); found == 0; {
		cursor = t.records.Scan(cursor, tries, func(ref arena.Ref) {
			if record(ref).deadlineMs() != 0 {
				found = record(ref)
			}
		})
	}
	return found
}

func (tx *Tx) weigh(db int, r record, policy *Policy) {
	var score int64
	switch {
	case policy.Choice == AtRandom:
		score = tx.random.Int64()
	case policy.Choice == SoonestToExpire:
		score = -r.deadlineMs()
	case tx.usage == Frequency:
		score = math.MaxUint8 - int64(tx.frequency(r))
	default:
		score = int64(tx.idleSeconds(r))
	}
	if best := &tx.victim; !best.found || score > best.score {
		*best = victim{append(best.name[:0], keyOfRecord(arena.Ref(r))...), db, score, true}
	}
}
