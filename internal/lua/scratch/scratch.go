// Package scratch grows the buffers in which Go functions build strings for
// Lua, within the State's memory limit.
package scratch

import "github.com/quoitdb/quoit/internal/lua"

// maxKeptBytes is the largest buffer worth keeping between calls.
const maxKeptBytes = 16 << 10

// Grow returns buffer with room for more bytes, or fails as [lua.State.Charge] does.
func Grow(l *lua.State, buffer []byte, more int) []byte {
	if cap(buffer)-len(buffer) >= more {
		return buffer
	}
	return enlarge(l, buffer, more)
}

func enlarge(l *lua.State, buffer []byte, more int) []byte {
	size := max(len(buffer)+more, cap(buffer)+cap(buffer)/2, 128)
	l.CheckMemory(size)
	return append(make([]byte, 0, size), buffer...)
}

// Keep empties buffer for its next use, or lets a large one go.
func Keep(buffer []byte) []byte {
	if cap(buffer) > maxKeptBytes {
		return nil
	}
	return buffer[:0]
}
