// Package netloop serves many connections from one goroutine without ever
// waiting on one of them. It knows nothing of what they say.
//
// The owner calls Poll over and over. Each call reads the ready sockets into one
// shared buffer and returns their connections as a batch; what the owner leaves
// unconsumed is copied aside before the buffer is used again, so an idle
// connection holds no memory. Output that a socket will not take is kept and
// written as it can be.
//
// On Linux, TCP and Unix sockets are polled with epoll, as is a TLSConn over one.
// Any other connection, and every one elsewhere, has goroutines that feed the
// same loop.
//
// One goroutine at a time may use a Loop and its connections. Others call Post.
package netloop

import (
	"net"
	"sync"
	"time"
)

const (
	// sharedBytes bounds a batch, which so stays in the processor's cache and
	// is over within a millisecond or two.
	sharedBytes = 192 << 10
	// readBytes is the most that one connection adds to a batch.
	readBytes = 64 << 10
	// maxWait is the longest sleep, which keeps durations far from overflow.
	maxWait = time.Minute
)

// Loop is a set of connections, each with an owner of type T.
type Loop[T any] struct {
	inbox
	timers
	poller poller
	pumps  sync.WaitGroup // the goroutines of portable sockets

	conns    []*Conn[T] // by token
	spare    []int      // tokens to use again
	shared   []byte
	due      []*Conn[T] // for the next batches
	leftOver int        // how many of those the last poll found
	batch    []*Conn[T]
	unsent   []*Conn[T] // with output that Send has left
	parts    [maxParts][]byte
	traffic  Traffic
}

// Traffic counts a loop's system calls and bytes.
type Traffic struct {
	Reads, Writes     int64
	InBytes, OutBytes int64
}

// New returns an empty loop whose timers run on the given clock. A portable loop
// does without epoll even where there is one.
func New[T any](elapsed func() time.Duration, portable bool) (*Loop[T], error) {
	l := &Loop[T]{shared: make([]byte, sharedBytes)}
	l.elapsed = elapsed
	var err error
	if portable {
		l.poller = newChannelPoller()
	} else if l.poller, err = newPoller(); err != nil {
		return nil, err
	}
	l.wake = l.poller.wake
	return l, nil
}

// Mechanism names how the loop waits.
func (l *Loop[T]) Mechanism() string { return l.poller.name() }

// Adopt takes over a connection, and closes it on failure.
func (l *Loop[T]) Adopt(nc net.Conn, owner T) (*Conn[T], error) {
	c := &Conn[T]{Owner: owner, loop: l, token: len(l.conns)}
	if n := len(l.spare); n > 0 {
		c.token, l.spare = l.spare[n-1], l.spare[:n-1]
	} else {
		l.conns = append(l.conns, nil)
	}
	carrier := nc
	secure, isTLS := nc.(*TLSConn)
	if isTLS {
		carrier = secure.wire.Conn
	}
	var err error
	if c.socket, err = l.poller.adopt(carrier, c.token); err != nil {
		l.spare = append(l.spare, c.token)
		return nil, err
	}
	if c.socket == nil {
		c.socket = newPumpSocket(nc, &l.pumps, func(e event) { l.Post(func() { c.note(e) }) })
	} else if isTLS {
		c.socket = secure.runOn(c.socket)
		c.note(event{readable: true}) // the handshake may have read a request too
	}
	c.fd, l.conns[c.token] = c.socket.fd(), c
	return c, nil
}

// Each visits the open connections. visit may close them.
func (l *Loop[T]) Each(visit func(*Conn[T])) {
	for _, c := range l.conns {
		if c != nil {
			visit(c)
		}
	}
}

// TakeTraffic returns the traffic since the last call.
func (l *Loop[T]) TakeTraffic() Traffic {
	traffic := l.traffic
	l.traffic = Traffic{}
	return traffic
}

// Poll waits for something to happen, runs the tasks and timers that are due, and
// returns the connections that have news: input, the end of it, a failure, less
// unsent output, or a call to Schedule. The batch may be empty. It, and each
// connection's Input, are valid until the next call.
func (l *Loop[T]) Poll() []*Conn[T] {
	l.endBatch()
	l.Flush()
	// The connections left over from a full batch go first, or some could starve.
	if l.leftOver == 0 {
		timeout := l.untilNextTimer()
		if len(l.due) > 0 || !l.maySleep() {
			timeout = 0
		}
		for _, e := range l.poller.wait(timeout) {
			if c := l.conns[e.token]; c != nil {
				c.note(e)
			}
		}
		l.awake()
		l.leftOver = len(l.due)
	}
	l.fillBatch()
	// After reading, so that whatever was posted before a request was sent is
	// seen before that request.
	l.RunPosted()
	l.runTimers()
	return l.batch
}

func (l *Loop[T]) fillBatch() {
	room := l.shared
	taken := 0
	// One that fails here is scheduled again, and must not enter this batch twice.
	for due := len(l.due); taken < due && len(room) >= readBytes; taken++ {
		c := l.due[taken]
		c.isDue = false
		if c.socket == nil {
			continue
		}
		if c.ready.writable {
			c.flush()
		}
		if c.ready.readable && !c.deferred {
			c.ready.readable = false
			room = room[c.read(room[:readBytes]):]
		}
		c.ready.writable, c.deferred = false, false
		l.batch = append(l.batch, c)
	}
	left := copy(l.due, l.due[taken:])
	clear(l.due[left:])
	l.due, l.leftOver = l.due[:left], max(l.leftOver-taken, 0)
}

func (l *Loop[T]) endBatch() {
	for _, c := range l.batch {
		if c.retainInput(); c.ready.readable {
			c.Schedule()
		}
	}
	clear(l.batch)
	l.batch = l.batch[:0]
}

// Abandon lets the caller keep all input of the current batch for as long as it
// likes, and another goroutine go on with the loop. The batch's connections come
// round again, with what is unconsumed.
func (l *Loop[T]) Abandon() {
	for _, c := range l.batch {
		if c.held != nil {
			c.held = &buffer{} // so that the real one is never reused
		}
		c.retainInput()
		c.Defer()
	}
	l.batch, l.shared = nil, make([]byte, sharedBytes)
}

// Flush writes the output that Send has left. Poll calls it too, but then reports
// no news of it.
func (l *Loop[T]) Flush() {
	for _, c := range l.unsent {
		c.isUnsent = false
		if c.socket != nil {
			c.flush()
		}
	}
	clear(l.unsent)
	l.unsent = l.unsent[:0]
}

// Close closes every connection and the loop. Tasks posted so far are run first;
// later ones are refused.
func (l *Loop[T]) Close() {
	l.closeInbox()
	l.RunPosted()
	l.Each((*Conn[T]).Close)
	l.pumps.Wait()
	l.poller.close()
}
