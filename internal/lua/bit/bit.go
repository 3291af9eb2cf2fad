// Package bit is the "bit" library of Redis's Lua: operations on numbers taken
// as 32-bit words, with signed results.
package bit

import (
	"math"
	"math/bits"

	"github.com/quoitdb/quoit/internal/lua"
)

// Open returns the library's table.
func Open(l *lua.State) *lua.Table {
	t := l.NewTable(0, 12)
	l.Register(t, "tobit", unary(func(w uint32) uint32 { return w }))
	l.Register(t, "bnot", unary(func(w uint32) uint32 { return ^w }))
	l.Register(t, "band", folding(func(a, b uint32) uint32 { return a & b }))
	l.Register(t, "bor", folding(func(a, b uint32) uint32 { return a | b }))
	l.Register(t, "bxor", folding(func(a, b uint32) uint32 { return a ^ b }))
	l.Register(t, "lshift", shifting(func(w uint32, n int) uint32 { return w << n }))
	l.Register(t, "rshift", shifting(func(w uint32, n int) uint32 { return w >> n }))
	l.Register(t, "arshift", shifting(func(w uint32, n int) uint32 { return uint32(int32(w) >> n) }))
	l.Register(t, "rol", shifting(bits.RotateLeft32))
	l.Register(t, "ror", shifting(func(w uint32, n int) uint32 { return bits.RotateLeft32(w, -n) }))
	l.Register(t, "bswap", unary(bits.ReverseBytes32))
	l.Register(t, "tohex", toHex)
	return t
}

// word converts argument i. Adding 2^52+2^51 rounds a number to the nearest
// even integer and leaves that in the low bits of the sum.
func word(l *lua.State, i int) uint32 {
	return uint32(math.Float64bits(l.CheckNumber(i) + (1<<52 + 1<<51)))
}

func result(l *lua.State, w uint32) int { return l.Return(lua.Int(int(int32(w)))) }

func unary(op func(uint32) uint32) lua.GoFunction {
	return func(l *lua.State) int { return result(l, op(word(l, 1))) }
}

func folding(op func(a, b uint32) uint32) lua.GoFunction {
	return func(l *lua.State) int {
		l.Work(l.Top())
		w := word(l, 1)
		// Backwards, so that of several bad arguments Redis's is blamed.
		for i := l.Top(); i > 1; i-- {
			w = op(w, word(l, i))
		}
		return result(l, w)
	}
}

func shifting(op func(w uint32, n int) uint32) lua.GoFunction {
	return func(l *lua.State) int { return result(l, op(word(l, 1), int(word(l, 2)&31))) }
}

// toHex writes a word's last n digits, in capitals if n is negative.
func toHex(l *lua.State) int {
	var text [8]byte
	w, n, digits := word(l, 1), int64(len(text)), "0123456789abcdef"
	if l.Top() > 1 {
		n = int64(int32(word(l, 2)))
	}
	if n < 0 {
		n, digits = -n, "0123456789ABCDEF"
	}
	for i := range text {
		text[i] = digits[w>>(28-4*i)&0xf]
	}
	return l.Return(l.NewBytes(text[max(8-n, 0):]))
}
