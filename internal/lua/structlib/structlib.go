// Package structlib is the "struct" library of Redis's Lua, which converts
// between values and binary records. On every machine it lays records out as
// Redis does on x86-64: little-endian unless told, with longs of 8 bytes.
package structlib

import (
	"math"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/scratch"
)

// Open returns the library's table.
func Open(l *lua.State) *lua.Table {
	t := l.NewTable(0, 3)
	l.Register(t, "pack", pack)
	l.Register(t, "unpack", unpack)
	l.Register(t, "size", size)
	return t
}

func size(l *lua.State) int {
	total := 0
	for f := newFormat(l); f.more(); {
		next := f.next()
		l.ArgCheck(next.kind != terminated, 1, "option 's' has no fixed size")
		l.ArgCheck(next.kind != chars || next.size > 0, 1, "option 'c0' has no fixed size")
		if next.kind == setting {
			f.apply(next.option)
		}
		total += f.gap(total, next) + next.size
	}
	return l.Return(lua.Int(total))
}

func pack(l *lua.State) int {
	f := newFormat(l)
	l.Push(lua.Nil()) // Redis calls the first missing argument nil, not "no value".
	var record []byte
	for arg := 2; f.more(); {
		next := f.next()
		record = scratch.Grow(l, record, 2*maxIntegerBytes)
		record = append(record, make([]byte, f.gap(len(record), next))...)
		switch next.kind {
		case setting, unknown:
			f.apply(next.option)
		case padding:
			record = append(record, 0)
		case chars, terminated:
			record = appendString(l, record, next, arg)
			arg++
		default:
			word := toWord(l.CheckNumber(arg), next)
			for i := range next.size {
				record = append(record, byte(word>>f.shift(i, next.size)))
			}
			arg++
		}
	}
	return l.Return(l.NewBytes(record))
}

func appendString(l *lua.State, record []byte, next field, arg int) []byte {
	s := l.CheckString(arg)
	if next.size > 0 {
		l.ArgCheck(len(s) >= next.size, arg+1, "string too short") // Redis blames the next argument.
		s = s[:next.size]
	}
	record = append(scratch.Grow(l, record, len(s)+1), s...)
	if next.kind == terminated {
		record = append(record, 0)
	}
	return record
}

func toWord(n float64, to field) uint64 {
	switch {
	case to.kind != float:
		return toUnsigned(n)
	case to.size == 4:
		return uint64(math.Float32bits(float32(n)))
	default:
		return math.Float64bits(n)
	}
}

// toUnsigned converts n as C does on x86-64, even where it does not fit.
func toUnsigned(n float64) uint64 {
	if n >= 1<<63 {
		return uint64(lua.ToInteger(n-(1<<63))) ^ 1<<63
	}
	return uint64(lua.ToInteger(n))
}

func fromWord(word uint64, from field) float64 {
	switch {
	case from.kind == unsigned:
		return float64(word)
	case from.kind == signed:
		// Past 8 bytes, the sign's position wraps as a shift does on x86-64.
		if sign := ^uint64(0) << ((8*from.size - 1) & 63); word&sign != 0 {
			word |= sign
		}
		return float64(int64(word))
	case from.size == 4:
		return float64(math.Float32frombits(uint32(word)))
	default:
		return math.Float64frombits(word)
	}
}

// reader is a call of unpack.
type reader struct {
	format
	data   string
	offset int
	base   int // the stack's top before any result
}

func unpack(l *lua.State) int {
	r := reader{format: newFormat(l), data: l.CheckString(2), base: l.Top()}
	start := l.OptInteger(3, 1)
	l.ArgCheck(start != 0, 3, "offset must be 1 or greater")
	r.offset = int(start - 1)
	for r.more() {
		next := r.next()
		r.offset += r.gap(r.offset, next)
		bytes := r.take(uint64(next.size))
		l.CheckRoom(2, "too many results")
		r.push(next, bytes)
	}
	l.Push(lua.Int(r.offset + 1))
	return l.Top() - r.base
}

func (r *reader) take(size uint64) string {
	r.l.ArgCheck(0 <= r.offset && r.offset <= len(r.data) && size <= uint64(len(r.data)-r.offset), 2, "data string too short")
	r.offset += int(size)
	return r.data[r.offset-int(size) : r.offset]
}

func (r *reader) push(next field, bytes string) {
	l := r.l
	switch next.kind {
	case setting, unknown:
		r.apply(next.option)
	case padding:
	case chars:
		if next.size == 0 {
			bytes = r.take(r.popSize())
		}
		l.Push(l.CopyString(bytes))
	case terminated:
		s, found := untilZero(l, r.data[r.offset:])
		if !found {
			l.Errorf("unfinished string in data")
		}
		r.offset += len(s) + 1
		l.Push(l.CopyString(s))
	default:
		var word uint64
		for i := range len(bytes) {
			word |= uint64(bytes[i]) << r.shift(i, len(bytes))
		}
		l.Push(lua.Number(fromWord(word, next)))
	}
}

// popSize takes back the last result, as the length of a "c0" field.
func (r *reader) popSize() uint64 {
	n, ok := r.l.ToNumber(r.l.Arg(r.l.Top()))
	if !ok || r.l.Top() == r.base {
		r.l.Errorf("format 'c0' needs a previous size")
	}
	r.l.Pop()
	return toUnsigned(n)
}
