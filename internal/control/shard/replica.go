package shard

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// replica is what a primary knows of a process that has answered it. All times but
// leaseUntil are awake times.
type replica struct {
	topology.Member
	// Grant is the answer to the latest heartbeat.
	Grant
	heardAt, leaseUntil time.Duration

	isAcking bool
	acked    int64
	// goal is the stream's length at goalSetAt. Once that is acknowledged, the next is set.
	goal                    int64
	goalSetAt, progressedAt time.Duration
	// promptSince is when it last began to reach its goals quickly, or 0.
	promptSince time.Duration
	// drops counts how often it has left the in-sync set without a long stay between.
	drops      int
	admittedAt time.Duration
}

// replica returns nil for a process that has not answered, or that another has replaced.
func (l *leadership) replica(member topology.Member) *replica {
	if r := l.replicaOn(member.Node); r != nil && r.Member == member {
		return r
	}
	return nil
}

func (l *leadership) replicaOn(node topology.NodeID) *replica {
	if at := slices.IndexFunc(l.replicas, func(r *replica) bool { return r.Node == node }); at >= 0 {
		return l.replicas[at]
	}
	return nil
}

func (r *replica) lease() time.Duration {
	if r == nil {
		return 0
	}
	return r.leaseUntil
}

func (m *Machine) takeGrant(from topology.Member, grant *Grant) {
	l := m.lead
	r := l.replicaOn(from.Node)
	if r != nil && grant.SentAt <= r.SentAt || grant.SentAt > m.now || !slices.Contains(m.shard.Nodes, from.Node) {
		return
	}
	if r == nil {
		r = &replica{}
		l.replicas = append(l.replicas, r)
	}
	if r.Member != from {
		*r = replica{Member: from, goal: m.report.Position.Offset, goalSetAt: m.awake, progressedAt: m.awake}
	}
	r.Grant, r.heardAt = *grant, m.awake
	// It counts from the sending, and for less than was promised, since clocks drift.
	r.leaseUntil = max(r.leaseUntil, grant.SentAt+grant.Promise/5*4)
}

// measureReplicas follows their acknowledgements.
func (m *Machine) measureReplicas() {
	for _, r := range m.lead.replicas {
		at := slices.IndexFunc(m.report.Acks, func(a duty.Ack) bool { return a.Replica == r.Incarnation })
		if r.isAcking = at >= 0; r.isAcking && m.report.Acks[at].Offset != r.acked {
			r.acked, r.progressedAt = m.report.Acks[at].Offset, m.awake
		}
		if !r.isAcking || m.awake-r.goalSetAt > m.settings.Timeout/2 {
			r.promptSince = 0
		} else if r.promptSince == 0 && r.acked >= r.goal {
			r.promptSince = m.awake
		}
		if r.isAcking && r.acked >= r.goal {
			r.goal, r.goalSetAt, r.progressedAt = m.report.Position.Offset, m.awake, m.awake
		}
	}
}

// fault returns why a process should not be waited for any longer, or "".
func (m *Machine) fault(member topology.Member) string {
	// patienceWithProgress is in timeouts. A replica that is merely busy holds back the
	// writers that keep it so, and catches up.
	const patienceWithProgress = 4
	timeout := m.settings.Timeout
	switch r := m.lead.replicaOn(member.Node); {
	case r == nil && m.awake-m.lead.since > timeout, r != nil && m.awake-r.heardAt > timeout:
		return "it is silent"
	case r == nil:
	case r.Member != member:
		return "it has restarted"
	case r.Resigns:
		return "it is stopping, or needs a full sync"
	case r.Promise == 0 && m.now-r.leaseUntil > 2*timeout:
		return "it grants no lease"
	case m.lead.marker.known && (m.awake-r.progressedAt > timeout || m.awake-r.goalSetAt > patienceWithProgress*timeout):
		return "it is too slow"
	}
	return ""
}

// isFit reports whether a process has kept up for long enough to be admitted. Each drop
// doubles that time.
func (m *Machine) isFit(r *replica) bool {
	const maxDoublings = 5
	var probation time.Duration
	if r.drops > 0 {
		probation = min(m.settings.Timeout, time.Second) << min(r.drops-1, maxDoublings)
	}
	return r.promptSince != 0 && m.awake-r.promptSince >= probation && r.leaseUntil > m.now && m.fault(r.Member) == ""
}
