package resp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Kind is the type of a decoded reply. Each is its first byte on the wire,
// except for RESP2's two nulls, which have no byte of their own.
type Kind byte

// The kinds of reply in RESP2 and RESP3.
const (
	KindStatus    Kind = '+'
	KindError     Kind = '-'
	KindInteger   Kind = ':'
	KindBulk      Kind = '$'
	KindArray     Kind = '*'
	KindNullBulk  Kind = 'n'
	KindNullArray Kind = 'N'
	KindNull      Kind = '_'
	KindBoolean   Kind = '#'
	KindDouble    Kind = ','
	KindBigNumber Kind = '('
	KindBulkError Kind = '!'
	KindVerbatim  Kind = '='
	KindMap       Kind = '%'
	KindSet       Kind = '~'
	KindPush      Kind = '>'

	kindAttributes Kind = '|'
)

const (
	maxReplyDepth     = 128
	maxReplyLineBytes = 1 << 20
)

// ErrMalformedReply is wrapped by every error that blames the peer's bytes.
var ErrMalformedReply = errors.New("malformed reply")

// Value is a reply as a client sees it. It owns its memory.
type Value struct {
	Kind Kind
	// Text is the content of a string or error, and the spelling of a number or
	// boolean. A verbatim string keeps its format prefix, such as "txt:".
	Text string
	// Int is the value of an integer.
	Int int64
	// Elems are an aggregate's elements; a map's keys and values alternate.
	Elems []Value
	// Attributes are the keys and values of the RESP3 attributes sent before it.
	Attributes []Value
}

// ReadValue decodes the next reply. Memory grows with the bytes that arrive,
// not with the lengths that the peer announces. It returns io.EOF only if the
// stream ends between replies.
func ReadValue(r *bufio.Reader) (Value, error) {
	if _, err := r.Peek(1); err != nil {
		return Value{}, err
	}
	v, err := readNestedValue(r, 0)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return v, err
}

func readNestedValue(r *bufio.Reader, depth int) (Value, error) {
	if depth > maxReplyDepth {
		return Value{}, fmt.Errorf("%w: nested too deeply", ErrMalformedReply)
	}
	line, err := readReplyLine(r)
	if err != nil {
		return Value{}, err
	}
	v := Value{Kind: Kind(line[0]), Text: line[1:]}
	switch v.Kind {
	case KindStatus, KindError, KindDouble, KindBigNumber:
		return v, nil
	case KindNull, KindBoolean:
		if line == "_" || line == "#t" || line == "#f" {
			return v, nil
		}
	case KindInteger:
		if v.Int, err = strconv.ParseInt(v.Text, 10, 64); err == nil {
			return v, nil
		}
	case KindBulk, KindBulkError, KindVerbatim, KindArray, KindSet, KindPush, KindMap, kindAttributes:
		switch line {
		case "$-1":
			return Value{Kind: KindNullBulk}, nil
		case "*-1":
			return Value{Kind: KindNullArray}, nil
		}
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil && n >= 0 && n <= math.MaxInt64/2 {
			return readSizedValue(r, v.Kind, n, depth)
		}
	}
	return Value{}, fmt.Errorf("%w: %.40q", ErrMalformedReply, line)
}

// readSizedValue reads the body of a reply whose header announced length n.
func readSizedValue(r *bufio.Reader, kind Kind, n int64, depth int) (Value, error) {
	switch kind {
	case KindBulk, KindBulkError, KindVerbatim:
		text, err := readReplyBody(r, n)
		return Value{Kind: kind, Text: text}, err
	case KindMap, kindAttributes:
		n *= 2
	}
	v := Value{Kind: kind}
	for range n {
		elem, err := readNestedValue(r, depth+1)
		if err != nil {
			return Value{}, err
		}
		v.Elems = append(v.Elems, elem)
	}
	if kind == kindAttributes {
		described, err := readNestedValue(r, depth+1)
		described.Attributes = append(v.Elems, described.Attributes...)
		return described, err
	}
	return v, nil
}

