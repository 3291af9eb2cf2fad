package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
)

// maxMessages is how many tasks may wait before messages from other nodes are dropped.
const maxMessages = 8192

// task is one event for a state machine.
type task func(now time.Duration)

// actor is the one goroutine that may use a state machine. Apart from messages, its tasks
// are bounded by their sources: each client and each machine has only a few out at once.
type actor struct {
	wake chan struct{}

	mu    sync.Mutex
	tasks []task
}

func newActor() *actor { return &actor{wake: make(chan struct{}, 1)} }

// do never waits. Tasks run in order.
func (a *actor) do(t task) {
	a.mu.Lock()
	a.tasks = append(a.tasks, t)
	a.mu.Unlock()
	signal(a.wake)
}

// offer is do for a task that may be lost.
func (a *actor) offer(t task) {
	a.mu.Lock()
	full := len(a.tasks) >= maxMessages
	a.mu.Unlock()
	if !full {
		a.do(t)
	}
}

// run serves until the context ends. What has arrived goes before a tick, so that a
// goroutine that was kept waiting does not take that for another node's silence.
//
// Waking is most of what an idle node costs. So the interval may vary, and ticks fall on its
// multiples since a start that the actors share.
func (a *actor) run(ctx context.Context, start time.Time, interval func() time.Duration, tick task) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for current := time.Duration(0); ; {
		select {
		case <-a.wake:
			if a.drain(); interval() >= current {
				continue
			}
		case <-timer.C:
			a.drain()
			tick(clock.Boot())
		case <-ctx.Done():
			return
		}
		current = interval()
		timer.Reset(current - time.Since(start)%current)
	}
}

func (a *actor) drain() {
	a.mu.Lock()
	tasks := a.tasks
	a.tasks = nil
	a.mu.Unlock()
	for _, t := range tasks {
		t(clock.Boot())
	}
}

// signal wakes whoever waits on a channel that holds one value.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
