package fanout

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	headingTimeout = 5 * time.Second
	retryPause     = 100 * time.Millisecond
	// staleAfter is how long messages are kept for a node that cannot be reached.
	staleAfter = 2 * time.Second
)

var errOverLimit = errors.New("they were over cluster-link-sendbuf-limit")

// heading says whom a link is meant for, since an address may have passed to another node.
type heading struct {
	Cluster  topology.ClusterID
	From, To topology.NodeID
}

// link is the way to one node. It dials when it first has something to send, and then stays open.
type link struct {
	fanout  *Fanout
	heading heading
	wake    chan struct{}
	cancel  context.CancelFunc

	mu          sync.Mutex
	queue       []*batch
	queuedBytes int64
	conn        *peer.Conn
}

func (f *Fanout) startLink(h heading) *link {
	ctx, cancel := context.WithCancel(f.closing)
	l := &link{fanout: f, heading: h, wake: make(chan struct{}, 1), cancel: cancel}
	f.goroutines.Go(func() { l.run(ctx) })
	return l
}

// add makes room by dropping the whole queue, so that a node that is behind has one gap, not many.
func (l *link) add(b *batch) {
	f := l.fanout
	limitBytes := f.options.LimitBytes.Load()
	l.mu.Lock()
	overflows := limitBytes > 0 && len(l.queue) > 0 && l.queuedBytes+int64(b.sizeBytes()) > limitBytes
	for overflows && len(l.queue) > 0 {
		f.meter.DroppedMessages.Add(l.pop().count)
	}
	l.queue = append(l.queue, b)
	l.resize(b.sizeBytes())
	l.mu.Unlock()
	signal(l.wake)
	if overflows {
		f.meter.Overflows.Add(1)
		f.options.Port.Complain("dropped published messages for a node that is behind", string(l.heading.To), errOverLimit)
	}
}

func (l *link) resize(deltaBytes int) {
	if l.queuedBytes += int64(deltaBytes); l.conn != nil {
		l.conn.SetQueued(l.queuedBytes)
	}
}

func (l *link) pop() *batch {
	b := l.queue[0]
	l.queue[0], l.queue = nil, l.queue[1:]
	l.resize(-b.sizeBytes())
	return b
}

func (l *link) run(ctx context.Context) {
	for l.await(ctx) {
		began := time.Now()
		if err := l.carry(ctx); err != nil {
			l.mu.Lock()
			for len(l.queue) > 0 && began.Sub(l.queue[0].queued) > staleAfter {
				l.fanout.meter.DroppedMessages.Add(l.pop().count)
			}
			l.mu.Unlock()
		}
		select {
		case <-time.After(retryPause - time.Since(began)):
		case <-ctx.Done():
		}
	}
}

// await returns true once something is queued, or false once the context ends.
func (l *link) await(ctx context.Context) bool {
	for ctx.Err() == nil {
		l.mu.Lock()
		waits := len(l.queue) > 0
		l.mu.Unlock()
		if waits {
			return true
		}
		select {
		case <-l.wake:
		case <-ctx.Done():
		}
	}
	return false
}

// carry dials, and then writes until the connection ends. It fails only if it never got to write.
func (l *link) carry(ctx context.Context) error {
	f := l.fanout
	conn, err := f.options.Port.DialConn(ctx, f.options.BusAddr(l.heading.To), peer.Publish)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err := introduce(conn, l.heading); err != nil {
		return err
	}
	f.goroutines.Go(func() {
		conn.AwaitEnd()
		cancel()
	})
	for l.await(ctx) {
		frames, count := l.take(conn)
		if _, err := conn.Write(frames); err != nil {
			f.meter.DroppedMessages.Add(count) // some may have arrived, so none is sent again
			break
		}
		f.meter.SentMessages.Add(count)
	}
	return nil
}

func introduce(conn *peer.Conn, h heading) error {
	body, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if err := conn.SetDeadline(time.Now().Add(headingTimeout)); err != nil {
		return err
	}
	if _, err := conn.Write(peer.AppendFrame(nil, body)); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
		return err
	}
	return conn.SetDeadline(time.Time{})
}

// take returns the next batch, with any more that fit into the same write.
func (l *link) take(conn *peer.Conn) (frames []byte, count int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn = conn
	for len(l.queue) > 0 && (frames == nil || len(frames)+len(l.queue[0].frames) <= batchBytes) {
		b := l.pop()
		if count += b.count; frames == nil {
			frames = slices.Clip(b.frames) // other links have it too
		} else {
			frames = append(frames, b.frames...)
		}
	}
	return frames, count
}
