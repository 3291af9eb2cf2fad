package number

import (
	"cmp"
	"math/bits"
)

// Long is an x87 80-bit float, in which Redis computes INCRBYFLOAT and its
// relatives. The zero value is 0. There is no NaN and no negative zero, since
// Redis stores and prints neither.
type Long struct {
	mant     uint64 // the top bit is set, unless the value is zero
	exp      int    // the magnitude is mant × 2^exp
	negative bool
}

const (
	leastExp    = -16445 // the smallest subnormal is 2^leastExp
	infiniteExp = 16384 - 63
)

func infinity(negative bool) Long {
	return Long{mant: 1 << 63, exp: infiniteExp, negative: negative}
}

// IsInf reports whether x is infinite.
func (x Long) IsInf() bool { return x.exp == infiniteExp }

// Cmp returns -1, 0 or +1 as x is less than, equal to or greater than y.
func (x Long) Cmp(y Long) int {
	switch {
	case x.negative && y.negative:
		return y.cmpAbs(x)
	case x.negative:
		return -1
	case y.negative:
		return +1
	}
	return x.cmpAbs(y)
}

func (x Long) cmpAbs(y Long) int {
	if x.mant == 0 || y.mant == 0 || x.exp == y.exp {
		return cmp.Compare(x.mant, y.mant)
	}
	return cmp.Compare(x.exp, y.exp)
}

// Add returns x + y, rounded to nearest even. The sum of opposite infinities
// is infinite too, so IsInf alone finds every result that Redis refuses.
func (x Long) Add(y Long) Long {
	if x.cmpAbs(y) < 0 {
		x, y = y, x
	}
	if y.mant == 0 || x.IsInf() {
		return x
	}
	// One spare bit on top takes the carry.
	a := uint128{hi: x.mant >> 1, lo: x.mant << 63}
	b := uint128{hi: y.mant}.shiftRightSticky(uint(x.exp - y.exp + 1))
	var carry uint64
	if x.negative == y.negative {
		a.lo, carry = bits.Add64(a.lo, b.lo, 0)
		a.hi, _ = bits.Add64(a.hi, b.hi, carry)
	} else {
		a.lo, carry = bits.Sub64(a.lo, b.lo, 0)
		a.hi, _ = bits.Sub64(a.hi, b.hi, carry)
	}
	return round(a, x.exp-63, false).withSign(x.negative)
}

func (x Long) withSign(negative bool) Long {
	x.negative = negative && x.mant != 0
	return x
}

// round returns the Long nearest to m × 2^exp. If inexact, the true value is
// greater by less than 2^exp, and m must have more than 64 significant bits.
func round(m uint128, exp int, inexact bool) Long {
	if m == (uint128{}) {
		return Long{}
	}
	m, shift := m.normalize()
	exp += 64 - shift
	if inexact {
		m.lo |= 1
	}
	if exp < leastExp {
		m, exp = m.shiftRightSticky(uint(leastExp-exp)), leastExp
	}
	mant, carry := m.roundedHigh()
	if carry {
		mant, exp = 1<<63, exp+1
	}
	switch {
	case mant == 0:
		return Long{}
	case exp >= infiniteExp:
		return infinity(false)
	}
	shift = bits.LeadingZeros64(mant)
	return Long{mant: mant << shift, exp: exp - shift}
}

type uint128 struct{ hi, lo uint64 }

// normalize shifts a non-zero m left until its top bit is set.
func (m uint128) normalize() (normal uint128, shift int) {
	if m.hi == 0 {
		m, shift = uint128{hi: m.lo}, 64
	}
	n := bits.LeadingZeros64(m.hi)
	return uint128{m.hi<<n | m.lo>>(64-n), m.lo << n}, shift + n
}

// shiftRightSticky returns m >> n, with the lowest bit set if any bit was
// lost, which is all that a later rounding needs to know of them.
func (m uint128) shiftRightSticky(n uint) uint128 {
	var lost uint64
	for n = min(n, 128); n >= 64; n -= 64 {
		m, lost = uint128{lo: m.hi}, lost|m.lo
	}
	lost |= m.lo << (64 - n)
	return uint128{m.hi >> n, m.hi<<(64-n) | m.lo>>n | min(lost, 1)}
}

// roundedHigh returns m / 2^64, rounded to nearest even.
func (m uint128) roundedHigh() (n uint64, carry bool) {
	if m.lo > 1<<63 || m.lo == 1<<63 && m.hi%2 == 1 {
		return m.hi + 1, m.hi+1 == 0
	}
	return m.hi, false
}
