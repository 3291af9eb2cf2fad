package sets

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/set"
)

func add(c *command.Call) error    { return changeEach(c, "sadd", set.Set.Add) }
func remove(c *command.Call) error { return changeEach(c, "srem", set.Set.Remove) }

// changeEach applies a change for each member named, and replies with how many took effect.
func changeEach(c *command.Call, event store.Event, change func(set.Set, []byte) bool) error {
	s, err := write(c, c.Args[1], event)
	if err != nil {
		return err
	}
	changed := 0
	for _, member := range c.Args[2:] {
		if change(s, member) {
			changed++
		}
		c.Tx.Step()
	}
	c.Reply.Int(changed)
	return nil
}

func move(c *command.Call) error {
	from, to, member := c.Args[1], c.Args[2], c.Args[3]
	source, err := write(c, from, "srem")
	if err != nil {
		return err
	}
	// A missing source hides the destination's type.
	if source.Len() == 0 || bytes.Equal(from, to) {
		c.Reply.Flag(source.Has(member))
		return nil
	}
	destination, err := write(c, to, "sadd")
	if err != nil {
		return err
	}
	moved := source.Remove(member)
	if moved {
		destination.Add(member)
	}
	c.Reply.Flag(moved)
	return nil
}

func card(c *command.Call) error {
	s, err := read(c)
	if err != nil {
		return err
	}
	c.Reply.Int(s.Len())
	return nil
}

func isMember(c *command.Call) error {
	s, err := read(c)
	if err != nil {
		return err
	}
	c.Reply.Flag(s.Has(c.Args[2]))
	return nil
}

func areMembers(c *command.Call) error {
	s, err := read(c)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		c.Reply.Flag(s.Has(member))
		c.Tx.Step()
	}
	return nil
}

func members(c *command.Call) error {
	s, err := read(c)
	if err != nil {
		return err
	}
	replyMembers(c, s)
	return nil
}

func replyMembers(c *command.Call, s set.Set) {
	c.Reply.Set(s.Len())
	// All would allocate room to spell integers out.
	if ints := s.Ints(); ints != nil {
		for rank := range ints.Len() {
			c.Reply.BulkInt(ints.At(rank))
			c.Tx.Step()
		}
		return
	}
	for member := range s.All() {
		c.Reply.Bulk(member)
	}
}

func scan(c *command.Call) error {
	cursor, err := command.ParseCursor(c.Args[2])
	if err != nil {
		return err
	}
	s, err := read(c)
	if err != nil {
		return err
	}
	// Redis does not look at the options if the key is missing.
	var options command.Scan
	if s.Len() > 0 {
		if options, err = command.ParseScan(c.Args[3:], store.Set); err != nil {
			return err
		}
	}
	c.ScanReply(func() (next uint64, items int) {
		next = s.Scan(cursor, options.Count, func(member []byte) {
			if options.Matches(member) {
				c.Reply.Bulk(member)
				items++
			}
		})
		return next, items
	})
	return nil
}
