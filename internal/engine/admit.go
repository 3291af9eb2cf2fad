package engine

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
)

const (
	errNoAuth    command.Error = "NOAUTH Authentication required."
	errNoMemory  command.Error = "OOM command not allowed when used memory > 'maxmemory'."
	errNotInside command.Error = "ERR Command not allowed inside a transaction"
	errMonitor   command.Error = "ERR Replica can't interact with the keyspace"
)

// admit returns why a request may not run now, if there is a reason.
func (w *worker) admit(r *request) error {
	if r.err != nil {
		return r.err
	}
	c, cmd, flags := r.client, r.command, r.command.Spec.Flags
	if flags&spec.NoAuth == 0 && c.needsAuth() {
		return errNoAuth
	}
	context := "toplevel"
	if c.multi != nil {
		if context = "multi"; flags&spec.NoMulti != 0 {
			return errNotInside
		}
		if cmd.Spec == &spec.Exec {
			flags |= c.multi.flags
		}
	}
	if err := w.checkAccess(cmd, r.args, context); err != nil {
		return err
	}
	switch {
	case flags&spec.DenyOOM != 0 && w.engine.settings.maxMemory.Load() != 0 && w.outOfMemory():
		return errNoMemory
	case c.Subscribed && !w.reply.RESP3 && !cmd.WhileSubscribed:
		return command.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", cmd.Spec.Name)
	case c.Monitor && (flags&(spec.Write|spec.ReadOnly) != 0 || cmd.MayWrite):
		return errMonitor
	}
	return nil
}

// isPlain reports whether dispatch would do nothing but execute a simple command.
func (c *client) isPlain() bool {
	return c.Authenticated && !c.Restricted() && c.multi == nil && c.Silenced == 0 && !c.listens() && c.loop.engine.settings.maxMemory.Load() == 0
}

// checkAccess asks whether the calling client's user may run a command.
func (w *worker) checkAccess(cmd *command.Command, args [][]byte, context string) error {
	if !w.call.Client.Restricted() {
		return nil
	}
	return w.engine.Table.Access.Check(w.call.Client, cmd, args, context)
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
	if r.command != nil && r.command.Spec == &spec.Exec {
		c.endTransaction()
		err = errExecRefused(err)
	}
	if c.multi != nil {
		c.multi.spoiled = true
	}
	w.refuse(r.command, err)
}

// refuse writes the error of a command, known or nil, that was not run.
func (w *worker) refuse(cmd *command.Command, err error) {
	if cmd != nil {
		w.meter.countCommand(cmd, func(t *commandTotals) { t.rejected++ })
	}
	w.fail(err)
}

// passwordAccess stands in for users until a family provides them.
type passwordAccess struct{ *Engine }

func (a passwordAccess) Welcome(c *command.Client) { c.Authenticated = a.Unguarded() }
func (a passwordAccess) NeedsLogin() bool          { return !a.Unguarded() }
func (a passwordAccess) Unguarded() bool           { return a.settings.requirePass.Load() == "" }

func (passwordAccess) Check(*command.Client, *command.Command, [][]byte, string) error { return nil }
