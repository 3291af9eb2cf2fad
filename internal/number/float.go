package number

import (
	"bytes"
	"math"
	"strconv"
)

// ParseFloat reads a score, a timeout or an element that SORT compares:
// decimal, hexadecimal, "inf" or "infinity". It refuses NaN, spaces, and
// values that overflow or vanish.
func ParseFloat(b []byte) (float64, bool) {
	if f, ok := parseShort(b); ok {
		return f, true
	}
	f, wellFormed, inRange := parseFull(b)
	if !wellFormed || !inRange {
		return 0, false
	}
	return f, true
}

// ParseBound reads one end of a score range, after the caller has removed any
// '('. It is more lenient than ParseFloat: the text ends at a NUL, may start
// with spaces, means zero if empty, and may overflow to infinity or vanish.
func ParseBound(b []byte) (float64, bool) {
	if f, ok := parseShort(b); ok {
		return f, true
	}
	if b, _, _ = bytes.Cut(b, []byte{0}); len(b) == 0 {
		return 0, true
	}
	f, wellFormed, _ := parseFull(bytes.TrimLeft(b, " \t\n\v\f\r"))
	return f, wellFormed
}

// parseShort reads plain decimals of up to 15 digits. Such digits and their
// scale are both exact as floats, so one division rounds correctly.
func parseShort(b []byte) (float64, bool) {
	negative, b := cutSign(b)
	if len(b) == 0 || len(b) > 15 {
		return 0, false
	}
	var n int64
	point := -1
	for i, c := range b {
		switch {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == '.' && point < 0 && len(b) > 1:
			point = i
		default:
			return 0, false
		}
	}
	f := float64(n)
	if point >= 0 {
		f /= math.Pow10(len(b) - 1 - point)
	}
	if negative {
		f = -f
	}
	return f, true
}

func parseFull(b []byte) (f float64, wellFormed, inRange bool) {
	l, ok := scan(b)
	if !ok {
		return 0, false, false
	}
	text := string(b)
	if l.hex && !l.hasExponent {
		text += "p0" // optional in C, required in Go
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, true, err == nil && (f != 0 || l.isZero())
}

// AppendFloat appends f as Redis writes a score.
func AppendFloat(dst []byte, f float64) []byte {
	if n := int64(f); math.Abs(f) <= 1<<62 && float64(n) == f && n != 0 {
		return strconv.AppendInt(dst, n, 10)
	}
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	if math.Signbit(f) {
		dst, f = append(dst, '-'), -f
	}
	switch {
	case f == 0:
		return append(dst, '0')
	case math.IsInf(f, 0):
		return append(dst, "inf"...)
	}
	var buf [24]byte
	digits, scale := grisu2(buf[:0], f)
	return appendScaled(dst, digits, scale)
}

// appendScaled appends digits × 10^scale, choosing between plain and
// scientific notation by Redis's thresholds.
func appendScaled(dst, digits []byte, scale int) []byte {
	const zeroes = "0000000"
	point := len(digits) + scale
	exponent := point - 1
	switch {
	case 0 <= scale && scale <= 7:
		return append(append(dst, digits...), zeroes[:scale]...)
	case scale < 0 && (scale > -7 || -4 < exponent && exponent < 4):
		if point <= 0 {
			dst = append(append(dst, "0."...), zeroes[:-point]...)
			return append(dst, digits...)
		}
		dst = append(append(dst, digits[:point]...), '.')
		return append(dst, digits[point:]...)
	}
	dst = append(dst, digits[0])
	if len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	dst = append(dst, 'e')
	if exponent >= 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(exponent), 10)
}
