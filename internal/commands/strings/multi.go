package strings

import (
	"math"
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

func mGet(c *command.Call) error {
	c.Reply.Array(len(c.Args) - 1)
	for _, key := range c.Args[1:] {
		value, found, _ := c.Tx.LookupString(key) // another type counts as missing
		c.Reply.BulkOrNull(value, found)
		c.Tx.Step()
	}
	return nil
}

func mSet(c *command.Call) error {
	pairs := c.Args[1:]
	if len(pairs)%2 != 0 {
		return command.ErrArity(spec.MSet.Name)
	}
	setAll(c, pairs, 0)
	c.Reply.OK()
	return nil
}

func mSetNX(c *command.Call) error {
	pairs := c.Args[1:]
	if len(pairs)%2 != 0 {
		return command.ErrArity(spec.MSetNX.Name)
	}
	admitted := admitsAll(c, pairs, &options{flags: flagNX})
	if admitted {
		setAll(c, pairs, 0)
	}
	c.Reply.Flag(admitted)
	return nil
}

func mSetEx(c *command.Call) error {
	numKeys, ok := number.ParseInt(c.Args[1])
	if !ok || numKeys < 1 || numKeys > math.MaxInt32 {
		return command.Error("ERR invalid numkeys value")
	}
	optionsAt := 2 + 2*int(numKeys)
	if optionsAt > len(c.Args) {
		return command.Error("ERR wrong number of key-value pairs")
	}
	var o options
	if err := o.parse(c.Args[optionsAt:], flagNX|flagXX|flagKeepTTL); err != nil {
		return err
	}
	deadlineMs, err := o.deadlineMs(c, spec.MSetEx.Name)
	if err != nil {
		return err
	}
	pairs := c.Args[2:optionsAt]
	admitted := !o.has(flagNX|flagXX) || admitsAll(c, pairs, &o)
	switch {
	case !admitted:
	case o.timing != 0 && c.Passed(deadlineMs):
		removeAll(c, pairs)
	default:
		setAll(c, pairs, deadlineMs)
		if o.timing.IsRelative() && c.Tx.Journaling() {
			c.Rewrite(withDeadline(c.Args, optionsAt, deadlineMs)...)
		}
	}
	c.Reply.Flag(admitted)
	return nil
}

// withDeadline copies valid arguments, turning each timing among the options into PXAT.
func withDeadline(args [][]byte, optionsAt int, deadlineMs int64) [][]byte {
	args = slices.Clone(args)
	for i := optionsAt; i < len(args); i++ {
		if command.ParseTiming(args[i]) != 0 {
			args[i], args[i+1] = []byte("PXAT"), strconv.AppendInt(nil, deadlineMs, 10)
		}
	}
	return args
}

func admitsAll(c *command.Call, pairs [][]byte, o *options) bool {
	for i := 0; i < len(pairs); i += 2 {
		e := c.Tx.Peek(pairs[i])
		if !o.admits(e) {
			return false
		}
		c.Tx.Release(e)
	}
	return true
}

func setAll(c *command.Call, pairs [][]byte, deadlineMs int64) {
	for i := 0; i < len(pairs); i += 2 {
		e := c.Tx.Overwrite(pairs[i], eventSet)
		if deadlineMs > 0 {
			e.Writable(store.EventSilent) // unlike SET, this reports the deadline first
		}
		if e.SetString(pairs[i+1], deadlineMs); deadlineMs > 0 {
			e.Report(eventSet)
		}
		c.Tx.Release(e)
	}
}

func removeAll(c *command.Call, pairs [][]byte) {
	for i := 0; i < len(pairs); i += 2 {
		e := c.Tx.Peek(pairs[i])
		remove(c, e)
		c.Tx.Release(e)
	}
}
