package strings

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
)

// checkGrowth refuses to write size bytes at an offset if the string would be too long.
func checkGrowth(c *command.Call, offset int64, size int) error {
	if offset > int64(c.Tx.MaxStringBytes())-int64(size) {
		return command.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	return nil
}

func appendTo(c *command.Call) error {
	e, err := c.Tx.Write(c.Args[1], store.String, eventAppend)
	if err != nil {
		return err
	}
	return writeAt(c, e, int64(len(e.Bytes())), c.Args[2])
}

func setRange(c *command.Call) error {
	offset, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return command.Error("ERR offset is out of range")
	}
	e, err := c.Tx.Write(c.Args[1], store.String, eventSetRange)
	if err != nil {
		return err
	}
	if len(c.Args[3]) == 0 {
		c.Reply.Int(len(e.Bytes()))
		return nil
	}
	return writeAt(c, e, offset, c.Args[3])
}

// writeAt fills any gap before the offset with zeroes, and answers with the new length.
func writeAt(c *command.Call, e *store.Entry, offset int64, part []byte) error {
	if err := checkGrowth(c, offset, len(part)); err != nil {
		return err
	}
	at, size := int(offset), len(e.Bytes())
	value := e.Patch(at, len(part))
	clear(value[min(size, at):at])
	copy(value[at:], part)
	c.Reply.Int(len(value))
	return nil
}

func getRange(c *command.Call) error {
	start, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	end, err := command.Int(c.Args[3])
	if err != nil {
		return err
	}
	value, _, err := c.Tx.LookupString(c.Args[1])
	if err != nil {
		return err
	}
	// Unlike a list's range, one that ends before the string still takes its
	// first byte, unless it runs backwards.
	if start >= 0 || start <= end {
		end = max(end, -int64(len(value)))
	}
	first, count := command.Span(start, end, len(value))
	c.Reply.Bulk(value[first : first+count])
	return nil
}
