package shard

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// longStay in the in-sync set makes up for a replica's earlier drops.
const longStay = time.Minute

// joiner is a replica on its way into the in-sync set.
type joiner struct {
	topology.Member
	// awaitedFrom is where the primary began to wait for it. It must have all before that.
	awaitedFrom barrier
}

// amended takes a new version of the same epoch, which settles all that was proposed.
func (m *Machine) amended(old *topology.Shard) {
	l := m.lead
	l.proposed, l.joiner = false, nil
	if l.handover.hasYielded() {
		m.Log.Warn("Failover: called off")
		l.handover = nil
	}
	l.replicas = slices.DeleteFunc(l.replicas, func(r *replica) bool { return !slices.Contains(m.shard.Nodes, r.Node) })
	for _, r := range l.replicas {
		switch was, is := slices.Contains(old.InSync, r.Member), m.isInSync(r.Member); {
		case is && !was:
			m.Log.Info("A replica is in sync", "node", r.Node)
			r.admittedAt = m.awake
		case was && !is && m.awake-r.admittedAt > longStay:
			r.drops, r.promptSince = 1, 0
		case was && !is:
			r.drops, r.promptSince = r.drops+1, 0
		}
	}
	if len(m.shard.InSync) == 1 && len(old.InSync) > 1 {
		m.Log.Warn("The shard is down to one copy")
	}
}

// reviewMembers drops the members that hold the shard up, or else admits a replica.
func (m *Machine) reviewMembers() {
	l := m.lead
	if l.proposed || l.handover.hasYielded() {
		return
	}
	sound := slices.DeleteFunc(slices.Clone(m.shard.InSync), func(member topology.Member) bool {
		if member == m.Self {
			return false
		}
		fault := m.fault(member)
		if fault != "" {
			m.Log.Warn("Dropping a replica from the in-sync set", "node", member.Node, "cause", fault)
		}
		return fault != ""
	})
	switch {
	case len(sound) < len(m.shard.InSync):
		l.joiner = nil
		m.amend(sound)
	case l.joiner != nil:
		m.admit(l.joiner)
	default:
		m.chooseJoiner()
	}
}

func (m *Machine) chooseJoiner() {
	for _, r := range m.lead.replicas {
		// Without the vote, a joiner could be neither admitted nor given up.
		if _, listed := m.shard.Member(r.Node); !listed && m.isFit(r) && m.VoteReachable() {
			m.lead.joiner = &joiner{Member: r.Member}
			return
		}
	}
}

func (m *Machine) admit(j *joiner) {
	if m.fault(j.Member) != "" || !m.VoteReachable() {
		m.lead.joiner = nil
		return
	}
	if m.inForce(duty.Primary) {
		j.awaitedFrom.learn(m.report.Position.Offset)
	}
	if j.awaitedFrom.isPassedBy(m.lead.replica(j.Member)) {
		m.amend(append(slices.Clone(m.shard.InSync), j.Member))
	}
}

func (m *Machine) amend(inSync []topology.Member) {
	m.lead.proposed = true
	m.Propose(topology.Change{Amend: &topology.Amend{Shard: m.shard.ID, Version: m.shard.Version, InSync: inSync}})
}
