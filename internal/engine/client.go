package engine

import (
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/resp"
)

type clientState uint8

const (
	running  clientState = iota
	parked               // its next command waits for a lock
	blocked              // its last command waits for a key
	detached             // its last command runs on, off the loop
	closing              // its remaining replies are being sent
	closed
)

// client is a connection's whole state.
type client struct {
	command.Client
	loop   *loop
	conn   *netloop.Conn[*client] // nil until its loop has adopted it
	parser resp.Parser
	state  clientState
	resp3  bool
	// hasBacklog is set while whole commands wait in its input for another turn.
	hasBacklog bool
	// lockFailures counts the times that its next command has been parked.
	lockFailures int

	multi   *transaction
	watches []*observedKey
	// watchBroken is set, from any loop, when a watched key changes.
	watchBroken atomic.Bool
	waiter      atomic.Pointer[waiter]
	killed      atomic.Bool

	held          []heldReply
	heldBytes     int
	overSoftSince time.Duration
	bufferedBytes atomic.Int64

	lastCommand  *command.Command
	lastActiveMs int64
	commands     int64
	sentBytes    int64
}

// resume lets a client that was waiting run its remaining input.
func (c *client) resume() {
	if c.state == parked || c.state == blocked || c.state == detached {
		c.state = running
		c.hasBacklog = true
		c.conn.Schedule()
	}
}

// settle applies the consequences of whatever has happened to a client: it closes
// one that is finished or over a limit, and accounts for the memory it holds.
func (c *client) settle() {
	if c.conn == nil || c.state == closed {
		return
	}
	e := c.loop.engine
	// A wait that cannot be cancelled has been served, and its reply is on its way.
	if c.conn.Ended() && (c.state == blocked && e.cancelWait(c) || c.state == running && !c.hasBacklog) {
		c.state = closing
	}
	if c.state == closing {
		c.conn.Input = nil
	}
	switch {
	case c.killed.Load() || c.conn.Broken() || c.overLimit():
		c.close()
	case c.state == closing && c.unsentBytes() == 0:
		c.close()
	case c.state != detached:
		c.account(c.inputBytes() + c.unsentBytes())
	}
}

func (c *client) close() {
	e := c.loop.engine
	c.killed.Store(true)
	e.forget(c)
	if c.state != detached { // else it is settled again when its command ends
		c.state = closed
		e.cancelWait(c)
		c.endTransaction()
		c.held, c.heldBytes = nil, 0
		c.account(0)
	}
	c.conn.Close()
}

// publish shows other clients what this one has been doing.
func (c *client) publish() {
	activity := command.Activity{
		LastCommand: c.lastCommand, LastActiveMs: c.lastActiveMs, DB: c.DB, Queued: -1, Watched: len(c.watches),
		InputBytes: len(c.conn.Input), OutputBytes: c.unsentBytes(),
		NetInBytes: c.conn.InBytes, NetOutBytes: c.sentBytes, Commands: c.commands,
		FD: c.conn.FD(), Loop: c.loop.id, RESP3: c.resp3, Blocked: c.state == blocked, NoTouch: c.NoTouch,
	}
	if c.multi != nil {
		activity.Queued, activity.QueuedBytes = len(c.multi.calls), c.multi.sizeBytes
	}
	c.SetActivity(&activity)
}
