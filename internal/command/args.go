package command

import (
	"math"

	"github.com/quoitdb/quoit/internal/number"
)

func fold(c byte) byte {
	if c-'A' <= 'Z'-'A' {
		return c + 'a' - 'A'
	}
	return c
}

// Is reports whether an argument is the given lower-case word, in any case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if fold(c) != word[i] {
			return false
		}
	}
	return true
}

// Int reads an integer.
func Int(arg []byte) (int64, error) {
	n, ok := number.ParseInt(arg)
	if !ok {
		return 0, ErrNotInteger
	}
	return n, nil
}

// IntBetween reads an integer from low to high, inclusive.
func IntBetween(arg []byte, low, high int64) (int64, error) {
	n, err := Int(arg)
	if err == nil && (n < low || n > high) {
		return 0, Errorf("ERR value is out of range, value must between %d and %d", low, high)
	}
	return n, err
}

// AtLeast reads an integer of low or more, and refuses anything else with problem.
func AtLeast(arg []byte, low int64, problem Error) (int, error) {
	n, ok := number.ParseInt(arg)
	if !ok || n < low {
		return 0, problem
	}
	return int(n), nil
}

// Float reads a floating-point number, which may be infinite.
func Float(arg []byte) (float64, error) {
	f, ok := number.ParseFloat(arg)
	if !ok {
		return 0, ErrNotFloat
	}
	return f, nil
}

// DB reads the number of a database.
func (c *Call) DB(arg []byte) (int, error) {
	id, err := IntBetween(arg, math.MinInt32, math.MaxInt32)
	if err == nil && (id < 0 || int(id) >= c.Tx.Databases()) {
		return 0, ErrNoSuchDB
	}
	return int(id), err
}

// TimeoutMs reads a blocking command's timeout, given in seconds.
func (c *Call) TimeoutMs(arg []byte) (int64, error) {
	seconds, ok := number.ParseFloat(arg)
	ms := math.Ceil(seconds * 1000)
	switch {
	case !ok:
		return 0, Error("ERR timeout is not a float or out of range")
	case ms < 0:
		return 0, Error("ERR timeout is negative")
	case ms >= float64(math.MaxInt64-c.Tx.NowMs()):
		return 0, Error("ERR timeout is out of range")
	}
	return int64(ms), nil
}

// Span turns inclusive indexes, which count from the end if negative, into the
// first position and the length of the part of n elements that they cover.
func Span(start, stop int64, n int) (first, count int) {
	if start < 0 {
		start = max(start+int64(n), 0)
	}
	if stop < 0 {
		stop += int64(n)
	}
	if stop = min(stop, int64(n)-1); start > stop {
		return 0, 0
	}
	return int(start), int(stop - start + 1)
}

// MultiPop is the arguments that LMPOP and ZMPOP share.
type MultiPop struct {
	Keys [][]byte
	// Second is true if the second of the two ends was named.
	Second bool
	Count  int
}

// ParseMultiPop reads "numkeys key... first|second [COUNT count]".
func ParseMultiPop(args [][]byte, first, second string) (MultiPop, error) {
	numKeys, err := AtLeast(args[0], 1, "ERR numkeys should be greater than 0")
	if err != nil {
		return MultiPop{}, err
	}
	if numKeys > len(args)-2 {
		return MultiPop{}, ErrSyntax
	}
	end, rest := args[1+numKeys], args[2+numKeys:]
	pop := MultiPop{Keys: args[1 : 1+numKeys], Second: Is(end, second), Count: 1}
	if !pop.Second && !Is(end, first) {
		return pop, ErrSyntax
	}
	if len(rest) >= 2 && Is(rest[0], "count") {
		if pop.Count, err = AtLeast(rest[1], 1, "ERR count should be greater than 0"); err != nil {
			return pop, err
		}
		rest = rest[2:]
	}
	if len(rest) > 0 {
		return pop, ErrSyntax
	}
	return pop, nil
}

// WholeTimeoutMs reads a timeout in whole milliseconds, where 0 is none.
func (c *Call) WholeTimeoutMs(arg []byte) (int64, error) {
	switch ms, ok := number.ParseInt(arg); {
	case !ok:
		return 0, Error("ERR timeout is not an integer or out of range")
	case ms < 0:
		return 0, Error("ERR timeout is negative")
	case ms > math.MaxInt64-c.Tx.NowMs():
		return 0, Error("ERR timeout is out of range")
	default:
		return ms, nil
	}
}
