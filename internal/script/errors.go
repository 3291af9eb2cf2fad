package script

import (
	"fmt"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/lua"
)

// An error reply is, in Lua, a table whose field err holds its text. Another field
// marks one that came from a command, and so is in the statistics already.

const errUnknown = "ERR unknown error"

// untilZero cuts a text where Redis, which holds it as a C string, does.
func untilZero(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

// field returns a table with one field.
func (s *sandbox) field(name, value lua.Value) *lua.Table {
	t := s.lua.NewTable(0, 1)
	s.lua.RawSet(t, name, value)
	return t
}

// errorTable gives a text of one word the code ERR.
func (s *sandbox) errorTable(text string) *lua.Table {
	code, message, found := strings.Cut(untilZero(text), " ")
	if !found {
		code, message = "ERR", code
	}
	return s.field(s.names.err, s.lua.NewString(code+" "+strings.Trim(message, "\r\n")))
}

// countedError is errorTable for the error of a command.
func (s *sandbox) countedError(text string) lua.Value {
	t := s.errorTable(text)
	s.lua.RawSet(t, s.names.counted, lua.Bool(true))
	return t.Value()
}

// raise fails the running Go function with an error reply. It does not return.
func (s *sandbox) raise(err command.Error) { s.lua.Raise(s.errorTable(string(err)).Value()) }

// describeError returns the text of an error reply for any value that was raised.
// It is a Lua function since it may run a metamethod.
func (s *sandbox) describeError(l *lua.State) int {
	cause := l.Arg(1)
	if cause.AsTable() != nil {
		return l.Return(l.Index(cause, s.names.err))
	}
	text, ok := cause.ToString()
	if !ok {
		text, _ = l.Call1(l.Globals().GetField("tostring"), cause).ToString()
	}
	return l.Return(l.NewString("ERR " + text))
}

func (s *sandbox) textOf(failure *lua.Error) string {
	described, _ := s.lua.Run(s.describe, failure.Value)
	if text, ok := described.ToString(); ok {
		return untilZero(text)
	}
	return errUnknown
}

// explain returns the reply of a program that failed.
func (s *sandbox) explain(failure *lua.Error) error {
	name := s.run.program.Name
	if failure.OutOfMemory {
		return command.Errorf("ERR Error running script %s, %v", name, failure)
	}
	text := s.textOf(failure)
	if failure.Source != "" {
		text += fmt.Sprintf(" script: %s, on %s:%d.", name, failure.Source, failure.Line)
	}
	return s.errorReply(text, failure.Value.AsTable())
}

// errorReply returns the error with the text, which came from a table or nil.
func (s *sandbox) errorReply(text string, from *lua.Table) error {
	text = strings.TrimRight(text, "\r\n")
	if from != nil && lua.RawEqual(from.Get(s.names.counted), lua.Bool(true)) {
		return command.Relayed(text)
	}
	return command.Error(text)
}
