package peer

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	maxMessageBytes = 16 << 20
	// Past either of these, an address's oldest messages make way for the new one.
	maxQueuedBytes    = maxMessageBytes + FrameHeaderBytes
	maxQueuedMessages = 4096
	maxAddresses      = 8192
	batchBytes        = 64 << 10

	// By staleAfter, whoever sent a message has sent a newer one.
	staleAfter = 2 * time.Second
	// idleTimeout outlasts a round of gossip's probes among a hundred nodes. On a busy machine,
	// a handshake before each probe would make it late.
	idleTimeout  = 3 * time.Minute
	writeTimeout = 10 * time.Second
	// The pauses after a failed dial, and after one that met a Refusal.
	retryPause   = 50 * time.Millisecond
	refusedPause = 500 * time.Millisecond
)

// Post carries messages of one kind as JSON, over one link to each address. They may be lost but
// are never repeated, and those of one link keep their order.
type Post[T any] struct{ frames *framePost }

// NewPost takes over a kind. It calls receive on one goroutine for each link, which waits for it.
func NewPost[T any](p *Port, kind Kind, receive func(T)) *Post[T] {
	return &Post[T]{newFramePost(p, kind, func(body []byte) error {
		var message T
		if err := json.Unmarshal(body, &message); err != nil {
			return err
		}
		receive(message)
		return nil
	})}
}

// Send encodes a message and queues it for host:port. It never waits, and may lose the message.
func (p *Post[T]) Send(addr string, message T) {
	body, err := json.Marshal(message)
	if err != nil {
		p.frames.discard(addr, err)
		return
	}
	p.frames.send(addr, body)
}

// Close ends the post's links. Once it returns, receive is not running and will not be called.
func (p *Post[T]) Close() { p.frames.close() }

// framePost is the part of a Post that does not depend on its type.
type framePost struct {
	port         *Port
	kind         Kind
	meter        *Meter
	stopHandling func()
	// Tests shorten these.
	idleTimeout, staleAfter time.Duration

	closing    context.Context //nolint:containedctx // it is the lifetime of the post
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu     sync.Mutex
	routes map[string]*route
}

// route is the way to one address. It has a goroutine until it has been idle for a while.
type route struct {
	addr string
	wake chan struct{}
	// The post's lock guards these. Only the route's goroutine sets conn.
	queue       []letter
	queuedBytes int
	conn        *Conn
}

type letter struct {
	frame  []byte
	queued time.Time
}

// newFramePost takes over a kind. A body is valid only during receive, whose error ends the link.
func newFramePost(p *Port, kind Kind, receive func(body []byte) error) *framePost {
	f := &framePost{port: p, kind: kind, meter: p.Meter(kind), routes: map[string]*route{}, idleTimeout: idleTimeout, staleAfter: staleAfter}
	f.closing, f.cancel = context.WithCancel(p.closing)
	f.stopHandling = p.Handle(kind, func(conn net.Conn) {
		if err := f.receiveAll(conn, receive); err != nil {
			p.Complain("closed a link that carried a bad message", conn.RemoteAddr().String(), err)
		}
	})
	return f
}

// receiveAll returns nil if the link merely ends.
func (f *framePost) receiveAll(conn net.Conn, receive func([]byte) error) error {
	const readBytes = 2 << 10 // small, since a node may have thousands of links
	r := bufio.NewReaderSize(conn, readBytes)
	var body []byte
	for {
		var err error
		if body, err = ReadFrame(body[:0], r, maxMessageBytes); errors.Is(err, ErrFrameSize) {
			return err
		} else if err != nil {
			return nil
		}
		f.meter.ReceivedMessages.Add(1)
		if err := receive(body); err != nil {
			return err
		}
		if cap(body) > batchBytes {
			body = nil
		}
	}
}

func (f *framePost) close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.stopHandling()
	f.goroutines.Wait()
}

func (f *framePost) discard(addr string, cause error) {
	f.meter.DroppedMessages.Add(1)
	f.port.Complain("cannot send a message", addr, cause)
}

