package script

import (
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/lua"
)

// LoadTimeout bounds the time in which a library registers its functions.
const LoadTimeout = 500 * time.Millisecond

// loading is the state of a library whose source is running.
type loading struct {
	call      *command.Call
	start     time.Duration
	functions []*Program
	names     map[string]bool // in lower case
}

// loadAPI returns the redis table of a library that is loading.
func (s *sandbox) loadAPI() *lua.Table {
	api := s.commonAPI()
	s.lua.Register(api, "register_function", s.registerFunction)
	return api
}

// register runs a library's code, and returns the library without its name and source.
func (s *sandbox) register(c *command.Call, code []byte) (*Library, error) {
	usedBytes := s.lua.UsedBytes()
	body, err := s.compile(c, code)
	if err != nil {
		return nil, command.Errorf("ERR Error compiling function: %v", err)
	}
	s.loading = &loading{call: c, start: s.engine.clock.Elapsed(), names: map[string]bool{}}
	s.exchangeGlobals(s.runtimeGlobals, s.loadGlobals)
	_, failure := s.lua.Run(body)
	s.exchangeGlobals(s.loadGlobals, s.runtimeGlobals)
	defer func() { s.loading = nil }()
	switch functions := s.loading.functions; {
	case failure != nil:
		return nil, command.Error("ERR Error registering functions: " + s.textOf(failure))
	case len(functions) == 0:
		return nil, command.Error("ERR No functions registered")
	default:
		return &Library{Functions: functions, usage: Usage{Programs: int64(len(functions)), Libraries: 1, VMBytes: s.grownSince(usedBytes)}}, nil
	}
}

// exchangeGlobals changes the fields rather than the table, since a function keeps
// the table that it was made with.
func (s *sandbox) exchangeGlobals(out, in *lua.Table) {
	globals := s.lua.Globals()
	globals.SetReadOnly(false)
	for name := range out.All {
		s.lua.RawSet(globals, name, lua.Nil())
	}
	for name, value := range in.All {
		s.lua.RawSet(globals, name, value)
	}
	globals.SetReadOnly(true)
}

// watchLoad is the hook of a library that is loading.
func (s *sandbox) watchLoad() {
	s.loading.call.Tx.CheckLong()
	// A replayed library has loaded in time before, and a busy machine must not lose it.
	if !s.loading.call.Tx.Replaying() && s.engine.clock.Elapsed()-s.loading.start > LoadTimeout {
		s.lua.Abort(s.errorTable("ERR FUNCTION LOAD timeout").Value())
	}
}

func (s *sandbox) registerFunction(l *lua.State) int {
	function := &Program{vm: s}
	switch {
	case s.loading == nil:
		s.raise("ERR redis.register_function can only be called on FUNCTION LOAD command")
	case l.Top() == 1:
		s.readNamedArguments(function, l.Arg(1).AsTable())
	case l.Top() == 2:
		function.Name = s.textArgument(l.Arg(1), "first argument")
		function.body = s.functionArgument(l.Arg(2), "second argument")
	default:
		s.raise("ERR wrong number of arguments to redis.register_function")
	}
	if !isName(function.Name) {
		s.raise(errBadName)
	}
	name := strings.ToLower(function.Name)
	if s.loading.names[name] {
		s.raise("ERR Function already exists in the library")
	}
	s.loading.names[name] = true
	s.loading.functions = append(s.loading.functions, function)
	return 0
}

func (s *sandbox) textArgument(v lua.Value, which command.Error) string {
	text, ok := v.ToString()
	if !ok {
		s.raise("ERR " + which + " to redis.register_function must be a string")
	}
	s.lua.Work(len(text))
	return text
}

func (s *sandbox) functionArgument(v lua.Value, which command.Error) lua.Value {
	if v.AsFunction() == nil {
		s.raise("ERR " + which + " to redis.register_function must be a function")
	}
	return v
}

func (s *sandbox) readNamedArguments(function *Program, arguments *lua.Table) {
	if arguments == nil {
		s.raise("ERR calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	named := false
	for key, value := range arguments.All {
		name, ok := key.ToString()
		if !ok {
			s.raise("ERR named argument key given to redis.register_function is not a string")
		}
		switch strings.ToLower(name) {
		case "function_name":
			function.Name, named = s.textArgument(value, "function_name argument given"), true
		case "description":
			function.Description = append([]byte{}, s.textArgument(value, "description argument given")...)
		case "callback":
			function.body = s.functionArgument(value, "callback argument given")
		case "flags":
			function.Flags = s.flagsArgument(value.AsTable())
		default:
			s.raise("ERR unknown argument given to redis.register_function")
		}
	}
	if !named {
		s.raise("ERR redis.register_function must get a function name argument")
	}
	if function.body.IsNil() {
		s.raise("ERR redis.register_function must get a callback argument")
	}
}

func (s *sandbox) flagsArgument(list *lua.Table) (flags Flags) {
	if list == nil {
		s.raise("ERR flags argument to redis.register_function must be a table representing function flags")
	}
	for i := 1; !list.GetInt(i).IsNil(); i++ {
		name, _ := list.GetInt(i).ToString()
		flag := flagNamed(strings.ToLower(name))
		if flag == 0 {
			s.raise("ERR unknown flag given")
		}
		flags |= flag
		s.lua.Work(instructionsPerCommand)
	}
	return flags
}
