package store

import (
	"math"

	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// EventEvicted is the removal of a key to make room.
const EventEvicted Event = "evicted"

// Choice is how an eviction ranks keys.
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
	// Samples is how many keys are seen for each that is evicted.
	Samples int
}

const (
	// victimsLifeMs is how long a survey's result is trusted.
	victimsLifeMs = 1000
	// evictionSpins is how many busy partitions an eviction, or a pass of a survey, waits a moment for.
	evictionSpins = 4
)

// evictor is the part of a Tx that chooses keys to evict.
type evictor struct {
	candidates []candidate
	victims    []rank // the worst last
	// limits and surveyedMs say under which settings, and when, they were chosen.
	limits     *Limits
	surveyedMs int64
	// countedKeys is how many there were to choose from.
	countedKeys int

	// These are a survey's scratch space.
	databases []int
	visited   evictable
	sightings []index.Sighting
}

// nextVictim takes the worst off the list.
func (tx *Tx) nextVictim() (*candidate, rank) {
	const fetchAhead = 2
	ev := &tx.evictor
	last := len(ev.victims) - 1
	r := ev.victims[last]
	ahead := &ev.candidates[ev.victims[max(last-fetchAhead, 0)].number()]
	if t := tx.ks.findTable(int(ahead.db), ahead.slot); t != nil {
		t.records.Expect(ahead.Place)
		arena.Prefetch(ahead.Ref)
	}
	ev.victims = ev.victims[:last]
	return &ev.candidates[r.number()], r
}

// Evict removes one key and reports whether it did. If not, it returns a busy lock
// that may guard one, or nil if there is none to evict. It needs an idle Tx, which
// the caller must then commit, and it waits for no more than microseconds. allowed is
// asked under the key's lock.
func (tx *Tx) Evict(allowed func() bool) (evicted bool, busy *Lock) {
	ev, limits := &tx.evictor, tx.Limits()
	if limits.Choice == None {
		return false, nil
	}
	if ev.limits != limits || tx.nowMs-ev.surveyedMs > victimsLifeMs {
		ev.victims, ev.limits = ev.victims[:0], limits
	}
	for spins := evictionSpins; ; {
		if len(ev.victims) == 0 {
			if busy = tx.survey(); len(ev.victims) == 0 {
				return false, busy
			}
		}
		v, listed := tx.nextVictim()
		if p := PartitionOf(v.slot); !tx.lockSoon(p) {
			if spins--; spins == 0 {
				ev.victims = ev.victims[:0]
				return false, &tx.ks.partitions[p].lock
			}
			continue
		}
		if !allowed() {
			return false, nil
		}
		if tx.evictIfUnchanged(v, listed) {
			return true, nil
		}
		tx.unlockAll()
	}
}

// lockSoon takes a partition's lock, unless it stays busy for some microseconds.
func (tx *Tx) lockSoon(p uint8) bool {
	if !tx.tryLock(p) && tx.ks.partitions[p].lock.spin() {
		tx.hold(p)
	}
	return tx.holding[p]
}

func (tx *Tx) evictIfUnchanged(v *candidate, listed rank) bool {
	t, r, policy := tx.ks.findTable(int(v.db), v.slot), record(v.Ref), &tx.evictor.limits.Policy
	if t == nil || tx.ks.isStill(v.slot) {
		return false
	}
	if t.records.At(v.Place) != v.Ref || policy.TimedOnly && r.deadlineMs() == 0 {
		return false
	}
	// The survey aged the key, so no age means that it has been used since.
	if policy.Choice == LeastUsed && r.standing().age() == 0 || policy.Choice == SoonestToExpire && newRank(tx.score(r), math.MaxUint16, listed.number()) < listed {
		return false
	}
	e := tx.entryAt(int(v.db), t, v.Ref)
	if r.expired(tx.nowMs) {
		e.expire()
	} else {
		if policy.Choice == LeastUsed && tx.usage.countsUses() {
			tx.ghostHints = min(tx.ghostHints+2, maxGhostHints)
			t.shelf.ghosts.add(t, e.key.Hash, r.standing())
		}
		tx.Evicted++
		e.drop(EventEvicted)
	}
	tx.EndCommand()
	return true
}
