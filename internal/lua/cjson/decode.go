package cjson

import (
	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/scratch"
)

// decoder keeps each open table and key on the Lua stack, where its memory counts.
type decoder struct {
	scanner
	depth int
}

func (d *decoder) decode(l *lua.State, s *settings) int {
	l.ArgCheck(l.Top() == 1, 1, "expected 1 argument")
	input := l.CheckString(1)
	if len(input) >= 2 && (input[0] == 0 || input[1] == 0) {
		l.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	l.Work(len(input) / bytesPerInstruction)
	d.l, d.settings, d.input, d.pos, d.depth = l, s, input, 0, 0
	defer func() { d.input, d.unescaped = "", scratch.Keep(d.unescaped) }()
	v := d.value(d.next())
	d.require(d.next(), end, "the end")
	return l.Return(v)
}

func (d *decoder) require(found, want token, expected string) {
	if found != want {
		d.unexpected(found, expected)
	}
}

func (d *decoder) unexpected(found token, expected string) {
	d.l.Errorf("Expected %s but found %s at character %d", expected, found, d.start+1)
}

func (d *decoder) value(first token) lua.Value {
	d.l.Work(8)
	switch first {
	case stringToken:
		return d.stringValue()
	case numberToken:
		return lua.Number(d.number)
	case booleanToken:
		return lua.Bool(d.input[d.start] == 't')
	case objectBegin:
		return d.object()
	case arrayBegin:
		return d.array()
	default:
		d.require(first, nullToken, "value")
		return lua.Null()
	}
}

// open starts a table, if Redis would find that many stack slots for it.
func (d *decoder) open(slots int) *lua.Table {
	if d.depth++; d.depth > d.decodeMaxDepth || !d.l.HasRoom(slots) {
		d.l.Errorf("Found too many nested data structures (%d) at character %d", d.depth, d.pos)
	}
	t := d.l.NewTable(0, 0)
	d.l.Push(t.Value())
	return t
}

func (d *decoder) close() lua.Value {
	d.depth--
	return d.l.Pop()
}

func (d *decoder) object() lua.Value {
	l, t := d.l, d.open(3)
	next := d.next()
	if next == objectEnd {
		return d.close()
	}
	for ; ; next = d.next() {
		d.require(next, stringToken, "object key string")
		key := d.stringValue()
		l.Push(key)
		d.require(d.next(), colon, "colon")
		l.RawSet(t, key, d.value(d.next()))
		l.Pop()
		if next = d.next(); next == objectEnd {
			return d.close()
		}
		d.require(next, comma, "comma or object end")
	}
}

func (d *decoder) array() lua.Value {
	l, t := d.l, d.open(2)
	if d.flagArrays == on {
		d.flagArray(t)
	}
	next := d.next()
	if next == arrayEnd {
		return d.close()
	}
	for i := 1; ; i, next = i+1, d.next() {
		l.RawSetInt(t, i, d.value(next))
		if next = d.next(); next == arrayEnd {
			return d.close()
		}
		d.require(next, comma, "comma or array end")
	}
}

func (d *decoder) flagArray(t *lua.Table) {
	l := d.l
	if !l.HasRoom(2) {
		l.Errorf("max lua stack reached")
	}
	meta := l.NewTable(0, 1)
	l.RawSetField(meta, arrayFlag, lua.Bool(true))
	meta.SetReadOnly(true)
	l.SetMetatable(t.Value(), meta)
}
