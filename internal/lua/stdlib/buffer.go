package stdlib

import (
	"slices"

	"github.com/quoitdb/quoit/internal/lua"
)

// keptBufferBytes is the most that a buffer keeps between uses.
const keptBufferBytes = 64 << 10

// buffer is where strings are built. A function that builds one may call a script that builds another, so
// the buffer is a stack, and all that is on it is checked against the memory limit together:
//
//	start := b.mark()
//	defer b.release(start)
//	b.add(...)
//	return l.Return(b.value(start))
type buffer struct {
	l     *lua.State
	bytes []byte
}

func (b *buffer) mark() int { return len(b.bytes) }

func (b *buffer) release(start int) {
	b.bytes = b.bytes[:start]
	if start == 0 && cap(b.bytes) > keptBufferBytes {
		b.bytes = nil
	}
}

// reserve makes room for n more bytes, and counts the work of writing them.
func (b *buffer) reserve(n int) {
	b.l.Work(1 + n/bytesPerInstruction)
	if n > cap(b.bytes)-len(b.bytes) {
		checkStringSize(b.l, len(b.bytes)+n)
		b.bytes = slices.Grow(b.bytes, n)
	}
}

func (b *buffer) add(s string) {
	b.reserve(len(s))
	b.bytes = append(b.bytes, s...)
}

// addValue adds a string or the text of a number, and reports false for anything else.
func (b *buffer) addValue(v lua.Value) bool {
	if n, ok := v.AsNumber(); ok {
		b.reserve(maxItemBytes)
		b.bytes = lua.AppendNumber(b.bytes, n)
		return true
	}
	s, ok := v.AsString()
	b.add(s)
	return ok
}

func (b *buffer) value(start int) lua.Value { return b.l.NewBytes(b.bytes[start:]) }

// checkStringSize fails with "not enough memory" unless a string of n bytes may be made.
func checkStringSize(l *lua.State, n int) {
	if n > lua.MaxStringBytes {
		n = -1 // which never fits
	}
	l.CheckMemory(n)
}
