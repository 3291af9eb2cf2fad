package stdlib

import (
	"math"
	"math/bits"
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
)

func toNumber(l *lua.State) int {
	text, _ := l.Arg(1).AsString()
	l.Work(len(text))
	var n float64
	var ok bool
	if base := l.OptInt(2, 10); base == 10 {
		n, ok = l.CheckAny(1).ToNumber()
	} else {
		text = l.CheckString(1)
		l.ArgCheck(2 <= base && base <= 36, 2, "base out of range")
		n, ok = parseInBase(text, uint64(base))
	}
	if !ok {
		return l.Return(lua.Nil())
	}
	return l.Return(lua.Number(n))
}

// parseInBase reads text as C's strtoul does: a negative number wraps, and one too large saturates.
func parseInBase(text string, base uint64) (float64, bool) {
	text, negative := strings.CutPrefix(strings.Trim(cString(text), " \t\n\v\f\r"), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	if base == 16 && len(text) > 2 && strings.EqualFold(text[:2], "0x") {
		text = text[2:]
	}
	var n, overflow uint64
	for i := range len(text) {
		digit := digitValue(text[i])
		if digit >= base {
			return 0, false
		}
		high, low := bits.Mul64(n, base)
		sum, carry := bits.Add64(low, digit, 0)
		n, overflow = sum, overflow|high|carry
	}
	switch {
	case overflow != 0:
		n = math.MaxUint64
	case negative:
		n = -n
	}
	return float64(n), text != ""
}

func digitValue(c byte) uint64 {
	if isDigit(c) {
		return uint64(c - '0')
	}
	return uint64((c|caseBit)-'a') + 10
}
