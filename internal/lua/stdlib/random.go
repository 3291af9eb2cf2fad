package stdlib

import "math"

// Random is the generator behind math.random: POSIX's rand48. Redis has one for the whole process, which
// starts from rand48's default state and is seeded by nothing but math.randomseed. The zero value is in
// that state. Only one script may use a Random at a time.
type Random struct {
	state uint64 // the 48 bits of state, xor defaultState
}

const defaultState = 0x1234_ABCD_330E

// Seed does what math.randomseed does.
func (r *Random) Seed(seed int32) {
	r.state = (uint64(uint32(seed))<<16 | 0x330E) ^ defaultState
}

// next returns a number in [0, 1).
func (r *Random) next() float64 {
	state := ((r.state^defaultState)*0x5_DEEC_E66D + 0xB) & (1<<48 - 1)
	r.state = state ^ defaultState
	return float64(state>>17%math.MaxInt32) / math.MaxInt32
}
