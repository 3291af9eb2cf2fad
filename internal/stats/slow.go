package stats

import (
	"sync"
	"time"
)

// Slowness sums up commands that reached the slow log.
type Slowness struct {
	Count      int64
	Sum, Worst time.Duration
}

func (s Slowness) with(d time.Duration) Slowness {
	return Slowness{s.Count + 1, s.Sum + d, max(s.Worst, d)}
}

// SlowTally holds the Slowness of each command, and of all. Any goroutine may use it.
type SlowTally struct {
	mu        sync.Mutex
	all       Slowness
	byCommand map[string]Slowness
}

// Add counts one slow run of the named command.
func (t *SlowTally) Add(name string, d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byCommand == nil {
		t.byCommand = map[string]Slowness{}
	}
	t.all, t.byCommand[name] = t.all.with(d), t.byCommand[name].with(d)
}

// Of returns the figures of the named command.
func (t *SlowTally) Of(name string) Slowness {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byCommand[name]
}

// All returns the figures of every command together.
func (t *SlowTally) All() Slowness {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.all
}

func (t *SlowTally) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.all, t.byCommand = Slowness{}, nil
}
