package store

import (
	"cmp"
	"slices"

	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// Eviction has a hand that goes round the hash positions of all tables at once.
// A survey moves it past a few thousand keys, ages each, and lists the worst of
// them as victims. Every key so has the same chance to be seen, whatever its
// database or partition, and buckets are read in order and fetched ahead.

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
	// A survey aims to see surveyKeys that it may evict. Where those are rare, it
	// passes surveyEntries of the index at a time.
	surveyKeys    = 4096
	surveyEntries = 1 << 16
	// victimsLifeMs is how long a survey's result is trusted.
	victimsLifeMs = 1000
	// surveySpins is how many busy partitions an eviction, or a pass of a survey, waits a moment for.
	surveySpins = 4

	lapPositions = 1 << 32
)

// victim is a key that a survey has listed. No lock is kept, so the record may be gone.
type victim struct {
	score     float64 // the highest goes first
	hash      uint64
	rec       record
	db        int32
	partition uint8
}

// evictor is the part of a Tx that chooses keys to evict.
type evictor struct {
	victims []victim // the worst last
	// limits and surveyedMs say under which settings, and when, they were chosen.
	limits     *Limits
	surveyedMs int64
	databases  []int
	// countedKeys is how many there were to choose from.
	countedKeys int

	// During a survey, wanted victims are known to score at least floor.
	wanted, seen int
	floor        float64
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
	for spins := surveySpins; ; {
		if len(ev.victims) == 0 {
			if busy = tx.survey(); len(ev.victims) == 0 {
				return false, busy
			}
		}
		last := len(ev.victims) - 1
		v := &ev.victims[last]
		if ev.victims = ev.victims[:last]; !tx.lockSoon(v.partition) {
			if spins--; spins == 0 {
				ev.victims = ev.victims[:0]
				return false, &tx.ks.partitions[v.partition].lock
			}
			continue
		}
		if !allowed() {
			return false, nil
		}
		if tx.evictIfUnchanged(v) {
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

func (tx *Tx) evictIfUnchanged(v *victim) bool {
	db, policy := tx.ks.databases[v.db].Load(), &tx.evictor.limits.Policy
	if db == nil {
		return false
	}
	t := &db.tables[v.partition]
	if !t.records.Holds(v.hash, arena.Ref(v.rec)) || policy.TimedOnly && v.rec.deadlineMs() == 0 {
		return false
	}
	// The survey aged the key, so no age means that it has been used since.
	if policy.Choice == LeastUsed && v.rec.standing().age() == 0 || policy.Choice == SoonestToExpire && tx.score(v.rec) < v.score {
		return false
	}
	e := tx.entryAt(int(v.db), t, arena.Ref(v.rec))
	if v.rec.expired(tx.nowMs) {
		e.expire()
	} else {
		if policy.Choice == LeastUsed && tx.usage.countsUses() {
			t.ghosts.add(t, e.key.Hash, v.rec.standing())
		}
		tx.Evicted++
		e.drop(EventEvicted)
	}
	tx.EndCommand()
	return true
}

// survey lists new victims. If it finds none, it returns a busy lock that may hide some.
func (tx *Tx) survey() (busy *Lock) {
	ev := &tx.evictor
	ev.surveyedMs, ev.databases = tx.nowMs, ev.databases[:0]
	for id := range tx.ks.databases {
		if tx.ks.databases[id].Load() != nil {
			ev.databases = append(ev.databases, id)
		}
	}
	samples := max(ev.limits.Samples, 1)
	if ev.limits.Choice == AtRandom {
		samples = randomSamples
	}
	ev.seen, ev.wanted = 0, max(surveyKeys/samples, 1)
	keys, entries := 0, 0
	busy = tx.eachEvictable(func(_ int, _ uint8, t *table) {
		keys, entries = keys+t.evictable(&ev.limits.Policy), entries+t.records.Len()
	})
	// With most keys out of reach, the worst of the rest might be the best of all.
	if busy != nil && keys < ev.countedKeys/2 {
		return busy
	}
	if ev.countedKeys = keys; keys == 0 {
		return busy
	}
	width := min(lapPositions, lapPositions*surveyKeys/uint64(keys), lapPositions*surveyEntries/uint64(entries))
	for swept := uint64(0); ev.seen < min(keys, samples) && swept < lapPositions; swept += width {
		busy = tx.moveHand(width)
	}
	// Other loops move the hand too, and may have had every part with a key in it.
	if ev.seen == 0 {
		busy = tx.moveHand(lapPositions)
	}
	ev.keepWorst(max(ev.seen/samples, 1))
	return busy
}

func (tx *Tx) moveHand(width uint64) (busy *Lock) {
	from := tx.ks.hand.Add(width) - width
	return tx.eachEvictable(func(db int, p uint8, t *table) { tx.surveyTable(db, p, t, from, width) })
}

// randomSamples spreads a random choice over the keys, at little cost.
const randomSamples = 4

// eachEvictable visits, under its lock, each table that has keys to evict. It
// returns a lock that made it leave some out.
func (tx *Tx) eachEvictable(visit func(db int, p uint8, t *table)) (busy *Lock) {
	ev, spins := &tx.evictor, surveySpins
	for i := range Partitions {
		p := uint8(i)
		if !tx.tryLock(p) && (spins <= 0 || !tx.lockSoon(p)) {
			busy = &tx.ks.partitions[p].lock
			spins--
			continue
		}
		for _, id := range ev.databases {
			if db := tx.ks.databases[id].Load(); db != nil && db.tables[p].evictable(&ev.limits.Policy) > 0 {
				visit(id, p, &db.tables[p])
			}
		}
		tx.unlockAll()
	}
	return busy
}

func (t *table) evictable(policy *Policy) int {
	if policy.TimedOnly {
		return t.timedCount
	}
	return t.records.Len()
}

// surveyTable moves the hand over a part of one table.
func (tx *Tx) surveyTable(db int, p uint8, t *table, from, width uint64) {
	ev, policy := &tx.evictor, &tx.evictor.limits.Policy
	// Tables are out of step, or all those of one bucket would come up together.
	const goldenRatio = 0x9e3779b9
	from += uint64(db*Partitions+int(p)) * goldenRatio
	lap, start := from/lapPositions, from%lapPositions
	visit := func(ref arena.Ref) {
		r := record(ref)
		if policy.TimedOnly && r.flags()&timedFlag == 0 {
			return
		}
		score := tx.score(r)
		if policy.Choice == LeastUsed {
			r.setStanding(r.standing().older(lap))
		}
		if ev.seen++; ev.seen <= 2*ev.wanted || score > ev.floor {
			ev.list(victim{score, index.Hash(keyOfRecord(ref)), r, int32(db), p})
		}
	}
	t.records.Patrol(start, min(start+width, lapPositions), policy.TimedOnly, visit)
	if lap++; start+width > lapPositions {
		t.records.Patrol(0, start+width-lapPositions, policy.TimedOnly, visit)
	}
}

func (tx *Tx) score(r record) float64 {
	switch tx.evictor.limits.Choice {
	case AtRandom:
		return tx.random.Float64()
	case SoonestToExpire:
		return -float64(r.deadlineMs())
	default:
		return tx.disuse(r)
	}
}

func (ev *evictor) list(v victim) {
	if ev.victims = append(ev.victims, v); len(ev.victims) == 2*ev.wanted {
		ev.keepWorst(ev.wanted)
		ev.floor = ev.victims[0].score
	}
}

func (ev *evictor) keepWorst(count int) {
	slices.SortFunc(ev.victims, func(a, b victim) int { return cmp.Compare(a.score, b.score) })
	ev.victims = slices.Delete(ev.victims, 0, max(len(ev.victims)-count, 0))
}
