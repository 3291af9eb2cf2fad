package stdlib

import (
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
)

// longTextBytes is the length from which a plain %s copies its argument whole, zero bytes included.
const longTextBytes = 100

func (lib *library) format(l *lua.State) int {
	rest, start := l.CheckString(1), lib.text.mark()
	defer lib.text.release(start)
	for arg := 1; ; {
		plain, after, found := strings.Cut(rest, "%")
		lib.text.add(plain)
		if !found {
			return l.Return(lib.text.value(start))
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			lib.text.add("%")
			continue
		}
		arg++
		l.ArgCheck(arg <= l.Top(), arg, "no value")
		c, after, err := parseConversion(after)
		check(l, err)
		lib.text.addConverted(c, arg)
		rest = after
	}
}

func (b *buffer) addConverted(c conversion, arg int) {
	l := b.l
	b.reserve(maxItemBytes)
	switch c.verb {
	case 'c':
		char := lua.ToInteger(l.CheckNumber(arg))
		if char != int64(int32(char)) {
			char = 0 // the low byte of what C makes of a number too large for an int
		}
		b.bytes = c.appendChar(b.bytes, byte(char))
	case 'd', 'i', 'o', 'u', 'x', 'X':
		b.bytes = c.appendInteger(b.bytes, l.CheckNumber(arg))
	case 'e', 'E', 'f', 'g', 'G':
		b.bytes = c.appendFloat(b.bytes, l.CheckNumber(arg))
	case 'q':
		b.addQuoted(l.CheckString(arg))
	case 's':
		if text := l.CheckString(arg); c.precision < 0 && len(text) >= longTextBytes {
			b.add(text)
		} else {
			b.bytes = c.appendText(b.bytes, text)
		}
	default:
		l.Errorf("invalid option '%%%s' to 'format'", cString(string([]byte{c.verb})))
	}
}

// addQuoted is %q.
func (b *buffer) addQuoted(text string) {
	const special = "\"\\\n\r\x00"
	escapes := [len(special)]string{`\"`, `\\`, "\\\n", `\r`, `\000`}
	b.add(`"`)
	for at := strings.IndexAny(text, special); at >= 0; at = strings.IndexAny(text, special) {
		b.add(text[:at])
		b.add(escapes[strings.IndexByte(special, text[at])])
		text = text[at+1:]
	}
	b.add(text)
	b.add(`"`)
}
