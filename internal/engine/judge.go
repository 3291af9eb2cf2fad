package engine

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// errUndecided is the verdict on a command that must wait for other routes or for a lease.
var errUndecided = errors.New("undecided")

// bearings is the part of a worker that judges where commands belong in a cluster.
type bearings struct {
	// routing is the engine's as a client's transaction began, and nil for other work.
	routing *routing
	// bootNow was read from clock.Boot after the turn's requests arrived, or is clockUnread.
	bootNow time.Duration
	// leaseUntil is the lease as last judged.
	leaseUntil time.Duration
	// leased says whether the transaction may use a primary's data. A script sees one
	// answer throughout.
	leased bool
	// nestedKeys backs the claim of a script's command.
	nestedKeys []store.Key
}

// claim is what a command, or a whole queue, asks of the node.
type claim struct {
	// keys includes shard channels. Those in a queue have no Name.
	keys  []store.Key
	flags spec.Flag
	reach
	// asking and readOnly are what its client has said.
	asking, readOnly bool
	migrates         bool
}

// reach is the ways in which commands use data.
type reach struct {
	// usesData is false for shard channels, and for commands about the server.
	usesData bool
	// writesAnywhere is set by a write that names no key.
	writesAnywhere bool
}

func reachOf(cmd *command.Command, keys []store.Key) reach {
	flags, runsScript := cmd.Spec.Flags, cmd.FlagsOf != nil
	return reach{
		usesData:       flags&(spec.Write|spec.ReadOnly) != 0 || runsScript || len(keys) > 0 && flags&spec.PubSub == 0,
		writesAnywhere: flags&spec.Write != 0 && len(cmd.Spec.Keys) == 0,
	}
}

func (c *client) claimOf(cmd *command.Command, keys []store.Key, flags spec.Flag) claim {
	return claim{
		keys: keys, flags: flags, reach: reachOf(cmd, keys),
		asking: c.Asking || flags&spec.Asking != 0, readOnly: c.ReadOnly, migrates: cmd.Spec == &spec.Migrate,
	}
}

func (r *request) claim() claim {
	cl := r.client.claimOf(r.command, r.keys, r.flags())
	if multi := r.queue(); multi != nil {
		cl.keys, cl.reach = multi.keys[multi.watched:], multi.reach
	}
	return cl
}

// readsCopy reports whether a replica may serve the claim.
func (cl *claim) readsCopy(route *command.Route) bool {
	return route.Mode == command.Copied && cl.flags&spec.Write == 0 && (cl.readOnly || !cl.usesData)
}

// judge returns why a claim cannot be served here and now, or nil. If its slot is moving key
// by key, its keys must be locked.
func (w *worker) judge(cl *claim) error {
	if w.leaseUntil = math.MaxInt64; cl.usesData && (w.routing.hasSlots || w.routing.Primary) {
		w.leased = w.hasLease() && !w.condition.isReplica()
	}
	err := w.judgeAsLeased(cl)
	if errors.Is(err, errUndecided) && w.condition != nil && w.condition.loading && cl.flags&spec.Loading == 0 {
		return errLoading
	}
	return err
}

func (w *worker) judgeAsLeased(cl *claim) error {
	if len(cl.keys) > 0 {
		if err := w.judgeKeys(cl); err != nil || !cl.writesAnywhere {
			return err
		}
	}
	switch {
	case cl.writesAnywhere && w.routing.hasCopies && !w.condition.isReplica():
		return errUndecided // the role has yet to follow the routes
	case cl.writesAnywhere && w.routing.Primary && !w.leased:
	case !cl.usesData || !w.routing.hasSlots:
		return nil
	case w.leased && cl.writesAnywhere && w.routing.hasOverdue:
		return command.ErrHeld
	case w.leased && cl.writesAnywhere && len(w.routing.held) > 0:
		return errUndecided
	}
	return w.judgeLease(cl)
}

func (w *worker) judgeKeys(cl *claim) error {
	id := cl.keys[0].Slot
	for i := range cl.keys {
		if cl.keys[i].Slot != id {
			return command.ErrCrossSlot
		}
	}
	route := w.routing.Of(id)
	if route.Mode == command.Unassigned {
		return command.ErrUnassigned
	}
	if w.routing.Down {
		if err := w.judgeWhenDown(cl); err != nil {
			return err
		}
	}
	imports := route.Importing && (cl.asking || cl.migrates && route.Mode != command.Held)
	switch {
	case route.Mode == command.Mine || imports:
	case route.Overdue:
		return command.ErrHeld
	case route.Mode == command.Held:
		return errUndecided
	case cl.readsCopy(route):
		return nil
	default:
		return command.Moved(id, route.Owner.For(w.call.Client))
	}
	if err := w.judgeLease(cl); err != nil || !cl.usesData || cl.migrates || !route.Migrating() && !imports {
		return err
	}
	return w.judgeMoving(cl, route)
}

