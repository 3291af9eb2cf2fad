package lists

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/list"
)

func pop(c *command.Call, end list.End) (err error) {
	count, counted := 0, len(c.Args) > 2
	if len(c.Args) > 3 {
		return command.ErrArity(byEnd(end, "lpop", "rpop"))
	}
	if counted {
		if count, err = command.AtLeast(c.Args[2], 0, command.ErrNotPositive); err != nil {
			return err
		}
	}
	e, err := c.Tx.Write(c.Args[1], store.List, popEvent(end))
	switch {
	case err != nil:
		return err
	case e.Exists() && counted:
		popMany(c, list.Of(e), end, count)
	case e.Exists():
		popOne(c, list.Of(e), end)
	case counted:
		c.Reply.NullArray()
	default:
		c.Reply.Null()
	}
	return nil
}

// popOne replies with the element that it takes from a list that is not empty.
func popOne(c *command.Call, l list.List, end list.End) {
	c.Reply.Bulk(l.Peek(end))
	l.Drop(end, 1)
}

// popMany replies with the array that it takes, and returns its length.
func popMany(c *command.Call, l list.List, end list.End, count int) int {
	count = min(count, l.Len())
	l.Reply(c.Reply, end, 0, count)
	l.Drop(end, count)
	return count
}

// firstList opens, for a pop, the first of the keys that exists, and starts the
// reply that names it. It returns nil if none exists.
func firstList(c *command.Call, keys [][]byte, end list.End) (*store.Entry, error) {
	for _, key := range c.Candidates(keys) {
		e, err := c.Tx.Write(key, store.List, popEvent(end))
		if err != nil {
			return nil, err
		}
		if e.Exists() {
			c.Reply.Array(2)
			c.Reply.Bulk(key)
			return e, nil
		}
		c.Tx.Release(e)
	}
	return nil, nil
}

func blockingPop(c *command.Call, end list.End) error {
	last := len(c.Args) - 1
	timeoutMs, err := c.TimeoutMs(c.Args[last])
	if err != nil {
		return err
	}
	e, err := firstList(c, c.Args[1:last], end)
	if err != nil {
		return err
	}
	if e == nil {
		return c.Block(command.Wait{Keys: c.Args[1:last], Kind: store.List, TimeoutMs: timeoutMs})
	}
	c.Rewrite([]byte(byEnd(end, "LPOP", "RPOP")), e.Name())
	popOne(c, list.Of(e), end)
	return nil
}

// multiPop replies and reports true, unless none of the keys exists.
func multiPop(c *command.Call, request command.MultiPop) (served bool, err error) {
	end := list.Front
	if request.Second {
		end = list.Back
	}
	e, err := firstList(c, request.Keys, end)
	if e == nil {
		return false, err
	}
	var digits [20]byte
	count := strconv.AppendInt(digits[:0], int64(popMany(c, list.Of(e), end, request.Count)), 10)
	c.Rewrite([]byte(byEnd(end, "LPOP", "RPOP")), e.Name(), count)
	return true, nil
}

func lMPop(c *command.Call) error {
	request, err := command.ParseMultiPop(c.Args[1:], "left", "right")
	if err != nil {
		return err
	}
	if served, err := multiPop(c, request); served || err != nil {
		return err
	}
	c.Reply.NullArray()
	return nil
}

func bLMPop(c *command.Call) error {
	request, err := command.ParseMultiPop(c.Args[2:], "left", "right")
	if err != nil {
		return err
	}
	timeoutMs, err := c.TimeoutMs(c.Args[1])
	if err != nil {
		return err
	}
	if served, err := multiPop(c, request); served || err != nil {
		return err
	}
	return c.Block(command.Wait{Keys: request.Keys, Kind: store.List, TimeoutMs: timeoutMs})
}