// readReplyLine returns a line of at least one byte, without its CRLF.
func readReplyLine(r *bufio.Reader) (string, error) {
	var line []byte
	for len(line) <= maxReplyLineBytes {
		part, err := r.ReadSlice('\n')
		line = append(line, part...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return "", err
		}
		if text, ok := bytes.CutSuffix(line, []byte("\r\n")); ok && len(text) > 0 {
			return string(text), nil
		}
		break
	}
	return "", fmt.Errorf("%w: bad line %.40q", ErrMalformedReply, line)
}

func readReplyBody(r *bufio.Reader, n int64) (string, error) {
	var body strings.Builder
	for left := n + 2; left > 0; {
		part, err := r.Peek(int(min(left, int64(r.Size()))))
		if err != nil {
			return "", err
		}
		body.Write(part)
		left -= int64(len(part))
		_, _ = r.Discard(len(part)) // Cannot fail: the bytes are buffered.
	}
	text, ok := strings.CutSuffix(body.String(), "\r\n")
	if !ok {
		return "", fmt.Errorf("%w: string is longer than announced", ErrMalformedReply)
	}
	return text, nil
}

// IsError reports whether the reply is an error.
func (v Value) IsError() bool { return v.Kind == KindError || v.Kind == KindBulkError }

// IsNull reports whether the reply is any of the three nulls.
func (v Value) IsNull() bool {
	return v.Kind == KindNull || v.Kind == KindNullBulk || v.Kind == KindNullArray
}

// IsAggregate reports whether the reply is an array, map, set or push.
func (v Value) IsAggregate() bool {
	return v.Kind == KindArray || v.Kind == KindMap || v.Kind == KindSet || v.Kind == KindPush
}

// String renders the reply on one line, much as redis-cli would, but so that
// every kind looks different:
//
//	OK   "text"   (integer) 1   (double) 1.5   (true)   (error) ERR why
//	(nil)   (nil array)   (null)   ["a", "b"]   (set) ["a"]   {"k": "v"}
func (v Value) String() string { return string(v.appendRendered(nil)) }

func (v Value) appendRendered(dst []byte) []byte {
	if len(v.Attributes) > 0 {
		dst = append(dst, "(attributes) "...)
		dst = append(Value{Kind: KindMap, Elems: v.Attributes}.appendRendered(dst), ' ')
	}
	dst = append(dst, v.Kind.label()...)
	switch v.Kind {
	case KindBulk, KindBulkError, KindVerbatim:
		return appendQuotedText(dst, v.Text)
	case KindBoolean:
		return fmt.Appendf(dst, "(%t)", v.Text == "t")
	case KindInteger:
		return strconv.AppendInt(dst, v.Int, 10)
	case KindArray, KindSet, KindPush:
		return append(v.appendElems(append(dst, '[')), ']')
	case KindMap:
		return append(v.appendElems(append(dst, '{')), '}')
	default:
		return append(dst, v.Text...)
	}
}

func (v Value) appendElems(dst []byte) []byte {
	for i, elem := range v.Elems {
		if v.Kind == KindMap && i%2 == 1 {
			dst = append(dst, ": "...)
		} else if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = elem.appendRendered(dst)
	}
	return dst
}

func (k Kind) label() string {
	switch k {
	case KindError:
		return "(error) "
	case KindBulkError:
		return "(bulk error) "
	case KindInteger:
		return "(integer) "
	case KindDouble:
		return "(double) "
	case KindBigNumber:
		return "(big number) "
	case KindVerbatim:
		return "(verbatim) "
	case KindSet:
		return "(set) "
	case KindPush:
		return "(push) "
	case KindNullBulk:
		return "(nil)"
	case KindNullArray:
		return "(nil array)"
	case KindNull:
		return "(null)"
	default:
		return ""
	}
}

// appendQuotedText quotes byte by byte, with only the escapes that SplitArgs reads back.
func appendQuotedText(dst []byte, text string) []byte {
	const special, escapes = "\"\\\n\r\t", `"\nrt`
	dst = append(dst, '"')
	for _, c := range []byte(text) {
		if i := strings.IndexByte(special, c); i >= 0 {
			dst = append(dst, '\\', escapes[i])
		} else if c < ' ' || c > '~' {
			dst = fmt.Appendf(dst, `\x%02x`, c)
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
