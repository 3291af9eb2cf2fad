// Package clock is a server's sense of time, which a test can stop and advance.
package clock

import (
	"sync/atomic"
	"time"
)

// Clock tells the time of day, by which keys expire, and the time elapsed, by
// which clients time out. Its methods are safe for concurrent use.
type Clock struct {
	start time.Time
	// stopped is the time of day before any Advance, or zero for the system's.
	stopped  time.Time
	advanced atomic.Int64
	shifted  atomic.Int64
}

// System returns a clock that follows the system's.
func System() *Clock { return &Clock{start: time.Now()} }

// Stopped returns a clock whose time of day moves only by Advance. Its elapsed
// time runs on, so that a client that waits still times out. The zero time gives
// the system's clock.
func Stopped(at time.Time) *Clock { return &Clock{start: time.Now(), stopped: at} }

// Now returns the time of day.
func (c *Clock) Now() time.Time {
	now := c.stopped
	if now.IsZero() {
		now = time.Now()
	}
	return now.Add(time.Duration(c.advanced.Load() + c.shifted.Load()))
}

// NowMs returns the time of day in Unix milliseconds.
func (c *Clock) NowMs() int64 { return c.Now().UnixMilli() }

// Elapsed returns the time since the clock was made. It never goes back.
func (c *Clock) Elapsed() time.Duration { return c.Real() + time.Duration(c.advanced.Load()) }

// Real is Elapsed without any Advance, for measuring how long work takes.
func (c *Clock) Real() time.Duration { return time.Since(c.start) }

// Advance moves the clock forward. A negative duration does nothing.
func (c *Clock) Advance(d time.Duration) { c.advanced.Add(int64(max(d, 0))) }

// Shift moves only the time of day, either way, as setting the system's clock does.
func (c *Clock) Shift(d time.Duration) { c.shifted.Add(int64(d)) }
