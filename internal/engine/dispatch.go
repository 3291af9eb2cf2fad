package engine

import (
	"errors"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// maxLockFailures is how often a command is parked before it runs as the open
// transaction, which nothing can starve.
const maxLockFailures = 2

// dispatch runs, queues or refuses the owner's request, and reports false if it
// must be tried again later.
func (w *worker) dispatch(r *request) (consumed bool) {
	c, mark := r.client, w.reply.Len()
	if len(r.args) == 0 {
		if r.err != nil {
			w.fail(r.err)
			c.Closing = true
		}
	} else if !w.route(r) {
		return false
	}
	if c.Silenced != 0 {
		if !w.call.Unsilenced {
			w.reply.Truncate(mark)
		}
		if c.Silenced != command.Forever {
			c.Silenced--
		}
	}
	if c.Asking && c.multi == nil && len(r.args) > 0 && (r.command == nil || r.command.Spec != &spec.AskingCmd) {
		c.Asking = false
	}
	w.call.Unsilenced = false
	return true
}

func (w *worker) route(r *request) (consumed bool) {
	c := r.client
	c.lastCommand = r.command
	switch err := w.admit(r); {
	case c.state == parked:
		return false
	case err != nil:
		w.reject(r, err)
	case !r.queues():
		return !w.awaitsRoom(r) && w.execute(r)
	case w.heldByPause(r):
		return false
	default:
		c.multi.add(r)
		w.reply.Status("QUEUED")
	}
	return true
}

// fail writes an error reply.
func (w *worker) fail(err error) {
	w.call.Reply.Error(err.Error())
	if _, counted := errors.AsType[command.Relayed](err); !counted {
		w.meter.countError(err.Error())
	}
}

// execute runs a request as one transaction, or parks its client and returns false.
func (w *worker) execute(r *request) bool {
	c, cmd, tx := r.client, r.command, w.tx
	c.lastCommand = cmd
	var busy *store.Lock
	if cmd.Simple && c.lockFailures == 0 {
		busy = tx.Begin(r.keys)
	} else {
		busy = w.begin(r)
	}
	w.refreshClock()
	// A pause, a new role or new routes begin under every lock, so what is not seen here begins later.
	e := w.engine
	tx.KeepExpired, tx.Local, w.condition, w.routing = false, false, e.conditions.Load(), e.cluster.routing.Load()
	if busy != nil || e.pause.Load() != nil || w.condition != nil || e.Journal.Full() || w.routing != nil && !w.isOrdinary(r) {
		if !w.mayGoOn(r, busy) {
			return c.state != parked
		}
	}
	w.current, w.call.MayBlock = r, !cmd.Simple && cmd.Spec.Flags&spec.Blocking != 0
	if w.invoke(cmd, r.args) {
		w.waiter = w.block(r)
	} else {
		c.commands++
	}
	if w.tally.measures != 0 {
		w.endTally(&w.tally)
	}
	w.needsOffset = e.Journal.Gate.Join(w.needsOffset, w.commit())
	if w.current = nil; w.waiter != nil && !w.detached {
		w.awaitWaiter()
	}
	return true
}

func (w *worker) begin(r *request) (busy *store.Lock) {
	c, cmd := r.client, r.command
	keys, open := r.keys, cmd.IsOpen != nil && cmd.IsOpen(r.args)
	if multi := r.queue(); multi != nil {
		keys, open = multi.keys, multi.open
	}
	if open || c.lockFailures >= maxLockFailures && w.Busy() == nil {
		busy = w.tx.BeginOpen()
	} else {
		busy = w.tx.Begin(keys)
	}
	if busy == nil {
		c.lockFailures = 0
	}
	return busy
}

// mayGoOn reports whether a request that has tried for its locks can run. If not, it
// has none, and either its client is parked or it has been refused.
func (w *worker) mayGoOn(r *request, busy *store.Lock) bool {
	c, e := r.client, w.engine
	if busy != nil {
		c.state = parked
		c.lockFailures++
		busy.Notify(c.wakeUp)
		return false
	}
	if w.routing != nil {
		if err := w.judgeRequest(r); err != nil {
			if c.state != parked {
				w.reject(r, err)
			}
			return false
		}
	}
	switch err := w.condition.refusal(r); {
	case err != nil:
		w.tx.Commit()
		w.reject(r, err)
	case w.heldByPause(r):
		w.tx.Commit()
	case w.condition.holdsWrites() && r.mayWrite():
		w.tx.Commit()
		c.state = parked // until the condition changes
	case e.Journal.Full() && e.Journal.Writing() && r.mayWrite() && w.condition.writeRefusal() == nil:
		w.tx.Commit()
		c.state = parked
		e.Journal.OnceRoom(c.wakeUp)
	default:
		w.tx.Local = w.condition.isReplica()
		w.tx.KeepExpired = (e.pause.Load() != nil || w.condition.keepsKeys()) && (!r.mayWrite() || w.condition.writeRefusal() != nil)
		w.noteStray(r)
		if e.cluster.measures.Load() != 0 {
			w.tallyRequest(r)
		}
		return true
	}
	return false
}

// invoke calls a handler inside the running transaction, writes its error and
// journals its change. It reports whether the handler asked to block.
func (w *worker) invoke(cmd *command.Command, args [][]byte) (blocks bool) {
	call, tx, client := &w.call, w.tx, w.call.Client
	start := sharedLap
	if w.precise || !cmd.Simple {
		start = w.beforeCommand(cmd)
	}
	db, mark, changes := client.DB, call.Reply.Len(), tx.Changes
	tx.Select(db)
	tx.NoTouch = client.NoTouch
	call.Args, call.Rewritten = args, false
	err := cmd.Handler(call)
	if tx.Changes != changes && !call.Rewritten && tx.Journaling() {
		tx.Select(db)
		tx.Journal(args...)
	}
	tx.EndCommand()
	if err != nil {
		blocks = w.handleError(cmd, err, mark)
	}
	if !cmd.Simple && (err == nil || blocks) && (cmd.Spec == &spec.FlushAll || cmd.Spec == &spec.FlushDB) {
		w.announceFlush()
	}
	if taps := w.engine.Table.Taps(); taps != nil || client.Tracker != nil {
		call.ReplyStart = mark
		w.tap(taps, cmd, args)
	}
	switch {
	case blocks: // it is counted when its wait ends
	case start != sharedLap || (call.Reply.Len()-mark > largeReplyBytes || tx.Steps()+len(args) > largeSteps) && !call.InScript:
		w.timeAlone(cmd, args, start)
	case cmd == w.run.command:
		w.run.calls++
	default:
		w.startRun(cmd, args)
	}
	return blocks
}

func (w *worker) announceFlush() {
	for _, flushed := range w.engine.Table.Flushed {
		flushed(&w.call)
	}
}

// handleError replaces what a handler wrote after mark with its error, unless that
// is a request to block.
func (w *worker) handleError(cmd *command.Command, err error, mark int) (blocks bool) {
	if errors.Is(err, command.ErrBlocked) {
		return true
	}
	w.call.Reply.Truncate(mark)
	w.fail(err)
	w.meter.countCommand(cmd, func(t *commandTotals) { t.failed++ })
	return false
}

func (w *worker) tap(taps []*command.Tap, cmd *command.Command, args [][]byte) {
	if tracker := w.call.Client.Tracker; tracker != nil {
		tracker.Ran(&w.call, cmd, args)
	}
	for _, tap := range taps {
		tap.Ran(&w.call, cmd, args)
	}
}

// commit ends the transaction, having sent its messages and served the clients
// that it woke, and returns the offset that its own reply needs.
func (w *worker) commit() uint64 {
	if !w.outbox.Empty() {
		w.postMessages()
	}
	if len(w.ready) > 0 {
		w.serveReady()
	}
	return w.tx.Commit()
}
