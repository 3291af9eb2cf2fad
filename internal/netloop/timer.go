package netloop

import (
	"container/heap"
	"math"
	"time"
)

// Timer is a task that a loop will run later.
type Timer struct {
	due   time.Duration
	task  func()
	owner *timers
	index int // in the queue, or -1
}

type timers struct {
	elapsed func() time.Duration
	queue   timerQueue
}

// After has the loop run a task once the delay has passed.
func (ts *timers) After(delay time.Duration, task func()) *Timer {
	now := ts.elapsed()
	t := &Timer{due: now + min(delay, math.MaxInt64-now), task: task, owner: ts}
	heap.Push(&ts.queue, t)
	return t
}

// Stop cancels a timer. It may be nil, or have run already.
func (t *Timer) Stop() {
	if t != nil && t.index >= 0 {
		heap.Remove(&t.owner.queue, t.index)
	}
}

func (ts *timers) untilNextTimer() time.Duration {
	if len(ts.queue) == 0 {
		return maxWait
	}
	return min(max(ts.queue[0].due-ts.elapsed(), 0), maxWait)
}

func (ts *timers) runTimers() {
	if len(ts.queue) == 0 {
		return
	}
	for now := ts.elapsed(); len(ts.queue) > 0 && ts.queue[0].due <= now; {
		t := ts.queue[0]
		t.Stop()
		t.task()
	}
}

type timerQueue []*Timer

func (q timerQueue) Len() int           { return len(q) }
func (q timerQueue) Less(i, j int) bool { return q[i].due < q[j].due }

func (q timerQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *timerQueue) Push(x any) {
	t := x.(*Timer)
	t.index = len(*q)
	*q = append(*q, t)
}

func (q *timerQueue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	t.index = -1
	return t
}
