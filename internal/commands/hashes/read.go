package hashes

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
)

// lookUp reads the field that follows the call's key.
func lookUp(c *command.Call) (value []byte, found bool, err error) {
	h, err := read(c)
	if err == nil {
		value, found = h.Get(c.Args[2])
	}
	return value, found, err
}

func get(c *command.Call) error {
	value, found, err := lookUp(c)
	c.Reply.BulkOrNull(value, found)
	return err
}

func exists(c *command.Call) error {
	_, found, err := lookUp(c)
	c.Reply.Flag(found)
	return err
}

func strLen(c *command.Call) error {
	value, _, err := lookUp(c)
	c.Reply.Int(len(value))
	return err
}

func multiGet(c *command.Call) error {
	h, err := read(c)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, field := range c.Args[2:] {
		c.Reply.BulkOrNull(h.Get(field))
		c.Tx.Step()
	}
	return nil
}

func length(c *command.Call) error {
	h, err := read(c)
	if err != nil {
		return err
	}
	c.Reply.Int(h.Len())
	return nil
}

func getAll(c *command.Call) error { return list(c, true, true) }
func keys(c *command.Call) error   { return list(c, true, false) }
func values(c *command.Call) error { return list(c, false, true) }

func list(c *command.Call, withFields, withValues bool) error {
	h, err := readWhole(c)
	if err != nil {
		return err
	}
	if withFields && withValues {
		c.Reply.Map(h.Len())
	} else {
		c.Reply.Array(h.Len())
	}
	for field, value := range h.All() {
		if withFields {
			c.Reply.Bulk(field)
		}
		if withValues {
			c.Reply.Bulk(value)
		}
	}
	return nil
}

func randField(c *command.Call) error {
	if len(c.Args) > 2 {
		return randFields(c)
	}
	h, err := readWhole(c)
	switch {
	case err != nil:
		return err
	case h.Len() == 0:
		c.Reply.Null()
	default:
		field, _ := h.At(h.Random())
		c.Reply.Bulk(field)
	}
	return nil
}

func randFields(c *command.Call) error {
	sample, err := command.ParseSample(c.Args[2:], "withvalues")
	if err != nil {
		return err
	}
	h, err := readWhole(c)
	if err != nil {
		return err
	}
	size := h.Len()
	c.SampleReply(sample, size)
	for position := range command.Choose(c, sample, size, h.Positions(), h.Drawer()) {
		field, value := h.At(position)
		if sample.WithValues {
			c.Reply.Pair()
			c.Reply.Bulk(field)
			c.Reply.Bulk(value)
		} else {
			c.Reply.Bulk(field)
		}
	}
	return nil
}

func scan(c *command.Call) error {
	cursor, err := command.ParseCursor(c.Args[2])
	if err != nil {
		return err
	}
	e, err := c.Tx.Read(c.Args[1], store.Hash)
	if err != nil {
		return err
	}
	// Redis does not look at the options if the key is missing.
	var options command.Scan
	if e.Exists() {
		if options, err = command.ParseScan(c.Args[3:], store.Hash); err != nil {
			return err
		}
	}
	c.ScanReply(func() (next uint64, items int) {
		next = hash.Of(e).Scan(cursor, options.Count, func(field, value []byte) {
			if !options.Matches(field) {
				return
			}
			c.Reply.Bulk(field)
			if items++; !options.NoValues {
				c.Reply.Bulk(value)
				items++
			}
		})
		return next, items
	})
	return nil
}
