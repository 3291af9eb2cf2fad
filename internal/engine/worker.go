package engine

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

// worker is one goroutine's means of running commands.
type worker struct {
	engine *Engine
	loop   *loop // nil for background work
	tx     *store.Tx
	call   command.Call
	stopwatch

	// reply gathers the replies of one client, the owner, until another's
	// commands come up. They then leave in one write.
	reply       resp.Writer
	owner       *client
	needsOffset uint64

	group    [groupSize]request
	groupLen int
	args     [][]byte    // backs the group's arguments
	keys     []store.Key // backs the group's keys
	indexes  []int
	// sawLargeInput is set if those refer to a request that is worth forgetting.
	sawLargeInput bool
	// current is the request that runs, until it is detached.
	current *request
	// condition is the server's as its transaction began.
	condition *condition
	bearings
	tally tally
	// waiter is set if that has blocked.
	waiter   *waiter
	detached bool

	outbox push.Outbox
	// congested is a mailbox that its messages have overfilled.
	congested *push.Mailbox
	// ready holds the changed keys that clients are blocked on.
	ready []*observedKey
	room
	// written counts the changes since the last help with upkeep.
	written int64
}

func (e *Engine) newWorker(l *loop, m *meter) *worker {
	w := &worker{engine: e, loop: l}
	w.meter = m
	w.tx = e.Keyspace.NewTx(w)
	w.call = command.Call{Tx: w.tx, Reply: &w.reply, Outbox: &w.outbox, Session: w, Clustered: e.Clustered()}
	w.bootNow = clockUnread
	return w
}

// turnTo makes a client the owner of the replies that follow.
func (w *worker) turnTo(c *client) {
	w.flush()
	w.owner, w.call.Client = c, &c.Client
	w.reply.RESP3, w.reply.LimitBytes = c.resp3, c.replyLimitBytes()
}

// flush sends the owner's replies. Its figures are published first, so that
// whoever learns of a command from its reply finds it counted.
func (w *worker) flush() {
	c := w.owner
	if c == nil {
		return
	}
	w.endLap()
	w.owner = nil
	c.resp3, c.lastActiveMs = w.reply.RESP3, w.tx.NowMs()
	c.deliver(&w.reply, w.needsOffset)
	w.needsOffset = 0
	if buf := w.reply.Bytes(); cap(buf) <= netloop.KeptBytes {
		w.reply.Reset(buf)
	} else {
		w.reply.Reset(nil)
	}
}

// deliver sends a client the replies in a writer, or cuts it off if they overflowed.
func (c *client) deliver(replies *resp.Writer, needsOffset uint64) {
	switch {
	case c.state == closed:
	case replies.Overflowed():
		c.noteOutputCutOff()
		c.close()
	default:
		c.seenOffset = max(c.seenOffset, needsOffset)
		c.sentBytes += int64(replies.Len())
		c.publish()
		c.send(replies.Bytes(), needsOffset)
	}
}

// RunsLong hands the loop to a new goroutine. This one keeps the batch's buffers,
// finishes its command, posts the reply and ends.
func (w *worker) RunsLong() {
	if w.current == nil {
		return
	}
	c, l := w.owner, w.loop
	w.Publish() // which is how the senders of messages learn its protocol
	c.conn.Input = c.conn.Input[w.current.sizeBytes:]
	c.state = detached
	c.parser.Rewind()
	for i := range w.groupLen {
		w.group[i].client.parser.Rewind()
	}
	w.current, w.detached = nil, true
	w.tx.Announce()
	l.net.Abandon()
	w.engine.goroutines.Go(l.run)
}

// rejoin gives a detached client back to its loop.
func (w *worker) rejoin() {
	w.endLap()
	w.tx.Announce()
	c := w.owner
	c.loop.net.Post(func() {
		c.resume()
		if c.Closing {
			c.state = closing
		}
		if w.waiter != nil {
			w.awaitWaiter()
		}
		w.flush()
		if c.wokenEarly != nil {
			c.wokenEarly.wake()
		}
		if c.receiveLater(); w.routing != nil {
			c.displace(w.routing)
		}
		c.settle()
	})
}

// helpWithUpkeep makes writers do some of the work that they cause, so that the
// janitor cannot fall behind them without bound.
func (w *worker) helpWithUpkeep() {
	const changesPerStep, maxSteps, tolerableGarbage = 16, 64, 8
	ks := w.engine.Keyspace
	steps := min(1+w.written/changesPerStep, maxSteps)
	w.written = 0
	for pending, _ := ks.Garbage(); steps > 0; steps-- {
		reaped := pending > tolerableGarbage && ks.Reap()
		if !reaped && (!ks.Compacting() || !w.tx.Compact()) {
			return
		}
	}
}
