package script

import (
	"math"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
)

// What a command, and each step of a long one, count as towards the hook.
const (
	instructionsPerCommand = 100
	instructionsPerStep    = 10
)

const (
	// bytesPerInstruction is how much of an argument is copied in the time of one instruction.
	bytesPerInstruction = 32
	// numberBytes is room for any number as an argument.
	numberBytes = 32
)

// call is redis.call, which raises an error reply.
func (s *sandbox) call(l *lua.State) int {
	result, failed := s.command(l)
	if failed {
		l.Raise(result)
	}
	return l.Return(result)
}

// protectedCall is redis.pcall, which returns an error reply.
func (s *sandbox) protectedCall(l *lua.State) int {
	result, _ := s.command(l)
	return l.Return(result)
}

// command runs the command that the Lua function's arguments spell.
func (s *sandbox) command(l *lua.State) (result lua.Value, failed bool) {
	args, err := s.commandLine(l)
	if err != nil {
		return s.errorTable(err.Error()).Value(), true
	}
	c := s.run.call
	cmd, err := s.admit(args)
	if err != nil {
		c.Session.Refuse(cmd, err)
		return s.countedError(err.Error()), true
	}
	steps := c.Tx.Steps()
	s.reply.Record(&s.tape)
	c.Session.Invoke(cmd, args, &s.reply)
	l.Work(instructionsPerCommand + instructionsPerStep*(c.Tx.Steps()-steps))
	if s.reply.Overflowed() {
		return s.errorTable("ERR the reply is too large for a script").Value(), true
	}
	result, _ = s.readReply(s.tape.Items)
	return result, s.tape.Items[0].Kind == '-'
}

// commandLine returns the Lua function's arguments, valid until it is next called.
func (s *sandbox) commandLine(l *lua.State) ([][]byte, error) {
	if l.Top() == 0 {
		return nil, command.Error("ERR Please specify at least one argument for this redis lib call")
	}
	sizeBytes := 0
	for _, arg := range l.Args() {
		if text, ok := arg.AsString(); ok {
			sizeBytes += len(text)
		} else if _, ok := arg.AsNumber(); ok {
			sizeBytes += numberBytes
		} else {
			return nil, command.Error("ERR Lua redis lib command arguments must be strings or integers")
		}
	}
	if sizeBytes > cap(s.argBytes) || s.argBytes == nil {
		s.growArguments(sizeBytes)
	}
	args, room := s.args[:0], s.argBytes[:0]
	for _, arg := range l.Args() {
		start := len(room)
		if text, ok := arg.AsString(); ok {
			l.Work(len(text) / bytesPerInstruction)
			room = append(room, text...)
		} else {
			n, _ := arg.AsNumber()
			room = appendArgument(room, n)
		}
		args = append(args, room[start:len(room):len(room)])
	}
	s.args = args
	return args, nil
}

// growArguments replaces the buffer, leaving nothing that points into the old one.
func (s *sandbox) growArguments(sizeBytes int) {
	s.args, s.argBytes = nil, nil
	if sizeBytes > keptArgBytes {
		s.lua.CheckMemory(sizeBytes)
	}
	s.argBytes = slices.Grow([]byte{}, sizeBytes)
}

// appendArgument spells a number without loss, unlike tostring.
func appendArgument(dst []byte, n float64) []byte {
	switch {
	case n == 0:
		return append(dst, '0')
	case math.IsNaN(n) && math.Signbit(n):
		return append(dst, "-nan"...)
	}
	return number.AppendFloat(dst, n)
}

