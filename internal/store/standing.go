package store

// standing is what a record keeps for eviction besides its stamp, which is too
// coarse for a cache that turns over in seconds:
//
//	| age, 4 bits | uses, 2 bits |
//
// The age tells how often the eviction hand has passed since the key was last
// used. uses counts how often it has been used again.
type standing uint8

const (
	usesBits = 2
	maxUses  = 1<<usesBits - 1
	maxAge   = 15
)

// ageLaps is the laps of the hand that each age stands for. The steps between
// them are powers of two.
var ageLaps = [maxAge + 1]uint16{0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256}

func (s standing) uses() standing { return s & maxUses }
func (s standing) age() standing  { return s >> usesBits & maxAge }

// older is the standing after the hand has passed on the given lap.
func (s standing) older(lap uint64) standing {
	if age := s.age(); age < maxAge && uint16(lap)&(ageLaps[age+1]-ageLaps[age]-1) == 0 {
		return s + 1<<usesBits
	}
	return s
}

// reused is the standing after a use that counts.
func (s standing) reused() standing { return min(s.uses()+1, maxUses) }

// patience is how many times longer than a new key a key may lie unused, by its
// uses. More gains little on real traces, and is slower to follow a change of working set.
var patience = [maxUses + 1]float32{1, 4, 8, 16}

const (
	// A key ages by lapsPerTick for each tick of its stamp, so that time counts even
	// while nothing is evicted.
	lapsPerTick = 8
	// leastLaps lets patience rank the keys that have no age.
	leastLaps = 0.1
	// frequencyGain weighs Redis's logarithmic count against age.
	frequencyGain = 0.3
)

// disuse ranks a key: the time since its last use, over the patience that it has earned.
func (tx *Tx) disuse(r record) float32 {
	s := r.standing()
	laps := float32(ageLaps[s.age()]) + leastLaps
	if tx.usage != Frequency {
		// A stamp of the last second may be only a moment old.
		return (laps + float32(max(tx.idleSeconds(r)-1, 0)*lapsPerTick)) / patience[s.uses()]
	}
	steps := int(tx.frequency(r)) - newFrequency
	if steps < 0 {
		return laps - float32(steps*lapsPerTick)
	}
	return laps / patience[max(int(s.uses()), min(steps, maxUses))] / (1 + frequencyGain*float32(steps*steps))
}
