// Package lua runs Lua 5.1. It has the values, the tables and the machine, but
// no compiler and no library, and it knows nothing of Redis.
//
// A host makes a [State], fills its globals, turns compiled chunks into
// functions with [State.Load], and calls them with [State.Run], run after run.
// A State and the values it made belong to one goroutine at a time, and values
// never pass between States.
//
// # Go functions
//
// A [GoFunction] finds its arguments at positions 1 to [State.Top] of its part
// of the stack, pushes its results, and returns how many it pushed:
//
//	func twice(l *lua.State) int {
//		return l.Return(lua.Number(2 * l.CheckNumber(1)))
//	}
//
// It fails by calling [State.Errorf] or a relative, which panic with an [Error]
// that [State.PCall], [State.Resume] and [State.Run] recover. Any method that
// allocates, calls or counts work may fail in the same way, so a Go function
// that holds a resource releases it with defer.
//
// # Limits
//
// Calls from Lua to Lua never recurse in Go. Calls through Go (pcall,
// metamethods, coroutines) do, at most [MaxGoDepth] deep. Go's collector frees
// values; the State only counts them, as [State.Charge] explains. Weak tables
// are strong, and __gc is never called.
package lua
