package engine

import (
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// transaction is what a client has queued since MULTI.
type transaction struct {
	calls []queuedCall
	// keys are those of the watches and of every call, for EXEC to lock.
	keys []store.Key
	// watched is how many of those, at the start, are the watches'.
	watched int
	reach
	open     bool
	mayWrite bool
	// flags has those that any call has, and lacks the permissions that any lacks.
	flags, lacks spec.Flag
	spoiled      bool // a command was refused
	// sizeBytes is the memory that it holds, and requestBytes the input that it came from.
	sizeBytes, requestBytes int
}

type queuedCall struct {
	command *command.Command
	args    [][]byte
}

// cloneArgs copies a request's arguments, and its keys so that they name the copies.
func cloneArgs(r *request, keys []store.Key) ([][]byte, []store.Key) {
	args, room, pending := make([][]byte, len(r.args)), make([]byte, 0, r.sizeBytes), r.keys
	for i, arg := range r.args {
		room = append(room, arg...)
		args[i], room = room[:len(arg):len(arg)], room[len(arg):]
		if len(pending) > 0 && len(arg) > 0 && len(pending[0].Name) > 0 && &pending[0].Name[0] == &arg[0] {
			keys = append(keys, store.Key{Name: args[i], Hash: pending[0].Hash, Slot: pending[0].Slot})
			pending = pending[1:]
		}
	}
	// Keys that are empty or out of order need not be the arguments themselves.
	for _, key := range pending {
		keys = append(keys, store.Key{Name: append([]byte{}, key.Name...), Slot: key.Slot})
	}
	return args, keys
}

func (t *transaction) add(r *request) {
	if t.spoiled {
		return
	}
	var args [][]byte
	args, t.keys = cloneArgs(r, t.keys)
	reach := reachOf(r.command, r.keys)
	t.usesData, t.writesAnywhere = t.usesData || reach.usesData, t.writesAnywhere || reach.writesAnywhere
	for i := len(t.keys) - len(r.keys); i < len(t.keys) && !reach.usesData; i++ {
		t.keys[i].Name = nil // a shard channel
	}
	t.calls = append(t.calls, queuedCall{r.command, args})
	t.open = t.open || r.command.IsOpen != nil && r.command.IsOpen(args)
	t.mayWrite = t.mayWrite || r.mayWrite()
	flags := r.flags()
	t.flags, t.lacks = t.flags|flags, t.lacks|permissions&^flags
	t.sizeBytes += r.sizeBytes + len(args)*argOverheadBytes
	t.requestBytes += r.sizeBytes
}

func (c *client) endTransaction() {
	c.multi = nil
	c.unwatch()
}

func errExecRefused(cause error) error {
	return command.Error("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(cause.Error(), "ERR "))
}

func errRightsLost(cause error) error {
	return command.Error("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
		"This command is no longer allowed for the following reason: " + strings.TrimPrefix(cause.Error(), "NOPERM "))
}

// Multi starts to queue the owner's commands.
func (w *worker) Multi() error {
	c := w.owner
	if c.multi != nil {
		return command.Error("ERR MULTI calls can not be nested")
	}
	c.multi = &transaction{watched: len(c.watches)}
	for _, k := range c.watches {
		c.multi.keys = append(c.multi.keys, k.Key)
	}
	w.reply.OK()
	return nil
}

// Discard drops the owner's queue.
func (w *worker) Discard() error {
	if w.owner.multi == nil {
		return command.Error("ERR DISCARD without MULTI")
	}
	w.owner.endTransaction()
	w.reply.OK()
	return nil
}

// Exec runs the owner's queue, whose locks are held.
func (w *worker) Exec() error {
	c, t := w.owner, w.owner.multi
	if t == nil {
		return command.Error("ERR EXEC without MULTI")
	}
	intact := w.watchesStayed() && w.watchesHold()
	c.endTransaction()
	switch {
	case t.spoiled:
		return command.Error("EXECABORT Transaction discarded because of previous errors.")
	case !intact:
		w.reply.NullArray()
		return nil
	}
	return w.runQueue(t.calls)
}

func (w *worker) runQueue(calls []queuedCall) error {
	var gaps []gap
	mark := w.reply.Len()
	w.reply.Array(len(calls))
	w.call.InMulti = true
	for _, call := range calls {
		if err := w.CheckAccess(call.command, call.args, "exec"); err != nil {
			w.refuse(call.command, errRightsLost(err))
			continue
		}
		if w.demotedMeanwhile(call) {
			w.refuse(call.command, errReadOnly)
			continue
		}
		if w.invoke(call.command, call.args) {
			gaps = append(gaps, gap{w.call.Deferral, call.command, w.reply.Len() - mark})
		}
		w.tx.Step()
		w.owner.commands++
	}
	w.call.InMulti, w.call.Rewritten = false, true // each command has journalled itself
	if gaps != nil {
		w.call.Deferral = command.Deferral{}
		return w.awaitGaps(mark, gaps)
	}
	return nil
}

// Reset returns the owner to the state of a new connection.
func (w *worker) Reset() {
	c := w.owner
	c.forgetSession()
	c.DB, c.NoTouch, c.Silenced, c.Asking, c.ReadOnly = 0, false, 0, false, false
	w.engine.Table.Access.Welcome(&c.Client)
	w.reply.RESP3 = false
	c.EditProfile(func(p *command.Profile) { p.Name, p.NoEvict = "", false })
}

// Publish brings the owner's profile up to date, unless its loop has moved on.
func (w *worker) Publish() {
	if c := w.owner; !w.detached {
		c.resp3, c.lastActiveMs = w.reply.RESP3, w.tx.NowMs()
		c.publish()
	}
}
