package netloop

import (
	"sync"
	"sync/atomic"
)

// inbox carries tasks from any goroutine to the loop, in order.
type inbox struct {
	waiting  atomic.Bool // there are tasks
	sleeping atomic.Bool
	wake     func()

	mu     sync.Mutex
	tasks  []func()
	closed bool

	running []func()
}

// Post has the loop run a task soon, and reports false if the loop is closed. It
// never waits, so its callers must bound what they post.
func (in *inbox) Post(task func()) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return false
	}
	in.tasks = append(in.tasks, task)
	in.waiting.Store(true)
	if in.sleeping.Load() && in.sleeping.Swap(false) {
		in.wake()
	}
	return true
}

// HasPosted reports whether RunPosted has anything to do.
func (in *inbox) HasPosted() bool { return in.waiting.Load() }

// RunPosted runs the tasks posted so far. Poll calls it.
func (in *inbox) RunPosted() {
	if !in.HasPosted() {
		return
	}
	in.mu.Lock()
	in.tasks, in.running = in.running[:0], in.tasks
	in.waiting.Store(false)
	in.mu.Unlock()
	for _, task := range in.running {
		task()
	}
	clear(in.running)
}

// maySleep announces a sleep. Either it sees a new task or Post sees the sleep.
func (in *inbox) maySleep() bool {
	in.sleeping.Store(true)
	return !in.waiting.Load()
}

func (in *inbox) awake() { in.sleeping.Store(false) }

func (in *inbox) closeInbox() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
}
