package votes

import (
	"cmp"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	// activeWithin is how lately a voter must have answered to be counted on.
	activeWithin = 4 * TickInterval
	// deadAfter is how long a voter may be silent, or twice that if gossip has it alive.
	deadAfter = 30 * time.Second
	// learnerPatience is how long a learner may be silent. Its node is then shunned for deadAfter.
	learnerPatience = 5 * time.Second
	// caughtUpWithin is how many entries a learner may lack when it is promoted.
	caughtUpWithin = 16
	spreadInterval = 2 * time.Second
)

func wantedVoters(nodes int) int {
	switch {
	case nodes < 3:
		return 1
	case nodes < 7:
		return 3
	}
	return 5
}

// holder is a seat as the leader sees it.
type holder struct {
	topology.Voter
	// node is nil if the seat is vacant.
	node *topology.Node
	// active says that it answers, and caughtUp that it also has the log.
	active, caughtUp bool
	// Both are to lose their seats: one that is dead when it has been replaced, and one that
	// is leaving even if it cannot be.
	dead, leaving bool
}

func (h holder) stays() bool { return !h.dead && !h.leaving }

// bench is some of the seats.
type bench []holder

func (b bench) where(wanted func(holder) bool) bench {
	return slices.DeleteFunc(slices.Clone(b), func(h holder) bool { return !wanted(h) })
}

func (b bench) without(seat topology.Seat) bench {
	return b.where(func(h holder) bool { return h.Seat != seat })
}

func (b bench) hasQuorum() bool {
	return 2*len(b.where(func(h holder) bool { return h.active })) > len(b)
}

// crowding measures how likely a node is to fail together with the others of these.
func (b bench) crowding(n *topology.Node) (cost int) {
	for _, h := range b {
		if n == nil || h.node == nil || h.node == n {
			continue
		}
		if n.Machine != "" && n.Machine == h.node.Machine {
			cost += 100
		}
		if n.Zone != "" && n.Zone == h.node.Zone {
			cost += 10
		}
		if n.Shard == h.node.Shard {
			cost++
		}
	}
	return cost
}

func (m *Machine) bench() (voters, learners bench) {
	l, match := m.lead, map[topology.Seat]uint64{}
	m.seat.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { match[topology.Seat(id)] = p.Match })
	for _, v := range m.current.Voters {
		h := holder{Voter: v, node: m.current.Node(v.Node)}
		heardAt, heard := l.heardAt[v.Seat]
		if v.Node == m.self {
			heardAt, heard = m.now, true
		}
		silence := m.now - max(heardAt, l.since)
		h.active = heard && silence <= activeWithin && h.node != nil
		h.caughtUp = h.active && match[v.Seat] > 0 && match[v.Seat]+caughtUpWithin >= m.current.Index
		_, h.leaving = l.leaving[v.Node]
		if v.Learner {
			h.dead = h.node == nil || silence >= learnerPatience
			learners = append(learners, h)
		} else {
			h.dead = h.node == nil || silence >= 2*deadAfter || silence >= deadAfter && !m.options.Alive(v.Node)
			voters = append(voters, h)
		}
	}
	return voters, learners
}

// reseat returns the next step towards the right voters, or nil. One is added before another
// is removed, so only a Forget ever leaves fewer.
func (m *Machine) reseat() *topology.Reseat {
	nodes := len(m.current.Nodes)
	for id := range m.lead.leaving {
		if m.current.Node(id) != nil {
			nodes--
		}
	}
	wanted := wantedVoters(nodes)
	voters, learners := m.bench()
	staying := voters.where(holder.stays)
	for _, h := range learners {
		if h.dead {
			m.lead.shunned[h.Node] = m.now + deadAfter
		}
		if !h.stays() || wanted == 1 && len(staying) > 0 {
			return &topology.Reseat{Remove: h.Seat}
		}
	}
	if len(staying)+len(learners) < wanted {
		if n := m.candidate(slices.Concat(staying, learners)); n != nil {
			return &topology.Reseat{Add: n.ID}
		}
	}
	if h, found := m.surplus(voters, wanted, len(learners) > 0); found && h.Node == m.self {
		m.handOver()
		return nil
	} else if found {
		return &topology.Reseat{Remove: h.Seat}
	}
	// Two voters survive less than one, so a second comes only with a third.
	ready := learners.where(func(h holder) bool { return h.caughtUp })
	if len(ready) > 1 || len(ready) == 1 && (len(voters) > 1 || wanted == 1 || len(staying) == 0) {
		return &topology.Reseat{Promote: ready[0].Seat}
	}
	if len(learners) == 0 && len(voters) == wanted && m.now >= m.lead.spreadAt {
		m.lead.spreadAt = m.now + spreadInterval
		return m.spread(voters)
	}
	return nil
}

// candidate returns the live node with no seat that would crowd some others least, or nil.
func (m *Machine) candidate(others bench) (best *topology.Node) {
	least := 0
	for _, n := range m.current.Nodes {
		cost := others.crowding(n)
		if best != nil && cost >= least {
			continue
		}
		_, seated := m.current.Voter(n.ID)
		_, leaving := m.lead.leaving[n.ID]
		_, shunned := m.lead.shunned[n.ID]
		if !seated && !leaving && !shunned && m.options.Alive(n.ID) {
			best, least = n, cost
		}
	}
	return best
}

// surplus returns the voter that is to go next, if one can.
func (m *Machine) surplus(voters bench, wanted int, hasLearners bool) (h holder, found bool) {
	staying := voters.where(holder.stays)
	removable := voters.where(func(h holder) bool {
		rest := voters.without(h.Seat)
		isSpare := len(rest.where(holder.stays)) >= wanted || h.dead && len(rest.where(func(h holder) bool { return !h.leaving })) >= wanted
		return (isSpare || h.leaving && !hasLearners) && rest.hasQuorum()
	})
	if len(removable) == 0 {
		return holder{}, false
	}
	count := func(holds bool) int {
		if holds {
			return 1
		}
		return 0
	}
	return slices.MaxFunc(removable, func(a, b holder) int {
		// If every voter is leaving, the leader goes last.
		isLast := func(h holder) bool { return h.Node == m.self && len(staying) == 0 }
		return cmp.Or(count(isLast(b))-count(isLast(a)), count(b.stays())-count(a.stays()), count(b.active)-count(a.active),
			staying.crowding(a.node)-staying.crowding(b.node), count(b.Node == m.self)-count(a.Node == m.self))
	}), true
}

// spread adds a node that would be better placed than the most crowded voter, which is then surplus.
func (m *Machine) spread(voters bench) *topology.Reseat {
	if slices.ContainsFunc(voters, func(h holder) bool { return !h.active || !h.stays() }) {
		return nil
	}
	for _, h := range voters {
		if cost := voters.crowding(h.node); cost > 0 {
			rest := voters.without(h.Seat)
			if n := m.candidate(rest); n != nil && rest.crowding(n) < cost {
				return &topology.Reseat{Add: n.ID}
			}
		}
	}
	return nil
}

// handOver passes the lead to the best placed voter that can take it at once, if there is one.
func (m *Machine) handOver() {
	voters, _ := m.bench()
	heirs := voters.without(m.seat.id).where(func(h holder) bool { return h.caughtUp && h.stays() })
	if len(heirs) > 0 && m.seat.node.BasicStatus().LeadTransferee == 0 {
		heir := slices.MinFunc(heirs, func(a, b holder) int { return voters.crowding(a.node) - voters.crowding(b.node) })
		m.seat.node.TransferLeader(uint64(heir.Seat))
	}
}