// admit finds a command, and returns why the program may not run it, if it may not.
func (s *sandbox) admit(args [][]byte) (*command.Command, error) {
	r := &s.run
	cmd, err := s.engine.commands.Resolve(args)
	switch {
	case cmd == nil:
		return nil, command.Error("ERR Unknown Redis command called from script")
	case err != nil:
		return cmd, command.Error("ERR Wrong number of args calling Redis command from script")
	case cmd.Spec.Flags&spec.NoScript != 0:
		return cmd, command.Error("ERR This Redis command is not allowed from script")
	}
	if !s.permits(cmd, args) {
		r.call.Session.Publish() // for the ACL log
		if err := r.call.Session.CheckAccess(cmd, args, "lua"); err != nil {
			return cmd, command.Error("ERR ACL failure in script: " + strings.TrimPrefix(err.Error(), "NOPERM "))
		}
	}
	writes := cmd.Spec.Flags&spec.Write != 0
	switch {
	case r.readOnly && (writes || cmd.MayWrite):
		return cmd, command.Error("ERR Write commands are not allowed from read-only scripts.")
	case r.call.Session.Refusal(cmd) != nil:
		return cmd, r.call.Session.Refusal(cmd)
	case r.wrote || !writes:
		// Nothing rolls back, so a program that has begun to write may go on.
	case cmd.Spec.Flags&spec.DenyOOM != 0 && r.program.Flags&Undeclared != 0 && r.call.Session.OutOfMemory():
		return cmd, command.ErrNoMemory
	}
	if r.call.Clustered {
		if err := r.route(cmd, args); err != nil {
			return cmd, err
		}
	}
	if writes && !r.wrote {
		if r.overdue != nil && !r.overdue.settle(hasWritten) {
			s.abort()
		}
		r.wrote = true
	}
	return cmd, nil
}

// mayCall is redis.acl_check_cmd, which leaves no trace in the ACL log.
func (s *sandbox) mayCall(l *lua.State) int {
	args, err := s.commandLine(l)
	if err != nil {
		s.raise(command.Error(err.Error()))
	}
	cmd, err := s.engine.commands.Resolve(args)
	if cmd == nil {
		s.raise("ERR Invalid command passed to redis.acl_check_cmd()")
	} else if err != nil {
		s.raise("ERR Wrong number of args for redis.acl_check_cmd()")
	}
	return l.Return(lua.Bool(s.permits(cmd, args)))
}

// permits reports whether the caller's user may run a command.
func (s *sandbox) permits(cmd *command.Command, args [][]byte) bool {
	client := s.run.call.Client
	if !client.Restricted() {
		return true
	}
	var room [4]spec.KeyUse
	return client.User().Rights().Check(acl.NewRequest(cmd.Spec, args, room[:])).Reason == acl.Allowed
}

// readReply turns the first reply of some items into a value. It recurses only as
// deep as a handler nests.
func (s *sandbox) readReply(items []resp.Item) (value lua.Value, rest []resp.Item) {
	l, item, names := s.lua, &items[0], &s.names
	switch kind := item.Kind; {
	case kind == ':':
		value = lua.Number(float64(item.Int))
	case kind == '#':
		value = lua.Bool(item.Int != 0)
	case kind == '_':
	case item.Int < 0:
		value = lua.Bool(false)
	case kind == '$':
		value = l.NewBytes(s.tape.Text(item))
	case kind == '+':
		value = s.field(names.ok, l.NewBytes(s.tape.Text(item))).Value()
	case kind == '-':
		value = s.countedError(string(s.tape.Text(item)))
	case kind == ',':
		value = s.field(names.double, lua.Number(item.Float)).Value()
	case kind == '(':
		value = s.field(names.bigNumber, l.NewBytes(s.tape.Text(item))).Value()
	case kind == '=':
		verbatim := s.field(names.text, l.NewBytes(s.tape.Text(item)))
		l.RawSet(verbatim, names.format, l.Intern("txt"))
		value = s.field(names.verbatim, verbatim.Value()).Value()
	default:
		return s.readAggregate(kind, int(item.Int), items[1:])
	}
	return value, items[1:]
}

func (s *sandbox) readAggregate(kind byte, count int, items []resp.Item) (lua.Value, []resp.Item) {
	l := s.lua
	l.Work(count)
	var key, element lua.Value
	if kind == '*' {
		array := l.NewTable(count, 0)
		l.Push(array.Value()) // so that its memory counts while it is filled
		for i := range count {
			element, items = s.readReply(items)
			l.RawSetInt(array, i+1, element)
		}
		return l.Pop(), items
	}
	t, name := l.NewTable(0, 0), s.names.set
	l.Push(t.Value())
	for range count {
		key, items = s.readReply(items)
		if element = lua.Bool(true); kind == '%' {
			element, items = s.readReply(items)
		}
		l.RawSet(t, key, element)
	}
	if kind == '%' {
		name = s.names.pairs
	}
	return s.field(name, l.Pop()).Value(), items
}
