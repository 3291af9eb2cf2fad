package script

import (
	"context"
	"log/slog"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/version"
)

// The destinations of redis.set_repl.
const (
	toNone    = 0
	toAOF     = 1
	toReplica = 2
	toAll     = toAOF | toReplica
)

// maxLogBytes is where a message of redis.log is cut.
const maxLogBytes = 64 << 10

// commonAPI returns the part of the redis table that is there even while a library loads.
func (s *sandbox) commonAPI() *lua.Table {
	l := s.lua
	api := l.NewTable(0, 0)
	l.Register(api, "log", s.log)
	for level, name := range []string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"} {
		l.RawSetField(api, name, lua.Int(level))
	}
	packed := 0
	for part := range strings.SplitSeq(version.Redis, ".") {
		n, _ := strconv.Atoi(part)
		packed = packed<<8 | n
	}
	l.RawSetField(api, "REDIS_VERSION_NUM", lua.Int(packed))
	l.RawSetField(api, "REDIS_VERSION", l.NewString(version.Redis))
	return api
}

// runtimeAPI returns the redis table of a running program.
func (s *sandbox) runtimeAPI() *lua.Table {
	l, api := s.lua, s.commonAPI()
	l.Register(api, "call", s.call)
	l.Register(api, "pcall", s.protectedCall)
	l.Register(api, "acl_check_cmd", s.mayCall)
	l.Register(api, "setresp", s.setProtocol)
	l.Register(api, "sha1hex", s.sha1hex)
	l.Register(api, "error_reply", s.wrap(func(text string) *lua.Table { return s.errorTable(strings.TrimPrefix(text, "-")) }))
	l.Register(api, "status_reply", s.wrap(func(text string) *lua.Table { return s.field(s.names.ok, l.NewString(text)) }))
	l.Register(api, "set_repl", s.setReplication)
	l.RawSetField(api, "REPL_NONE", lua.Int(toNone))
	l.RawSetField(api, "REPL_AOF", lua.Int(toAOF))
	l.RawSetField(api, "REPL_SLAVE", lua.Int(toReplica))
	l.RawSetField(api, "REPL_REPLICA", lua.Int(toReplica))
	l.RawSetField(api, "REPL_ALL", lua.Int(toAll))
	if s.kind == Script {
		// Effects are always what is replicated, and no debugger is ever attached.
		l.Register(api, "replicate_commands", func(l *lua.State) int { return l.Return(lua.Bool(true)) })
		l.Register(api, "breakpoint", func(l *lua.State) int { return l.Return(lua.Bool(false)) })
		l.Register(api, "debug", func(*lua.State) int { return 0 })
	}
	return api
}

// wrap returns a function that makes a reply of its one string.
func (s *sandbox) wrap(reply func(text string) *lua.Table) lua.GoFunction {
	return func(l *lua.State) int {
		text, ok := l.Arg(1).AsString()
		if !ok || l.Top() != 1 {
			return l.Return(s.errorTable("ERR wrong number or type of arguments").Value())
		}
		l.Work(len(text))
		return l.Return(reply(text).Value())
	}
}

func (s *sandbox) sha1hex(l *lua.State) int {
	if l.Top() != 1 {
		s.raise("ERR wrong number of arguments")
	}
	text, _ := l.Arg(1).ToString()
	l.Work(len(text))
	sum := digestOf([]byte(text))
	return l.Return(l.NewBytes(sum[:]))
}

// smallInteger returns the first argument, or 0 if it is not a number.
func smallInteger(l *lua.State) (n int64, ok bool) {
	f, ok := l.ToNumber(l.Arg(1))
	return lua.ToInteger(f), ok
}

func (s *sandbox) setProtocol(l *lua.State) int {
	if l.Top() != 1 {
		s.raise("ERR redis.setresp() requires one argument.")
	}
	protocol, _ := smallInteger(l)
	if protocol != 2 && protocol != 3 {
		s.raise("ERR RESP version must be 2 or 3.")
	}
	s.reply.RESP3 = protocol == 3
	return 0
}

// setReplication has one journal to choose, which serves both destinations.
func (s *sandbox) setReplication(l *lua.State) int {
	if l.Top() != 1 {
		s.raise("ERR redis.set_repl() requires one argument.")
	}
	to, _ := smallInteger(l)
	if to&^toAll != 0 {
		s.raise("ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	s.run.call.Tx.Unjournalled = to == toNone
	return 0
}

func (s *sandbox) log(l *lua.State) int {
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}
	level, ok := smallInteger(l)
	switch {
	case l.Top() < 2:
		s.raise("ERR redis.log() requires two arguments or more.")
	case !ok:
		s.raise("ERR First argument must be a number (log level).")
	case level < 0 || level >= int64(len(levels)):
		s.raise("ERR Invalid log level.")
	case !s.engine.log.Enabled(context.Background(), levels[level]):
		return 0
	}
	var message []byte
	for i, arg := range l.Args()[1:] {
		if text, ok := arg.ToString(); ok && len(message) < maxLogBytes {
			if i > 0 {
				message = append(message, ' ')
			}
			message = append(message, text[:min(len(text), maxLogBytes-len(message))]...)
		}
	}
	s.engine.log.Log(context.Background(), levels[level], "a script says", "text", string(message))
	l.Work(10*instructionsPerCommand + len(message))
	return 0
}
