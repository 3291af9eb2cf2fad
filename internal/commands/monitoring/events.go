package monitoring

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
)

// keptSamples is the length of an event's history.
const keptSamples = 160

// sample is the worst delay of one second.
type sample struct{ atSeconds, delayMs int64 }

type event struct {
	samples []sample // oldest first, never empty
	worstMs int64
}

// eventLog holds the delays that reached latency-monitor-threshold.
type eventLog struct {
	thresholdMs *config.Int
	mu          sync.Mutex
	byName      map[string]*event
}

func registerEvents(t *command.Table, cfg *config.Config) *eventLog {
	l := &eventLog{thresholdMs: cfg.Int("latency-monitor-threshold"), byName: map[string]*event{}}
	t.Add(&spec.LatencyLatest, locked(&l.mu, l.latest))
	t.Add(&spec.LatencyHistory, locked(&l.mu, l.history))
	t.Add(&spec.LatencyReset, locked(&l.mu, l.reset))
	t.Add(&spec.LatencyGraph, locked(&l.mu, l.graph))
	t.Add(&spec.LatencyDoctor, locked(&l.mu, l.doctor))
	return l
}

func locked(mu *sync.Mutex, handler command.Handler) command.Handler {
	return func(c *command.Call) error {
		mu.Lock()
		defer mu.Unlock()
		return handler(c)
	}
}

func (l *eventLog) threshold() time.Duration {
	if ms := l.thresholdMs.Load(); ms > 0 {
		return saturate(ms, time.Millisecond)
	}
	return never
}

func (l *eventLog) add(name string, s sample) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.byName[name]
	if e == nil {
		e = &event{samples: []sample{s}}
		l.byName[name] = e
	}
	e.worstMs = max(e.worstMs, s.delayMs)
	if last := &e.samples[len(e.samples)-1]; last.atSeconds == s.atSeconds {
		last.delayMs = max(last.delayMs, s.delayMs)
	} else {
		e.samples = append(e.samples[max(len(e.samples)-keptSamples+1, 0):], s)
	}
}

func (l *eventLog) names() []string { return slices.Sorted(maps.Keys(l.byName)) }

func (l *eventLog) latest(c *command.Call) error {
	c.Reply.Array(len(l.byName))
	for _, name := range l.names() {
		e := l.byName[name]
		last := e.samples[len(e.samples)-1]
		c.Reply.Array(4)
		c.Reply.BulkString(name)
		c.Reply.Int64(last.atSeconds)
		c.Reply.Int64(last.delayMs)
		c.Reply.Int64(e.worstMs)
	}
	return nil
}

func (l *eventLog) history(c *command.Call) error {
	var samples []sample
	if e := l.byName[string(c.Args[2])]; e != nil {
		samples = e.samples
	}
	c.Reply.Array(len(samples))
	for _, s := range samples {
		c.Reply.Array(2)
		c.Reply.Int64(s.atSeconds)
		c.Reply.Int64(s.delayMs)
	}
	return nil
}

func (l *eventLog) reset(c *command.Call) error {
	before := len(l.byName)
	if len(c.Args) == 2 {
		clear(l.byName)
	}
	for _, name := range c.Args[2:] {
		delete(l.byName, string(name))
	}
	c.Reply.Int(before - len(l.byName))
	return nil
}

func (e *event) spread() (lowMs, highMs int64) {
	lowMs = e.worstMs
	for _, s := range e.samples {
		lowMs, highMs = min(lowMs, s.delayMs), max(highMs, s.delayMs)
	}
	return lowMs, highMs
}

func (l *eventLog) graph(c *command.Call) error {
	const barColumns = 50
	e := l.byName[string(c.Args[2])]
	if e == nil {
		return command.Errorf("ERR No samples available for event '%s'", c.Args[2])
	}
	var text strings.Builder
	lowMs, highMs := e.spread()
	fmt.Fprintf(&text, "%s - high %d ms, low %d ms (all time high %d ms)\n", c.Args[2], highMs, lowMs, e.worstMs)
	for _, s := range e.samples {
		bar := strings.Repeat("#", int(max(s.delayMs*barColumns/max(highMs, 1), 1)))
		fmt.Fprintf(&text, "%7d s ago %7d ms %s\n", c.Tx.NowMs()/1000-s.atSeconds, s.delayMs, bar)
	}
	c.Reply.Verbatim(text.String())
	return nil
}

func (l *eventLog) doctor(c *command.Call) error {
	var text strings.Builder
	for _, name := range l.names() {
		e := l.byName[name]
		lowMs, highMs := e.spread()
		fmt.Fprintf(&text, "%s: %d recent delays, of %d to %d ms. The worst ever took %d ms.\n", name, len(e.samples), lowMs, highMs, e.worstMs)
	}
	switch {
	case l.byName["fast-command"] != nil:
		text.WriteString("Commands that do little were delayed, so the server may be short of processor time, or swapping. SLOWLOG GET lists them.\n")
	case len(l.byName) > 0:
		text.WriteString("SLOWLOG GET lists the slow commands. Most grow slower with the size of their values.\n")
	case l.threshold() == never:
		text.WriteString("Delays are not being recorded. Set latency-monitor-threshold to a number of milliseconds.\n")
	default:
		text.WriteString("No delay has reached latency-monitor-threshold.\n")
	}
	c.Reply.Verbatim(text.String())
	return nil
}
