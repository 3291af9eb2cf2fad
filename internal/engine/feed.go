package engine

import (
	"slices"
	"sync"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
)

// feed implements command.Feed. A replica stays a client of its loop, which reads its
// acknowledgements as commands and does all its writing.
type feed struct {
	client  *client
	drained chan struct{}
	// deliverTask is deliver, bound once.
	deliverTask func()

	mu sync.Mutex
	// queued waits for the loop, which has loopBytes more.
	queued, spare []byte
	loopBytes     int
	// closed keeps out what is sent after Close, which may be of another history. The
	// loop might otherwise deliver it before it hears of that.
	closed bool
}

// Feed implements command.Session.
func (w *worker) Feed() command.Feed {
	c := w.owner
	f := &feed{client: c, drained: make(chan struct{}, 1)}
	f.deliverTask = f.deliver
	c.feed.Store(f)
	c.Silenced = command.Forever
	c.EditProfile(func(p *command.Profile) { p.Peer = command.Replica })
	return f
}

func (f *feed) Send(b []byte) {
	f.mu.Lock()
	first := len(f.queued) == 0 && !f.closed
	if !f.closed {
		f.queued = append(f.queued, b...)
	}
	f.mu.Unlock()
	if first {
		f.client.loop.net.Post(f.deliverTask)
	}
}

func (f *feed) deliver() {
	c := f.client
	if c.state == detached { // the replies before PSYNC have yet to reach the loop
		return
	}
	f.mu.Lock()
	output := f.queued
	f.queued, f.loopBytes = f.spare[:0], f.loopBytes+len(output)
	f.mu.Unlock()
	for piece := range slices.Chunk(output, netloop.KeptBytes) {
		c.send(piece, 0)
	}
	f.spare = output
	c.sentBytes += int64(len(output))
	c.loop.net.Flush()
	f.noteUnsent()
}

// settle is the feed's part in the end of its client's turn.
func (f *feed) settle() {
	if f.UnsentBytes() > 0 {
		f.deliver()
	}
}

func (f *feed) noteUnsent() {
	f.mu.Lock()
	f.loopBytes = f.client.unsentBytes()
	f.mu.Unlock()
	select {
	case f.drained <- struct{}{}:
	default:
	}
}

func (f *feed) UnsentBytes() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.queued) + f.loopBytes
}

func (f *feed) Drained() <-chan struct{} { return f.drained }

func (f *feed) Close() {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	f.client.loop.engine.Kill(f.client.ID)
}

func (c *client) isReplica() bool { return c.feed.Load() != nil }
