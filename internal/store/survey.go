package store

import (
	"math"
	"slices"

	"github.com/quoitdb/quoit/internal/store/index"
)

// Eviction has a hand that goes round the hash positions of all tables at once.
// A survey moves it past a few thousand keys, ages each, and lists the worst of
// them as victims. Every key so has the same chance to be seen, whatever its
// database or partition, and buckets are read in order and fetched ahead.

const (
	// A survey aims to see surveyKeys that it may evict. Where those are rare, it
	// passes surveyEntries of the index at a time.
	surveyKeys    = 4096
	surveyEntries = 1 << 16
	// randomSamples spreads a random choice over the keys, at little cost.
	randomSamples = 2

	lapPositions = 1 << 32
	// goldenRatio scatters the numbers that are multiplied by it.
	goldenRatio = 0x9e3779b9
)

// candidate is a key that a survey has seen. No lock is kept, so its record may be gone.
type candidate struct {
	index.Sighting
	db        int32
	partition uint8
}

// rank sorts candidates as plain numbers do. Ties are broken by lot, or they would
// empty one part of a table after another.
//
//	| score, 32 bits | lot, 16 bits | candidate's number, 16 bits |
type rank uint64

const maxCandidates = 1 << 16

func newRank(score float32, lot uint16, number int) rank {
	// Flipping a negative number's bits, and any other's sign, keeps their order.
	bits := math.Float32bits(score)
	bits ^= uint32(int32(bits)>>31) | 1<<31
	return rank(bits)<<32 | rank(lot)<<16 | rank(number)
}

func (r rank) number() int { return int(r % maxCandidates) }

// survey lists new victims. If it finds none, it returns a busy lock that may hide some.
func (tx *Tx) survey() (busy *Lock) {
	ev := &tx.evictor
	ev.surveyedMs, ev.candidates = tx.nowMs, ev.candidates[:0]
	keys, entries, busy := tx.countEvictable()
	// With most keys out of reach, the worst of the rest might be the best of all.
	if busy != nil && keys < ev.countedKeys/2 {
		return busy
	}
	if ev.countedKeys = keys; keys == 0 {
		return busy
	}
	samples := max(ev.limits.Samples, 1)
	if ev.limits.Choice == AtRandom {
		samples = randomSamples
	}
	width := min(lapPositions, lapPositions*surveyKeys/uint64(keys), lapPositions*surveyEntries/uint64(entries))
	for swept := uint64(0); len(ev.victims) < min(keys, samples) && swept < lapPositions; swept += width {
		busy = tx.moveHand(width)
	}
	// Other loops move the hand too, and may have had every part with a key in it.
	if len(ev.victims) == 0 {
		busy = tx.moveHand(lapPositions)
	}
	if ev.victims = worst(ev.victims, samples); ev.limits.Choice == LeastUsed {
		ev.victims = dropFarBetter(ev.victims)
	}
	return busy
}

// countEvictable returns how many keys may be evicted, and how many their tables hold.
func (tx *Tx) countEvictable() (keys, entries int, busy *Lock) {
	ev, hand := &tx.evictor, tx.ks.hand.Load()
	ev.databases = ev.databases[:0]
	for id := range tx.ks.databases {
		if tx.ks.databases[id].Load() != nil {
			ev.databases = append(ev.databases, id)
		}
	}
	busy = tx.eachEvictable(func(db int, p uint8, t *table) {
		keys, entries = keys+t.evictable(&ev.limits.Policy), entries+t.records.Len()
		t.records.ExpectPatrol(uint32(hand + handLead(db, p)))
	})
	return keys, entries, busy
}

// handLead keeps tables out of step, or all those of one bucket would come up together.
func handLead(db int, p uint8) uint64 { return uint64(db*Partitions+int(p)) * goldenRatio }

func (tx *Tx) moveHand(width uint64) (busy *Lock) {
	from := tx.ks.hand.Add(width) - width
	return tx.eachEvictable(func(db int, p uint8, t *table) {
		at := from + handLead(db, p)
		lap, start := at/lapPositions, at%lapPositions
		tx.surveyTable(db, p, t, lap, start, min(start+width, lapPositions))
		if start+width > lapPositions {
			tx.surveyTable(db, p, t, lap+1, 0, start+width-lapPositions)
		}
	})
}

// eachEvictable visits, under its lock, each table that has keys to evict. It
// returns a lock that made it leave some out.
func (tx *Tx) eachEvictable(visit func(db int, p uint8, t *table)) (busy *Lock) {
	ev, spins := &tx.evictor, evictionSpins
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

// surveyTable ranks and ages the keys between two positions of one table.
func (tx *Tx) surveyTable(db int, p uint8, t *table, lap, from, to uint64) {
	ev, policy := &tx.evictor, &tx.evictor.limits.Policy
	ev.sightings = t.records.Patrol(ev.sightings[:0], from, to, policy.TimedOnly)
	lot := tx.random.Uint32()
	for _, sighting := range ev.sightings {
		r, number := record(sighting.Ref), len(ev.candidates)
		if policy.TimedOnly && r.flags()&timedFlag == 0 || number == maxCandidates {
			continue
		}
		lot += goldenRatio
		ev.candidates = append(ev.candidates, candidate{sighting, int32(db), p})
		ev.victims = append(ev.victims, newRank(tx.score(r), uint16(lot>>16), number))
		if policy.Choice == LeastUsed {
			r.setStanding(r.standing().older(lap))
		}
	}
}

// score is highest for the key that should go first.
func (tx *Tx) score(r record) float32 {
	switch tx.evictor.limits.Choice {
	case LeastUsed:
		return tx.disuse(r)
	case SoonestToExpire:
		return float32(tx.evictor.surveyedMs - r.deadlineMs())
	default:
		return 0
	}
}

// worst returns, sorted, about one in every samples of some ranks: the highest.
func worst(ranks []rank, samples int) []rank {
	if len(ranks) == 0 {
		return ranks
	}
	// Sorting them all would cost more than seeing them, so a poll finds the threshold.
	const pollSize = 256
	poll := make([]rank, 0, pollSize)
	for i := 0; i < len(ranks); i += len(ranks)/pollSize + 1 {
		poll = append(poll, ranks[i])
	}
	slices.Sort(poll)
	threshold := poll[len(poll)-max(len(poll)/samples, 1)]
	ranks = slices.DeleteFunc(ranks, func(r rank) bool { return r < threshold })
	slices.Sort(ranks)
	return ranks
}

// dropFarBetter cuts from some sorted ranks, of positive scores, those that score
// under a quarter of what the highest tenth do. While a few keys are far more idle
// than the rest, it is worth more surveys to find them.
func dropFarBetter(ranks []rank) []rank {
	if len(ranks) == 0 {
		return ranks
	}
	const quartering = 2 << (23 + 32) // two off a score's exponent
	count, _ := slices.BinarySearch(ranks, ranks[len(ranks)*9/10]-quartering)
	return slices.Delete(ranks, 0, count)
}
