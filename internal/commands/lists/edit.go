package lists

import (
	"bytes"
	"math"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/list"
)

func push(c *command.Call, end list.End, mustExist bool) error {
	e, err := c.Tx.Write(c.Args[1], store.List, pushEvent(end))
	if err != nil {
		return err
	}
	length := 0
	if !mustExist || e.Exists() {
		for _, element := range c.Args[2:] {
			length = list.Of(e).Push(end, element)
			c.Tx.Step()
		}
	}
	c.Reply.Int(length)
	return nil
}

func lInsert(c *command.Call) error {
	index := 0
	if command.Is(c.Args[2], "after") {
		index = 1
	} else if !command.Is(c.Args[2], "before") {
		return command.ErrSyntax
	}
	e, err := c.Tx.Write(c.Args[1], store.List, "linsert")
	if err != nil {
		return err
	}
	l, found := list.Of(e), false
	for element := range l.All() {
		if found = bytes.Equal(element, c.Args[3]); found {
			break
		}
		index++
	}
	if found {
		l.Insert(index, c.Args[4])
	} else if e.Exists() {
		c.Reply.Int(-1)
		return nil
	}
	c.Reply.Int(l.Len())
	return nil
}

func lSet(c *command.Call) error {
	e, err := c.Tx.Write(c.Args[1], store.List, "lset")
	if err != nil {
		return err
	}
	if !e.Exists() {
		return command.ErrNoSuchKey
	}
	index, exists, err := position(list.Of(e), c.Args[2])
	if err != nil {
		return err
	}
	if !exists {
		return command.ErrIndexOutOfRange
	}
	list.Of(e).Set(index, c.Args[3])
	c.Reply.OK()
	return nil
}

func lRem(c *command.Call) error {
	count, err := command.IntBetween(c.Args[2], -math.MaxInt64, math.MaxInt64)
	if err != nil {
		return err
	}
	e, err := c.Tx.Write(c.Args[1], store.List, "lrem")
	if err != nil {
		return err
	}
	from, limit := direction(count)
	c.Reply.Int(list.Of(e).Remove(from, c.Args[3], allIfZero(limit)))
	return nil
}

func allIfZero(limit int) int {
	if limit == 0 {
		return math.MaxInt
	}
	return limit
}

func lTrim(c *command.Call) error {
	start, stop, err := bounds(c)
	if err != nil {
		return err
	}
	e, err := c.Tx.Write(c.Args[1], store.List, "ltrim")
	if err != nil {
		return err
	}
	l := list.Of(e)
	length := l.Len()
	first, count := command.Span(start, stop, length)
	if count == length && e.Exists() {
		// Redis tells those who watch or listen even of a trim that removes
		// nothing, though not its replicas.
		e.Changed()
		c.Rewritten = true
	}
	l.Drop(list.Back, length-first-count)
	l.Drop(list.Front, first)
	c.Reply.OK()
	return nil
}
