package strings

import (
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store"
)

func incr(c *command.Call) error { return add(c, 1) }
func decr(c *command.Call) error { return add(c, -1) }

func incrBy(c *command.Call) error {
	by, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	return add(c, by)
}

func decrBy(c *command.Call) error {
	by, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	if by == math.MinInt64 {
		return command.Error("ERR decrement would overflow")
	}
	return add(c, -by)
}

func add(c *command.Call, by int64) error {
	e, old, err := openInt(c)
	if err != nil {
		return err
	}
	sum, fits := addInts(old, by)
	if !fits {
		return command.ErrOverflow
	}
	var digits [20]byte
	e.SetString(strconv.AppendInt(digits[:0], sum, 10), store.KeepDeadline)
	c.Reply.Int64(sum)
	return nil
}

func addInts(a, b int64) (sum int64, fits bool) { return a + b, (a+b < a) == (b < 0) }

// openInt opens the call's key as a counter, which is 0 if it is missing.
func openInt(c *command.Call) (e *store.Entry, n int64, err error) {
	if e, err = c.Tx.Write(c.Args[1], store.String, eventIncrBy); err == nil && e.Exists() {
		n, err = command.Int(e.Bytes())
	}
	return e, n, err
}

// openLong is openInt for a decimal number.
func openLong(c *command.Call) (e *store.Entry, x number.Long, err error) {
	if e, err = c.Tx.Write(c.Args[1], store.String, eventIncrByFloat); err == nil && e.Exists() {
		x, err = parseLong(e.Bytes())
	}
	return e, x, err
}

func parseLong(text []byte) (number.Long, error) {
	x, ok := number.ParseLong(text)
	if !ok {
		return x, command.ErrNotFloat
	}
	return x, nil
}

func incrByFloat(c *command.Call) error {
	e, old, err := openLong(c)
	if err != nil {
		return err
	}
	by, err := parseLong(c.Args[2])
	if err != nil {
		return err
	}
	sum := old.Add(by)
	if sum.IsInf() {
		return command.Error("ERR increment would produce NaN or Infinity")
	}
	var digits [48]byte
	text := sum.Append(digits[:0])
	e.SetString(text, store.KeepDeadline)
	rewriteAsSet(c, text, store.KeepDeadline)
	c.Reply.Bulk(text)
	return nil
}
