package lua

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// maxNumberBytes is room for the text of any number.
const maxNumberBytes = 32

// AppendNumber appends n as tostring writes it, which is C's "%.14g".
func AppendNumber(dst []byte, n float64) []byte {
	if i := int64(n); float64(i) == n && -1e14 < i && i < 1e14 && (i != 0 || !math.Signbit(n)) {
		return strconv.AppendInt(dst, i, 10)
	}
	if math.Signbit(n) {
		dst = append(dst, '-')
	}
	switch {
	case math.IsNaN(n):
		return append(dst, "nan"...)
	case math.IsInf(n, 0):
		return append(dst, "inf"...)
	}
	return strconv.AppendFloat(dst, math.Abs(n), 'g', 14, 64)
}

// ParseNumber reads s as tonumber does: whatever C's strtod takes, including
// hexadecimal, "inf" and "nan", with space around it, up to any zero byte.
func ParseNumber(s string) (float64, bool) {
	if n, ok := parseDigits(s); ok {
		return n, true
	}
	s, _, _ = strings.Cut(s, "\x00")
	s = strings.Trim(s, " \t\n\v\f\r")
	sign := 1.0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		if s[0] == '-' {
			sign = -1
		}
		s = s[1:]
	}
	n, ok := parseUnsigned(s)
	return math.Copysign(n, sign), ok
}

// parseDigits reads a decimal integer short enough to be exact.
func parseDigits(s string) (float64, bool) {
	if s == "" || len(s) > 15 {
		return 0, false
	}
	var n int64
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return float64(n), true
}

func parseUnsigned(s string) (float64, bool) {
	switch {
	case s == "":
		return 0, false
	case s[0] == 'n' || s[0] == 'N':
		return math.NaN(), spellsNaN(s)
	case s[0] == 'i' || s[0] == 'I':
	case s[0] != '.' && s[0]-'0' > 9, strings.Contains(s, "_"):
		return 0, false
	case len(s) > 2 && (s[1] == 'x' || s[1] == 'X') && !strings.ContainsAny(s, "pP"):
		s += "p0" // Go insists on the exponent.
	}
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

// spellsNaN reports whether s is "nan" or "nan(word)".
func spellsNaN(s string) bool {
	head, rest, hasWord := strings.Cut(s, "(")
	word, closed := strings.CutSuffix(rest, ")")
	const wordBytes = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return strings.EqualFold(head, "nan") && hasWord == closed && strings.Trim(word, wordBytes) == ""
}

// ToInteger truncates n as C does on x86-64, where anything that does not fit
// becomes the least integer. Go leaves that case to the processor.
func ToInteger(n float64) int64 {
	if n >= -(1<<63) && n < 1<<63 {
		return int64(n)
	}
	return math.MinInt64
}

// modulo rounds the product before subtracting, which keeps Go from fusing them.
func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }
