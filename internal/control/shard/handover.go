package shard

import (
	"cmp"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// handover is a primary's retirement. Writers wait until the heir has everything. The
// primary then yields: it gives up its lease, and the heir seeks promotion at once.
type handover struct {
	heir topology.Member
	// since is the awake time at which it began, or yielded.
	since time.Duration
	// successors is set by yielding, which only a new version undoes.
	successors []topology.Member
}

func (h *handover) hasYielded() bool { return h != nil && h.successors != nil }

func (m *Machine) reviewHandover() {
	l := m.lead
	switch h := l.handover; {
	case h == nil:
		if heir := m.chooseHeir(); heir != nil {
			m.Log.Info("Failover: handing the shard over", "node", heir.Node)
			l.handover = &handover{heir: heir.Member, since: m.awake}
		}
	case h.hasYielded():
		if !l.proposed && m.awake-h.since > min(2*m.settings.Timeout, handoverPatience) {
			m.amend(m.shard.InSync)
		}
	case !m.isInSync(h.heir) || l.replica(h.heir) == nil || !m.VoteReachable() || m.awake-h.since > handoverPatience:
		m.Log.Warn("Failover: called off")
		l.handover = nil
	case !l.proposed && (m.report.DiskFailing || m.isDrainedTo(h.heir)):
		h.successors, h.since, m.sentAt = m.successors(l.replica(h.heir)), m.awake, 0
	}
}

// chooseHeir returns the member to hand over to, or nil if there is no cause or no way.
func (m *Machine) chooseHeir() (heir *replica) {
	mustGo := m.leaving || m.report.DiskFailing
	for _, r := range m.lead.replicas {
		switch {
		case !r.Asks && (!mustGo || r.Priority == 0) || !m.isInSync(r.Member) || m.fault(r.Member) != "" || !m.VoteReachable():
		case r.Asks:
			return r
		case heir == nil || cmp.Or(cmp.Compare(r.Priority, heir.Priority), cmp.Compare(heir.acked, r.acked)) < 0:
			heir = r
		}
	}
	return heir
}

// isDrainedTo reports whether the stream stands still, its replies have left, and a replica has it all.
func (m *Machine) isDrainedTo(heir topology.Member) bool {
	end := barrier{m.report.Position.Offset, m.inForce(duty.Primary) && m.report.Orders.HoldsWrites}
	return m.report.Settled && end.isPassedBy(m.lead.replica(heir))
}

// successors returns the heir, and the members whose copies its stream can continue.
func (m *Machine) successors(heir *replica) []topology.Member {
	others := slices.DeleteFunc(slices.Clone(m.shard.InSync), func(member topology.Member) bool {
		if member == m.Self {
			return m.leaving || m.report.DiskFailing
		}
		r := m.lead.replica(member)
		return r == nil || r == heir || r.acked > heir.acked
	})
	return slices.Insert(others, 0, heir.Member)
}
