package resp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/number"
)

// headerRoom holds any type byte, number and CRLF, and a closing CRLF.
const headerRoom = 32

// Writer builds replies in memory. Its methods name what a reply means, and
// choose the bytes by the protocol version, so a handler rarely asks for it.
// Every method copies its argument. The zero Writer writes RESP2 without limit.
type Writer struct {
	buf []byte
	// RESP3 selects the protocol version.
	RESP3 bool
	// LimitBytes, unless 0, stops the buffer from growing past that size.
	LimitBytes int
	overflowed bool
	tape       *Tape
}

// Bytes returns what has been written. It is valid until the next write.
func (w *Writer) Bytes() []byte { return w.buf }

// Len returns the number of bytes written.
func (w *Writer) Len() int {
	if w.tape != nil {
		return len(w.tape.Items)
	}
	return len(w.buf)
}

// Reset starts again, on buf's memory.
func (w *Writer) Reset(buf []byte) { w.buf, w.overflowed = buf[:0], false }

// Truncate drops all that was written after Len returned mark.
func (w *Writer) Truncate(mark int) {
	switch {
	case w.overflowed:
	case w.tape != nil:
		w.tape.Items = w.tape.Items[:mark]
	default:
		w.buf = w.buf[:mark]
	}
}

// Overflowed reports whether the limit was passed. The replies are then lost,
// and further writes do nothing. A loop whose length a client chooses must stop.
func (w *Writer) Overflowed() bool { return w.overflowed }

// Expect announces that at least size more bytes will be written, so that a
// reply that cannot fit overflows at once. It reserves nothing.
func (w *Writer) Expect(size int) {
	if w.LimitBytes > 0 && size > w.LimitBytes-len(w.buf) {
		w.buf, w.overflowed = nil, true
	}
}

func (w *Writer) room(size int) bool {
	return cap(w.buf)-len(w.buf) >= size || w.grow(size)
}

func (w *Writer) grow(size int) bool {
	if w.tape != nil {
		return false
	}
	if w.Expect(size); w.overflowed {
		return false
	}
	grown := make([]byte, len(w.buf), max(len(w.buf)+size, 2*cap(w.buf), 512))
	copy(grown, w.buf)
	w.buf = grown
	return true
}

// appendHeader appends a type byte, a number and CRLF.
func appendHeader(dst []byte, kind byte, n int64) []byte {
	switch {
	case uint64(n) < 10:
		return append(dst, kind, '0'+byte(n), '\r', '\n')
	case uint64(n) < 100:
		return append(dst, kind, '0'+byte(n)/10, '0'+byte(n)%10, '\r', '\n')
	}
	return append(strconv.AppendInt(append(dst, kind), n, 10), '\r', '\n')
}

func appendBulk[T string | []byte](dst []byte, b T) []byte {
	return append(append(appendHeader(dst, '$', int64(len(b))), b...), '\r', '\n')
}

// AppendCommand appends a request, as an array of bulk strings.
func AppendCommand(dst []byte, args ...[]byte) []byte {
	dst = appendHeader(dst, '*', int64(len(args)))
	for _, arg := range args {
		dst = appendBulk(dst, arg)
	}
	return dst
}

func (w *Writer) header(kind byte, n int64) {
	if w.room(headerRoom) {
		w.buf = w.buf[:len(appendHeader(w.buf, kind, n))]
	} else {
		record(w, kind, n, "")
	}
}

func (w *Writer) literal(s string) {
	if w.room(len(s)) {
		w.buf = append(w.buf, s...)
	}
}

// null writes the null that RESP2 spells as the given kind.
func (w *Writer) null(kind byte) {
	switch {
	case w.RESP3:
		w.literal("_\r\n")
		record(w, '_', 0, "")
	case w.room(5):
		w.buf = append(w.buf, kind, '-', '1', '\r', '\n')
	default:
		record(w, kind, -1, "")
	}
}

// aggregate starts a RESP3 aggregate of the given kind, or an array in RESP2.
func (w *Writer) aggregate(kind byte, n int) {
	if !w.RESP3 {
		kind = '*'
	}
	w.header(kind, int64(n))
}

// line writes a one-line reply. Line breaks become spaces, so that text from a
// user cannot end the reply early.
func (w *Writer) line(kind byte, s string) {
	if !w.room(len(s) + 3) {
		record(w, kind, 0, strings.ReplaceAll(strings.ReplaceAll(s, "\r", " "), "\n", " "))
		return
	}
	w.buf = append(w.buf, kind)
	for i := range len(s) {
		c := s[i]
		if c == '\r' || c == '\n' {
			c = ' '
		}
		w.buf = append(w.buf, c)
	}
	w.buf = append(w.buf, '\r', '\n')
}

// Raw writes replies that are already encoded.
func (w *Writer) Raw(b []byte) {
	if w.room(len(b)) {
		w.buf = append(w.buf, b...)
	} else if w.tape != nil {
		panic("resp: encoded replies cannot be recorded")
	}
}

// OK writes the status OK.
func (w *Writer) OK() {
	if w.room(5) {
		w.buf = append(w.buf, '+', 'O', 'K', '\r', '\n')
	} else {
		record(w, '+', 0, "OK")
	}
}

// Status writes a simple string.
func (w *Writer) Status(s string) { w.line('+', s) }

// Error writes an error. The text starts with its code, such as ERR.
func (w *Writer) Error(text string) { w.line('-', text) }

// Int writes an integer.
func (w *Writer) Int(n int) { w.header(':', int64(n)) }

// Int64 writes an integer.
func (w *Writer) Int64(n int64) { w.header(':', n) }

