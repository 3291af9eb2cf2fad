// Package server is a model of the data server: a stream, a log, the commit gate, replication
// as package duty orders it, routes and a lease. It knows nothing of who gives the orders.
//
// Where the real server promises less than it usually does, the model does only what is promised.
package server

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/test/simulation/history"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// The size of the keyspace.
const (
	Slots       = 4
	KeysPerSlot = 2
	Keys        = Slots * KeysPerSlot
)

// Data is the value of each key.
type Data [Keys]history.Value

// Slot returns the part that is in one slot.
func (d *Data) Slot(slot int) []history.Value { return d[slot*KeysPerSlot:][:KeysPerSlot] }

// Copy is the data after some entry of a stream, and all that led to it. It never changes, so
// to send or to save one is to share it.
type Copy struct {
	duty.Position
	Data Data

	prev *Copy
	// lastWrites has the offset at which each key last changed.
	lastWrites [Keys]int64
}

// at returns the earlier copy of some offset.
func (c *Copy) at(offset int64) *Copy {
	for c.Offset > offset {
		c = c.prev
	}
	return c
}

// Holds reports whether the other's whole stream is part of this one's.
func (c *Copy) Holds(other *Copy) bool { return other.Offset == 0 || c.at(other.Offset) == other }

// Options are a server's surroundings.
type Options struct {
	Disk *Disk
	// BacklogLoss is the chance that a replica that is behind needs more than the backlog has.
	BacklogLoss float64
	// Find returns the last server that was started on a host.
	Find func(host string) *Server
	// Changed says that the Report differs in more than its offsets.
	Changed func()

	// Revealed is told the entry whose effect is leaving the shard, for those who check.
	Revealed func(*Copy)
}

// Server is one process's data and what it does with it.
type Server struct {
	*world.Thread
	Options
	Incarnation duty.Incarnation
	// GrewAt is the true time of its last entry, or 0 if it has only what it loaded.
	GrewAt time.Duration

	head    *Copy
	orders  duty.Orders
	syncing bool

	holds []hold
	held  []heldReply
	feeds []*feed

	feed      *feed // the one that it follows
	needsCopy bool

	routes     Routes
	leaseUntil time.Duration
	parked     []func()
	locked     [Keys]bool
	freeze     time.Duration
}

// Start loads what the disk has, and is Idle.
func Start(process *world.Process, options Options) *Server {
	s := &Server{Thread: process.NewThread(), Options: options}
	s.head, s.Incarnation = s.Disk.load(process.Host)
	return s
}

// Head is all that it has applied.
func (s *Server) Head() *Copy { return s.head }

// Orders are those in force.
func (s *Server) Orders() duty.Orders { return s.orders }

// Report returns its state.
func (s *Server) Report() duty.Report {
	report := duty.Report{
		Orders: s.orders, Position: s.head.Position, Settled: s.safeOffset() >= s.head.Offset,
		NeedsCopy: s.needsCopy, DiskFailing: s.Disk.failing(s.Now()),
	}
	for _, f := range s.feeds {
		if f.acked > 0 {
			report.Acks = append(report.Acks, duty.Ack{Replica: f.replica, Offset: f.acked})
		}
	}
	return report
}

// Obey puts orders in force.
func (s *Server) Obey(orders duty.Orders) {
	old := s.orders
	s.orders = orders
	isNew := orders.Role != old.Role || orders.Shard != old.Shard || orders.Epoch != old.Epoch
	if isNew {
		s.dropFeeds()
		s.disconnectHeld()
		s.holds = nil
	}
	s.require(orders.Required)
	if isNew && orders.Role == duty.Primary {
		marker := s.next()
		marker.Shard, marker.Epoch = orders.Shard, orders.Epoch
		s.append(marker)
	}
	if isNew || orders.Host != old.Host || orders.Source != old.Source || old.KeepsData && s.needsCopy && !orders.KeepsData {
		s.needsCopy = false
		s.follow()
	}
	s.release()
	s.unpark()
	s.Changed()
}

func (s *Server) next() *Copy {
	next := *s.head
	next.prev = s.head
	next.Offset++
	return &next
}

func (s *Server) append(next *Copy) {
	s.apply(next)
	for _, f := range s.feeds {
		f.send(next)
	}
}

func (s *Server) apply(next *Copy) {
	s.head, s.GrewAt = next, s.Now()
	s.log()
}

// Writable reports whether its stream may grow.
func (s *Server) Writable() bool { return s.orders.Role == duty.Primary && !s.orders.HoldsWrites }

// Write adds one entry to the stream. It must be Writable.
func (s *Server) Write(change func(*Data)) {
	next := s.next()
	change(&next.Data)
	for key := range Keys {
		if next.Data[key] != s.head.Data[key] {
			next.lastWrites[key] = next.Offset
		}
	}
	s.append(next)
}

// hold is one replica's say over when replies may leave.
type hold struct {
	replica  duty.Incarnation
	released int64
}

type heldReply struct {
	needs int64
	// leave is told false if the connection is closed instead.
	leave func(safe bool)
}

func (s *Server) require(replicas []duty.Incarnation) {
	s.holds = slices.DeleteFunc(s.holds, func(h hold) bool { return !slices.Contains(replicas, h.replica) })
	for _, replica := range replicas {
		if !slices.ContainsFunc(s.holds, func(h hold) bool { return h.replica == replica }) {
			s.holds = append(s.holds, hold{replica, s.head.Offset})
		}
	}
}

func (s *Server) safeOffset() int64 {
	safe := s.vouched()
	for _, h := range s.holds {
		safe = min(safe, h.released)
	}
	return safe
}

// WhenSafe passes all that has been written through the commit gate.
func (s *Server) WhenSafe(leave func(safe bool)) { s.gate(s.head.Offset, leave) }

func (s *Server) gate(needs int64, leave func(safe bool)) {
	s.held = append(s.held, heldReply{needs, leave})
	s.release()
}

func (s *Server) release() {
	for {
		safe := s.safeOffset()
		at := slices.IndexFunc(s.held, func(r heldReply) bool { return r.needs <= safe })
		if at < 0 {
			return
		}
		reply := s.held[at]
		s.held = slices.Delete(s.held, at, at+1)
		s.Revealed(s.head.at(reply.needs))
		reply.leave(true)
	}
}

func (s *Server) disconnectHeld() {
	held := s.held
	s.held = nil
	for _, reply := range held {
		reply.leave(false)
	}
}
