package engine

import (
	"cmp"
	"errors"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
)

const (
	errNoAuth    command.Error = "NOAUTH Authentication required."
	errNotInside command.Error = "ERR Command not allowed inside a transaction"
	errMonitor   command.Error = "ERR Replica can't interact with the keyspace"
)

// admit returns why a request may not run now, if there is a reason. If that is
// errUndecided, its client has been parked.
func (w *worker) admit(r *request) error {
	if r.err != nil {
		return r.err
	}
	flags := r.flags()
	if err := w.admitCaller(r, flags); err != nil {
		return err
	}
	w.condition = w.engine.conditions.Load()
	err := w.admitNow(r, flags)
	// The routes come before those reasons. A request that goes on to run is judged under its locks.
	if w.call.Clustered && (err != nil || r.queues()) {
		return cmp.Or(w.screen(r), err)
	}
	return err
}

func (r *request) queues() bool { return r.client.multi != nil && !r.command.Immediate }

// queue returns the transaction that the request would execute, or nil.
func (r *request) queue() *transaction {
	if r.command.Spec == &spec.Exec {
		return r.client.multi
	}
	return nil
}

// admitCaller is the part of admit that concerns the client's rights.
func (w *worker) admitCaller(r *request, flags spec.Flag) error {
	c, cmd := r.client, r.command
	if cmd.Forbidden != nil {
		if err := cmd.Forbidden(&c.Client); err != nil {
			return err
		}
	}
	if flags&spec.NoAuth == 0 && c.needsAuth() {
		return errNoAuth
	}
	context := "toplevel"
	if c.multi != nil {
		if context = "multi"; flags&spec.NoMulti != 0 {
			return errNotInside
		}
	}
	return w.CheckAccess(cmd, r.args, context)
}

// admitNow is the part of admit that concerns the state of the server and the connection.
func (w *worker) admitNow(r *request, flags spec.Flag) error {
	c, cmd := r.client, r.command
	switch err := w.condition.refusal(r); {
	case flags&spec.DenyOOM != 0 && w.OutOfMemory():
		return command.ErrNoMemory
	case err != nil:
		return err
	case c.Subscribed && !w.reply.RESP3 && !cmd.WhileSubscribed:
		return command.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", cmd.Spec.Name)
	case (c.Monitor || c.isReplica()) && (flags&(spec.Write|spec.ReadOnly) != 0 || cmd.MayWrite):
		return errMonitor
	}
	if cmd.Spec.Flags&spec.AllowBusy == 0 {
		return w.Busy()
	}
	return nil
}

// permissions are the flags that a transaction has only if all its commands do.
const permissions = spec.Loading | spec.Stale

// flags returns those of the request's command, as its script or its queue changes them.
func (r *request) flags() spec.Flag {
	cmd, multi := r.command, r.client.multi
	switch {
	case cmd.FlagsOf != nil:
		return cmd.FlagsOf(r.args)
	case cmd.Spec == &spec.Exec && multi != nil:
		return (cmd.Spec.Flags | multi.flags) &^ multi.lacks
	}
	return cmd.Spec.Flags
}

// isPlain reports whether dispatch would do nothing but execute a simple command.
func (c *client) isPlain() bool {
	e := c.loop.engine
	return c.Authenticated && !c.Restricted() && c.multi == nil && c.Silenced == 0 && !c.listens() &&
		!c.Asking && e.busy.Load() == nil
}

// CheckAccess asks whether the calling client's user may run a command.
func (w *worker) CheckAccess(cmd *command.Command, args [][]byte, context string) error {
	if !w.call.Client.Restricted() {
		return nil
	}
	return w.engine.Table.Access.Check(w.call.Client, cmd, args, context)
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
	if r.command != nil && r.command.Spec == &spec.Exec {
		c.endTransaction()
		if _, misrouted := errors.AsType[command.Misrouted](err); !misrouted {
			err = errExecRefused(err)
		}
	}
	if c.multi != nil {
		c.multi.spoiled = true
	}
	if c.Tracker != nil && c.multi == nil {
		c.Tracker.Refused(&c.Client)
	}
	w.refuse(r.command, err)
}

// refuse writes the error of a command, known or nil, that was not run.
func (w *worker) refuse(cmd *command.Command, err error) {
	w.Refuse(cmd, err)
	w.call.Reply.Error(err.Error())
}
