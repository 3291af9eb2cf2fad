package differ

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// trend is the way that values are meant to move.
type trend int

const (
	steady trend = iota
	growing
	shrinking
)

// flavour is the kind of member used through one cycle. A value stays in a
// compact encoding only while all its members allow it, so kinds are not mixed freely.
type flavour int

const (
	shortMembers flavour = iota
	integerMembers
	longMembers
	flavours
)

const (
	keysPerType  = 2
	smallPool    = 8
	largePool    = 800 // Well past 512, the highest limit of a compact encoding.
	maxBatch     = 120
	badArgOneIn  = 60
	foreignOneIn = 25
	// farFutureMs is 2100-01-01: no deadline passes during a run.
	farFutureMs = 4_102_444_800_000
)

// Rand makes random arguments that suit the phase of the run. Helpers for
// numbers now and then return something that a command must refuse.
type Rand struct {
	*rand.Rand
	trend   trend
	flavour flavour
}

// newRand gives each cycle its own sequence, so that one can be run alone.
func newRand(seed, protocol, cycle uint64) *Rand {
	return &Rand{Rand: rand.New(rand.NewPCG(seed, cycle<<8|protocol)), flavour: flavour(cycle % uint64(flavours))}
}

// OneIn is true once in n calls, on average.
func (r *Rand) OneIn(n int) bool { return r.IntN(n) == 0 }

// Pick returns one of the choices.
func (r *Rand) Pick(choices ...string) string { return choices[r.IntN(len(choices))] }

// Maybe returns the arguments half of the time, and otherwise none.
func (r *Rand) Maybe(args ...string) []string {
	if r.OneIn(2) {
		return args
	}
	return nil
}

// Key returns one of the few keys for a type ("string", "hash", "list", "set"
// or "zset"), and now and then a key that is missing or holds another type.
func (r *Rand) Key(kind string) string {
	switch {
	case !r.OneIn(foreignOneIn):
		return kind + ":" + strconv.Itoa(r.IntN(keysPerType))
	case r.trend == steady:
		return r.AnyKey()
	default: // A wrong type in another's key would stop that value from growing.
		return r.sharedKey()
	}
}

// AnyKey returns a key of any type.
func (r *Rand) AnyKey() string {
	if r.OneIn(3) {
		return r.sharedKey()
	}
	return r.Pick("string", "hash", "list", "set", "zset") + ":" + strconv.Itoa(r.IntN(keysPerType))
}

func (r *Rand) sharedKey() string { return "shared:" + strconv.Itoa(r.IntN(4)) }

// Member returns a member, field or element from the phase's pool, so that it is often present.
func (r *Rand) Member() string {
	n := r.IntN(r.Size())
	digits := strconv.Itoa(n)
	switch {
	case r.flavour == integerMembers:
		// Each width of integer, with either sign.
		return strconv.FormatInt(int64(n)<<(n%3*20)*int64(1-n%2*2), 10)
	case r.flavour == longMembers && n%7 == 0:
		return strings.Repeat("x", 63+n%3-len(digits)) + digits // Around the 64-byte limit.
	case r.flavour == longMembers && n%97 == 1:
		return strings.Repeat("y", 12*n) + digits
	case r.OneIn(50):
		return r.Pick("", "007", "-0", "+1", "1.0", " 1", "a\x00b", "\r\n\xff", "-9223372036854775808", "9223372036854775808")
	case n%4 == 0:
		return digits
	default:
		return "m" + digits
	}
}

// Size returns about how many elements a value can have in this phase.
func (r *Rand) Size() int {
	if r.trend == steady || r.OneIn(10) {
		return smallPool
	}
	return largePool
}

// Batch returns how many elements one command should carry: a few, or dozens
// while values grow or shrink.
func (r *Rand) Batch() int {
	if r.trend == steady || r.OneIn(3) {
		return 1 + r.IntN(3)
	}
	return 1 + r.IntN(maxBatch)
}

// Members returns a batch of members.
func (r *Rand) Members() []string { return r.Repeat(r.Member) }

// Repeat returns a batch of groups of arguments, as in Repeat(r.Score, r.Member).
func (r *Rand) Repeat(group ...func() string) []string {
	var args []string
	for range r.Batch() {
		for _, next := range group {
			args = append(args, next())
		}
	}
	return args
}

// Int returns an integer from low to high inclusive, or a bad argument.
func (r *Rand) Int(low, high int) string {
	if r.OneIn(badArgOneIn) {
		return r.Bad()
	}
	return strconv.Itoa(low + r.IntN(high-low+1))
}

// Index returns a position from either end, sometimes beyond the value.
func (r *Rand) Index() string {
	limit := r.Size() + 2
	return r.Int(-limit, limit)
}

// Count returns a number of elements to take; sometimes zero or negative.
func (r *Rand) Count() string { return r.Int(-1, r.Batch()+1) }

// Score returns a score. Ties are common, and sums are exact in any order.
func (r *Rand) Score() string {
	switch {
	case r.OneIn(badArgOneIn * maxBatch / 10): // One bad score spoils a whole batch.
		return r.Bad()
	case r.OneIn(100):
		return r.Pick("inf", "-inf", "+inf", "1e3", "0.0")
	default:
		return strconv.FormatFloat(float64(r.IntN(r.Size())-4)/4, 'f', -1, 64)
	}
}

// ScoreBound returns an end of a range of scores.
func (r *Rand) ScoreBound() string {
	switch {
	case r.OneIn(badArgOneIn):
		return r.Bad()
	case r.OneIn(5):
		return r.Pick("-inf", "+inf")
	default:
		return r.Pick("", "(") + r.Score()
	}
}

// LexBound returns an end of a range of members. Redis defines such ranges only
// where all scores are equal, so use it on keys of their own: Key("lex").
func (r *Rand) LexBound() string {
	switch {
	case r.OneIn(badArgOneIn):
		return r.Bad()
	case r.OneIn(5):
		return r.Pick("-", "+")
	default:
		return r.Pick("[", "(") + r.Member()
	}
}

// Deadline returns a Unix time, in seconds, that never arrives. Unlike a
// relative one it is the same on both servers, so it suits GT and LT.
func (r *Rand) Deadline() string { return r.Int(farFutureMs/1000, farFutureMs/1000+5) }

// DeadlineMs is Deadline in milliseconds.
func (r *Rand) DeadlineMs() string { return r.Int(farFutureMs, farFutureMs+5000) }

// Bad returns an argument that is neither a number nor an option.
func (r *Rand) Bad() string {
	return r.Pick("", "x", "1x", " 1", "1 ", "--1", "nan", "1.5.2", "1e", "1\x00")
}
