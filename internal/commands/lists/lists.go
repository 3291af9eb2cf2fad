// Package lists holds the commands on lists.
//
// A blocking command shares its plain form's code, and is journalled as the plain
// command that repeats what it did.
package lists

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/list"
)

// Register adds the family to a table.
func Register(t *command.Table) {
	t.Add(&spec.LPush, func(c *command.Call) error { return push(c, list.Front, false) })
	t.Add(&spec.RPush, func(c *command.Call) error { return push(c, list.Back, false) })
	t.Add(&spec.LPushX, func(c *command.Call) error { return push(c, list.Front, true) })
	t.Add(&spec.RPushX, func(c *command.Call) error { return push(c, list.Back, true) })
	t.Add(&spec.LInsert, lInsert)
	t.Add(&spec.LSet, lSet)
	t.Add(&spec.LRem, lRem)
	t.Add(&spec.LTrim, lTrim)

	t.Add(&spec.LLen, lLen)
	t.Add(&spec.LIndex, lIndex)
	t.Add(&spec.LRange, lRange)
	t.Add(&spec.LPos, lPos)

	t.Add(&spec.LPop, func(c *command.Call) error { return pop(c, list.Front) })
	t.Add(&spec.RPop, func(c *command.Call) error { return pop(c, list.Back) })
	t.Add(&spec.BLPop, func(c *command.Call) error { return blockingPop(c, list.Front) })
	t.Add(&spec.BRPop, func(c *command.Call) error { return blockingPop(c, list.Back) })
	t.Add(&spec.LMPop, lMPop)
	t.Add(&spec.BLMPop, bLMPop)

	t.Add(&spec.LMove, lMove)
	t.Add(&spec.RPopLPush, rPopLPush)
	t.Add(&spec.BLMove, bLMove)
	t.Add(&spec.BRPopLPush, bRPopLPush)
}

// byEnd picks the one of two things that belongs to an end.
func byEnd[T any](end list.End, front, back T) T {
	if end == list.Front {
		return front
	}
	return back
}

func pushEvent(end list.End) store.Event { return byEnd[store.Event](end, "lpush", "rpush") }

func popEvent(end list.End) store.Event { return byEnd[store.Event](end, "lpop", "rpop") }

// position reads an index, which counts from the back if negative, and reports
// whether the list has an element there.
func position(l list.List, arg []byte) (index int, exists bool, err error) {
	n, err := command.Int(arg)
	length := int64(l.Len())
	if n < 0 {
		n += length
	}
	return int(n), n >= 0 && n < length, err
}

// bounds reads the inclusive indexes that follow the key.
func bounds(c *command.Call) (start, stop int64, err error) {
	if start, err = command.Int(c.Args[2]); err == nil {
		stop, err = command.Int(c.Args[3])
	}
	return start, stop, err
}

// direction splits a number, negative to count from the back, into end and size.
func direction(n int64) (list.End, int) {
	if n < 0 {
		return list.Back, int(-n)
	}
	return list.Front, int(n)
}
