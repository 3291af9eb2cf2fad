package zsets

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const (
	errNewAndExisting command.Error = "ERR XX and NX options at the same time are not compatible"
	errComparisons    command.Error = "ERR GT, LT, and/or NX options at the same time are not compatible"
	errManyIncrements command.Error = "ERR INCR option supports a single increment-element pair"
	errNotANumber     command.Error = "ERR resulting score is not a number (NaN)"
)

// addition is the arguments of ZADD or ZINCRBY.
type addition struct {
	mode         zset.Mode
	countUpdates bool
	// pairs holds a score and a member, once or more.
	pairs [][]byte
}

// option takes in an argument if it is an option.
func (a *addition) option(arg []byte) bool {
	switch {
	case len(arg) == 0 || arg[0] <= '9': // most scores
		return false
	case command.Is(arg, "nx"):
		a.mode |= zset.OnlyNew
	case command.Is(arg, "xx"):
		a.mode |= zset.OnlyExisting
	case command.Is(arg, "gt"):
		a.mode |= zset.OnlyGreater
	case command.Is(arg, "lt"):
		a.mode |= zset.OnlyLess
	case command.Is(arg, "incr"):
		a.mode |= zset.Increment
	case command.Is(arg, "ch"):
		a.countUpdates = true
	default:
		return false
	}
	return true
}

func (a *addition) parse(args [][]byte) error {
	for len(args) > 0 && a.option(args[0]) {
		args = args[1:]
	}
	a.pairs = args
	exclusive := a.mode & (zset.OnlyNew | zset.OnlyGreater | zset.OnlyLess)
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return command.ErrSyntax
	case a.mode&zset.OnlyNew != 0 && a.mode&zset.OnlyExisting != 0:
		return errNewAndExisting
	case exclusive&(exclusive-1) != 0:
		return errComparisons
	case a.mode&zset.Increment != 0 && len(args) > 2:
		return errManyIncrements
	}
	return nil
}

// add serves ZADD, and ZINCRBY, which Redis reads as ZADD with INCR.
func add(mode zset.Mode) command.Handler {
	return func(c *command.Call) error {
		a := addition{mode: mode}
		if err := a.parse(c.Args[2:]); err != nil {
			return err
		}
		if a.mode&zset.Increment != 0 {
			return a.increment(c)
		}
		return a.assign(c)
	}
}

func (a *addition) assign(c *command.Call) error {
	scores := make([]float64, 0, 8) // on the stack, for most calls
	for i := 0; i < len(a.pairs); i += 2 {
		score, err := command.Float(a.pairs[i])
		if err != nil {
			return err
		}
		scores = append(scores, score)
	}
	z, err := write(c, c.Args[1], "zadd")
	if err != nil {
		return err
	}
	count := 0
	for i, score := range scores {
		_, outcome := z.Add(a.pairs[2*i+1], score, a.mode)
		if outcome == zset.Added || outcome == zset.Updated && a.countUpdates {
			count++
		}
		c.Tx.Step()
	}
	c.Reply.Int(count)
	return nil
}

func (a *addition) increment(c *command.Call) error {
	by, err := command.Float(a.pairs[0])
	if err != nil {
		return err
	}
	z, err := write(c, c.Args[1], "zincr")
	if err != nil {
		return err
	}
	switch score, outcome := z.Add(a.pairs[1], by, a.mode); outcome {
	case zset.NotANumber:
		return errNotANumber
	case zset.Refused:
		c.Reply.Null()
	default:
		c.Reply.Double(score)
	}
	return nil
}

func remove(c *command.Call) error {
	z, err := write(c, c.Args[1], "zrem")
	if err != nil {
		return err
	}
	count := 0
	for _, member := range c.Args[2:] {
		if z.Remove(member) {
			count++
		}
		c.Tx.Step()
	}
	c.Reply.Int(count)
	return nil
}
