package cjson

import (
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/scratch"
)

const (
	// slackBytes is room for a number, or an escape, and the punctuation around it.
	slackBytes = 40
	// bytesPerInstruction is how much text counts as one instruction of work.
	bytesPerInstruction = 8
)

// escapes holds the letter after the backslash for each byte that needs one.
var escapes = func() (letters [256]byte) {
	for c := range ' ' {
		letters[c] = 'u'
	}
	letters[0x7f] = 'u'
	for i := range len(escapeLetters) {
		letters[escapedBytes[i]] = escapeLetters[i]
	}
	return letters
}()

const (
	escapedBytes  = "\"\\/\b\f\n\r\t"
	escapeLetters = `"\/bfnrt`
)

type encoder struct {
	*settings
	l   *lua.State
	out []byte
}

func (e *encoder) encode(l *lua.State, s *settings) int {
	l.ArgCheck(l.Top() == 1, 1, "expected 1 argument")
	e.l, e.settings = l, s
	defer func() { e.out = scratch.Keep(e.out) }()
	e.value(l.Arg(1), nesting{})
	return l.Return(l.NewBytes(e.out))
}

func (e *encoder) refuse(kind lua.Type, reason string) {
	e.l.Errorf("Cannot serialise %s: %s", kind, reason)
}

func (e *encoder) reserve(more int) {
	if cap(e.out)-len(e.out) < more+slackBytes {
		e.out = scratch.Grow(e.l, e.out, more+slackBytes)
	}
}

func (e *encoder) value(v lua.Value, at nesting) {
	e.l.Work(4)
	e.reserve(0)
	switch kind := v.Type(); {
	case kind == lua.TypeString:
		s, _ := v.AsString()
		e.string(s)
	case kind == lua.TypeNumber:
		n, _ := v.AsNumber()
		e.number(n)
	case kind == lua.TypeTable:
		e.table(v.AsTable(), at)
	case kind == lua.TypeBoolean:
		e.out = strconv.AppendBool(e.out, v.Truthy())
	case v.IsNil() || v.IsNull():
		e.out = append(e.out, "null"...)
	default:
		e.refuse(kind, "type not supported")
	}
}

func (e *encoder) string(s string) {
	e.l.Work(len(s) / bytesPerInstruction)
	e.reserve(len(s))
	e.out = append(e.out, '"')
	start := 0
	for i := range len(s) {
		letter := escapes[s[i]]
		if letter == 0 {
			continue
		}
		e.l.Work(1)
		e.reserve(len(s) - start)
		e.out = append(append(e.out, s[start:i]...), '\\', letter)
		if letter == 'u' {
			const digits = "0123456789abcdef"
			e.out = append(e.out, '0', '0', digits[s[i]>>4], digits[s[i]&0xf])
		}
		start = i + 1
	}
	e.out = append(e.out, s[start:]...)
	e.out = append(e.out, '"')
}

func (e *encoder) number(n float64) {
	switch finite := math.Abs(n) <= math.MaxFloat64; {
	case finite && e.precision == fullPrecision:
		e.out = lua.AppendNumber(e.out, n)
	case finite:
		e.out = strconv.AppendFloat(e.out, n, 'g', e.precision, 64)
	case e.encodeInvalid == off:
		e.refuse(lua.TypeNumber, "must not be NaN or Inf")
	case e.encodeInvalid == asNull:
		e.out = append(e.out, "null"...)
	case math.IsNaN(n):
		e.out = append(e.out, "nan"...)
	default:
		e.out = lua.AppendNumber(e.out, n)
	}
}

func (e *encoder) table(t *lua.Table, at nesting) {
	at.depth++
	if at.depth > e.encodeMaxDepth || !at.hasRoom(3) {
		e.l.Errorf("Cannot serialise, excessive nesting (%d)", at.depth)
	}
	if meta := t.Metatable(); meta != nil && meta.GetField(arrayFlag).Truthy() {
		e.array(t, t.Len(), at)
	} else if length := e.arrayLength(t); length > 0 {
		e.array(t, length, at)
	} else {
		e.object(t, at)
	}
}

// arrayLength is the greatest index of t, and is positive only if t is to be an array.
func (e *encoder) arrayLength(t *lua.Table) int {
	var items, length int32
	key, _, position := t.Entry(0)
	for ; !key.IsNil(); key, _, position = t.Entry(position) {
		n, isNumber := key.AsNumber()
		switch {
		case !isNumber || n < 1 || n != math.Floor(n):
			return 0
		case n > math.MaxInt32:
			length = math.MinInt32 // what C makes of it on x86-64
		default:
			length = max(length, int32(n))
		}
		items++
	}
	e.l.Work(position)
	if e.sparseRatio > 0 && length > items*int32(e.sparseRatio) && int(length) > e.sparseSafe {
		if e.sparseAsObject == off {
			e.refuse(lua.TypeTable, "excessively sparse array")
		}
		return 0
	}
	return int(length)
}

func (e *encoder) array(t *lua.Table, length int, at nesting) {
	at.slots++
	e.out = append(e.out, '[')
	for i := range length {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.value(t.GetInt(i+1), at)
	}
	e.reserve(0)
	e.out = append(e.out, ']')
}

func (e *encoder) object(t *lua.Table, at nesting) {
	at.slots += 2
	e.out = append(e.out, '{')
	key, value, position := t.Entry(0)
	for first := true; !key.IsNil(); first = false {
		if !first {
			e.out = append(e.out, ',')
		}
		e.key(key)
		e.value(value, at)
		key, value, position = t.Entry(position)
	}
	e.l.Work(position)
	e.reserve(0)
	e.out = append(e.out, '}')
}

func (e *encoder) key(key lua.Value) {
	if s, ok := key.AsString(); ok {
		e.string(s)
	} else if n, ok := key.AsNumber(); ok {
		e.reserve(0)
		e.out = append(e.out, '"')
		e.number(n)
		e.out = append(e.out, '"')
	} else {
		e.refuse(key.Type(), "table key must be a number or string")
	}
	e.out = append(e.out, ':')
}
