package engine

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
)

const (
	errLoading     command.Error = "LOADING Redis is loading the dataset in memory"
	errReadOnly    command.Error = "READONLY You can't write against a read only replica."
	errStale       command.Error = "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."
	errStaleScript command.Error = "ERR Can not execute the command on a stale replica"
	errDemoted     command.Error = "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)"
)

// Cause is a reason to refuse writes.
type Cause uint8

// The causes, in the order of their precedence. The failures refuse PING too.
const (
	SaveFailed Cause = iota
	LogFailed
	TooFewReplicas
	causes
)

// Role is the server's part in replication. The zero Role is a primary's.
type Role struct {
	// Replica leaves expiry and eviction to another server.
	Replica bool
	// ReadOnly refuses clients' writes, and Stale all that concerns data.
	ReadOnly, Stale bool
	// Evicts makes a replica obey maxmemory after all.
	Evicts bool
	// HoldsWrites makes writers wait, and keys stay, while the role is being handed over.
	HoldsWrites bool
}

// condition is what keeps a server from taking every command. It never changes; a
// new one replaces it. An ordinary primary's is nil.
type condition struct {
	Role
	loading  bool
	refusals [causes]error
}

// conditions holds the present one.
type conditions struct {
	atomic.Pointer[condition]
	editing sync.Mutex
	// strayed is set, under its locks, by a replica's eviction or a client's write to it.
	strayed atomic.Bool
}

func (e *Engine) editCondition(edit func(*condition)) {
	e.conditions.editing.Lock()
	defer e.conditions.editing.Unlock()
	next := *cmp.Or(e.conditions.Load(), &condition{})
	if edit(&next); next.Role == (Role{}) && !next.loading && next.writeRefusal() == nil {
		e.conditions.Store(nil)
	} else {
		e.conditions.Store(&next)
	}
	e.unparkAll()
}

// SetLoading starts or ends the refusal of commands that need the data. Those that
// are running may still finish, unless the caller holds every lock.
func (e *Engine) SetLoading(on bool) { e.editCondition(func(c *condition) { c.loading = on }) }

// RefuseWrites makes err the reply to writes, or with nil lifts that cause.
func (e *Engine) RefuseWrites(cause Cause, err error) {
	e.editCondition(func(c *condition) { c.refusals[cause] = err })
}

// SetRole changes the role. To stop writes for certain, the caller must hold every lock.
// A new replica disconnects its blocked clients, since what they wait for would be a write.
// In cluster mode, those that wait for keys are left for the routes to redirect.
func (e *Engine) SetRole(role Role) {
	var demoted bool
	e.editCondition(func(c *condition) { demoted, c.Role = role.Replica && !c.Replica, role })
	if !demoted {
		return
	}
	for _, c := range e.allClients() {
		if wt := c.waiter.Load(); wt.isOptional() && len(wt.claim.keys) == 0 {
			e.interrupt(wt, func(*resp.Writer) {
				wt.closes = true
				wt.fail(errDemoted)
			})
		}
	}
}

// IsReplica reports whether the server follows another.
func (e *Engine) IsReplica() bool { return e.conditions.Load().isReplica() }

func (c *condition) isReplica() bool { return c != nil && c.Replica }

// TakeStrayed reports whether a replica may have made changes of its own, of which it
// journals none, since the last call. The caller must hold every lock.
func (e *Engine) TakeStrayed() bool { return e.conditions.strayed.Swap(false) }

// noteStray is told of a request that holds its locks and is about to run.
func (w *worker) noteStray(r *request) {
	if c := w.condition; c != nil && c.Replica && !c.ReadOnly && r.mayWrite() && !r.command.MayWrite {
		w.engine.conditions.strayed.Store(true)
	}
}

// demotedMeanwhile reports whether a queued write follows a REPLICAOF in its transaction.
// It would be neither journalled nor undone by a partial sync.
func (w *worker) demotedMeanwhile(call queuedCall) bool {
	return w.engine.IsReplica() && (w.condition == nil || !w.condition.Replica) &&
		(call.command.Spec.Flags&spec.Write != 0 || call.command.MayWriteIf != nil && call.command.MayWriteIf(call.args))
}

// keepsKeys reports whether expired keys must stay, and none be evicted.
func (c *condition) keepsKeys() bool {
	return c != nil && c.Replica || c.keepsLocalKeys()
}

// keepsLocalKeys is keepsKeys for those that a replica's own clients have given deadlines.
func (c *condition) keepsLocalKeys() bool {
	return c != nil && (c.HoldsWrites || c.loading || c.refusals[LogFailed] != nil)
}

func (e *Engine) expiresLocalKeys() bool {
	return !e.keepsExpired.Load() && e.currentPause() == nil && !e.conditions.Load().keepsLocalKeys()
}

// mayEvict reports whether the server may now remove keys to make room.
func (e *Engine) mayEvict() bool {
	c := e.conditions.Load()
	return e.currentPause() == nil && (!c.keepsKeys() || c.Evicts && !c.loading && !c.HoldsWrites)
}

func (c *condition) holdsWrites() bool { return c != nil && c.HoldsWrites }

func (c *condition) diskFailure() error { return cmp.Or(c.refusals[SaveFailed], c.refusals[LogFailed]) }

// writeRefusal returns why no client may write, or nil.
func (c *condition) writeRefusal() error {
	switch {
	case c == nil:
		return nil
	case c.diskFailure() != nil:
		return c.diskFailure()
	case c.ReadOnly:
		return errReadOnly
	}
	return c.refusals[TooFewReplicas]
}

// refusal returns why a request may not run, or nil.
func (c *condition) refusal(r *request) error {
	if c == nil {
		return nil
	}
	switch flags := r.flags(); {
	case flags&spec.Write != 0 && c.writeRefusal() != nil && !c.HoldsWrites:
		return c.writeRefusal()
	case r.command.Spec == &spec.Ping && c.diskFailure() != nil:
		return c.diskFailure()
	case c.Stale && flags&spec.Stale == 0:
		return errStale
	case c.loading && flags&spec.Loading == 0:
		return errLoading
	}
	return nil
}

// Refusal implements command.Session. A script sees one condition throughout.
func (w *worker) Refusal(cmd *command.Command) error {
	switch c, flags := w.condition, cmd.Spec.Flags; {
	case c == nil:
	case c.Stale && flags&spec.Stale == 0:
		return errStaleScript
	case flags&spec.Write != 0:
		return c.writeRefusal()
	}
	return nil
}