// Flag writes the integer 1 or 0.
func (w *Writer) Flag(b bool) {
	if b {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bool writes a boolean, which RESP2 spells as 1 or 0.
func (w *Writer) Bool(b bool) {
	n, text := int64(0), "#f\r\n"
	if b {
		n, text = 1, "#t\r\n"
	}
	if !w.RESP3 {
		w.Int64(n)
		return
	}
	w.literal(text)
	record(w, '#', n, "")
}

// Null writes a missing string.
func (w *Writer) Null() { w.null('$') }

// NullArray writes a missing array.
func (w *Writer) NullArray() { w.null('*') }

// Bulk writes a binary-safe string.
func (w *Writer) Bulk(b []byte) {
	if !w.room(len(b) + headerRoom) {
		record(w, '$', 0, b)
		return
	}
	// This is appendBulk by hand: most bytes of most replies pass through here.
	buf, at := w.buf[:cap(w.buf)], len(w.buf)
	switch n := len(b); {
	case n < 10:
		*(*[4]byte)(buf[at:]) = [4]byte{'$', '0' + byte(n), '\r', '\n'}
		at += 4
	case n < 100:
		*(*[5]byte)(buf[at:]) = [5]byte{'$', '0' + byte(n)/10, '0' + byte(n)%10, '\r', '\n'}
		at += 5
	default:
		at = len(appendHeader(w.buf, '$', int64(n)))
	}
	end := at + len(b)
	*(*[2]byte)(buf[end:]) = [2]byte{'\r', '\n'}
	w.buf = w.buf[:end+2]
	copy(buf[at:end], b)
}

// BulkOrNull writes b if it was found, and a missing string otherwise.
func (w *Writer) BulkOrNull(b []byte, found bool) {
	if found {
		w.Bulk(b)
	} else {
		w.Null()
	}
}

// BulkString writes a binary-safe string.
func (w *Writer) BulkString(s string) {
	if w.room(len(s) + headerRoom) {
		w.buf = appendBulk(w.buf, s)
	} else {
		record(w, '$', 0, s)
	}
}

// BulkInt writes an integer as a string.
func (w *Writer) BulkInt(n int64) {
	var digits [20]byte
	w.Bulk(strconv.AppendInt(digits[:0], n, 10))
}

// Double writes a floating-point number, which RESP2 spells as a string.
func (w *Writer) Double(f float64) {
	var digits [40]byte
	w.DoubleText(number.AppendFloat(digits[:0], f))
}

// DoubleText is Double for a number that has already been spelled.
func (w *Writer) DoubleText(text []byte) {
	switch {
	case !w.RESP3:
		w.Bulk(text)
	case w.room(len(text) + 3):
		w.buf = append(append(append(w.buf, ','), text...), '\r', '\n')
	case w.tape != nil:
		if record(w, ',', 0, text); !w.overflowed {
			w.tape.Items[len(w.tape.Items)-1].Float, _ = number.ParseBound(text) // it is one of ours
		}
	}
}

// BigNumber writes an integer of any size, which RESP2 spells as a string.
func (w *Writer) BigNumber(digits string) {
	if w.RESP3 {
		w.line('(', digits)
	} else {
		w.BulkString(digits)
	}
}

// Verbatim writes plain text meant for people.
func (w *Writer) Verbatim(text string) { w.VerbatimAs("txt", text) }

// VerbatimAs is Verbatim for text in any format, whose name has three bytes.
func (w *Writer) VerbatimAs(format, text string) {
	if !w.RESP3 {
		w.BulkString(text)
		return
	}
	if w.tape != nil {
		record(w, '=', 0, text)
		return
	}
	w.header('=', int64(len(text)+4))
	w.literal(format)
	w.literal(":")
	w.literal(text)
	w.literal("\r\n")
}

// Array starts an array of n replies.
func (w *Writer) Array(n int) { w.header('*', int64(n)) }

// Set starts a set of n replies.
func (w *Writer) Set(n int) { w.aggregate('~', n) }

// Push starts an out-of-band message of n replies.
func (w *Writer) Push(n int) { w.aggregate('>', n) }

// Map starts a map of n keys and values.
func (w *Writer) Map(n int) {
	if !w.RESP3 {
		n *= 2
	}
	w.aggregate('%', n)
}

// Pairs starts a list of n pairs, each begun by Pair: an array of arrays in
// RESP3, and one flat array in RESP2.
func (w *Writer) Pairs(n int) {
	if !w.RESP3 {
		n *= 2
	}
	w.Array(n)
}

// Pair starts one of the pairs announced by Pairs.
func (w *Writer) Pair() {
	if w.RESP3 {
		w.Array(2)
	}
}

// Before moves whatever write produces in front of all that was written after
// Len returned mark. It serves replies whose length is known only at their end:
//
//	w.Before(mark, func() { w.Array(n) })
func (w *Writer) Before(mark int, write func()) { w.Replace(mark, mark, write) }

// Replace puts whatever write produces in the place of what lies between two
// marks. If it is as long, nothing else moves.
func (w *Writer) Replace(from, to int, write func()) {
	end := w.Len()
	switch write(); {
	case w.overflowed:
	case w.tape != nil:
		var small [4]Item
		w.tape.Items = slices.Replace(w.tape.Items[:end], from, to, append(small[:0], w.tape.Items[end:]...)...)
	default:
		var small [2 * headerRoom]byte
		head := append(small[:0], w.buf[end:]...)
		if start := from + len(head); start != to {
			end = start + copy(w.buf[start:], w.buf[to:end])
		}
		copy(w.buf[from:], head)
		w.buf = w.buf[:end]
	}
}
