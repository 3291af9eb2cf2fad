package streams

import (
	"math"

	"github.com/quoitdb/quoit/internal/command"
)

func xlen(c *command.Call) error {
	_, s, err := read(c, c.Args[1])
	if s == nil {
		c.Reply.Int(0)
	} else {
		c.Reply.Int(s.Len())
	}
	return err
}

func xrange(c *command.Call) error { return readRange(c, c.Args[2], c.Args[3], false) }

func xrevRange(c *command.Call) error { return readRange(c, c.Args[3], c.Args[2], true) }

func readRange(c *command.Call, startArg, endArg []byte, reverse bool) error {
	start, end, err := parseInterval(startArg, endArg)
	if err != nil {
		return err
	}
	count := int64(math.MaxInt64)
	for options := c.Args[4:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !command.Is(options[0], "count") {
			return command.ErrSyntax
		}
		if count, err = command.Int(options[1]); err != nil {
			return err
		}
	}
	_, s, err := read(c, c.Args[1])
	switch {
	case s == nil:
		c.Reply.Array(0)
	case count <= 0:
		c.Reply.NullArray()
	default:
		writeRange(c, s, start, end, int(count), reverse)
	}
	return err
}
