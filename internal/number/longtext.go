package number

import (
	"bytes"
	"math/big"
	"math/bits"
	"strconv"
)

// maxLongBytes is the longest text that Redis reads as a long double.
const maxLongBytes = 5*1024 - 1

// ParseLong reads the same forms as ParseFloat, with Long's precision and range.
func ParseLong(b []byte) (Long, bool) {
	if len(b) > maxLongBytes {
		return Long{}, false
	}
	l, ok := scan(b)
	switch {
	case !ok || l.isZero():
		return Long{}, ok
	case l.infinite:
		return infinity(l.negative), true
	}
	x, ok := l.shortLong()
	if !ok {
		x = l.bigLong()
	}
	if x.mant == 0 || x.IsInf() {
		return Long{}, false
	}
	return x.withSign(l.negative), true
}

// shortLong converts decimals whose digits fit 128 bits and whose power of
// five fits 63. That covers all that Append writes for values below 10^21.
func (l *literal) shortLong() (Long, bool) {
	scale := l.exponent - len(l.fraction)
	if l.hex || len(l.whole)+len(l.fraction) > 38 || scale < -27 || scale > 27 {
		return Long{}, false
	}
	m := uint128{}.withDigits(l.whole).withDigits(l.fraction)
	fives := uint64(1)
	for range max(scale, -scale) {
		fives *= 5
	}
	if scale >= 0 {
		hi, lo := bits.Mul64(m.lo, fives)
		return round(uint128{hi, lo}, scale, false), m.hi == 0
	}
	m, shift := m.normalize()
	hi, rest := bits.Div64(0, m.hi, fives)
	lo, rest := bits.Div64(rest, m.lo, fives)
	return round(uint128{hi, lo}, scale-shift, rest != 0), true
}

func (m uint128) withDigits(digits []byte) uint128 {
	for _, c := range digits {
		hi, lo := bits.Mul64(m.lo, 10)
		lo, carry := bits.Add64(lo, uint64(c-'0'), 0)
		m = uint128{m.hi*10 + hi + carry, lo}
	}
	return m
}

// bigLong converts any non-zero literal, giving zero or infinity if it is out of range.
func (l *literal) bigLong() Long {
	digits := string(l.whole) + string(l.fraction)
	if l.hex {
		m, _ := new(big.Int).SetString(digits, 16)
		return roundBig(m, l.exponent-4*len(l.fraction), false)
	}
	// No digits can bring a larger scale back into range, and its power would be costly.
	const maxScale = maxLongBytes + 5000
	m, _ := new(big.Int).SetString(digits, 10)
	return scaleBig(m, min(max(l.exponent-len(l.fraction), -maxScale), maxScale))
}

// scaleBig returns the Long nearest to m × 10^scale. It overwrites m.
func scaleBig(m *big.Int, scale int) Long {
	fives := new(big.Int).Exp(big.NewInt(5), big.NewInt(int64(max(scale, -scale))), nil)
	if scale >= 0 {
		return roundBig(m.Mul(m, fives), scale, false)
	}
	shift := fives.BitLen() + 65
	m, rest := m.QuoRem(m.Lsh(m, uint(shift)), fives, new(big.Int))
	return roundBig(m, scale-shift, rest.Sign() != 0)
}

// roundBig is round for a mantissa of any size. It overwrites m.
func roundBig(m *big.Int, exp int, inexact bool) Long {
	drop := uint(max(m.BitLen()-128, 0))
	inexact = inexact || m.TrailingZeroBits() < drop
	lo := new(big.Int).And(m.Rsh(m, drop), new(big.Int).SetUint64(1<<64-1)).Uint64()
	return round(uint128{m.Rsh(m, 64).Uint64(), lo}, exp+int(drop), inexact)
}

// Append appends x as INCRBYFLOAT writes it: never with an exponent, rounded
// to 17 decimals, without trailing zeroes.
func (x Long) Append(dst []byte) []byte {
	const one = 1e17
	var whole, decimals uint64
	if x.exp <= 0 {
		point := uint(-x.exp)
		whole = x.mant >> point
		hi, lo := bits.Mul64(x.mant-whole<<point, one)
		scaled := uint128{hi, lo}
		if point < 64 {
			scaled = uint128{hi<<(64-point) | lo>>point, lo << (64 - point)}
		} else {
			scaled = scaled.shiftRightSticky(point - 64)
		}
		if decimals, _ = scaled.roundedHigh(); decimals == one {
			whole, decimals = whole+1, 0
		}
		x.negative = x.negative && whole|decimals != 0
	}
	if x.negative {
		dst = append(dst, '-')
	}
	switch {
	case x.IsInf():
		return append(dst, "inf"...)
	case x.exp > 0:
		n := new(big.Int).SetUint64(x.mant)
		return n.Lsh(n, uint(x.exp)).Append(dst, 10)
	}
	dst = strconv.AppendUint(dst, whole, 10)
	if decimals == 0 {
		return dst
	}
	// A leading 1 keeps the leading zeroes, then gives its place to the point.
	at := len(dst)
	dst = strconv.AppendUint(dst, one+decimals, 10)
	dst[at] = '.'
	return bytes.TrimRight(dst, "0")
}
