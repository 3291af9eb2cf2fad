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
	w.call.Unsilenced = false
	return true
}

func (w *worker) route(r *request) (consumed bool) {
	c := r.client
	c.lastCommand = r.command
	switch err := w.admit(r); {
	case err != nil:
		w.reject(r, err)
	case c.multi == nil || r.command.Immediate:
		return w.execute(r)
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
	w.meter.countError(err.Error())
}

// execute runs a request as one transaction, or parks its client and returns false.
func (w *worker) execute(r *request) bool {
	c := r.client
	if busy := w.begin(r); busy != nil {
		c.state = parked
		c.lockFailures++
		busy.Notify(c.wakeUp)
		return false
	}
	c.lockFailures = 0
	// A pause begins under every lock, so one that is not seen here begins later.
	if w.tx.KeepExpired = w.engine.pause.Load() != nil; w.tx.KeepExpired {
		if w.heldByPause(r) {
			w.tx.Commit()
			return false
		}
		w.tx.KeepExpired = w.engine.pause.Load() != nil && !mayWrite(r.command) && (c.multi == nil || !c.multi.mayWrite)
	}
	w.refreshClock()
	w.current, w.call.MayBlock = r, r.command.Spec.Flags&spec.Blocking != 0
	if w.invoke(r.command, r.args) {
		w.waiter = w.block(r)
	}
	c.commands++
	w.needsOffset = max(w.needsOffset, w.commit())
	if w.current = nil; w.waiter != nil && !w.detached {
		w.awaitWaiter()
	}
	return true
}

func (w *worker) begin(r *request) (busy *store.Lock) {
	c, cmd := r.client, r.command
	keys, open := r.keys, cmd.IsOpen != nil && cmd.IsOpen(r.args)
	if c.multi != nil && cmd.Spec == &spec.Exec {
		keys, open = c.multi.keys, c.multi.open
	}
	if open || c.lockFailures >= maxLockFailures {
		return w.tx.BeginOpen()
	}
	return w.tx.Begin(keys)
}

// invoke calls a handler inside the running transaction, writes its error and
// journals its change. It reports whether the handler asked to block.
func (w *worker) invoke(cmd *command.Command, args [][]byte) (blocks bool) {
	call, tx := &w.call, w.tx
	timing := w.beforeCommand(cmd)
	db, mark, changes := call.Client.DB, call.Reply.Len(), tx.Changes
	tx.Select(db)
	tx.NoTouch = call.Client.NoTouch
	call.Args, call.Rewritten = args, false
	err := cmd.Handler(call)
	if tx.Changes != changes && !call.Rewritten && tx.Journaling() {
		tx.Select(db)
		tx.Journal(args...)
	}
	tx.EndCommand()
	if err != nil {
		if blocks = errors.Is(err, command.ErrBlocked); !blocks {
			call.Reply.Truncate(mark)
			w.fail(err)
			w.meter.countCommand(cmd, func(t *commandTotals) { t.failed++ })
		}
	} else if cmd.Spec == &spec.FlushAll || cmd.Spec == &spec.FlushDB {
		for _, flushed := range w.engine.Table.Flushed {
			flushed(call)
		}
	}
	if taps := w.engine.Table.Taps(); taps != nil || call.Client.Tracker != nil {
		w.tap(taps, cmd, args)
	}
	// A blocked command is counted when its wait ends.
	if !blocks {
		w.afterCommand(cmd, args, timing, call.Reply.Len()-mark)
	}
	return blocks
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
