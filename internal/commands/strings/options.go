package strings

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
)

type flag uint8

const (
	flagNX flag = 1 << iota
	flagXX
	flagGet
	flagKeepTTL
	flagPersist
	flagCompare // IFEQ and its relatives
)

// options is the grammar that SET, MSETEX and GETEX share. An option may be
// repeated, and then its last value counts.
type options struct {
	flags      flag
	timing     command.Timing
	time       []byte
	comparison comparison
	operand    []byte
}

func (o *options) has(f flag) bool { return o.flags&f != 0 }

// parse accepts the timings and the allowed flags.
func (o *options) parse(args [][]byte, allowed flag) error {
	for len(args) > 0 {
		if len(args) > 1 && o.takeValue(args[0], args[1]) {
			args = args[2:]
		} else if o.takeFlag(args[0]) {
			args = args[1:]
		} else {
			return command.ErrSyntax
		}
	}
	if o.has(^allowed) || o.has(flagNX) && o.has(flagXX) || o.timing != 0 && o.has(flagKeepTTL|flagPersist) {
		return command.ErrSyntax
	}
	return nil
}

func (o *options) takeValue(word, value []byte) bool {
	if timing := command.ParseTiming(word); timing != 0 && (o.timing == 0 || o.timing == timing) {
		o.timing, o.time = timing, value
		return true
	}
	// Redis refuses NX and XX before a comparison, but not after one.
	how := parseComparison(word)
	if how == 0 || o.has(flagNX|flagXX) || o.has(flagCompare) && o.comparison != how {
		return false
	}
	o.flags, o.comparison, o.operand = o.flags|flagCompare, how, value
	return true
}

func (o *options) takeFlag(word []byte) bool {
	switch {
	case command.Is(word, "nx"):
		o.flags |= flagNX
	case command.Is(word, "xx"):
		o.flags |= flagXX
	case command.Is(word, "get"):
		o.flags |= flagGet
	case command.Is(word, "keepttl"):
		o.flags |= flagKeepTTL
	case command.Is(word, "persist"):
		o.flags |= flagPersist
	default:
		return false
	}
	return true
}

// deadlineMs returns the deadline as Entry.SetString takes it, though it may have passed.
func (o *options) deadlineMs(c *command.Call, name string) (int64, error) {
	switch {
	case o.timing != 0:
		return c.DeadlineMs(o.timing, o.time, 1, name)
	case o.has(flagKeepTTL):
		return store.KeepDeadline, nil
	}
	return 0, nil
}

// admits reports whether NX and XX let a key be written.
func (o *options) admits(e *store.Entry) bool {
	if e.Exists() {
		return !o.has(flagNX)
	}
	return !o.has(flagXX)
}
