package engine

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/push"
)

// checkedBytes is how much may be pushed to a client before its limits are checked
// without waiting for its turn.
const checkedBytes = 256 << 10

// Office returns where messages for clients are posted, for those that come from other nodes.
func (e *Engine) Office() *push.Office { return &e.office }

// Receive implements push.Recipient.
func (c *client) Receive(message []byte, needsOffset uint64) {
	if c.state == closing || c.state == closed || c.conn == nil {
		return
	}
	// A reply that has yet to reach the loop must go first: this may cancel it.
	if c.state == detached || c.state == blocked && c.waiter.Load() == nil {
		c.later = append(c.later, heldReply{bytes.Clone(message), needsOffset})
		c.laterBytes += len(message)
	} else if kind := message[0]; kind != '>' || c.resp3 {
		c.send(message, needsOffset)
	} else if len(message) > netloop.KeptBytes {
		c.send(append([]byte{'*'}, message[1:]...), needsOffset)
	} else {
		message[0] = '*'
		c.send(message, needsOffset)
		message[0] = kind
	}
	c.sentBytes += int64(len(message))
	if c.conn.Schedule(); c.unsentBytes()-int(c.bufferedBytes.Load()) > checkedBytes {
		c.enforceLimits()
	}
}

// receiveLater passes on the messages that waited for a reply.
func (c *client) receiveLater() {
	later := c.later
	c.sentBytes -= int64(c.laterBytes)
	c.later, c.laterBytes = nil, 0
	for _, m := range later {
		c.Receive(m.bytes, m.offset)
	}
}

// listens reports whether messages may be on their way to the client.
func (c *client) listens() bool { return c.Subscribed || c.Tracker != nil || c.Monitor }

// deliverMail sends the loop's waiting messages, after the replies so far.
func (w *worker) deliverMail() {
	w.flush()
	w.loop.mailbox.Deliver()
	w.startLap()
}

// postMessages sends off those of the commands so far, while their locks are held.
func (w *worker) postMessages() {
	needsOffset := w.tx.Seal()
	if w.owner != nil {
		// A PUBLISH often announces a write that was pipelined before it.
		needsOffset = max(needsOffset, w.SeenOffset())
	}
	if congested := w.outbox.Post(&w.engine.office, needsOffset); congested != nil {
		w.congested = congested
	}
}

// awaitRoom parks a client whose messages are piling up for a loop.
func (w *worker) awaitRoom(c *client) {
	if c.state == running {
		c.state = parked
		w.congested.OnceRoom(c.wakeUp)
	}
	w.congested = nil
}
