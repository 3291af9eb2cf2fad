// Package resp reads and writes the Redis protocol: requests in their array and
// inline forms, and replies in RESP2 and RESP3. Nothing here reserves memory on
// a peer's word, and an array request is parsed without allocating.
package resp

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/quoitdb/quoit/internal/number"
)

const (
	// MaxLineBytes limits an inline request and a length line.
	MaxLineBytes = 64 << 10

	// SmallArgs is the most arguments that ParseSmall takes.
	SmallArgs = 9

	maxArgsBeforeAuth = 10
	maxBulkBeforeAuth = 16 << 10
)

// ProtocolError is a request that cannot be understood. Nothing after it can be
// trusted, so the connection must close.
type ProtocolError string

func (e ProtocolError) Error() string { return "ERR Protocol error: " + string(e) }

// Parser splits one connection's input into requests. It remembers how much of
// an unfinished request it has checked, so that a request arriving in many
// pieces costs time in proportion to its size.
type Parser struct {
	// MaxBulkBytes limits one argument.
	MaxBulkBytes int
	// Unauthenticated applies the much lower limits of a client that has yet
	// to log in.
	Unauthenticated bool

	checked  int // bytes of the unfinished request that are known to be good
	argsSeen int
	argsLeft int
}

// PendingArgs returns how many arguments of an unfinished request have arrived.
func (p *Parser) PendingArgs() int { return p.argsSeen }

// Unfinished reports whether the last Parse left a request half checked.
func (p *Parser) Unfinished() bool { return p.checked > 0 }

// Rewind forgets an unfinished request, so that Parse can start anywhere.
func (p *Parser) Rewind() { p.checked, p.argsSeen, p.argsLeft = 0, 0, 0 }

// Parse appends the arguments of the first request of in to dst, and returns
// the request's size. They borrow from in. An empty request has a size but no
// arguments. A size of 0 means that the request is unfinished; the next call
// must start at the same byte, unless Rewind is called first.
func (p *Parser) Parse(dst [][]byte, in []byte) (args [][]byte, size int, err error) {
	if len(in) == 0 {
		return dst, 0, nil
	}
	if in[0] != '*' {
		return parseInline(dst, in)
	}
	if p.checked > 0 {
		if whole, err := p.resume(in); !whole {
			return dst, 0, err
		}
	}
	count, at, err := p.arrayLength(in)
	if at == 0 {
		return dst, 0, err
	}
	args = dst
	for left := count; left > 0; left-- {
		n, start := shortBulkLength(in, at)
		if start == 0 {
			if n, start, err = p.bulkLength(in, at); err != nil {
				return dst, 0, err
			}
		}
		end := start + n
		if start == 0 || end+2 > len(in) {
			p.checked, p.argsSeen, p.argsLeft = at, count-left, left
			return dst, 0, nil
		}
		args = append(args, in[start:end:end])
		at = end + 2
	}
	return args, at, nil
}

// ParseSmall is a quick first try at Parse, for a whole request of under ten
// arguments, each under a hundred bytes. It fills the start of room, and returns
// a count of 0 for anything else.
func ParseSmall(room *[SmallArgs][]byte, in []byte) (count, size int) {
	if len(in) < 4 {
		return 0, 0
	}
	line := binary.LittleEndian.Uint32(in) ^ ('*' | '0'<<8 | '\r'<<16 | '\n'<<24)
	if count = int(line >> 8); line&0xff != 0 || count > SmallArgs {
		return 0, 0
	}
	at := 4
	for i := range room[:count] {
		n, start := shortBulkLength(in, at)
		end := start + n
		if at = end + 2; start == 0 || at > len(in) {
			return 0, 0
		}
		room[i] = in[start:end:end]
	}
	return count, at
}

