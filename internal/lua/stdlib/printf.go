package stdlib

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
)

// maxItemBytes bounds what one conversion of a number writes: "%99.99f" of the largest takes 410.
const maxItemBytes = 512

// A conversion is one of printf's, such as "%-8.3f".
type conversion struct {
	left, plus, space, alternate, zero bool

	width     int
	precision int // negative if not given
	verb      byte
}

// parseConversion reads what follows a '%', and returns the rest. The verb is 0 at the end of format.
func parseConversion(format string) (conversion, string, error) {
	const flagBytes = "-+ #0"
	c := conversion{precision: -1}
	flags := 0
	for ; flags < len(format) && strings.IndexByte(flagBytes, format[flags]) >= 0; flags++ {
		flag := format[flags]
		c.left = c.left || flag == '-'
		c.plus = c.plus || flag == '+'
		c.space = c.space || flag == ' '
		c.alternate = c.alternate || flag == '#'
		c.zero = c.zero || flag == '0'
	}
	if flags > len(flagBytes) {
		return c, "", errors.New("invalid format (repeated flags)")
	}
	c.width, format = cutTwoDigits(format[flags:])
	if strings.HasPrefix(format, ".") {
		c.precision, format = cutTwoDigits(format[1:])
	}
	if format == "" {
		return c, "", nil
	}
	if c.verb = format[0]; isDigit(c.verb) {
		return c, "", errors.New("invalid format (width or precision too long)")
	}
	return c, format[1:], nil
}

func cutTwoDigits(s string) (n int, rest string) {
	for i := 0; i < 2 && s != "" && isDigit(s[0]); i++ {
		n, s = n*10+int(s[0]-'0'), s[1:]
	}
	return n, s
}

func isDigit(c byte) bool { return c-'0' < 10 }

// pad widens the item dst[start:], whose digits begin at dst[digits], to the conversion's width.
func (c conversion) pad(dst []byte, start, digits int) []byte {
	missing := c.width - (len(dst) - start)
	switch {
	case c.left:
		return insertRun(dst, len(dst), ' ', missing)
	case c.zero:
		return insertRun(dst, digits, '0', missing)
	}
	return insertRun(dst, start, ' ', missing)
}

// insertRun puts n copies of fill before dst[at].
func insertRun(dst []byte, at int, fill byte, n int) []byte {
	if n <= 0 {
		return dst
	}
	dst = append(dst, make([]byte, n)...)
	copy(dst[at+n:], dst[at:])
	for i := range n {
		dst[at+i] = fill
	}
	return dst
}

func (c conversion) appendSign(dst []byte, negative bool) []byte {
	switch {
	case negative:
		return append(dst, '-')
	case c.plus:
		return append(dst, '+')
	case c.space:
		return append(dst, ' ')
	}
	return dst
}

// appendText is %s, of a C string.
func (c conversion) appendText(dst []byte, text string) []byte {
	if c.precision >= 0 {
		text = text[:min(len(text), c.precision)]
	}
	c.zero = false
	return c.pad(append(dst, cString(text)...), len(dst), 0)
}

// appendChar is %c. Lua reads the result as a C string, so a zero byte ends it.
func (c conversion) appendChar(dst []byte, char byte) []byte {
	start := len(dst)
	c.zero = false
	dst = c.pad(append(dst, char), start, 0)
	if end := bytes.IndexByte(dst[start:], 0); end >= 0 {
		return dst[:start+end]
	}
	return dst
}

// cString returns s up to its first zero byte.
func cString(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}

// appendInteger is %d, %i, %o, %u, %x and %X, of a number cast to a C long.
func (c conversion) appendInteger(dst []byte, f float64) []byte {
	start, base, magnitude := len(dst), 10, toUnsignedLong(f)
	switch c.verb {
	case 'd', 'i':
		n := lua.ToInteger(f)
		dst, magnitude = c.appendSign(dst, n < 0), uint64(max(n, -n))
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
		if c.alternate && magnitude != 0 {
			dst = append(dst, '0', c.verb)
		}
	}
	digits := len(dst)
	if magnitude != 0 || c.precision != 0 {
		dst = strconv.AppendUint(dst, magnitude, base)
	}
	dst = insertRun(dst, digits, '0', c.precision-(len(dst)-digits))
	if c.verb == 'o' && c.alternate && (len(dst) == digits || dst[digits] != '0') {
		dst = insertRun(dst, digits, '0', 1)
	}
	if c.verb == 'X' {
		shiftCase(dst[digits:], 'a')
	}
	c.zero = c.zero && c.precision < 0
	return c.pad(dst, start, digits)
}

// appendFloat is %e, %E, %f, %g and %G.
func (c conversion) appendFloat(dst []byte, f float64) []byte {
	start := len(dst)
	dst = c.appendSign(dst, math.Signbit(f))
	digits := len(dst)
	switch {
	case math.IsNaN(f):
		dst, c.zero = append(dst, "nan"...), false
	case math.IsInf(f, 0):
		dst, c.zero = append(dst, "inf"...), false
	default:
		dst = c.appendMagnitude(dst, math.Abs(f))
	}
	if c.verb == 'E' || c.verb == 'G' {
		shiftCase(dst[digits:], 'a')
	}
	return c.pad(dst, start, digits)
}

func (c conversion) appendMagnitude(dst []byte, f float64) []byte {
	start, verb, precision := len(dst), c.verb|caseBit, c.precision
	if precision < 0 {
		precision = 6
	}
	if verb == 'g' {
		precision = max(precision, 1)
		if c.alternate {
			verb, precision = fixedOrExponent(f, precision)
		}
	}
	dst = strconv.AppendFloat(dst, f, verb, precision, 64)
	if !c.alternate || precision > 0 {
		return dst
	}
	point := len(dst)
	if verb == 'e' {
		point = start + 1
	}
	return insertRun(dst, point, '.', 1)
}

// fixedOrExponent returns the conversion for which %#g stands, given its significant digits.
func fixedOrExponent(f float64, significant int) (verb byte, precision int) {
	_, text, _ := strings.Cut(strconv.FormatFloat(f, 'e', significant-1, 64), "e")
	if exponent, _ := strconv.Atoi(text); -4 <= exponent && exponent < significant {
		return 'f', significant - 1 - exponent
	}
	return 'e', significant - 1
}

const caseBit = 'a' - 'A'

// shiftCase moves the 26 letters from first on, which is 'a' or 'A', into the other case.
func shiftCase(text []byte, first byte) {
	for i, c := range text {
		if c-first < 26 {
			text[i] = c ^ caseBit
		}
	}
}

// toUnsignedLong casts as C does on amd64.
func toUnsignedLong(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(lua.ToInteger(f-(1<<63))) ^ 1<<63
	}
	return uint64(lua.ToInteger(f))
}
