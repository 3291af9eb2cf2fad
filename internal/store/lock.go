package store

import (
	"sync"
	"sync/atomic"
	"time"
)

// Lock guards a partition. An ordinary transaction never waits for one for more
// than a few microseconds: it is handed the Lock instead, and asks to be told
// when to try again.
type Lock struct {
	// state is lockHeld, lockParked and a count of reservations. While there
	// is a reservation, only an open transaction can take the lock.
	state  atomic.Uint32
	mu     sync.Mutex
	parked []func()
}

const (
	lockHeld = 1 << iota
	lockParked
	lockReservation

	// spinLoads outlasts an ordinary command on another core.
	spinLoads = 8000
)

func (l *Lock) try() bool { return l.state.CompareAndSwap(0, lockHeld) }

// spin waits briefly for the lock and reports whether it took it.
func (l *Lock) spin() bool {
	for range spinLoads {
		if l.state.Load() == 0 && l.try() {
			return true
		}
	}
	return false
}

// seize takes the lock ahead of all ordinary transactions, however long that
// takes. waiting is called now and then meanwhile.
func (l *Lock) seize(waiting func()) {
	if l.try() {
		return
	}
	l.state.Add(lockReservation)
	for {
		for range spinLoads {
			if s := l.state.Load(); s&lockHeld == 0 && l.state.CompareAndSwap(s, s-lockReservation+lockHeld) {
				return
			}
		}
		waiting()
		time.Sleep(20 * time.Microsecond)
	}
}

func (l *Lock) unlock() {
	if l.state.Add(^uint32(lockHeld-1))&lockParked != 0 {
		l.wakeParked()
	}
}

// Notify calls wake once, when the lock is next released or at once if it is
// free. wake may run on any goroutine and must not wait.
func (l *Lock) Notify(wake func()) {
	l.mu.Lock()
	l.parked = append(l.parked, wake)
	free := l.state.Or(lockParked)&^lockParked == 0
	l.mu.Unlock()
	if free {
		l.wakeParked()
	}
}

// Wait returns when Notify would call. It is for goroutines that are not loops.
func (l *Lock) Wait() {
	released := make(chan struct{})
	l.Notify(func() { close(released) })
	<-released
}

func (l *Lock) wakeParked() {
	l.mu.Lock()
	parked := l.parked
	l.parked = nil
	l.state.And(^uint32(lockParked))
	l.mu.Unlock()
	for _, wake := range parked {
		wake()
	}
}
