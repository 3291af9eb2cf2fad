package strings

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

func get(c *command.Call) error {
	value, found, err := c.Tx.LookupString(c.Args[1])
	if found {
		c.Reply.Bulk(value)
	} else if err == nil {
		c.Reply.Null()
	}
	return err
}

// replyWithValue answers as GET does, and leaves the key open.
func replyWithValue(c *command.Call) (*store.Entry, error) {
	e, err := c.Tx.Read(c.Args[1], store.String)
	if err == nil {
		c.Reply.BulkOrNull(e.Bytes(), e.Exists())
	}
	return e, err
}

// remove deletes a key however it was opened, and journals that as DEL.
func remove(c *command.Call, e *store.Entry) {
	if e.Exists() {
		e.Writable(store.EventDel)
		e.Delete()
		c.RewriteAsDel(e.Name())
	}
}

func getDel(c *command.Call) error {
	e, err := replyWithValue(c)
	if err == nil {
		remove(c, e)
	}
	return err
}

func getEx(c *command.Call) error {
	var o options
	if err := o.parse(c.Args[2:], flagPersist); err != nil {
		return err
	}
	e, err := replyWithValue(c)
	if err != nil || !e.Exists() {
		return err
	}
	deadlineMs, err := o.deadlineMs(c, spec.GetEx.Name)
	switch {
	case err != nil:
		return err
	case o.timing != 0 && c.Passed(deadlineMs):
		remove(c, e)
	case o.timing != 0:
		e.Writable(store.EventExpire)
		e.SetDeadline(deadlineMs)
		var digits [20]byte
		c.Rewrite([]byte("PEXPIREAT"), c.Args[1], strconv.AppendInt(digits[:0], deadlineMs, 10))
	case o.has(flagPersist) && e.DeadlineMs() != 0:
		e.Writable(store.EventPersist)
		e.SetDeadline(0)
		c.Rewrite([]byte("PERSIST"), c.Args[1])
	}
	return nil
}

func strLen(c *command.Call) error {
	value, _, err := c.Tx.LookupString(c.Args[1])
	c.Reply.Int(len(value))
	return err
}