func (w *worker) judgeLease(cl *claim) error {
	switch {
	case w.leased && cl.usesData:
		return nil
	case w.routing.Lapsed:
		return w.judgeWhenDown(cl)
	case cl.usesData:
		return errUndecided
	}
	return nil
}

func (w *worker) judgeWhenDown(cl *claim) error {
	switch settings := &w.engine.settings; {
	case !cl.usesData && settings.channelsWhenDown.Load():
		return nil
	case !cl.usesData || !settings.readsWhenDown.Load():
		return command.ErrClusterDown
	case cl.flags&spec.Write != 0:
		return command.ErrClusterReadOnly
	}
	return nil
}

// judgeMoving is for a slot whose keys are divided between two nodes. What it learns of
// them makes the reply wait at the commit gate.
func (w *worker) judgeMoving(cl *claim, route *command.Route) error {
	tx, keepExpired := w.tx, w.tx.KeepExpired
	tx.KeepExpired = true
	var first []byte
	var present, missing, several bool
	for i := range cl.keys {
		if name := cl.keys[i].Name; name != nil {
			e := tx.Peek(name)
			if first == nil {
				first = name
			}
			present, missing, several = present || e.Exists(), missing || !e.Exists(), several || !bytes.Equal(name, first)
		}
	}
	tx.EndCommand()
	tx.KeepExpired = keepExpired
	switch {
	case !missing:
		return nil
	case route.Migrating() && !present:
		return command.Ask(cl.keys[0].Slot, route.AskAt.For(w.call.Client))
	case several:
		return command.ErrTryAgain
	}
	return nil
}

// judgeRequest is judge for the owner's request. Unless the verdict is nil its locks have
// been released, and if it is errUndecided the client has been parked.
func (w *worker) judgeRequest(r *request) error {
	c, cl := r.client, r.claim()
	if busy := w.lockIfMoving(cl.keys); busy != nil {
		w.tx.Commit()
		c.state = parked
		busy.Notify(c.wakeUp)
		return errUndecided
	}
	err := w.judge(&cl)
	if err != nil {
		w.needsOffset = w.engine.Journal.Gate.Join(w.needsOffset, w.tx.Commit())
	}
	if errors.Is(err, errUndecided) {
		w.awaitRoutes(c)
	}
	return err
}

// lockIfMoving takes the lock that judgeMoving needs. Even the open transaction must not
// wait for it, since it cannot yet leave its loop.
func (w *worker) lockIfMoving(keys []store.Key) (busy *store.Lock) {
	if len(keys) == 0 || w.tx.Holds(keys[0].Slot) {
		return nil
	}
	if route := w.routing.Of(keys[0].Slot); route.Migrating() || route.Importing {
		return w.tx.Begin(keys[:1])
	}
	return nil
}

// screen is judgeRequest for one that is only to be queued, or refused for a lesser reason.
func (w *worker) screen(r *request) error {
	if w.Busy() != nil { // the script may hold the lock, and the client is not to wait for it
		return nil
	}
	w.routing = w.engine.cluster.routing.Load()
	err := w.judgeRequest(r)
	w.tx.Commit()
	return err
}

// judgeWaiter is judge for a blocked command that is about to run again.
func (w *worker) judgeWaiter(wt *waiter) error {
	w.routing, w.condition = w.engine.cluster.routing.Load(), w.engine.conditions.Load()
	if w.loop == nil { // it has no turns
		w.bootNow = clockUnread
	}
	err := w.judge(&wt.claim)
	if err == nil && w.condition.holdsWrites() && wt.claim.flags&spec.Write != 0 {
		return errUndecided
	}
	return err
}

// Route implements command.Session.
func (w *worker) Route(cmd *command.Command, args [][]byte) (id slot.ID, keyed bool, err error) {
	if w.routing == nil {
		return 0, false, nil
	}
	w.findKeys(cmd, args)
	keys := w.nestedKeys[:0]
	for _, at := range w.indexes {
		keys = append(keys, store.Key{Name: args[at], Slot: slot.Of(args[at])})
		id, keyed = keys[0].Slot, true
	}
	cl := w.owner.claimOf(cmd, keys, cmd.Spec.Flags)
	if err = w.judgeAsLeased(&cl); errors.Is(err, errUndecided) {
		err = command.ErrHeld // a script cannot wait
	}
	if clear(keys); cap(keys) <= keptArgs {
		w.nestedKeys = keys
	}
	return id, keyed, err
}

// watchesStayed reports whether the node still hears of every change to the owner's watched keys.
func (w *worker) watchesStayed() bool {
	return w.routing == nil || !slices.ContainsFunc(w.owner.watches, func(k *observedKey) bool {
		route := w.routing.Of(k.Slot)
		return !route.Reads() || route.Mode == command.Held
	})
}
