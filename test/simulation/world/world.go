// Package world is simulated time, machines and a network. It knows nothing of what runs on them.
//
// Everything happens on one goroutine, in the order of its time and then of its scheduling, and
// all chance comes from one seed. So a seed always gives the same run, traced or not.
package world

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// World is one run.
type World struct {
	Rand    *rand.Rand
	Weather Weather

	now     time.Duration
	events  queue
	count   uint64 // of events scheduled
	hosts   []*Host
	trace   *strings.Builder // nil if there is none
	failure error
}

// New returns a world with no hosts.
func New(seed uint64, traced bool) *World {
	w := &World{Rand: rand.New(rand.NewPCG(seed, 0))}
	if traced {
		w.trace = &strings.Builder{}
	}
	return w
}

// Now is the true time, which no host can read.
func (w *World) Now() time.Duration { return w.now }

// Events returns how many have been scheduled.
func (w *World) Events() uint64 { return w.count }

// After does something that belongs to no process.
func (w *World) After(delay time.Duration, do func()) { w.schedule(delay, nil, do) }

func (w *World) schedule(delay time.Duration, on *Thread, do func()) {
	w.count++
	w.events.push(event{at: w.now + delay, order: w.count, on: on, do: do})
}

// Run lets time pass, unless there has been a failure.
func (w *World) Run(span time.Duration) {
	end := w.now + span
	for w.failure == nil && len(w.events) > 0 && w.events[0].at <= end {
		e := w.events.pop()
		if w.now = e.at; e.on == nil {
			e.do()
		} else {
			e.on.run(e.do)
		}
	}
	if w.failure == nil {
		w.now = end
	}
}

// Await runs until unmet, which is asked after each step, returns nil. Past the limit, its error is the failure.
func (w *World) Await(step, limit time.Duration, unmet func() error) {
	for end := w.now + limit; w.failure == nil; w.Run(step) {
		if err := unmet(); err == nil {
			return
		} else if w.now >= end {
			w.Failf("after %v: %w", limit, err)
		}
	}
}

// Failf ends the run. Only the first failure counts.
func (w *World) Failf(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf(format, args...)
		w.Tracef("FAILED", "%v", w.failure)
	}
}

// Err returns the failure, if there has been one.
func (w *World) Err() error { return w.failure }

// Tracing lets a busy caller save building a line that nobody reads.
func (w *World) Tracing() bool { return w.trace != nil }

// Trace returns the lines so far.
func (w *World) Trace() string {
	if w.trace == nil {
		return ""
	}
	return w.trace.String()
}

// Tracef adds a line to the trace.
func (w *World) Tracef(who, format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%9.4f %-6s %s\n", w.now.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

// Chance is true with some probability.
func (w *World) Chance(probability float64) bool {
	return probability > 0 && w.Rand.Float64() < probability
}

// Between returns a span in a range, each as likely as another.
func (w *World) Between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.Rand.Int64N(int64(most-least)+1))
}

// Spread returns a span in a range, each order of magnitude as likely as another.
func (w *World) Spread(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), w.Rand.Float64()))
}

// Pick returns one of some choices, or the zero value if there is none.
func Pick[T any](w *World, choices ...T) (choice T) {
	if len(choices) == 0 {
		return choice
	}
	return choices[w.Rand.IntN(len(choices))]
}
