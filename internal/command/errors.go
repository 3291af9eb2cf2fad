package command

import (
	"bytes"
	"fmt"
)

// Error is an error reply. Its text starts with a code, such as ERR.
type Error string

func (e Error) Error() string { return string(e) }

// Relayed is an error that a script passes on from one of its commands. It has been
// counted already.
type Relayed string

func (e Relayed) Error() string { return string(e) }

// Errorf formats an error reply.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// The errors that many commands share.
const (
	ErrSyntax          Error = "ERR syntax error"
	ErrNotInteger      Error = "ERR value is not an integer or out of range"
	ErrNotFloat        Error = "ERR value is not a valid float"
	ErrNotPositive     Error = "ERR value is out of range, must be positive"
	ErrOverflow        Error = "ERR increment or decrement would overflow"
	ErrNoSuchKey       Error = "ERR no such key"
	ErrIndexOutOfRange Error = "ERR index out of range"
	ErrNoSuchDB        Error = "ERR DB index is out of range"
	ErrNoMemory        Error = "OOM command not allowed when used memory > 'maxmemory'."
)

// ErrArity is the error for a wrong number of arguments to the named command.
func ErrArity(name string) error {
	return Errorf("ERR wrong number of arguments for '%s' command", name)
}

// ErrNotInCluster is the error for a command that needs more than one database.
func ErrNotInCluster(name string) error { return Errorf("ERR %s is not allowed in cluster mode", name) }

// errUnknownCommand quotes the start of a request, as Redis does.
func errUnknownCommand(args [][]byte) error {
	const quotedBytes = 128
	clip := func(arg []byte, size int) []byte {
		arg, _, _ = bytes.Cut(arg[:min(len(arg), size)], []byte{0})
		return arg
	}
	text := fmt.Sprintf("ERR unknown command '%s'", clip(args[0], quotedBytes))
	if len(args) == 1 {
		return Error(text)
	}
	var quoted []byte
	for i := 1; i < len(args) && len(quoted) < quotedBytes; i++ {
		quoted = fmt.Appendf(quoted, "'%s' ", clip(args[i], quotedBytes-len(quoted)))
	}
	return Errorf("%s, with args beginning with: %s", text, quoted)
}
