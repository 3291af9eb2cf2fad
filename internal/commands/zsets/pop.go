package zsets

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// end is the bottom or the top of a set.
type end struct {
	inward zset.Direction
	event  store.Event
	// popName is the command as which any pop from this end is journalled.
	popName []byte
}

// take writes and removes up to count members. With nested, each is an array of its own.
func (e end) take(c *command.Call, z zset.ZSet, count int, nested bool) {
	s, _ := z.Whole().Cut(count, e.inward)
	for member, score := range z.Range(s, e.inward) {
		if nested {
			c.Reply.Array(2)
		}
		c.Reply.Bulk(member)
		c.Reply.Double(score)
	}
	z.RemoveSpan(s)
}

// firstFilled opens the first of the keys that exists. It returns nil if none does.
func (e end) firstFilled(c *command.Call, keys [][]byte) (*store.Entry, error) {
	for _, key := range c.Candidates(keys) {
		entry, err := c.Tx.Write(key, store.ZSet, e.event)
		if entry.Exists() {
			return entry, err
		}
		c.Tx.Release(entry)
	}
	return nil, nil
}

func (e end) pop(c *command.Call) (err error) {
	count, counted := 1, len(c.Args) == 3
	if len(c.Args) > 3 {
		return command.ErrSyntax
	}
	if counted {
		if count, err = command.AtLeast(c.Args[2], 0, command.ErrNotPositive); err != nil {
			return err
		}
	}
	z, err := write(c, c.Args[1], e.event)
	if err != nil {
		return err
	}
	if count = min(count, z.Len()); counted {
		c.Reply.Pairs(count)
	} else {
		c.Reply.Array(2 * count)
	}
	e.take(c, z, count, counted && c.Reply.RESP3)
	return nil
}

func (e end) blockingPop(c *command.Call) error {
	last := len(c.Args) - 1
	timeoutMs, err := c.TimeoutMs(c.Args[last])
	if err != nil {
		return err
	}
	keys := c.Args[1:last]
	entry, err := e.firstFilled(c, keys)
	switch {
	case err != nil:
		return err
	case entry == nil:
		return c.Block(command.Wait{Keys: keys, Kind: store.ZSet, TimeoutMs: timeoutMs})
	}
	c.Reply.Array(3)
	c.Reply.Bulk(entry.Name())
	e.take(c, zset.Of(entry), 1, false)
	c.Rewrite(e.popName, entry.Name())
	return nil
}

// ends serves the commands that are told which end to pop.
type ends struct{ lowest, highest end }

func (both ends) multiPop(c *command.Call) error {
	pop, err := command.ParseMultiPop(c.Args[1:], "min", "max")
	if err != nil {
		return err
	}
	served, err := both.serve(c, pop)
	if err == nil && !served {
		c.Reply.NullArray()
	}
	return err
}

func (both ends) blockingMultiPop(c *command.Call) error {
	pop, err := command.ParseMultiPop(c.Args[2:], "min", "max")
	if err != nil {
		return err
	}
	timeoutMs, err := c.TimeoutMs(c.Args[1])
	if err != nil {
		return err
	}
	if served, err := both.serve(c, pop); served || err != nil {
		return err
	}
	return c.Block(command.Wait{Keys: pop.Keys, Kind: store.ZSet, TimeoutMs: timeoutMs})
}

func (both ends) serve(c *command.Call, pop command.MultiPop) (served bool, err error) {
	e := both.lowest
	if pop.Second {
		e = both.highest
	}
	entry, err := e.firstFilled(c, pop.Keys)
	if entry == nil || err != nil {
		return false, err
	}
	key, z := entry.Name(), zset.Of(entry)
	count := min(pop.Count, z.Len())
	c.Reply.Array(2)
	c.Reply.Bulk(key)
	c.Reply.Array(count)
	e.take(c, z, count, true)
	var digits [20]byte
	c.Rewrite(e.popName, key, strconv.AppendInt(digits[:0], int64(count), 10))
	return true, nil
}