func (f *framePost) send(addr string, body []byte) {
	if len(body) > maxMessageBytes {
		f.discard(addr, ErrFrameSize)
		return
	}
	frame := AppendFrame(nil, body)
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.routes[addr]
	if f.closing.Err() != nil || r == nil && len(f.routes) == maxAddresses {
		f.meter.DroppedMessages.Add(1)
		return
	}
	if r == nil {
		r = &route{addr: addr, wake: make(chan struct{}, 1)}
		f.routes[addr] = r
		f.goroutines.Go(func() { f.run(r) })
	}
	for len(r.queue) == maxQueuedMessages || r.queuedBytes+len(frame) > maxQueuedBytes {
		r.pop()
		f.meter.DroppedMessages.Add(1)
	}
	r.queue = append(r.queue, letter{frame, time.Now()})
	r.resize(len(frame))
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *route) resize(deltaBytes int) {
	if r.queuedBytes += deltaBytes; r.conn != nil {
		r.conn.SetQueued(int64(r.queuedBytes))
	}
}

func (r *route) pop() []byte {
	frame := r.queue[0].frame
	r.queue[0], r.queue = letter{}, r.queue[1:]
	r.resize(-len(frame))
	return frame
}

// expire drops what was queued up to a time. Its caller holds mu.
func (f *framePost) expire(r *route, upTo time.Time) {
	for len(r.queue) > 0 && !r.queue[0].queued.After(upTo) {
		r.pop()
		f.meter.DroppedMessages.Add(1)
	}
}

func (f *framePost) run(r *route) {
	for f.await(r, nil) {
		began, pause := time.Now(), retryPause
		conn, err := f.port.DialConn(f.closing, r.addr, f.kind)
		if err == nil {
			f.carry(r, conn)
		} else {
			// Only a newer message causes another dial, so a dead peer costs no more than it is sent.
			f.mu.Lock()
			f.expire(r, began)
			f.mu.Unlock()
			if _, refused := errors.AsType[Refusal](err); refused {
				pause = refusedPause
			}
		}
		select {
		case <-time.After(pause - time.Since(began)):
		case <-f.closing.Done():
		}
	}
}

// await reports whether a message waits. It gives up if ended is closed, and retires an idle route.
func (f *framePost) await(r *route, ended <-chan struct{}) bool {
	for idle := false; ; {
		f.mu.Lock()
		waits := len(r.queue) > 0
		if idle && !waits {
			delete(f.routes, r.addr)
		}
		retired := f.routes[r.addr] != r
		f.mu.Unlock()
		if waits || retired {
			return waits && f.closing.Err() == nil
		}
		select {
		case <-r.wake:
		case <-time.After(f.idleTimeout):
			idle = true
		case <-ended:
			return false
		case <-f.closing.Done():
			return false
		}
	}
}

// carry writes messages to a link until it fails or is no longer needed.
func (f *framePost) carry(r *route, conn *Conn) {
	ended := make(chan struct{})
	f.goroutines.Go(func() {
		conn.AwaitEnd()
		close(ended)
	})
	defer conn.Close()
	defer context.AfterFunc(f.closing, func() { _ = conn.Close() })()
	for f.await(r, ended) {
		batch, count := f.take(r, conn)
		_ = conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // if this fails, so does Write
		if _, err := conn.Write(batch); err != nil {
			f.meter.DroppedMessages.Add(count)
			return
		}
		f.meter.SentMessages.Add(count)
	}
}

func (f *framePost) take(r *route, conn *Conn) (batch []byte, count int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r.conn = conn
	f.expire(r, time.Now().Add(-f.staleAfter))
	if len(r.queue) > 0 {
		batch, count = r.pop(), 1
	}
	for ; len(r.queue) > 0 && len(batch)+len(r.queue[0].frame) <= batchBytes; count++ {
		batch = append(batch, r.pop()...)
	}
	return batch, count
}
