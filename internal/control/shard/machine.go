// Package shard decides one node's part in its shard: when it may serve, which replicas
// it waits for, and when it takes over. It is a pure state machine.
//
// Invariant: every process that can be promoted holds every write whose effect has left the
// shard. The primary waits for each member of the in-sync set, both for acknowledgements and
// for its lease, from before the member's admission is proposed until its removal is known.
// Each proposal is a compare-and-set on the shard's version, and may commit at any time
// until that has changed.
//
// There are two clocks. Leases and promises use the one that is passed in. Patience with
// other nodes uses only the time for which this one was awake to hear them.
package shard

import (
	"cmp"
	"log/slog"
	"math"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

const (
	// TickInterval is the shortest Interval.
	TickInterval = 25 * time.Millisecond
	// Forever is the lease of a primary that nobody could replace.
	Forever time.Duration = math.MaxInt64

	longestBeat = 100 * time.Millisecond
	// handoverPatience is how long a planned failover may take to start.
	handoverPatience = 5 * time.Second
)

// Settings may change at any time.
type Settings struct {
	// Timeout is how long a promise lasts, and how long a silence may.
	Timeout time.Duration
	// Priority ranks equal copies, the lowest first. With 0 it takes over only if it is told to.
	Priority int
	// Async makes a primary answer without waiting for its replicas.
	Async bool
	// TLS makes a replica use its primary's TLS port.
	TLS bool
}

// beat returns the time between heartbeats.
func (s Settings) beat() time.Duration { return min(s.Timeout*2/15, longestBeat) }

// Options is what a Machine is built on. None of the functions may wait, or call the Machine.
type Options struct {
	Self     topology.Member
	Settings func() Settings
	// FormerTimeout is the last process's, if that is known.
	FormerTimeout time.Duration
	// Send may lose, delay or repeat a message.
	Send func(topology.NodeID, Message)
	// Propose must go on trying until the vote has judged the change.
	Propose       func(topology.Change)
	VoteReachable func() bool
	Report        func() duty.Report
	Log           *slog.Logger
}

// State is what the Machine's host must see to.
type State struct {
	Orders duty.Orders
	// Leads says that this process won the shard's epoch, and that its marker is acknowledged.
	Leads bool
	// LeaseUntil is when it must stop serving.
	LeaseUntil time.Duration
	// Changing says that it is about to be the primary, so that its clients had better wait.
	Changing bool
}

// Machine is one process's. It does nothing until it has a map.
type Machine struct {
	Options
	state State

	cluster topology.ClusterID
	// shard and primary are nil while the node is in no map.
	shard   *topology.Shard
	primary *topology.Node

	// now, settings and report are read once for each event.
	now, awake time.Duration
	settings   Settings
	report     duty.Report
	// sentAt is when it last sent heartbeats, or its standing.
	sentAt time.Duration
	// leaving is set once the process is to stop.
	leaving bool

	// lead is nil unless this process won the shard's epoch. Otherwise it is a follower.
	lead *leadership
	follower
}

// New returns the Machine of a process that has just started.
func New(options Options, now time.Duration) *Machine {
	m := &Machine{Options: options, now: now}
	m.Log = cmp.Or(m.Log, slog.New(slog.DiscardHandler))
	m.promisedUntil = now + max(options.Settings().Timeout, options.FormerTimeout) // as the last process may just have promised
	return m
}

// State returns what follows from the last event.
func (m *Machine) State() State { return m.state }

// Tick lets time pass.
func (m *Machine) Tick(now time.Duration) {
	m.begin(now)
	m.decide()
}

// Interval returns how soon Tick must follow the last. While all is well, that is a heartbeat's.
func (m *Machine) Interval() time.Duration {
	isCalm := m.candidacy == nil && m.request == nil && !m.isSilentFor(m.settings.Timeout/3)
	if l := m.lead; l != nil {
		isCalm = m.now < m.state.LeaseUntil && l.joiner == nil && l.handover == nil && len(m.shard.InSync) == len(m.shard.Nodes)
	}
	if !isCalm {
		return TickInterval
	}
	return max(m.settings.beat(), TickInterval)
}

// SetMap takes each new map, which must already be on this node's disk.
func (m *Machine) SetMap(now time.Duration, next *topology.Map) {
	m.begin(now)
	old, shard := m.shard, next.ShardOf(m.Self.Node)
	m.cluster, m.shard, m.primary = next.Cluster, shard, nil
	if shard != nil {
		m.primary = next.Node(shard.Primary)
	}
	switch {
	case old == nil || shard == nil || shard.ID != old.ID:
		m.follow()
	case shard.Epoch == old.Epoch+1 && m.candidacy != nil && m.candidacy.proposed && m.isPromoted(m.Self):
		m.follow()
		m.startLeading()
	case shard.Epoch != old.Epoch || m.lead != nil && !m.isPromoted(m.Self):
		m.follow()
	case shard.Version != old.Version && m.lead != nil:
		m.amended(old)
	case shard.Version != old.Version:
		m.candidacy, m.rivals = nil, nil
	}
	m.decide()
}

// Step takes a message.
func (m *Machine) Step(now time.Duration, message Message) {
	if m.shard == nil || message.Cluster != m.cluster || message.Shard != m.shard.ID || message.Epoch != m.shard.Epoch {
		return
	}
	m.begin(now)
	switch {
	case message.Grant != nil && m.lead != nil:
		m.takeGrant(message.From, message.Grant)
	case message.Heartbeat != nil && m.lead == nil && m.isPromoted(message.From):
		m.takeHeartbeat(message)
	case message.Standing != nil && m.lead == nil && message.Version == m.shard.Version:
		m.takeStanding(message.From, message.Standing)
	}
	m.decide()
}

// Leave is for a process that is to stop. A primary hands over if it can, and a replica
// leaves the in-sync set.
func (m *Machine) Leave(now time.Duration) {
	m.leaving = true
	m.Tick(now)
}

// Stay undoes Leave.
func (m *Machine) Stay() { m.leaving = false }

// Left reports whether stopping would interrupt nothing that waiting could spare.
func (m *Machine) Left() bool {
	if m.lead != nil {
		return m.lead.handover == nil
	}
	return !m.isMember() || m.isSilentFor(m.settings.Timeout/2) || !m.VoteReachable()
}

func (m *Machine) begin(now time.Duration) {
	m.awake += min(now-m.now, 2*longestBeat)
	m.now, m.settings, m.report = now, m.Settings(), m.Report()
}

// decide ends every event.
func (m *Machine) decide() {
	next := State{}
	switch {
	case m.shard == nil:
	case m.lead != nil:
		next = m.decideAsPrimary()
	default:
		next = m.decideAsFollower()
	}
	if next.Orders.Seq = m.state.Orders.Seq; !next.Orders.Equal(m.state.Orders) {
		next.Orders.Seq++
	}
	m.state = next
}

// inForce reports whether the server has carried out the last orders, and they are for a role.
func (m *Machine) inForce(role duty.Role) bool {
	return m.report.Orders.Seq == m.state.Orders.Seq && m.report.Orders.Role == role
}

// isPromoted reports whether a process is the one that the shard's epoch began with.
func (m *Machine) isPromoted(p topology.Member) bool {
	return p.Node == m.shard.Primary && m.isInSync(p)
}

func (m *Machine) isInSync(p topology.Member) bool {
	member, found := m.shard.Member(p.Node)
	return found && member == p
}

func (m *Machine) isMember() bool { return m.shard != nil && m.isInSync(m.Self) }

// orders returns what is common to all roles.
func (m *Machine) orders(role duty.Role) duty.Orders {
	o := duty.Orders{Role: role, Shard: string(m.shard.ID), Epoch: m.shard.Epoch}
	if p := m.primary; p.ID != m.Self.Node {
		o.Host, o.Port = cmp.Or(p.IP, p.Hostname), strconv.Itoa(p.Port)
		if m.settings.TLS || p.Port == 0 {
			o.Port = strconv.Itoa(p.TLSPort)
		}
	}
	return o
}

func (m *Machine) send(to topology.NodeID, message Message) {
	message.Cluster, message.From = m.cluster, m.Self
	message.Shard, message.Epoch, message.Version = m.shard.ID, m.shard.Epoch, m.shard.Version
	m.Send(to, message)
}

// broadcast sends to the shard's other nodes, unless it has within an interval.
func (m *Machine) broadcast(interval time.Duration, message func() Message) {
	// Ticks are never exactly on time.
	if m.sentAt != 0 && m.now-m.sentAt < interval-TickInterval/2 {
		return
	}
	m.sentAt = m.now
	for _, id := range m.shard.Nodes {
		if id != m.Self.Node {
			m.send(id, message())
		}
	}
}
