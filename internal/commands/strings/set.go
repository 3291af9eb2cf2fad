package strings

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

func set(c *command.Call) error {
	if len(c.Args) != 3 {
		return setWithOptions(c)
	}
	c.Tx.Overwrite(c.Args[1], eventSet).SetString(c.Args[2], 0)
	c.Reply.OK()
	return nil
}

func setWithOptions(c *command.Call) error {
	var o options
	if err := o.parse(c.Args[3:], flagNX|flagXX|flagGet|flagKeepTTL|flagCompare); err != nil {
		return err
	}
	deadlineMs, err := o.deadlineMs(c, spec.Set.Name)
	if err == nil && o.has(flagGet) {
		err = get(c)
	}
	if err != nil {
		return err
	}
	e := c.Tx.Overwrite(c.Args[1], eventSet)
	admitted := o.admits(e)
	if admitted && o.has(flagCompare) {
		if admitted, err = o.comparison.admits(e, o.operand); err != nil {
			return err
		}
	}
	if admitted {
		applySet(c, e, &o, deadlineMs)
	}
	switch {
	case o.has(flagGet):
	case admitted:
		c.Reply.OK()
	default:
		c.Reply.Null()
	}
	return nil
}

func applySet(c *command.Call, e *store.Entry, o *options, deadlineMs int64) {
	value := c.Args[2]
	if o.timing != 0 && c.Passed(deadlineMs) {
		if e.Exists() {
			e.Expire()
			c.RewriteAsDel(e.Name())
		}
		return
	}
	e.SetString(value, deadlineMs)
	switch {
	case !c.Tx.Journaling() || o.timing == command.PXAT:
	case o.timing != 0:
		rewriteAsSet(c, value, deadlineMs)
	case o.has(flagGet):
		c.Rewrite(withoutGet(c.Args)...)
	}
}

// withoutGet copies the arguments of a valid SET that has no timing, but for GET.
func withoutGet(args [][]byte) [][]byte {
	kept := append(make([][]byte, 0, len(args)), args[:3]...)
	for i := 3; i < len(args); i++ {
		if parseComparison(args[i]) != 0 {
			kept = append(kept, args[i], args[i+1])
			i++
		} else if !command.Is(args[i], "get") {
			kept = append(kept, args[i])
		}
	}
	return kept
}

// rewriteAsSet journals what Entry.SetString did to the call's key.
func rewriteAsSet(c *command.Call, value []byte, deadlineMs int64) {
	if !c.Tx.Journaling() {
		return
	}
	name, key := []byte("SET"), c.Args[1]
	switch deadlineMs {
	case 0:
		c.Rewrite(name, key, value)
	case store.KeepDeadline:
		c.Rewrite(name, key, value, []byte("KEEPTTL"))
	default:
		var digits [20]byte
		c.Rewrite(name, key, value, []byte("PXAT"), strconv.AppendInt(digits[:0], deadlineMs, 10))
	}
}

func setNX(c *command.Call) error {
	e := c.Tx.Overwrite(c.Args[1], eventSet)
	c.Reply.Flag(!e.Exists())
	if !e.Exists() {
		e.SetString(c.Args[2], 0)
	}
	return nil
}

// setFor returns the handler of SETEX or PSETEX.
func setFor(timing command.Timing, name string) command.Handler {
	return func(c *command.Call) error {
		deadlineMs, err := c.DeadlineMs(timing, c.Args[2], 1, name)
		if err != nil {
			return err
		}
		c.Tx.Overwrite(c.Args[1], eventSet).SetString(c.Args[3], deadlineMs)
		rewriteAsSet(c, c.Args[3], deadlineMs)
		c.Reply.OK()
		return nil
	}
}

func getSet(c *command.Call) error {
	if err := get(c); err != nil {
		return err
	}
	c.Tx.Overwrite(c.Args[1], eventSet).SetString(c.Args[2], 0)
	rewriteAsSet(c, c.Args[2], 0)
	return nil
}
