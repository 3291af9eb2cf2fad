package script

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/bit"
	"github.com/quoitdb/quoit/internal/lua/cjson"
	"github.com/quoitdb/quoit/internal/lua/cmsgpack"
	"github.com/quoitdb/quoit/internal/lua/compile"
	"github.com/quoitdb/quoit/internal/lua/stdlib"
	"github.com/quoitdb/quoit/internal/lua/structlib"
	"github.com/quoitdb/quoit/internal/resp"
)

const (
	// MaxMemoryBytes bounds what a running program can reach.
	MaxMemoryBytes = 1 << 30
	// MaxSourceBytes bounds a program's source, so that compiling it fits in as much.
	MaxSourceBytes = MaxMemoryBytes / compile.BytesPerSourceByte
	// hookPeriod is how many instructions pass between two looks at the clock.
	hookPeriod = 20_000
)

// sandbox is a VM whose globals and libraries are read-only, so that programs
// share it without sharing state.
type sandbox struct {
	engine *Engine
	kind   Kind
	lua    *lua.State
	names  names
	// describe is describeError as a Lua function.
	describe lua.Value
	// runtimeGlobals and loadGlobals are the two sets of fields that the globals of
	// functions alternate between.
	runtimeGlobals, loadGlobals *lua.Table

	// At most one of these is in progress.
	run     run
	loading *loading

	keys, argv argumentList

	// A program's commands reuse these.
	args     [][]byte
	argBytes []byte
	reply    resp.Writer
	tape     resp.Tape
}

// names holds the strings that every run needs.
type names struct {
	keys, argv                                       lua.Value
	ok, err, counted                                 lua.Value
	double, bigNumber, verbatim, format, text, pairs lua.Value
	set                                              lua.Value
}

func newSandbox(e *Engine, kind Kind) *sandbox {
	if e.ballast == nil {
		e.ballast = make([]byte, ballastBytes)
	}
	l := lua.NewState()
	s := &sandbox{engine: e, kind: kind, lua: l, names: names{
		keys: l.Intern("KEYS"), argv: l.Intern("ARGV"),
		ok: l.Intern("ok"), err: l.Intern("err"), counted: l.Intern("ignore_error_stats_update"),
		double: l.Intern("double"), bigNumber: l.Intern("big_number"), verbatim: l.Intern("verbatim_string"),
		format: l.Intern("format"), text: l.Intern("string"), pairs: l.Intern("map"), set: l.Intern("set"),
	}}
	s.reply.LimitBytes = MaxMemoryBytes
	s.describe = l.NewFunction(s.describeError)
	s.openLibraries()
	s.publish(l.Globals(), s.runtimeAPI())
	s.seal(l.Globals())
	s.freeze(l.Metatable(l.Intern("")))
	if kind == Function {
		s.runtimeGlobals, s.loadGlobals = l.NewTable(0, 0), l.NewTable(0, 0)
		for name, value := range l.Globals().All {
			l.RawSet(s.runtimeGlobals, name, value)
		}
		s.publish(s.loadGlobals, s.seal(s.loadAPI()))
	}
	l.SetMemoryLimit(MaxMemoryBytes)
	l.SetHook(hookPeriod, s.hook)
	return s
}

func (s *sandbox) openLibraries() {
	l := s.lua
	globals := stdlib.Open(l, stdlib.Options{Random: &s.engine.habits.random})
	s.engine.habits.forgetJSON(s.kind)
	l.RawSetField(globals, "cjson", cjson.Open(l, &s.engine.habits.json[s.kind]).Value())
	l.RawSetField(globals, "cmsgpack", cmsgpack.Open(l).Value())
	l.RawSetField(globals, "struct", structlib.Open(l).Value())
	l.RawSetField(globals, "bit", bit.Open(l).Value())
}

// publish gives the API both the names that scripts know it by.
func (s *sandbox) publish(globals, api *lua.Table) {
	s.lua.RawSetField(globals, "redis", api.Value())
	s.lua.RawSetField(globals, "server", api.Value())
}

// seal freezes a table, and makes it an error to read a field that it lacks.
func (s *sandbox) seal(t *lua.Table) *lua.Table {
	meta := s.lua.NewTable(0, 1)
	s.lua.Register(meta, "__index", refuseMissing)
	s.lua.SetMetatable(t.Value(), meta)
	s.freeze(t)
	return t
}

func refuseMissing(l *lua.State) int {
	if l.Top() != 2 {
		l.Errorf("Wrong number of arguments to luaProtectedTableError")
	}
	name, ok := l.Arg(2).ToString()
	if !ok {
		l.Errorf("Second argument to luaProtectedTableError must be a string or number")
	}
	l.Errorf("Script attempted to access nonexistent global variable '%s'", untilZero(name))
	return 0
}

// freeze makes a table read-only, with all the tables that it leads to.
func (s *sandbox) freeze(t *lua.Table) {
	if t == nil || t.ReadOnly() {
		return
	}
	t.SetReadOnly(true)
	for _, value := range t.All {
		s.freeze(value.AsTable())
	}
	s.freeze(t.Metatable())
}

const errLongSource command.Error = "the source is too long"

// compile returns the function whose body is code.
func (s *sandbox) compile(c *command.Call, code []byte) (lua.Value, error) {
	if len(code) > MaxSourceBytes {
		return lua.Nil(), errLongSource
	}
	proto, err := compile.Compile(s.kind.chunkName(), code, c.Tx.CheckLong)
	if err != nil {
		return lua.Nil(), err
	}
	return s.lua.Load(proto), nil
}

// grownSince returns what has been allocated since UsedBytes was usedBytes.
func (s *sandbox) grownSince(usedBytes int) int64 { return int64(max(s.lua.UsedBytes()-usedBytes, 0)) }

func (s *sandbox) hook(*lua.State) {
	if s.loading != nil {
		s.watchLoad()
	} else {
		s.watchRun()
	}
}
