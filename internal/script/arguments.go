package script

import "github.com/quoitdb/quoit/internal/lua"

// A script can store nothing that outlives its run, so its KEYS and ARGV may serve
// the next one. A function can, and always gets new tables.
const (
	// spareLengths is the first length of list for which no table is kept.
	spareLengths = 16
	// A run that allocated more than spareRunBytes may have swelled its tables.
	spareRunBytes = 16 << 10
)

// argumentList makes the table of one of a program's two lists.
type argumentList struct {
	table  *lua.Table
	length int
	// spares holds empty tables, each with room for as many items as its position.
	spares [spareLengths]*lua.Table
}

func (a *argumentList) fill(s *sandbox, args [][]byte) lua.Value {
	if a.length = len(args); a.length < spareLengths {
		a.table, a.spares[a.length] = a.spares[a.length], nil
	}
	if a.table == nil {
		a.table = s.lua.NewTable(a.length, 0)
	}
	for i, arg := range args {
		s.lua.RawSetInt(a.table, i+1, s.lua.NewBytes(arg))
		s.run.call.Tx.Step()
	}
	return a.table.Value()
}

// release lets go of the table or, if it may and the program left no mark on it, keeps it.
func (a *argumentList) release(l *lua.State, mayKeep bool) {
	t := a.table
	if a.table = nil; !mayKeep || a.length >= spareLengths || t.Metatable() != nil {
		return
	}
	// The next script would see any other shape in the order of pairs.
	if items, fields := t.Room(); items != a.length || fields != 0 {
		return
	}
	for i := range a.length {
		l.RawSetInt(t, i+1, lua.Nil())
	}
	a.spares[a.length] = t
}
