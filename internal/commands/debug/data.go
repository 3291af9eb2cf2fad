package debug

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
)

// object gives the fields that clients parse. A value has no address that lasts, and
// its size in memory stands in for its serialized length.
func (f *family) object(c *command.Call) error {
	e := c.Tx.Peek(c.Args[2])
	if !e.Exists() {
		return command.ErrNoSuchKey
	}
	encoding, err := f.encoding(*c)
	if err != nil {
		return err
	}
	idle := int64(e.IdleSeconds())
	c.Reply.Status(fmt.Sprintf("Value at:0x0 refcount:1 encoding:%s serializedlength:%d lru:%d lru_seconds_idle:%d",
		encoding, e.SizeBytes(), stats.LRUClock(c.Tx.NowMs()/1000-idle), idle))
	return nil
}

// encoding asks OBJECT ENCODING, whose key is in the same place.
func (f *family) encoding(c command.Call) ([]byte, error) {
	all := f.table.ByID()
	at := slices.IndexFunc(all, func(cmd *command.Command) bool { return cmd.Spec == &spec.ObjectEncoding })
	c.Reply = &resp.Writer{}
	if err := all[at].Handler(&c); err != nil {
		return nil, err
	}
	_, name, _ := bytes.Cut(c.Reply.Bytes(), []byte("\n"))
	return bytes.TrimSpace(name), nil
}

func populate(c *command.Call) error {
	count, err := command.AtLeast(c.Args[2], 0, command.ErrNotPositive)
	if err != nil {
		return err
	}
	prefix, size := []byte("key"), 0
	if len(c.Args) > 3 {
		prefix = c.Args[3]
	}
	if len(c.Args) > 4 {
		if size, err = command.AtLeast(c.Args[4], 0, command.ErrNotPositive); err != nil {
			return err
		}
	}
	if size > c.Tx.Limits().StringBytes {
		return command.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	for i := range count {
		key, value := fmt.Appendf(nil, "%s:%d", prefix, i), fmt.Appendf(nil, "value:%d", i)
		if size > 0 {
			value = append(value, make([]byte, size)...)[:size]
		}
		e := c.Tx.Overwrite(key, store.EventSilent)
		if !e.Exists() {
			e.SetString(value, 0)
			c.Rewrite([]byte("SET"), key, value)
		}
		c.Tx.Release(e)
	}
	c.Reply.OK()
	return nil
}
