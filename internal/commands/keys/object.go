package keys

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// embeddedBytes is the most that a key and its string may add up to for Redis
// to keep them in one cache line.
const embeddedBytes = 41

// object returns the handler of a subcommand, given what it says of an existing key.
func object(describe func(*command.Call, *store.Entry) error) command.Handler {
	return func(c *command.Call) error {
		if e := inspectQuietly(c.Tx, c.Args[2]); e.Exists() {
			return describe(c, e)
		}
		c.Reply.Null()
		return nil
	}
}

func encoding(c *command.Call, e *store.Entry) error {
	c.Reply.BulkString(encodingOf(e))
	return nil
}

// encodingOf returns the name of the form that Redis would keep the value in.
func encodingOf(e *store.Entry) string {
	switch e.Kind() {
	case store.String:
		return stringEncoding(e.Name(), e.Bytes())
	case store.List:
		return list.Of(e).Encoding()
	case store.Set:
		return set.Of(e).Encoding()
	case store.ZSet:
		return zset.Of(e).Encoding()
	case store.Hash:
		return hash.Of(e).Encoding()
	default:
		return e.Kind().String()
	}
}

// stringEncoding goes by the content alone. Redis also says "raw" of any string
// that APPEND or SETRANGE has edited.
func stringEncoding(name, value []byte) string {
	if _, isInt := number.ParseInt(value); isInt {
		return "int"
	}
	if len(name)+len(value) <= embeddedBytes {
		return "embstr"
	}
	return "raw"
}

// refCount is always 1, since keys never share a value.
func refCount(c *command.Call, _ *store.Entry) error {
	c.Reply.Int(1)
	return nil
}

const switchingNote = " Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

func idleTime(c *command.Call, e *store.Entry) error {
	if c.Tx.Usage() == store.Frequency {
		return command.Error("ERR An LFU maxmemory policy is selected, idle time not tracked." + switchingNote)
	}
	c.Reply.Int(e.IdleSeconds())
	return nil
}

func frequency(c *command.Call, e *store.Entry) error {
	if c.Tx.Usage() != store.Frequency {
		return command.Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked." + switchingNote)
	}
	c.Reply.Int(e.Frequency())
	return nil
}
