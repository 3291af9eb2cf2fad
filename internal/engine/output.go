package engine

import (
	"bytes"
	"slices"

	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/resp"
)

// heldReply is output that waits until the journal is safe up to its offset.
type heldReply struct {
	bytes  []byte
	offset uint64
}

// send passes output to the socket, in order, once needsOffset is safe. If it is
// longer than netloop.KeptBytes, the caller must not use its memory again.
func (c *client) send(output []byte, needsOffset uint64) {
	if len(output) == 0 || c.state == closed || c.forsaken {
		return
	}
	l, gate := c.loop, &c.loop.engine.Journal.Gate
	if len(c.held) == 0 && needsOffset <= gate.Safe() && !gate.IsVoid(needsOffset) {
		c.conn.Send(output)
		return
	}
	if len(output) <= netloop.KeptBytes {
		output = bytes.Clone(output)
	}
	c.held = append(c.held, heldReply{output, needsOffset})
	c.heldBytes += len(output)
	if len(c.held) > 1 {
		return
	}
	l.gated = append(l.gated, c)
	// A release before the flag went up would not have been passed on.
	if l.hasGated.Store(true); needsOffset <= gate.Safe() || gate.Failure() != nil {
		l.noteRelease()
	}
}

// noteRelease has the loop look at its held replies. Any goroutine may call it.
func (l *loop) noteRelease() {
	if l.hasGated.Swap(false) {
		l.net.Post(l.releaseHeld)
	}
}

func (l *loop) releaseHeld() {
	l.hasGated.Store(true)
	gate := &l.engine.Journal.Gate
	safe, failure := gate.Safe(), gate.Failure()
	for _, c := range l.gated {
		if c.sendHeld(safe); len(c.held) > 0 && gate.IsVoid(c.held[0].offset) {
			c.forsake()
		} else if len(c.held) > 0 && failure != nil {
			c.abandonHeld(failure)
		}
	}
	l.net.Flush()
	l.gated = slices.DeleteFunc(l.gated, func(c *client) bool {
		if c.state == closing || c.isReplica() {
			c.conn.Schedule() // to be settled
		} else if len(c.held) == 0 {
			c.enforceLimits()
		}
		return len(c.held) == 0
	})
	if len(l.gated) == 0 {
		l.hasGated.Store(false)
	}
}

// sendHeld passes on the held output that is safe.
func (c *client) sendHeld(safeOffset uint64) {
	sent, gate := 0, &c.loop.engine.Journal.Gate
	for ; sent < len(c.held) && c.held[sent].offset <= safeOffset && !gate.IsVoid(c.held[sent].offset); sent++ {
		c.conn.Send(c.held[sent].bytes)
		c.heldBytes -= len(c.held[sent].bytes)
	}
	if clear(c.held[:sent]); sent == 1 && len(c.held) == 1 && cap(c.held) == 1 {
		c.held = c.held[:0] // the usual case, which then allocates less
	} else {
		c.held = c.held[sent:]
	}
}

// forsake closes a client whose next reply is void, once those before it have left. It gets
// no error, which a library might take to mean that the command has not run.
func (c *client) forsake() {
	c.held, c.heldBytes, c.forsaken = nil, 0, true
	if c.state != detached && c.state != closed {
		c.state = closing
		c.loop.engine.cancelWait(c)
	}
}

// abandonHeld disconnects a client whose replies may never become true. Its commands
// have run, so no reply could say either that they have or that they have not.
func (c *client) abandonHeld(cause error) {
	var last resp.Writer
	last.Error(cause.Error())
	c.held, c.heldBytes = nil, 0
	c.conn.Send(last.Bytes())
	c.loop.net.Flush()
	c.close()
}

// SeenOffset implements command.Session.
func (w *worker) SeenOffset() uint64 { return max(w.owner.seenOffset, w.needsOffset) }
