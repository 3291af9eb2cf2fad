package sets

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/set"
)

// popBatch is the most members that one journalled SREM carries, as in Redis.
const popBatch = 1024

func randMember(c *command.Call) error {
	if len(c.Args) > 2 {
		return randMembers(c)
	}
	s, err := read(c)
	switch {
	case err != nil:
		return err
	case s.Len() == 0:
		c.Reply.Null()
	default:
		var room set.Digits
		c.Reply.Bulk(s.At(s.Random(), &room))
	}
	return nil
}

func randMembers(c *command.Call) error {
	if len(c.Args) > 3 {
		return command.ErrSyntax
	}
	sample, err := command.ParseSample(c.Args[2:], "")
	if err != nil {
		return err
	}
	s, err := read(c)
	if err != nil {
		return err
	}
	c.SampleReply(sample, s.Len())
	var room set.Digits
	for position := range command.Choose(c, sample, s.Len(), s.Positions(), s.Drawer()) {
		c.Reply.Bulk(s.At(position, &room))
	}
	return nil
}

func pop(c *command.Call) error {
	if len(c.Args) > 2 {
		return popMany(c)
	}
	s, err := write(c, c.Args[1], "spop")
	switch {
	case err != nil:
		return err
	case s.Len() == 0:
		c.Reply.Null()
	default:
		var room set.Digits
		position := s.Random()
		member := s.At(position, &room)
		c.Reply.Bulk(member)
		c.Rewrite([]byte("SREM"), c.Args[1], member)
		s.RemoveAt(position)
	}
	return nil
}

func popMany(c *command.Call) error {
	if len(c.Args) > 3 {
		return command.ErrSyntax
	}
	count, err := command.AtLeast(c.Args[2], 0, command.ErrNotPositive)
	if err != nil {
		return err
	}
	e, err := c.Tx.Write(c.Args[1], store.Set, "spop")
	if err != nil {
		return err
	}
	s := set.Of(e)
	if e.Exists() && count >= s.Len() {
		replyMembers(c, s)
		e.Changed()
		e.Delete()
		c.Rewrite([]byte("DEL"), c.Args[1])
		return nil
	}
	count = min(count, s.Len())
	c.Reply.Set(count)
	for ; count > 0; count -= popBatch {
		popSome(c, s, min(count, popBatch))
	}
	return nil
}

// popSome replies with members as it removes them, and journals them as one SREM.
func popSome(c *command.Call, s set.Set, count int) {
	var room set.Digits
	rewritten := [][]byte{[]byte("SREM"), c.Args[1]}
	for range count {
		position := s.Random()
		member := s.At(position, &room)
		c.Reply.Bulk(member)
		if c.Tx.Journaling() {
			rewritten = append(rewritten, bytes.Clone(member))
		}
		s.RemoveAt(position)
		c.Tx.Step()
	}
	c.Rewrite(rewritten...)
}
