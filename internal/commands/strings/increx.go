package strings

import (
	"bytes"
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	errCrossedBounds command.Error = "ERR LBOUND can't be greater than UBOUND"
	// largestLong is the default bound of a decimal counter.
	largestLong = "0xf.fffffffffffffffp16380"
)

// increment is INCREX's options. Unlike SET's, none may be repeated.
type increment struct {
	hasAmount, isFloat bool
	byInt              int64
	byFloat            number.Long
	lower, upper       bound
	saturate           bool
	persist, enx       bool
	timing             command.Timing
	time               []byte
	deadlineMs         int64
}

// bound is kept as text until the counter's type is known.
type bound struct {
	given bool
	text  []byte
}

func incrEx(c *command.Call) error {
	inc := increment{byInt: 1}
	for args := c.Args[2:]; len(args) > 0; {
		if inc.takeFlag(args[0]) {
			args = args[1:]
			continue
		}
		if len(args) < 2 {
			return command.ErrSyntax
		}
		if err := inc.takeValue(args[0], args[1]); err != nil {
			return err
		}
		args = args[2:]
	}
	if inc.isFloat {
		return inc.addFloat(c)
	}
	return inc.addInt(c)
}

func (inc *increment) takeFlag(word []byte) bool {
	switch {
	case command.Is(word, "saturate") && !inc.saturate:
		inc.saturate = true
	case command.Is(word, "persist") && !inc.persist && !inc.enx && inc.timing == 0:
		inc.persist = true
	case command.Is(word, "enx") && !inc.persist && !inc.enx:
		inc.enx = true
	default:
		return false
	}
	return true
}

func (inc *increment) takeValue(word, value []byte) error {
	switch timing := command.ParseTiming(word); {
	case timing != 0 && inc.timing == 0 && !inc.persist:
		inc.timing, inc.time = timing, value
	case command.Is(word, "lbound") && !inc.lower.given:
		inc.lower = bound{true, value}
	case command.Is(word, "ubound") && !inc.upper.given:
		inc.upper = bound{true, value}
	case command.Is(word, "byint") && !inc.hasAmount:
		if inc.byInt, inc.hasAmount = number.ParseInt(value); !inc.hasAmount {
			return command.Error("ERR Increment is not an integer or out of range")
		}
	case command.Is(word, "byfloat") && !inc.hasAmount:
		if inc.byFloat, inc.hasAmount = number.ParseLong(value); !inc.hasAmount {
			return command.Error("ERR Increment is not a valid float")
		}
		if inc.isFloat = true; inc.byFloat.IsInf() {
			return command.Error("ERR BYFLOAT increment cannot be Infinity")
		}
	default:
		return command.ErrSyntax
	}
	return nil
}

// finishParsing follows the bounds, since Redis reports their errors first.
func (inc *increment) finishParsing(c *command.Call) (err error) {
	if inc.timing != 0 {
		inc.deadlineMs, err = c.DeadlineMs(inc.timing, inc.time, 1, spec.IncrEx.Name)
	} else if inc.enx {
		err = command.Error("ERR ENX flag requires an expiration")
	}
	return err
}

func (b bound) asInt(otherwise int64) (int64, bool) {
	if !b.given {
		return otherwise, true
	}
	return number.ParseInt(b.text)
}

func (b bound) asLong(otherwise string) (number.Long, bool) {
	if !b.given {
		return number.ParseLong([]byte(otherwise))
	}
	return number.ParseLong(b.text)
}

func (inc *increment) intBounds() (low, high int64, err error) {
	low, lowOK := inc.lower.asInt(math.MinInt64)
	high, highOK := inc.upper.asInt(math.MaxInt64)
	return low, high, boundsError(lowOK, highOK, low > high, "an integer or out of range")
}

func (inc *increment) floatBounds() (low, high number.Long, err error) {
	low, lowOK := inc.lower.asLong("-" + largestLong)
	high, highOK := inc.upper.asLong(largestLong)
	return low, high, boundsError(lowOK, highOK, low.Cmp(high) > 0, "a valid float")
}

func boundsError(lowOK, highOK, crossed bool, wanted string) error {
	switch {
	case !lowOK:
		return command.Error("ERR LBOUND is not " + wanted)
	case !highOK:
		return command.Error("ERR UBOUND is not " + wanted)
	case crossed:
		return errCrossedBounds
	}
	return nil
}

func (inc *increment) addInt(c *command.Call) error {
	low, high, err := inc.intBounds()
	if err == nil {
		err = inc.finishParsing(c)
	}
	if err != nil {
		return err
	}
	e, old, err := openInt(c)
	if err != nil {
		return err
	}
	sum, fits := addInts(old, inc.byInt)
	switch {
	case !fits && inc.byInt < 0:
		sum = math.MinInt64
	case !fits:
		sum = math.MaxInt64
	}
	result := min(max(sum, low), high)
	switch {
	case !inc.saturate && (!fits || result != sum):
		result = old
	case (result-old < 0) != (result < old):
		return command.Error("ERR applied increment would overflow")
	default:
		var digits [20]byte
		inc.save(c, e, strconv.AppendInt(digits[:0], result, 10))
	}
	c.Reply.Array(2)
	c.Reply.Int64(result)
	c.Reply.Int64(result - old)
	return nil
}

func (inc *increment) addFloat(c *command.Call) error {
	low, high, err := inc.floatBounds()
	if err == nil {
		err = inc.finishParsing(c)
	}
	if err != nil {
		return err
	}
	e, old, err := openLong(c)
	if err != nil {
		return err
	}
	if old.IsInf() {
		return command.Error("ERR value cannot be Infinity")
	}
	result, inBounds := old.Add(inc.byFloat), false
	switch {
	case result.Cmp(low) < 0:
		result = low
	case result.Cmp(high) > 0:
		result = high
	default:
		inBounds = !result.IsInf()
	}
	applied := result.Add(negate(e.Bytes()))
	switch {
	case !inc.saturate && !inBounds:
		result, applied = old, number.Long{}
	case applied.IsInf():
		return command.Error("ERR applied increment would be Infinity")
	default:
		inc.save(c, e, result.Append(nil))
	}
	c.Reply.Array(2)
	c.Reply.DoubleText(result.Append(nil))
	c.Reply.DoubleText(applied.Append(nil))
	return nil
}

// negate returns minus a counter, given its valid text or none.
func negate(text []byte) number.Long {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if !negative {
		digits = append([]byte("-"), bytes.TrimPrefix(text, []byte("+"))...)
	}
	x, _ := number.ParseLong(digits) // a lone sign gives 0
	return x
}

// save writes the counter's new text, and applies the options on its deadline.
func (inc *increment) save(c *command.Call, e *store.Entry, text []byte) {
	deadlineMs, timed := inc.deadlineMs, e.DeadlineMs() != 0
	switch {
	case inc.persist:
	case inc.timing == 0 || inc.enx && timed:
		deadlineMs = store.KeepDeadline
	case c.Passed(deadlineMs):
		remove(c, e)
		return
	}
	e.SetString(text, deadlineMs)
	if inc.persist && timed {
		e.Report(store.EventPersist)
	}
	rewriteAsSet(c, text, deadlineMs)
}
