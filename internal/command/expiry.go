package command

import "math"

// Timing is how an argument states a deadline. Zero is none.
type Timing uint8

// The timings, named for their options: seconds or milliseconds, from now or
// from the Unix epoch.
const (
	EX Timing = iota + 1
	PX
	EXAT
	PXAT
)

// ParseTiming returns the timing that an option names, or 0.
func ParseTiming(option []byte) Timing {
	switch {
	case Is(option, "ex"):
		return EX
	case Is(option, "px"):
		return PX
	case Is(option, "exat"):
		return EXAT
	case Is(option, "pxat"):
		return PXAT
	}
	return 0
}

// IsRelative reports whether the timing counts from now.
func (t Timing) IsRelative() bool { return t == EX || t == PX }

// UnitMs returns the length of the timing's unit.
func (t Timing) UnitMs() int64 {
	if t == EX || t == EXAT {
		return 1000
	}
	return 1
}

// DeadlineMs reads a time of at least low, and returns it in Unix milliseconds.
// The error for a time out of range quotes the command's name.
func (c *Call) DeadlineMs(t Timing, arg []byte, low int64, name string) (int64, error) {
	n, err := Int(arg)
	if err != nil {
		return 0, err
	}
	var fromMs int64
	if t.IsRelative() {
		fromMs = c.Tx.NowMs()
	}
	unitMs := t.UnitMs()
	if n < low || n < math.MinInt64/unitMs || n > (math.MaxInt64-fromMs)/unitMs {
		return 0, Errorf("ERR invalid expire time in '%s' command", name)
	}
	return fromMs + n*unitMs, nil
}

// Passed reports whether a new deadline is due already, so that the command
// deletes what it would have applied to.
func (c *Call) Passed(deadlineMs int64) bool { return deadlineMs <= c.Tx.ExpiryMs() }

// RewriteAsDel journals the deletion of a key.
func (c *Call) RewriteAsDel(key []byte) { c.Rewrite([]byte("DEL"), key) }
