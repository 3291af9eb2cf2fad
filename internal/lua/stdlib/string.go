package stdlib

import (
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
)

func (lib *library) openString(l *lua.State) {
	module := newModule(l, "string", []entry{
		{"byte", bytesOf},
		{"char", lib.char},
		{"dump", dump},
		{"find", lib.find},
		{"format", lib.format},
		{"gfind", lib.gmatch},
		{"gmatch", lib.gmatch},
		{"gsub", lib.gsub},
		{"len", func(l *lua.State) int { return l.Return(lua.Int(len(l.CheckString(1)))) }},
		{"lower", lib.rewrite(func(text []byte) { shiftCase(text, 'A') })},
		{"match", lib.match},
		{"rep", repeat},
		{"reverse", lib.rewrite(slices.Reverse[[]byte])},
		{"sub", sub},
		{"upper", lib.rewrite(func(text []byte) { shiftCase(text, 'a') })},
	})
	l.RawSetField(module, "gfind", module.GetField("gmatch"))
	meta := l.NewTable(0, 1)
	l.RawSetField(meta, "__index", module.Value())
	l.SetMetatable(l.Intern(""), meta)
}

// fromStart turns a position that may count back from the end of s into one that counts from 1.
func fromStart(position int64, s string) int {
	if position < 0 {
		position += int64(len(s)) + 1
	}
	return int(max(position, 0))
}

// between returns the part of s from position first to last, as far as s reaches.
func between(s string, first, last int) string {
	last = min(last, len(s))
	return s[min(max(first-1, 0), last):last]
}

func sub(l *lua.State) int {
	s := l.CheckString(1)
	return l.Return(l.CopyString(between(s, fromStart(l.CheckInteger(2), s), fromStart(l.OptInteger(3, -1), s))))
}

func bytesOf(l *lua.State) int {
	s := l.CheckString(1)
	first := fromStart(l.OptInteger(2, 1), s)
	s = between(s, first, fromStart(l.OptInteger(3, int64(first)), s))
	l.CheckRoom(len(s), "string slice too long")
	l.Work(len(s))
	for i := range len(s) {
		l.Push(lua.Int(int(s[i])))
	}
	return len(s)
}

func (lib *library) char(l *lua.State) int {
	start := lib.text.mark()
	defer lib.text.release(start)
	lib.text.reserve(l.Top())
	for i := 1; i <= l.Top(); i++ {
		c := l.CheckInt(i)
		l.ArgCheck(c == int(byte(c)), i, "invalid value")
		lib.text.bytes = append(lib.text.bytes, byte(c))
	}
	return l.Return(lib.text.value(start))
}

// rewrite makes a function that returns a copy of its argument, changed in place.
func (lib *library) rewrite(change func(text []byte)) lua.GoFunction {
	return func(l *lua.State) int {
		start := lib.text.mark()
		defer lib.text.release(start)
		lib.text.add(l.CheckString(1))
		change(lib.text.bytes[start:])
		return l.Return(lib.text.value(start))
	}
}

func repeat(l *lua.State) int {
	s, count := l.CheckString(1), max(l.CheckInt(2), 0)
	checkStringSize(l, len(s)*count)
	return l.Return(l.NewString(strings.Repeat(s, count)))
}

// dump gives only the signature with which bytecode starts, since nothing can load the rest.
func dump(l *lua.State) int {
	if l.CheckType(1, lua.TypeFunction).AsFunction().IsGo() {
		l.Errorf("unable to dump given function")
	}
	return l.Return(l.Intern("\x1bLuaQ"))
}
