package lua

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/lua/code"
)

// Error is a Lua error on its way to whoever catches it.
type Error struct {
	Value Value
	// Source and Line say where it was raised: in the running function or, if
	// that is a Go function, in its caller. They are as in [CallInfo].
	Source string
	Line   int

	OutOfMemory bool // it is "not enough memory", which no handler sees
	Aborted     bool // it comes from Abort
}

// Error returns the text of the error's value, if it has one.
func (e *Error) Error() string {
	if text, ok := e.Value.ToString(); ok {
		return text
	}
	return "error object is a " + e.Value.Type().String() + " value"
}

// CallInfo describes a call in progress.
type CallInfo struct {
	Function *Function // nil for a call that a tail call has replaced
	Source   string    // the chunk's name, "=[C]" or "=(tail call)"
	Line     int       // being run, or -1 if not in a Lua function
}

// Caller describes the call at level: 0 is the running function, 1 its caller,
// and so on. It reports false if the running thread has no such level.
func (l *State) Caller(level int) (CallInfo, bool) {
	f := l.frame
	for ; level > 0 && f.depth > 0; f = f.caller {
		level -= 1 + f.tailCalls
	}
	switch {
	case level < 0:
		return CallInfo{Source: "=(tail call)", Line: -1}, true
	case f.depth == 0:
		return CallInfo{}, false
	case !f.isLua():
		return CallInfo{Function: f.fn, Source: "=[C]", Line: -1}, true
	}
	p := f.fn.proto.source
	return CallInfo{Function: f.fn, Source: p.Source, Line: int(p.Lines[f.currentPC()])}, true
}

func (f *frame) currentPC() int { return max(f.pc-1, 0) }

// Where returns the prefix "chunk:line: " for the call at level, as in Caller,
// or nothing if that is not in a Lua function.
func (l *State) Where(level int) string {
	call, _ := l.Caller(level)
	if call.Line <= 0 {
		return ""
	}
	l.budget -= len(call.Source) / bytesPerInstruction
	return code.ChunkID(call.Source, code.RuntimeIDBytes) + ":" + strconv.Itoa(call.Line) + ": "
}

// Raise fails with v as it is. It does not return.
func (l *State) Raise(v Value) { panic(l.newError(v)) }

// Errorf fails with a message that starts with the position of the running Go
// function's caller, as luaL_error does. It does not return.
func (l *State) Errorf(format string, args ...any) {
	l.Raise(l.NewString(l.Where(1) + fmt.Sprintf(format, args...)))
}

// Abort ends the run with v as its error, whatever pcalls and coroutines are in
// progress. It does not return.
func (l *State) Abort(v Value) {
	err := l.newError(v)
	err.Aborted = true
	panic(err)
}

func (l *State) newError(v Value) *Error {
	call, _ := l.Caller(0)
	if !l.frame.isLua() {
		call, _ = l.Caller(1)
	}
	return &Error{Value: v, Source: call.Source, Line: call.Line}
}

// runtimeError fails with the position of the running function itself.
func (l *State) runtimeError(message string) { l.Raise(l.NewString(l.Where(0) + message)) }

// noRegister marks an operand that has no register by which to name it.
const noRegister = -1

// operandError fails because v, found in register, does not allow action.
func (l *State) operandError(v Value, register int, action string) {
	what := "a " + v.Type().String() + " value"
	if f := l.frame; f.isLua() && 0 <= register && register < f.fn.proto.registers {
		if kind, name := f.fn.proto.source.Describe(f.currentPC(), register); kind != "" {
			what = kind + " '" + name + "' (" + what + ")"
		}
	}
	l.runtimeError("attempt to " + action + " " + what)
}

// ArgError fails with "bad argument #i to 'name' (problem)". It does not return.
func (l *State) ArgError(i int, problem string) {
	problem, _, _ = strings.Cut(problem, "\x00")
	kind, name := "", "?"
	if caller := l.frame.caller; caller != nil && caller.isLua() {
		if k, n := caller.fn.proto.source.DescribeCallee(caller.currentPC()); k != "" {
			kind, name = k, n
		}
	}
	if kind == "method" {
		if i--; i == 0 {
			l.Errorf("calling '%s' on bad self (%s)", name, problem)
		}
	}
	l.Errorf("bad argument #%d to '%s' (%s)", i, name, problem)
}

// TypeError is ArgError with "expected expected, got ...". It does not return.
func (l *State) TypeError(i int, expected string) {
	got := "no value"
	if i <= l.Top() {
		got = l.Arg(i).Type().String()
	}
	l.ArgError(i, expected+" expected, got "+got)
}
