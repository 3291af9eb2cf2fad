package keys

import (
	"bytes"
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
)

// condition is the options of EXPIRE and its relatives.
type condition struct{ nx, xx, gt, lt bool }

func parseCondition(args [][]byte) (cond condition, err error) {
	for _, arg := range args {
		switch {
		case command.Is(arg, "nx"):
			cond.nx = true
		case command.Is(arg, "xx"):
			cond.xx = true
		case command.Is(arg, "gt"):
			cond.gt = true
		case command.Is(arg, "lt"):
			cond.lt = true
		default:
			quoted, _, _ := bytes.Cut(arg, []byte{0})
			return cond, command.Errorf("ERR Unsupported option %s", bytes.TrimRight(quoted, "\r\n"))
		}
	}
	switch {
	case cond.nx && (cond.xx || cond.gt || cond.lt):
		err = command.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case cond.gt && cond.lt:
		err = command.Error("ERR GT and LT options at the same time are not compatible")
	}
	return cond, err
}

// admits reports whether a deadline may replace the old one. None is later than any.
func (cond condition) admits(oldMs, deadlineMs int64) bool {
	if oldMs == 0 {
		return !cond.xx && !cond.gt
	}
	return !cond.nx && (!cond.gt || deadlineMs > oldMs) && (!cond.lt || deadlineMs < oldMs)
}

// expire returns the handler of EXPIRE, PEXPIRE, EXPIREAT or PEXPIREAT.
func expire(timing command.Timing, name string) command.Handler {
	return func(c *command.Call) error {
		cond, err := parseCondition(c.Args[3:])
		if err != nil {
			return err
		}
		deadlineMs, err := c.DeadlineMs(timing, c.Args[2], math.MinInt64, name)
		if err != nil {
			return err
		}
		e := c.Tx.Overwrite(c.Args[1], store.EventExpire)
		admitted := e.Exists() && cond.admits(e.DeadlineMs(), deadlineMs)
		switch {
		case !admitted:
		case c.Passed(deadlineMs):
			e.Delete()
			c.RewriteAsDel(c.Args[1])
		default:
			e.SetDeadline(deadlineMs)
			rewriteAsPExpireAt(c, deadlineMs)
		}
		c.Reply.Flag(admitted)
		return nil
	}
}

func rewriteAsPExpireAt(c *command.Call, deadlineMs int64) {
	if c.Tx.Journaling() {
		var digits [20]byte
		args := [][]byte{[]byte("PEXPIREAT"), c.Args[1], strconv.AppendInt(digits[:0], deadlineMs, 10)}
		c.Rewrite(append(args, c.Args[3:]...)...)
	}
}

// readDeadline returns the handler of TTL, PTTL, EXPIRETIME or PEXPIRETIME.
func readDeadline(timing command.Timing) command.Handler {
	const missing, untimed = -2, -1
	unitMs := uint64(timing.UnitMs())
	return func(c *command.Call) error {
		e := inspect(c.Tx, c.Args[1])
		switch ms := e.DeadlineMs(); {
		case !e.Exists():
			c.Reply.Int(missing)
		case ms == 0:
			c.Reply.Int(untimed)
		default:
			if timing.IsRelative() {
				ms -= c.Tx.NowMs()
			}
			c.Reply.Int64(int64((uint64(ms) + unitMs/2) / unitMs))
		}
		return nil
	}
}

func persist(c *command.Call) error {
	e := c.Tx.Overwrite(c.Args[1], store.EventPersist)
	timed := e.DeadlineMs() != 0
	if timed {
		e.SetDeadline(0)
	}
	c.Reply.Flag(timed)
	return nil
}
