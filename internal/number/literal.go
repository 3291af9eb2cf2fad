package number

import "bytes"

// literal is a floating-point number in C's syntax, taken apart. Its slices
// borrow from the text.
type literal struct {
	negative, infinite, hex bool
	hasExponent             bool
	whole, fraction         []byte // digits on either side of the point
	exponent                int    // of ten, or of two if hex; saturates far outside any range
}

// scan takes b apart, and reports whether all of it is a number other than NaN.
func scan(b []byte) (l literal, ok bool) {
	l.negative, b = cutSign(b)
	if len(b) > 0 && b[0]|0x20 == 'i' {
		l.infinite = true
		return l, len(b) == 3 && bytes.EqualFold(b, []byte("inf")) ||
			len(b) == 8 && bytes.EqualFold(b, []byte("infinity"))
	}
	marker := byte('e')
	if len(b) > 2 && b[0] == '0' && b[1]|0x20 == 'x' {
		l.hex, marker, b = true, 'p', b[2:]
	}
	n := countDigits(b, l.hex)
	whole, b := b[:n], b[n:]
	var fraction []byte
	if len(b) > 0 && b[0] == '.' {
		n = 1 + countDigits(b[1:], l.hex)
		fraction, b = b[1:n], b[n:]
	}
	l.whole, l.fraction = whole, fraction
	if len(whole)+len(fraction) == 0 {
		return l, false
	}
	ok = len(b) == 0 || b[0]|0x20 == marker && l.scanExponent(b[1:])
	return l, ok
}

func (l *literal) scanExponent(b []byte) bool {
	negative, b := cutSign(b)
	if len(b) == 0 || countDigits(b, false) < len(b) {
		return false
	}
	for _, c := range b {
		l.exponent = min(l.exponent*10+int(c-'0'), 1e8)
	}
	if negative {
		l.exponent = -l.exponent
	}
	l.hasExponent = true
	return true
}

func (l *literal) isZero() bool {
	return !l.infinite && len(bytes.TrimLeft(l.whole, "0"))+len(bytes.TrimLeft(l.fraction, "0")) == 0
}

func cutSign(b []byte) (negative bool, rest []byte) {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		return b[0] == '-', b[1:]
	}
	return false, b
}

func countDigits(b []byte, hex bool) int {
	for i, c := range b {
		if c-'0' > 9 && (!hex || (c|0x20)-'a' > 5) {
			return i
		}
	}
	return len(b)
}
