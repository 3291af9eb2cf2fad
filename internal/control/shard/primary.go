package shard

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// leadership is the state of the process that won the shard's epoch.
type leadership struct {
	// since is in awake time.
	since time.Duration
	// marker is where the epoch begins. Nothing is served until it is marked: acknowledged by
	// the whole in-sync set, so that all that the data shows will outlive this process.
	marker barrier
	marked bool

	replicas []*replica
	// joiner is waited for as a member is, from before its admission is proposed.
	joiner *joiner
	// proposed says that a change to the in-sync set is out, at the present version.
	proposed bool
	handover *handover
}

// barrier is the stream's length when some orders were first seen in force.
type barrier struct {
	offset int64
	known  bool
}

func (b *barrier) learn(offset int64) {
	if !b.known {
		*b = barrier{offset, true}
	}
}

func (b barrier) isPassedBy(r *replica) bool {
	return b.known && r != nil && r.isAcking && r.acked >= b.offset
}

func (m *Machine) startLeading() {
	m.Log.Info("Now the shard's primary", "epoch", m.shard.Epoch, "copies", len(m.shard.InSync))
	m.lead = &leadership{since: m.awake}
}

// required returns the other processes that may be promoted, now or by a proposal that is out.
func (m *Machine) required() []topology.Member {
	members := slices.DeleteFunc(slices.Clone(m.shard.InSync), func(member topology.Member) bool { return member == m.Self })
	if j := m.lead.joiner; j != nil {
		members = append(members, j.Member)
	}
	return members
}

func (m *Machine) decideAsPrimary() State {
	l := m.lead
	if o := m.report.Orders; o.Role == duty.Primary && o.Shard == string(m.shard.ID) && o.Epoch == m.shard.Epoch {
		l.marker.learn(m.report.Position.Offset)
		m.measureReplicas()
	}
	m.reviewMembers()
	m.reviewHandover()

	state := State{Orders: m.orders(duty.Primary), LeaseUntil: Forever}
	state.Orders.HoldsWrites = l.handover != nil
	isMarked := l.marker.known
	for _, member := range m.required() {
		r := l.replica(member)
		state.LeaseUntil, isMarked = min(state.LeaseUntil, r.lease()), isMarked && l.marker.isPassedBy(r)
		if !m.settings.Async {
			state.Orders.Required = append(state.Orders.Required, member.Incarnation)
		}
	}
	l.marked = l.marked || isMarked
	if state.Leads = l.marked; !l.marked || l.handover.hasYielded() {
		state.LeaseUntil = 0
	}
	m.sendHeartbeats(state.LeaseUntil)
	return state
}

func (m *Machine) sendHeartbeats(leaseUntil time.Duration) {
	interval, l := m.settings.beat(), m.lead
	// Clients are waiting, and a replica may only just have learnt of the epoch.
	if leaseUntil <= m.now && m.awake-l.since < m.settings.Timeout || l.handover != nil {
		interval = TickInterval
	}
	m.broadcast(interval, func() Message {
		beat := &Heartbeat{SentAt: m.now}
		if l.handover != nil {
			beat.Successors = l.handover.successors
		}
		return Message{Heartbeat: beat}
	})
}
