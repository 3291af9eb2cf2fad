// Package strings is the commands on strings and counters.
//
// A string is always the plain bytes of its record: a counter is its decimal
// text, parsed on each use. GET and SET allocate nothing.
package strings

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	eventSet         store.Event = "set"
	eventAppend      store.Event = "append"
	eventSetRange    store.Event = "setrange"
	eventIncrBy      store.Event = "incrby"
	eventIncrByFloat store.Event = "incrbyfloat"
)

// Register adds the family's commands.
func Register(t *command.Table) {
	t.Add(&spec.Get, get)
	t.Add(&spec.GetDel, getDel)
	t.Add(&spec.GetEx, getEx)
	t.Add(&spec.StrLen, strLen)
	t.Add(&spec.Set, set)
	t.Add(&spec.SetNX, setNX)
	t.Add(&spec.SetEx, setFor(command.EX, spec.SetEx.Name))
	t.Add(&spec.PSetEx, setFor(command.PX, spec.PSetEx.Name))
	t.Add(&spec.GetSet, getSet)
	t.Add(&spec.MGet, mGet)
	t.Add(&spec.MSet, mSet)
	t.Add(&spec.MSetNX, mSetNX)
	t.Add(&spec.MSetEx, mSetEx)
	t.Add(&spec.Append, appendTo)
	t.Add(&spec.GetRange, getRange)
	t.Add(&spec.Substr, getRange)
	t.Add(&spec.SetRange, setRange)
	t.Add(&spec.Incr, incr)
	t.Add(&spec.Decr, decr)
	t.Add(&spec.IncrBy, incrBy)
	t.Add(&spec.DecrBy, decrBy)
	t.Add(&spec.IncrByFloat, incrByFloat)
	t.Add(&spec.IncrEx, incrEx)
	t.Add(&spec.Digest, digest)
	t.Add(&spec.DelEx, delEx)
	t.Add(&spec.DelIfEq, delIfEq)
	t.Add(&spec.LCS, lcs)
}
