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
	paused       bool
	// awaitsRoutes is set while it is parked for routes or a lease, which may never come.
	awaitsRoutes bool
	// freedGoalBytes, unless 0, is what the engine's freedBytes must reach before its write runs.
	freedGoalBytes int64

	multi   *transaction
	watches []*observedKey
	// watchBroken is set, from any loop, when a watched key changes.
	watchBroken atomic.Bool
	waiter      atomic.Pointer[waiter]
	// wokenEarly is a wait that ended before its detached command had rejoined the loop.
	wokenEarly *waiter
	killed     atomic.Bool
	// feed is set once it is a replica.
	feed atomic.Pointer[feed]

	// seenOffset is the end of the last write that its replies have shown.
	seenOffset uint64
	held       []heldReply
	heldBytes  int
	// forsaken is set once a reply has been void. Nothing more is sent.
	forsaken bool
	// later holds messages that must follow a reply which is on its way to the loop.
	later      []heldReply
	laterBytes int
	// wasSubscribed is Subscribed as of its last reply, which the loop may always read.
	wasSubscribed bool
	overSoftSince time.Duration
	bufferedBytes atomic.Int64

	lastCommand  *command.Command
	lastActiveMs int64
	commands     int64
	sentBytes    int64
	// movedBytes is the traffic that the last patrol saw.
	movedBytes int64
}

func (c *client) mayRun() bool { return c.state == running && !c.killed.Load() }

// wakeUp has the loop resume a parked client. Any goroutine may call it.
func (c *client) wakeUp() { c.loop.net.Post(c.unpark) }

// unpark lets a client try again for a lock. It may have moved on already.
func (c *client) unpark() {
	if c.state == parked && !c.paused {
		c.resume()
	}
}

// resume lets a client that was waiting run its remaining input.
func (c *client) resume() {
	if c.state == parked || c.state == blocked || c.state == detached {
		c.state, c.awaitsRoutes = running, false
		c.hasBacklog = true
		c.conn.Defer()
	}
}

// settle ends a client's turn: it closes one that has nothing left to run or send.
// Whatever arrived whole before the end of its input is run, even if the replies
// can no longer be delivered.
func (c *client) settle() {
	if c.state == closed {
		return
	}
	if c.forsaken {
		c.forsake() // it may have been detached at the time
	}
	if f := c.feed.Load(); f != nil {
		f.settle()
	}
	// A wait that cannot be cancelled has been served, and its reply is on its way.
	if c.conn.Ended() && (c.paused || c.awaitsRoutes || c.state == blocked && c.waiter.Load().isOptional() && c.loop.engine.cancelWait(c) || c.state == running && !c.hasBacklog) {
		c.state = closing
	}
	if c.state == closing {
		if c.conn.Input = nil; c.unsentBytes() == 0 {
			c.close()
		}
	}
	c.enforceLimits()
}

// enforceLimits closes a client that has been killed or holds too much memory,
// and accounts for what any other holds.
func (c *client) enforceLimits() {
	switch {
	case c.conn == nil || c.state == closed:
	case c.killed.Load() || c.overLimit():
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
		c.endPause()
		c.forgetSession()
		c.held, c.heldBytes, c.later, c.laterBytes = nil, 0, nil, 0
		c.account(0)
	}
	c.conn.Close()
}

// forgetSession ends what a client has started: its transaction, its subscriptions
// and the like.
func (c *client) forgetSession() {
	c.endTransaction()
	for _, reset := range c.loop.engine.Table.Reset {
		reset(&c.Client)
	}
}

// publish shows other clients what this one has been doing.
func (c *client) publish() {
	c.wasSubscribed = c.Subscribed
	activity := command.Activity{
		LastCommand: c.lastCommand, LastActiveMs: c.lastActiveMs, DB: c.DB, Queued: -1, Watched: len(c.watches),
		InputBytes: len(c.conn.Input), OutputBytes: c.unsentBytes(),
		NetInBytes: c.conn.InBytes, NetOutBytes: c.sentBytes, Commands: c.commands,
		FD: c.conn.FD(), Loop: c.loop.id, RESP3: c.resp3, Blocked: c.paused || c.state == blocked && c.waiter.Load() != nil,
		Subscribed: c.Subscribed, Monitor: c.Monitor, NoTouch: c.NoTouch, ReadOnly: c.ReadOnly,
	}
	if c.multi != nil {
		activity.Queued, activity.QueuedBytes = len(c.multi.calls), c.multi.sizeBytes
	}
	c.SetActivity(&activity)
}
