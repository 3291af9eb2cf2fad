package cjson

import (
	"math/bits"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/scratch"
)

const (
	// maxGatheredItems is how many of an array's items may precede its table.
	maxGatheredItems = 32
	maxKeptNames     = 256
)

// decoder gathers the first values of an array or object before it makes the
// table, so that a small one never grows. Whatever it holds meanwhile is on the
// Lua stack, where its memory counts.
type decoder struct {
	scanner
	names  []string // the keys of the gathered members of all open objects; they borrow input
	shapes shapeCache
}

func (d *decoder) decode(l *lua.State, s *settings) int {
	l.ArgCheck(l.Top() == 1, 1, "expected 1 argument")
	input := l.CheckString(1)
	if len(input) >= 2 && (input[0] == 0 || input[1] == 0) {
		l.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	l.Work(len(input) / bytesPerInstruction)
	d.l, d.settings, d.input, d.pos = l, s, input, 0
	defer d.reset()
	v := d.value(d.next(), nesting{})
	d.require(d.next(), end, "the end")
	return l.Return(v)
}

func (d *decoder) reset() {
	d.input, d.unescaped = "", scratch.Keep(d.unescaped)
	d.dropNames(0)
	if cap(d.names) > maxKeptNames {
		d.names = nil
	}
}

func (d *decoder) dropNames(first int) {
	clear(d.names[first:])
	d.names = d.names[:first]
}

func (d *decoder) require(found, want token, expected string) {
	if found != want {
		d.unexpected(found, expected)
	}
}

func (d *decoder) unexpected(found token, expected string) {
	d.l.Errorf("Expected %s but found %s at character %d", expected, found, d.start+1)
}

func (d *decoder) value(first token, at nesting) lua.Value {
	d.l.Work(8)
	switch first {
	case stringToken:
		return d.stringValue()
	case numberToken:
		return lua.Number(d.number)
	case booleanToken:
		return lua.Bool(d.input[d.start] == 't')
	case objectBegin:
		return d.object(d.descend(at, 2))
	case arrayBegin:
		return d.array(d.descend(at, 1))
	default:
		d.require(first, nullToken, "value")
		return lua.Null()
	}
}

func (d *decoder) descend(at nesting, slots int) nesting {
	at.depth++
	at.slots += slots
	if at.depth > d.decodeMaxDepth || !at.hasRoom(1) {
		d.l.Errorf("Found too many nested data structures (%d) at character %d", at.depth, d.pos)
	}
	return at
}

// another moves past a comma and returns the token after it, or reports false at closing.
func (d *decoder) another(closing token, expected string) (token, bool) {
	next := d.next()
	if next == closing {
		return next, false
	}
	d.require(next, comma, expected)
	return d.next(), true
}

func (d *decoder) object(at nesting) lua.Value {
	l, base, first := d.l, d.l.Top(), len(d.names)
	next := d.next()
	more := next != objectEnd
	for more && next == stringToken && !d.escaped && len(d.quoted()) <= maxShapeKeyBytes && len(d.names)-first < maxShapeKeys {
		d.names = append(d.names, d.quoted())
		d.require(d.next(), colon, "colon")
		l.Push(d.value(d.next(), at))
		next, more = d.another(objectEnd, "comma or object end")
	}
	t := d.shapes.build(l, d.names[first:], l.Args()[base:])
	d.dropNames(first)
	l.SetTop(base)
	l.Push(t.Value())
	for ; more; next, more = d.another(objectEnd, "comma or object end") {
		d.require(next, stringToken, "object key string")
		key := d.stringValue()
		l.Push(key)
		d.require(d.next(), colon, "colon")
		l.RawSet(t, key, d.value(d.next(), at))
		l.Pop()
	}
	return l.Pop()
}

func (d *decoder) array(at nesting) lua.Value {
	l, base := d.l, d.l.Top()
	if d.flagArrays == on && !at.hasRoom(2) {
		l.Errorf("max lua stack reached")
	}
	next, count := d.next(), 0
	more := next != arrayEnd
	for ; more && count < maxGatheredItems; count++ {
		l.Push(d.value(next, at))
		next, more = d.another(arrayEnd, "comma or array end")
	}
	t := d.newArray(l.Args()[base:])
	l.SetTop(base)
	l.Push(t.Value())
	for ; more; next, more = d.another(arrayEnd, "comma or array end") {
		count++
		l.RawSetInt(t, count, d.value(next, at))
	}
	return l.Pop()
}

// newArray gives items the table that they would have grown: a power of two long.
func (d *decoder) newArray(items []lua.Value) *lua.Table {
	l, room := d.l, 0
	if len(items) > 0 {
		room = 1 << bits.Len(uint(len(items)-1))
	}
	t := l.NewTable(room, 0)
	for i, item := range items {
		l.RawSetInt(t, i+1, item)
	}
	if d.flagArrays == on {
		meta := l.NewTable(0, 1)
		l.RawSetField(meta, arrayFlag, lua.Bool(true))
		meta.SetReadOnly(true)
		l.SetMetatable(t.Value(), meta)
	}
	return t
}
