package stdlib

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
)

func (lib *library) openBase(l *lua.State) {
	for t := range lib.typeNames {
		lib.typeNames[t] = l.Intern(lua.Type(t).String())
	}
	globals := l.Globals()
	l.RawSetField(globals, "_G", globals.Value())
	register(l, globals, []entry{
		{"assert", assert},
		{"collectgarbage", lib.collectGarbage},
		{"error", raise},
		{"gcinfo", gcInfo},
		{"getmetatable", getMetatable},
		{"load", lib.load},
		{"loadstring", lib.loadString},
		{"pcall", pcall},
		{"rawequal", rawEqual},
		{"rawget", rawGet},
		{"rawset", rawSet},
		{"select", selectArgs},
		{"setmetatable", setMetatable},
		{"tonumber", toNumber},
		{"tostring", toString},
		{"type", lib.typeName},
		{"unpack", unpack},
		{"xpcall", xpcall},
		{"ipairs", iterate(l.IpairsIterator(), lua.Int(0))},
		{"pairs", iterate(l.NextFunction(), lua.Nil())},
	})
	l.RawSetField(globals, "next", l.NextFunction())
	l.RawSetField(globals, "_VERSION", l.Intern("Lua 5.1"))
}

func assert(l *lua.State) int {
	if !l.CheckAny(1).Truthy() {
		l.Errorf("%s", cString(l.OptString(2, "assertion failed!")))
	}
	return l.Top()
}

func raise(l *lua.State) int { return raiseAt(l, l.Arg(1), l.OptInt(2, 1)) }

// raiseAt fails with v, preceded by the position of the call at level if v is text. It does not return.
func raiseAt(l *lua.State, v lua.Value, level int) int {
	if text, ok := v.ToString(); ok && level > 0 {
		l.CheckMemory(len(text))
		v = l.NewString(l.Where(level) + text)
	}
	l.Raise(v)
	return 0
}

// pcall is Redis's, which gives the text of an error table in place of the table.
func pcall(l *lua.State) int {
	if l.Top() == 0 {
		l.Push(lua.Bool(true)) // With nothing to call, Redis calls its own first result.
	}
	l.Insert(1, lua.Bool(true))
	err := l.PCall(l.Top()-2, lua.AllResults, lua.Nil())
	if err == nil {
		return l.Top()
	}
	problem := err.Value
	if problem.Type() == lua.TypeTable {
		text := l.Index(problem, l.Intern("err"))
		if text.Type() != lua.TypeString && text.Type() != lua.TypeNumber {
			l.Push(lua.Bool(false))
			return 1 + returnPair(l, problem, text)
		}
		problem = text
	}
	return returnPair(l, lua.Bool(false), problem)
}

func xpcall(l *lua.State) int {
	fn, handler := l.Arg(1), l.CheckAny(2)
	if handler.IsNil() {
		handler = lua.Bool(false) // To PCall nil is no handler, but here it is one that cannot be called.
	}
	l.SetTop(2)
	l.Push(lua.Bool(true))
	l.Push(fn)
	if err := l.PCall(0, lua.AllResults, handler); err != nil {
		return returnPair(l, lua.Bool(false), err.Value)
	}
	return l.Top() - 2
}

func getMetatable(l *lua.State) int {
	v := l.CheckAny(1)
	if standIn := l.Metafield(v, "__metatable"); !standIn.IsNil() {
		return l.Return(standIn)
	}
	return l.Return(l.Metatable(v).Value())
}

func setMetatable(l *lua.State) int {
	t, meta := l.CheckTable(1).Value(), l.Arg(2)
	l.ArgCheck(l.Top() >= 2 && (meta.IsNil() || meta.Type() == lua.TypeTable), 2, "nil or table expected")
	if !l.Metafield(t, "__metatable").IsNil() {
		l.Errorf("cannot change a protected metatable")
	}
	l.SetMetatable(t, meta.AsTable())
	return l.Return(t)
}

func rawEqual(l *lua.State) int {
	return l.Return(lua.Bool(lua.RawEqual(checkCompared(l, 1), l.CheckAny(2))))
}

// checkCompared is CheckAny, counting the work of hashing or comparing a string.
func checkCompared(l *lua.State, i int) lua.Value {
	v := l.CheckAny(i)
	text, _ := v.AsString()
	l.Work(len(text) / bytesPerInstruction)
	return v
}

func rawGet(l *lua.State) int { return l.Return(l.CheckTable(1).Get(checkCompared(l, 2))) }

func rawSet(l *lua.State) int {
	l.RawSet(l.CheckTable(1), checkCompared(l, 2), l.CheckAny(3))
	return l.Return(l.Arg(1))
}

// iterate makes pairs or ipairs.
func iterate(iterator, start lua.Value) lua.GoFunction {
	return func(l *lua.State) int {
		t := l.CheckTable(1)
		l.Push(iterator)
		return 1 + returnPair(l, t.Value(), start)
	}
}

func selectArgs(l *lua.State) int {
	if text, _ := l.Arg(1).AsString(); strings.HasPrefix(text, "#") {
		return l.Return(lua.Int(l.Top() - 1))
	}
	i := min(l.CheckInt(1), l.Top())
	if i < 0 {
		i += l.Top()
	}
	l.ArgCheck(i >= 1, 1, "index out of range")
	return l.Top() - i
}

func unpack(l *lua.State) int {
	t := l.CheckTable(1)
	first, last := l.OptInt(2, 1), l.OptInt(3, t.Len())
	count := max(0, last-first+1)
	if count > 0 && !l.HasRoom(count) {
		l.Errorf("too many results to unpack")
	}
	l.Work(count)
	for i := range count {
		l.Push(t.GetInt(first + i))
	}
	return count
}

func (lib *library) typeName(l *lua.State) int { return l.Return(lib.typeNames[l.CheckAny(1).Type()]) }

func toString(l *lua.State) int {
	v := l.CheckAny(1)
	if method := l.Metafield(v, "__tostring"); !method.IsNil() {
		return l.Return(l.Call1(method, v))
	}
	switch v.Type() {
	case lua.TypeNil:
		return l.Return(l.Intern("nil"))
	case lua.TypeBoolean:
		return l.Return(l.Intern(strconv.FormatBool(v.Truthy())))
	case lua.TypeNumber, lua.TypeString:
		l.CheckString(1)
		return l.Return(l.Arg(1))
	}
	if v.IsNull() {
		return l.Return(l.Intern("userdata: (nil)"))
	}
	return l.Return(l.NewString(fmt.Sprintf("%s: 0x%012x", v.Type(), v.Address())))
}

func gcInfo(l *lua.State) int { return l.Return(lua.Int(l.UsedBytes() >> 10)) }

func (lib *library) collectGarbage(l *lua.State) int {
	option, previous := cString(l.OptString(1, "collect")), 0
	switch option {
	case "stop", "restart", "collect", "count", "step", "setpause", "setstepmul":
	default:
		l.ArgError(1, "invalid option '"+option+"'")
	}
	switch setting := l.OptInt(2, 0); option {
	case "count":
		return l.Return(lua.Number(float64(l.UsedBytes()) / 1024))
	case "step":
		l.LiveBytes()
		return l.Return(lua.Bool(true))
	case "collect":
		l.LiveBytes()
	case "setpause":
		previous, lib.gcPause = lib.gcPause, setting
	case "setstepmul":
		previous, lib.gcStepMultiplier = lib.gcStepMultiplier, setting
	}
	return l.Return(lua.Int(previous))
}
