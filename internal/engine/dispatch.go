package engine

import (
	"errors"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	errNoAuth    command.Error = "NOAUTH Authentication required."
	errNoMemory  command.Error = "OOM command not allowed when used memory > 'maxmemory'."
	errNotInside command.Error = "ERR Command not allowed inside a transaction"

	// maxLockFailures is how often a command is parked before it runs as the open
	// transaction, which nothing can starve.
	maxLockFailures = 2
)

// dispatch runs, queues or refuses the owner's request, and reports false if it
// must be tried again later.
func (w *worker) dispatch(r *request) (consumed bool) {
	c, cmd := r.client, r.command
	if len(r.args) == 0 {
		if r.err != nil {
			w.fail(r.err)
			c.Closing = true
		}
		return true
	}
	mark := w.reply.Len()
	c.lastCommand = cmd
	switch err := w.admit(r); {
	case err != nil:
		w.reject(r, err)
	case c.multi != nil && !cmd.Immediate:
		c.multi.add(r)
		w.reply.Status("QUEUED")
	case !w.execute(r):
		return false
	}
	if c.Silenced != 0 {
		w.reply.Truncate(mark)
		if c.Silenced != command.Forever {
			c.Silenced--
		}
	}
	return true
}

// admit returns why a request may not run now, if there is a reason.
func (w *worker) admit(r *request) error {
	if r.err != nil {
		return r.err
	}
	c, flags := r.client, r.command.Spec.Flags
	if flags&spec.NoAuth == 0 && c.needsAuth() {
		return errNoAuth
	}
	if c.multi != nil {
		if flags&spec.NoMulti != 0 {
			return errNotInside
		}
		if r.command.Spec == &spec.Exec {
			flags |= c.multi.flags
		}
	}
	if flags&spec.DenyOOM != 0 && w.engine.settings.maxMemory.Load() != 0 && w.outOfMemory() {
		return errNoMemory
	}
	return nil
}

// outOfMemory reports whether the data is over maxmemory, not counting what has
// been deleted and only waits to be freed.
func (w *worker) outOfMemory() bool {
	ks := w.engine.Keyspace
	for ks.RoughlyUsedBytes() > w.engine.settings.maxMemory.Load() {
		if !ks.Reap() {
			pending, _ := ks.Garbage()
			return pending == 0
		}
	}
	return false
}

// reject answers a request that was not admitted, and spoils its transaction.
func (w *worker) reject(r *request, err error) {
	c := r.client
	if r.command == nil && (command.Is(r.args[0], "post") || command.Is(r.args[0], "host:")) {
		// A web page can make a browser send commands in the body of a request.
		w.engine.Log.Warn("dropping a connection that speaks HTTP", "addr", c.Addr)
		w.reply.Truncate(0)
		c.Closing = true
		return
	}
	if r.command != nil {
		w.meter.countCommand(r.command, func(t *commandTotals) { t.rejected++ })
		if r.command.Spec == &spec.Exec {
			c.endTransaction()
			err = errExecRefused(err)
		}
	}
	if c.multi != nil {
		c.multi.spoiled = true
	}
	w.fail(err)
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
		busy.Notify(func() { c.loop.net.Post(c.resume) })
		return false
	}
	c.lockFailures = 0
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
	}
	// A blocked command was counted when it first ran.
	if call.Ready == nil {
		w.afterCommand(cmd, args, timing, call.Reply.Len()-mark)
	}
	return blocks
}

// commit ends the transaction, having served the clients that it woke, and
// returns the offset that its own reply needs.
func (w *worker) commit() uint64 {
	if len(w.ready) > 0 {
		w.serveReady()
	}
	return w.tx.Commit()
}
