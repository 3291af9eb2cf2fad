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
	if len(output) == 0 || c.state == closed {
		return
	}
	l, gate := c.loop, &c.loop.engine.Journal.Gate
	if len(c.held) == 0 && needsOffset <= gate.Safe() {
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
	safe, failure := l.engine.Journal.Gate.Safe(), l.engine.Journal.Gate.Failure()
	l.gated = slices.DeleteFunc(l.gated, func(c *client) bool {
		for len(c.held) > 0 && c.held[0].offset <= safe {
			c.conn.Send(c.held[0].bytes)
			c.heldBytes -= len(c.held[0].bytes)
			c.held[0], c.held = heldReply{}, c.held[1:]
			c.conn.Schedule() // to be settled once that is written
		}
		if len(c.held) > 0 && failure != nil {
			c.abandonHeld(failure)
		}
		return len(c.held) == 0
	})
	if len(l.gated) == 0 {
		l.hasGated.Store(false)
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