// shortBulkLength reads a length line of one or two digits, nearly all there are,
// in one load. For any other, next is 0.
func shortBulkLength(in []byte, at int) (n, next int) {
	if len(in)-at < 5 {
		return 0, 0
	}
	line := binary.LittleEndian.Uint32(in[at:at+4]) ^ ('$' | '0'<<8 | '0'<<16 | '\r'<<24)
	if n = int(uint8(line >> 8)); n <= 9 {
		if line&0xff00ff == ('\r'^'0')<<16 {
			return n, at + 4
		}
		if line&0xff0000ff == 0 && n > 0 && line < 10<<16 {
			return n*10 + int(line>>16), at + 5
		}
	}
	return 0, 0
}

// IsExactly reports whether a request that was parsed into some args is just what
// AppendCommand would make of them. Like Redis, the parser takes any two bytes for
// the end of a line, which would let damage to a stored command pass.
func IsExactly(request []byte, args [][]byte) bool {
	at := 1 + digits(len(args))
	for _, arg := range args {
		start := at + 3 + digits(len(arg))
		end := start + 2 + len(arg)
		if end > len(request) || string(request[at:at+2]) != "\r\n" || string(request[start:start+2]) != "\r\n" {
			return false
		}
		at = end
	}
	return len(args) > 0 && string(request[at:]) == "\r\n"
}

func digits(n int) (count int) {
	for count = 1; n >= 10; n /= 10 {
		count++
	}
	return count
}

// resume checks the rest of an unfinished request and reports whether it is whole.
func (p *Parser) resume(in []byte) (bool, error) {
	for p.argsLeft > 0 {
		n, start, err := p.bulkLength(in, p.checked)
		if start == 0 || start+n+2 > len(in) {
			return false, err
		}
		p.checked = start + n + 2
		p.argsSeen++
		p.argsLeft--
	}
	p.Rewind()
	return true, nil
}

func (p *Parser) arrayLength(in []byte) (count, next int, err error) {
	end, err := lineEnd(in, "too big mbulk count string")
	if end < 0 {
		return 0, 0, err
	}
	n, ok := number.ParseInt(in[1:end])
	switch {
	case !ok || n > math.MaxInt32:
		return 0, 0, ProtocolError("invalid multibulk length")
	case p.Unauthenticated && n > maxArgsBeforeAuth:
		return 0, 0, ProtocolError("unauthenticated multibulk length")
	}
	return int(n), end + 2, nil
}

func (p *Parser) bulkLength(in []byte, at int) (size, next int, err error) {
	line := in[at:]
	end, err := lineEnd(line, "too big bulk count string")
	if end < 0 {
		return 0, 0, err
	}
	if line[0] != '$' {
		return 0, 0, ProtocolError("expected '$', got '" + string(line[:1]) + "'")
	}
	n, ok := number.ParseInt(line[1:end])
	switch {
	case !ok || n < 0 || n > int64(p.MaxBulkBytes):
		return 0, 0, ProtocolError("invalid bulk length")
	case p.Unauthenticated && n > maxBulkBeforeAuth:
		return 0, 0, ProtocolError("unauthenticated bulk length")
	}
	return int(n), at + end + 2, nil
}

// lineEnd returns where the first line's CR stands, or -1 until that and the
// byte after it have arrived.
func lineEnd(in []byte, tooBig ProtocolError) (int, error) {
	end := bytes.IndexByte(in[:min(len(in), MaxLineBytes+1)], '\r')
	if end < 0 && len(in) > MaxLineBytes {
		return -1, tooBig
	}
	if end+2 > len(in) {
		return -1, nil
	}
	return end, nil
}

func parseInline(dst [][]byte, in []byte) ([][]byte, int, error) {
	end := bytes.IndexByte(in[:min(len(in), MaxLineBytes+1)], '\n')
	if end < 0 {
		if len(in) > MaxLineBytes {
			return dst, 0, ProtocolError("too big inline request")
		}
		return dst, 0, nil
	}
	args, ok := appendWords(dst, in[:end])
	if !ok {
		return dst, 0, ProtocolError("unbalanced quotes in request")
	}
	return args, end + 1, nil
}
