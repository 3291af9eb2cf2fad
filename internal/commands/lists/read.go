package lists

import (
	"bytes"
	"math"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/list"
)

const errZeroRank command.Error = "ERR RANK can't be zero: use 1 to start from the first match, " +
	"2 from the second ... or use negative to start from the end of the list"

func lLen(c *command.Call) error {
	e, err := c.Tx.Read(c.Args[1], store.List)
	if err != nil {
		return err
	}
	c.Reply.Int(list.Of(e).Len())
	return nil
}

func lIndex(c *command.Call) error {
	e, err := c.Tx.Read(c.Args[1], store.List)
	if err != nil {
		return err
	}
	index, exists, err := position(list.Of(e), c.Args[2])
	switch {
	case err != nil && e.Exists():
		return err
	case exists:
		c.Reply.Bulk(list.Of(e).At(index))
	default:
		c.Reply.Null()
	}
	return nil
}

func lRange(c *command.Call) error {
	start, stop, err := bounds(c)
	if err != nil {
		return err
	}
	e, err := c.Tx.Read(c.Args[1], store.List)
	if err != nil {
		return err
	}
	first, count := command.Span(start, stop, list.Of(e).Len())
	list.Of(e).Reply(c.Reply, list.Front, first, count)
	return nil
}

// search is the options of LPOS.
type search struct {
	rank int64
	// count and maxLen are 0 for no limit.
	count, maxLen int
	wantsArray    bool
}

func parseSearch(args [][]byte) (s search, err error) {
	s = search{rank: 1, count: 1}
	for ; len(args) > 0 && err == nil; args = args[2:] {
		switch {
		case len(args) == 1:
			return s, command.ErrSyntax
		case command.Is(args[0], "rank"):
			if s.rank, err = command.IntBetween(args[1], -math.MaxInt64, math.MaxInt64); err == nil && s.rank == 0 {
				err = errZeroRank
			}
		case command.Is(args[0], "count"):
			s.count, err = command.AtLeast(args[1], 0, "ERR COUNT can't be negative")
			s.wantsArray = true
		case command.Is(args[0], "maxlen"):
			s.maxLen, err = command.AtLeast(args[1], 0, "ERR MAXLEN can't be negative")
		default:
			err = command.ErrSyntax
		}
	}
	return s, err
}

func lPos(c *command.Call) error {
	s, err := parseSearch(c.Args[3:])
	if err != nil {
		return err
	}
	e, err := c.Tx.Read(c.Args[1], store.List)
	if err != nil {
		return err
	}
	from, rank := direction(s.rank)
	mark, last := c.Reply.Len(), list.Of(e).Len()-1
	passed, found := 0, 0
	for element := range list.Of(e).From(from) {
		if bytes.Equal(element, c.Args[2]) {
			if rank--; rank <= 0 {
				c.Reply.Int(byEnd(from, passed, last-passed))
				found++
			}
		}
		if passed++; passed == s.maxLen || found == allIfZero(s.count) {
			break
		}
	}
	if s.wantsArray {
		c.Reply.Before(mark, func() { c.Reply.Array(found) })
	} else if found == 0 {
		c.Reply.Null()
	}
	return nil
}
