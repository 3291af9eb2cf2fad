package structlib

import (
	"math"
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
)

const (
	maxIntegerBytes  = 32
	naturalAlignment = 8
	// bytesPerInstruction is how much text is searched in the time of one instruction.
	bytesPerInstruction = 32
)

type kind uint8

const (
	setting    kind = iota // changes how later fields are read, and takes no bytes
	unknown                // a letter or digit that means nothing
	signed                 // b, h, i, l
	unsigned               // B, H, I, L, T
	float                  // f, d
	padding                // x
	chars                  // c, whose size 0 means "as long as it is"
	terminated             // s
)

type field struct {
	option byte
	kind   kind
	size   int
}

// format reads the fields of a format string in turn.
type format struct {
	l         *lua.State
	rest      string
	bigEndian bool
	alignment int
}

// newFormat reads argument 1, up to any zero byte.
func newFormat(l *lua.State) format {
	text, _ := untilZero(l, l.CheckString(1))
	return format{l: l, rest: text, alignment: 1}
}

// untilZero returns s up to its first zero byte, or all of it, and counts the search.
func untilZero(l *lua.State, s string) (text string, found bool) {
	text, _, found = strings.Cut(s, "\x00")
	l.Work(len(text) / bytesPerInstruction)
	return text, found
}

func (f *format) more() bool { return f.rest != "" }

func (f *format) next() field {
	f.l.Work(1)
	option := f.rest[0]
	f.rest = f.rest[1:]
	integer := unsigned
	if option >= 'a' {
		integer = signed
	}
	switch option {
	case 'b', 'B':
		return field{option, integer, 1}
	case 'h', 'H':
		return field{option, integer, 2}
	case 'l', 'L', 'T':
		return field{option, integer, 8}
	case 'i', 'I':
		size := f.number(4)
		if size > maxIntegerBytes {
			f.l.Errorf("integral size %d is larger than limit of %d", size, maxIntegerBytes)
		}
		return field{option, integer, size}
	case 'f':
		return field{option, float, 4}
	case 'd':
		return field{option, float, 8}
	case 'x':
		return field{option, padding, 1}
	case 'c':
		return field{option, chars, f.number(1)}
	case 's':
		return field{option, terminated, 0}
	}
	if option-'0' < 10 || (option|0x20)-'a' < 26 {
		return field{option, unknown, 0}
	}
	return field{option, setting, 0}
}

// apply obeys an option that is not a field, or rejects it.
func (f *format) apply(option byte) {
	switch option {
	case ' ':
	case '<', '>':
		f.bigEndian = option == '>'
	case '!':
		f.alignment = f.number(naturalAlignment)
		if f.alignment == 0 || f.alignment&(f.alignment-1) != 0 {
			f.l.Errorf("alignment %d is not a power of 2", f.alignment)
		}
	default:
		f.l.ArgError(1, "invalid format option '"+string([]byte{option})+"'")
	}
}

func (f *format) number(fallback int) int {
	n, digits := 0, 0
	for ; digits < len(f.rest) && f.rest[digits]-'0' < 10; digits++ {
		if n = n*10 + int(f.rest[digits]-'0'); n > math.MaxInt32 {
			f.l.Errorf("integral size overflow")
		}
	}
	if digits == 0 {
		return fallback
	}
	f.l.Work(digits)
	f.rest = f.rest[digits:]
	return n
}

// gap is how many bytes go before a field that would otherwise start at offset.
func (f *format) gap(offset int, next field) int {
	if next.size == 0 || next.kind == chars {
		return 0
	}
	unit := min(next.size, f.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

// shift is how far up its word byte i of a field lies. Past 63 it holds nothing.
func (f *format) shift(i, size int) int {
	if f.bigEndian {
		return 8 * (size - 1 - i)
	}
	return 8 * i
}
