// Package stdlib is the part of Lua 5.1's standard library that Redis gives to scripts: the base
// functions, coroutine, string, table, math and os.clock, with Redis's pcall and random numbers.
//
// Nothing here reaches files or loads bytecode. A function checks the State's memory limit before it
// builds anything of a size that a script chooses, and counts the work of its loops so that the hook runs.
// Where Lua leaves a result to C, it is that of glibc on amd64 in the C locale.
package stdlib

import (
	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/pattern"
)

// bytesPerInstruction is how much text is copied or searched in the time of one instruction.
const bytesPerInstruction = 16

// Options is what the libraries need from their host.
type Options struct {
	// Random backs math.random. If it is nil the State has one of its own.
	Random *Random
}

// library is the state behind one lua.State's functions.
type library struct {
	Options
	text      buffer
	matcher   pattern.Matcher
	typeNames [lua.TypeThread + 1]lua.Value
	// Go's collector takes no advice, but scripts can read back what they set.
	gcPause, gcStepMultiplier int
}

type entry struct {
	name string
	fn   lua.GoFunction
}

// Open puts the libraries in l's global table, which it returns, and gives strings their metatable.
// Every table is left writable.
func Open(l *lua.State, options Options) *lua.Table {
	lib := &library{Options: options, text: buffer{l: l}, gcPause: 200, gcStepMultiplier: 200}
	if lib.Random == nil {
		lib.Random = new(Random)
	}
	lib.matcher.Work = func(steps int) error {
		l.Work(steps)
		return nil
	}
	lib.openBase(l)
	openCoroutine(l)
	lib.openTable(l)
	lib.openString(l)
	lib.openMath(l)
	newModule(l, "os", []entry{{"clock", clock}})
	return l.Globals()
}

// newModule makes a global table of functions. Their order decides that of pairs.
func newModule(l *lua.State, name string, entries []entry) *lua.Table {
	module := l.NewTable(0, len(entries))
	register(l, module, entries)
	l.RawSetField(l.Globals(), name, module.Value())
	return module
}

func register(l *lua.State, t *lua.Table, entries []entry) {
	for _, e := range entries {
		l.Register(t, e.name, e.fn)
	}
}

func returnPair(l *lua.State, first, second lua.Value) int {
	l.Push(first)
	l.Push(second)
	return 2
}

// check fails with the text of err, unless that is nil.
func check(l *lua.State, err error) {
	if err != nil {
		l.Errorf("%v", err)
	}
}
