package lists

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/list"
)

func lMove(c *command.Call) error {
	from, to, err := parseEnds(c)
	if err != nil {
		return err
	}
	return moveOrNull(c, from, to)
}

func rPopLPush(c *command.Call) error { return moveOrNull(c, list.Back, list.Front) }

func bLMove(c *command.Call) error {
	from, to, err := parseEnds(c)
	if err != nil {
		return err
	}
	return moveOrBlock(c, from, to, []byte("LMOVE"), c.Args[1], c.Args[2], c.Args[3], c.Args[4])
}

func bRPopLPush(c *command.Call) error {
	return moveOrBlock(c, list.Back, list.Front, []byte("RPOPLPUSH"), c.Args[1], c.Args[2])
}

// parseEnds reads the two words that follow the keys.
func parseEnds(c *command.Call) (from, to list.End, err error) {
	var ends [2]list.End
	for i, arg := range c.Args[3:5] {
		if command.Is(arg, "right") {
			ends[i] = list.Back
		} else if !command.Is(arg, "left") {
			return 0, 0, command.ErrSyntax
		}
	}
	return ends[0], ends[1], nil
}

func moveOrNull(c *command.Call, from, to list.End) error {
	if moved, err := move(c, from, to); moved || err != nil {
		return err
	}
	c.Reply.Null()
	return nil
}

// moveOrBlock journals a move as the given plain command.
func moveOrBlock(c *command.Call, from, to list.End, plain ...[]byte) error {
	timeoutMs, err := c.TimeoutMs(c.Args[len(c.Args)-1])
	if err != nil {
		return err
	}
	moved, err := move(c, from, to)
	switch {
	case err != nil:
		return err
	case moved:
		c.Rewrite(plain...)
	case c.MayBlock:
		return c.Block(command.Wait{Keys: c.Args[1:2], Kind: store.List, TimeoutMs: timeoutMs})
	default:
		c.Reply.Null() // unlike a timeout, which gets a null array
	}
	return nil
}

// move replies and reports true, unless the source is missing. It pushes before
// it pops: that is the order of Redis's events, and a list that is both source
// and destination is never empty, and so keeps its deadline.
func move(c *command.Call, from, to list.End) (moved bool, err error) {
	source, err := c.Tx.Write(c.Args[1], store.List, popEvent(from))
	if err != nil || !source.Exists() {
		return false, err
	}
	l := list.Of(source)
	if bytes.Equal(c.Args[1], c.Args[2]) {
		source.Writable(pushEvent(to))
		l.Duplicate(from, to)
		source.Writable(popEvent(from))
	} else {
		destination, err := c.Tx.Write(c.Args[2], store.List, pushEvent(to))
		if err != nil {
			return false, err
		}
		list.Of(destination).Push(to, l.Peek(from))
	}
	popOne(c, l, from)
	return true, nil
}
