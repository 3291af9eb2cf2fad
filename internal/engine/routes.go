package engine

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
)

// cluster is what the engine has been told of its part in a cluster.
type cluster struct {
	// editing keeps the frozen slots in step with the routing.
	editing sync.Mutex
	// routing is nil outside cluster mode.
	routing atomic.Pointer[routing]
	// leaseUntil is a time.Duration on clock.Boot.
	leaseUntil atomic.Int64
	SlotMeter
}

// routing is a Routes and what follows from it. It never changes; a new one replaces it.
type routing struct {
	*command.Routes
	// ordinary has a bit for each slot whose commands need nothing but the lease. Unlike
	// the routes, it fits in the nearest cache.
	ordinary [slot.Count / 64]uint64
	held     slot.Set
	// hasSlots is set if any is Mine, Held or Importing, and hasCopies if any is Copied.
	hasSlots, hasCopies bool
	hasOverdue          bool
}

// unrouted returns the routing that precedes the first, under which every key and write waits.
func unrouted() *routing {
	r := &routing{Routes: &command.Routes{Primary: true}, held: slot.Every()}
	r.Assign(r.held, &command.Route{Mode: command.Held})
	return r
}

func newRouting(routes *command.Routes) *routing {
	r := &routing{Routes: routes, held: routes.In(command.Held)}
	for id, route := range &routes.Slots {
		if route == nil {
			continue
		}
		if route.Mode == command.Mine && !route.Migrating() && !routes.Down {
			r.ordinary[id/64] |= 1 << (id % 64)
		}
		r.hasSlots = r.hasSlots || route.Serves()
		r.hasCopies = r.hasCopies || route.Mode == command.Copied
		r.hasOverdue = r.hasOverdue || route.Overdue
	}
	return r
}

// swapRouting also keeps expiry and eviction out of the held slots.
func (e *Engine) swapRouting(next *routing) (old *routing) {
	e.cluster.editing.Lock()
	defer e.cluster.editing.Unlock()
	e.Keyspace.Freeze(next.held)
	return e.cluster.routing.Swap(next)
}

// Serves reports whether the routes make this node the primary of a slot.
func (e *Engine) Serves(id slot.ID) bool {
	r := e.cluster.routing.Load()
	return r != nil && (r.Of(id).Mode == command.Mine || r.Of(id).Mode == command.Held)
}

// ShardSlots returns the slots of the node's shard, or all outside cluster mode.
func (e *Engine) ShardSlots() slot.Set {
	if r := e.cluster.routing.Load(); r != nil {
		return r.In(command.Mine, command.Held, command.Copied)
	}
	return slot.Every()
}

// SetRoutes replaces the routes of an engine in cluster mode. Any goroutine may call it, and
// it never waits. No command runs under older ones after a following Exclusively.
func (e *Engine) SetRoutes(routes *command.Routes) {
	old := e.swapRouting(newRouting(routes))
	displaces := routes.Down && !old.Down || routes.Lapsed && !old.Lapsed
	for id := range slot.ID(slot.Count) {
		if was, is := old.Of(id), routes.Of(id); was != is && command.Leaves(was, is) {
			displaces = true
			if !is.Reads() {
				e.cluster.resetSlot(id)
			}
		}
	}
	if displaces {
		for _, l := range e.loops {
			l.net.Post(func() { l.net.Each(func(conn *netloop.Conn[*client]) { conn.Owner.displace(old) }) })
		}
	}
	e.wakeUnrouted()
}

// SetLease lets the server use its data until a time on clock.Boot. With 0 it may not, and
// with math.MaxInt64 it always may.
func (e *Engine) SetLease(until time.Duration) {
	if e.cluster.leaseUntil.Swap(int64(until)) < int64(until) {
		e.wakeUnrouted()
	}
}

// clockUnread is a worker's bootNow until it is needed. Only a lease without end is later.
const clockUnread = math.MaxInt64 - 1

// hasLease reports whether the lease held at some moment after the turn's requests arrived.
func (w *worker) hasLease() bool {
	w.leaseUntil = time.Duration(w.engine.cluster.leaseUntil.Load())
	if w.bootNow == clockUnread && w.leaseUntil != math.MaxInt64 {
		w.bootNow = clock.Boot()
	}
	return w.bootNow < w.leaseUntil
}

// isOrdinary reports whether a request can run without being judged.
func (w *worker) isOrdinary(r *request) bool {
	if !r.command.Simple || len(r.keys) == 0 {
		return false
	}
	cluster, id := &w.engine.cluster, r.keys[0].Slot%slot.Count
	return w.routing.ordinary[id/64]>>(id%64)&1 != 0 &&
		int64(w.bootNow) < cluster.leaseUntil.Load() && cluster.measures.Load() == 0
}

// awaitRoutes parks a client until the routes, the lease or the role change.
func (w *worker) awaitRoutes(c *client) {
	c.state, c.awaitsRoutes = parked, true
	c.loop.hasUnrouted.Store(true)
	// A change before the flag went up would not have been passed on.
	cluster := &w.engine.cluster
	if cluster.routing.Load() != w.routing || cluster.leaseUntil.Load() > int64(w.leaseUntil) {
		c.wakeUp()
	}
}

func (e *Engine) wakeUnrouted() {
	for _, l := range e.loops {
		if l.hasUnrouted.Swap(false) {
			l.net.Post(l.unparkAll)
		}
	}
}

// displace ends a client's wait, and its subscriptions, in slots that the node has stopped
// serving since some older routes. A detached client's turn comes when it rejoins its loop.
func (c *client) displace(old *routing) {
	if c.state == detached || c.state == closed {
		return
	}
	e := c.loop.engine
	now := e.cluster.routing.Load()
	// Another node has probably taken over, and this one may not hear of that for long.
	if now.Lapsed && !old.Lapsed && len(c.held) > 0 {
		c.forsake()
		c.conn.Schedule()
		return
	}
	if wt := c.waiter.Load(); wt != nil && len(wt.claim.keys) > 0 {
		if err := now.displacement(&wt.claim, &c.Client); err != nil {
			e.interrupt(wt, func(*resp.Writer) { wt.fail(err) })
		}
	}
	if c.Subscribed {
		c.loop.mailbox.Deliver() // what was published goes first
		var notices resp.Writer
		notices.RESP3 = c.resp3
		left := func(id slot.ID) bool { return !now.Of(id).Reads() || command.Leaves(old.Of(id), now.Of(id)) }
		e.Table.SlotsLeft(&c.Client, left, &notices)
		if notices.Len() > 0 && c.state != closed {
			c.publish()
			c.Receive(notices.Bytes(), 0)
		}
	}
}

// displacement returns the reply to a blocked command that can no longer be served here, or nil.
func (r *routing) displacement(cl *claim, client *command.Client) error {
	id := cl.keys[0].Slot
	switch route := r.Of(id); {
	case r.Down, r.Lapsed && route.Serves():
		return command.ErrClusterDown
	case route.Serves(), cl.readsCopy(route):
		return nil
	case route.Mode == command.Unassigned:
		return command.ErrUnassigned
	default:
		return command.Moved(id, route.Owner.For(client))
	}
}
