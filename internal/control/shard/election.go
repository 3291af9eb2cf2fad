package shard

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// candidacy is a follower's bid for the next epoch. Meanwhile it neither acknowledges nor grants.
type candidacy struct {
	// successors is the in-sync set that a primary has handed over to, or nil.
	successors []topology.Member
	// proposed binds it until the shard's version changes.
	proposed bool
}

// rival is a node that could be promoted, and what it has.
type rival struct {
	topology.Member
	Standing
	heardAt time.Duration
}

func (m *Machine) standing() Standing {
	s := Standing{Priority: m.priority()}
	if m.report.Position.Shard == string(m.shard.ID) {
		s.Position = m.report.Position
	}
	return s
}

func (m *Machine) takeStanding(from topology.Member, s *Standing) {
	m.rivals = slices.DeleteFunc(m.rivals, func(r rival) bool { return r.Node == from.Node })
	m.rivals = append(m.rivals, rival{from, *s, m.awake})
}

// field returns this node and the rivals that have been heard lately, the best first.
func (m *Machine) field() []rival {
	field := []rival{{m.Self, m.standing(), m.awake}}
	for _, r := range m.rivals {
		if m.awake-r.heardAt < m.settings.Timeout/2 {
			field = append(field, r)
		}
	}
	rank := func(r rival) int {
		if r.Node == m.shard.Primary {
			return 0
		}
		return cmp.Or(r.Priority, math.MaxInt)
	}
	slices.SortFunc(field, func(a, b rival) int {
		return cmp.Or(b.Position.Compare(a.Position), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Node, b.Node))
	})
	return field
}

// campaign starts, advances or abandons a candidacy.
func (m *Machine) campaign() {
	c := m.candidacy
	switch {
	case c != nil && c.proposed:
	case (c == nil || c.successors == nil) && !m.shouldStand():
		m.candidacy = nil
	case c == nil && m.state.Orders.Role != duty.Idle:
		m.candidacy = &candidacy{}
	default:
		m.candidacy = cmp.Or(c, &candidacy{})
		m.propose(m.candidacy)
	}
}

func (m *Machine) propose(c *candidacy) {
	isReleased := c.successors != nil || len(m.shard.Nodes) == 1 || m.now >= m.promisedUntil
	if !isReleased || !m.inForce(duty.Idle) {
		return
	}
	inSync := c.successors
	if inSync == nil {
		inSync = m.survivors()
	}
	c.proposed = true
	m.Log.Info("Asking the vote for the shard's next epoch", "epoch", m.shard.Epoch+1, "offset", m.report.Position.Offset, "copies", len(inSync))
	promote := &topology.Promote{Shard: m.shard.ID, Version: m.shard.Version, InSync: inSync}
	if copied := topology.ShardID(m.report.Position.Shard); copied != m.shard.ID {
		promote.Former = copied
	}
	m.Propose(topology.Change{Promote: promote})
}

// survivors returns this process, and the members whose copies its stream can continue.
func (m *Machine) survivors() []topology.Member {
	members, own := []topology.Member{m.Self}, m.standing().Position
	for _, r := range m.field() {
		if r.Member != m.Self && m.isInSync(r.Member) && r.Position.Compare(own) <= 0 {
			members = append(members, r.Member)
		}
	}
	return members
}

func (m *Machine) shouldStand() bool {
	switch {
	case len(m.shard.Nodes) == 1:
		return true
	case m.isForced():
		return m.isMember() || m.request.mode == Takeover
	case m.leaving || !m.isSilentFor(m.settings.Timeout):
		return false
	case !m.VoteReachable(): // a proposal would stop the shard until the voters were back
		return m.cannot("a majority of the voters is out of reach")
	case !m.isMember():
		return m.shouldStartCold()
	}
	// A better one goes first, but it may be unable to reach the vote.
	wait := m.settings.Timeout
	for _, r := range m.field() {
		if r.Member == m.Self {
			break
		} else if r.Priority != 0 && m.isInSync(r.Member) {
			wait += m.settings.Timeout
		}
	}
	return m.priority() != 0 && m.isSilentFor(wait)
}

// shouldStartCold is for a shard whose members may all have restarted, with files that prove
// nothing. The longest copy is then the best there is.
func (m *Machine) shouldStartCold() bool {
	field := m.field()
	for _, member := range m.shard.InSync {
		at := slices.IndexFunc(field, func(r rival) bool { return r.Node == member.Node })
		if at < 0 {
			return m.cannot("this node is not in sync, and one that was is out of reach")
		} else if field[at].Member == member {
			return false
		}
	}
	if field[0].Position == (duty.Position{}) && len(field) < len(m.shard.Nodes) && len(m.shard.Slots) > 0 {
		return m.cannot("this node has no copy of the shard, and one that is out of reach may have")
	}
	return field[0].Member == m.Self
}

// cannot logs why the shard stays down, once, and returns false.
func (m *Machine) cannot(reason string) bool {
	if reason != m.stuck && m.isSilentFor(4*m.settings.Timeout) {
		m.stuck = reason
		m.Log.Warn("The shard has no primary that can be heard, and this node cannot take over", "reason", reason)
	}
	return false
}
