package store

import (
	"math"
	"math/bits"
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store/index"
)

// Eviction has a hand on each shelf, which goes round the hash positions of its tables.
// A survey moves all by the same share of a lap, past a few thousand keys, ages each, and lists the worst of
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
	db int32
	// slot is one of its table's.
	slot slot.ID
}

// hand is how far eviction has gone round a shelf.
type hand struct {
	position uint64
	lap      uint32
	table    uint8
}

// newHand keeps shelves out of step, or all the tables of one bucket would come up together.
func newHand(db, partition int) hand {
	lead := uint64(db*Partitions+partition) * goldenRatio
	return hand{position: lead % lapPositions, lap: uint32(lead / lapPositions)}
}

// rank sorts candidates as plain numbers do. Ties are broken by lot, or they would
// empty one part of a table after another.
//
//	| score, 32 bits | lot, 16 bits | candidate's number, 16 bits |
type rank uint64

const maxCandidates = 1 << 16

func newRank(score float32, lot uint16, number int) rank {
	// Flipping a negative number's bits, and any other's sign, keeps their order.
	word := math.Float32bits(score)
	word ^= uint32(int32(word)>>31) | 1<<31
	return rank(word)<<32 | rank(lot)<<16 | rank(number)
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
	// Other loops move the hands too, and may have had every part with a key in it.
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
	ev := &tx.evictor
	ev.databases = ev.databases[:0]
	for id := range tx.ks.databases {
		if tx.ks.databases[id].Load() != nil {
			ev.databases = append(ev.databases, id)
		}
	}
	busy = tx.eachEvictable(func(v *evictable) {
		keys, entries = keys+v.evictable(&ev.limits.Policy), entries+v.keys
		if t := v.shelf.tables[v.shelf.hand.table].Load(); t != nil {
			t.records.ExpectPatrol(uint32(v.shelf.hand.position))
		}
	})
	return keys, entries, busy
}

// evictable is the tables of a shelf that eviction may touch.
type evictable struct {
	counts
	db        int
	partition uint8
	shelf     *shelf
	tables    uint64
}

// moveHand surveys the same share of each shelf: width, of lapPositions.
func (tx *Tx) moveHand(width uint64) (busy *Lock) {
	return tx.eachEvictable(func(v *evictable) {
		// A position weighs as much as its table has keys, so the hand is slow in a large table.
		h := &v.shelf.hand
		for weight := width * uint64(v.keys); weight > 0; {
			t := h.seek(v)
			keys := uint64(t.records.Len())
			end := min(h.position+(weight+keys-1)/keys, lapPositions)
			tx.surveyTable(v, t, uint64(h.lap), h.position, end)
			weight -= min(weight, (end-h.position)*keys)
			h.position = end
		}
	})
}

// seek moves on, if it must, to a table that has positions left to pass.
func (h *hand) seek(v *evictable) *table {
	ahead := v.tables >> h.table << h.table
	if h.position == lapPositions {
		ahead &^= 1 << h.table
	}
	if ahead>>h.table&1 == 0 {
		if ahead == 0 {
			h.lap, ahead = h.lap+1, v.tables
		}
		h.table, h.position = uint8(bits.TrailingZeros64(ahead)), 0
	}
	return v.shelf.tables[h.table].Load()
}

// eachEvictable visits, under its lock, each shelf that has keys to evict. It
// returns a lock that made it leave some out.
func (tx *Tx) eachEvictable(visit func(*evictable)) (busy *Lock) {
	ev, spins := &tx.evictor, evictionSpins
	for i := range Partitions {
		p := uint8(i)
		if !tx.tryLock(p) && (spins <= 0 || !tx.lockSoon(p)) {
			busy = &tx.ks.partitions[p].lock
			spins--
			continue
		}
		still := tx.ks.still(p)
		for _, id := range ev.databases {
			if db := tx.ks.databases[id].Load(); db != nil {
				s := &db.shelves[p]
				if ev.visited = (evictable{s.without(still), id, p, s, s.filled &^ still}); ev.visited.evictable(&ev.limits.Policy) > 0 {
					visit(&ev.visited)
				}
			}
		}
		tx.unlockAll()
	}
	return busy
}

func (c *counts) evictable(policy *Policy) int {
	if policy.TimedOnly {
		return c.timed
	}
	return c.keys
}

// surveyTable ranks and ages the keys between two positions of one table.
func (tx *Tx) surveyTable(v *evictable, t *table, lap, from, to uint64) {
	ev, policy := &tx.evictor, &tx.evictor.limits.Policy
	ev.sightings = t.records.Patrol(ev.sightings[:0], from, to, policy.TimedOnly)
	lot := tx.random.Uint32()
	for _, sighting := range ev.sightings {
		r, number := record(sighting.Ref), len(ev.candidates)
		if policy.TimedOnly && r.flags()&timedFlag == 0 || number == maxCandidates {
			continue
		}
		lot += goldenRatio
		ev.candidates = append(ev.candidates, candidate{sighting, int32(v.db), slot.ID(v.partition)<<partitionShift | slot.ID(t.bit)})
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
