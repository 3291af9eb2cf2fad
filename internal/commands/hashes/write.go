package hashes

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
)

func set(c *command.Call) error {
	added, err := setPairs(c, "hset")
	c.Reply.Int(added)
	return err
}

func multiSet(c *command.Call) error {
	_, err := setPairs(c, "hmset")
	c.Reply.OK()
	return err
}

func setPairs(c *command.Call, name string) (added int, err error) {
	if len(c.Args)%2 != 0 {
		return 0, command.ErrArity(name)
	}
	h, err := write(c, "hset")
	if err != nil {
		return 0, err
	}
	h.DropExpiredAmong(c.Args[2:], 2)
	for i := 2; i < len(c.Args); i += 2 {
		if h.Set(c.Args[i], c.Args[i+1]) {
			added++
		}
		c.Tx.Step()
	}
	return added, nil
}

func setNX(c *command.Call) error {
	h, err := write(c, "hset")
	if err != nil {
		return err
	}
	place := h.Find(c.Args[2])
	if !place.Found {
		place.Set(c.Args[3])
	}
	c.Reply.Flag(!place.Found)
	return nil
}

func del(c *command.Call) error {
	h, err := write(c, "hdel")
	if err != nil {
		return err
	}
	h.DropExpiredAmong(c.Args[2:], 1)
	removed := 0
	for _, field := range c.Args[2:] {
		if h.Remove(field) {
			removed++
		}
		c.Tx.Step()
	}
	c.Reply.Int(removed)
	return nil
}

func getDel(c *command.Call) error {
	h, err := write(c, "hdel")
	if err != nil {
		return err
	}
	fields, err := parseFields(c.Args[2:])
	if err != nil {
		return err
	}
	h.DropExpiredAmong(fields, 1)
	changed := false
	c.Reply.Array(len(fields))
	for _, field := range fields {
		place := h.Find(field)
		c.Reply.BulkOrNull(place.Value, place.Found)
		changed = place.Remove() || changed
		c.Tx.Step()
	}
	if changed {
		rewriteAsDel(c, fields)
	}
	return nil
}

// rewriteAsDel journals the removal of fields.
func rewriteAsDel(c *command.Call, fields [][]byte) {
	if c.Tx.Journaling() {
		c.Rewrite(append([][]byte{[]byte("HDEL"), c.Args[1]}, fields...)...)
	}
}

func incrBy(c *command.Call) error {
	increment, err := command.Int(c.Args[3])
	if err != nil {
		return err
	}
	h, err := write(c, "hincrby")
	if err != nil {
		return err
	}
	place := h.Find(c.Args[2])
	var old int64
	if place.Found {
		var ok bool
		if old, ok = number.ParseInt(place.Value); !ok {
			return command.Error("ERR hash value is not an integer")
		}
	}
	sum := old + increment
	if (sum < old) != (increment < 0) {
		return command.ErrOverflow
	}
	var digits [20]byte
	place.Set(strconv.AppendInt(digits[:0], sum, 10))
	c.Reply.Int64(sum)
	return nil
}

func incrByFloat(c *command.Call) error {
	increment, ok := number.ParseLong(c.Args[3])
	if !ok {
		return command.ErrNotFloat
	}
	if increment.IsInf() {
		return command.Error("ERR value is NaN or Infinity")
	}
	h, err := write(c, "hincrbyfloat")
	if err != nil {
		return err
	}
	place := h.Find(c.Args[2])
	var old number.Long
	if place.Found {
		if old, ok = number.ParseLong(place.Value); !ok {
			return command.Error("ERR hash value is not a float")
		}
	}
	sum := old.Add(increment)
	if sum.IsInf() {
		return command.Error("ERR increment would produce NaN or Infinity")
	}
	var digits [64]byte
	text := sum.Append(digits[:0])
	place.Set(text)
	c.Reply.Bulk(text)
	c.Rewrite([]byte("HSETEX"), c.Args[1], []byte("KEEPTTL"), []byte("FIELDS"), []byte("1"), c.Args[2], text)
	return nil
}
