package simulation

import (
	"fmt"
	"slices"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/test/simulation/server"
)

// audit is what the checks of safety remember.
type audit struct {
	shards map[topology.ShardID]*ledger
	// excused slots have been where the promise does not cover them.
	excused [server.Slots]bool
}

// ledger is a shard's.
type ledger struct {
	// revealed is the last entry whose effect has left the shard.
	revealed *server.Copy
	// lossy says that it has lost such entries, when no in-sync copy had survived.
	lossy bool
	// takenOver says that the operator has chosen a copy, which need not be the longest.
	takenOver bool
	// founders are its nodes when its version last changed. No election waits for one that came later.
	founders []topology.NodeID
}

func (c *cluster) ledger(id topology.ShardID) *ledger {
	if c.shards[id] == nil {
		c.shards[id] = &ledger{revealed: &server.Copy{}}
	}
	return c.shards[id]
}

func (c *cluster) revealed(n *node, entry *server.Copy) {
	id := topology.ShardID(n.server.Orders().Shard)
	switch l := c.ledger(id); {
	case l.revealed.Holds(entry):
	case entry.Holds(l.revealed):
		l.revealed = entry
		c.checkInSync(id)
	default:
		c.Failf("%s reveals %v, which is of another history than %v", n.Name, entry.Position, l.revealed.Position)
	}
}

// copiesOf returns what a member has, and what would be left of that after a crash. There
// are none if it is gone for good.
func (c *cluster) copiesOf(member topology.Member) (copies []*server.Copy) {
	s := c.byID[member.Node]
	if s.node.id != member.Node {
		return nil
	}
	if s.isUp() && s.node.member() == member {
		copies = append(copies, s.node.server.Head())
	}
	if heir, kept := s.data.Kept(); heir == member.Incarnation {
		copies = append(copies, kept)
	}
	return copies
}

func (c *cluster) hasSurvivor(s *topology.Shard) bool {
	return slices.ContainsFunc(s.InSync, func(m topology.Member) bool { return len(c.copiesOf(m)) > 0 })
}

// checkInSync is the invariant: every process that can be promoted holds every write whose
// effect has left the shard.
func (c *cluster) checkInSync(id topology.ShardID) {
	s, l := c.truth.Shard(id), c.ledger(id)
	if s == nil {
		return
	}
	for _, member := range s.InSync {
		for _, has := range c.copiesOf(member) {
			if !has.Holds(l.revealed) {
				c.Failf("%s is in sync with %v, but lacks %v, which has been revealed", member.Incarnation, has.Position, l.revealed.Position)
			}
		}
	}
}

// checkLease is for a node whose lease has grown. No other of its shard may have one.
func (c *cluster) checkLease(n *node) {
	own := n.current.ShardOf(n.id)
	if len(own.Slots) == 0 {
		return // such a primary may be forgotten at any time, and has nothing to serve
	}
	for _, id := range own.Nodes {
		other := c.byID[id].node
		if other != n && !other.Ended() && other.state.Orders.Shard == string(own.ID) && other.server.HasLease() && n.server.HasLease() {
			c.Failf("%s has a lease in epoch %d while %s has one in epoch %d", n.Name, own.Epoch, other.Name, other.state.Orders.Epoch)
		}
	}
}

func (c *cluster) auditChanges(old *topology.Map) {
	for _, s := range c.truth.Shards {
		before := old.Shard(s.ID)
		if before == s {
			continue
		}
		if before != nil && before.Epoch != s.Epoch {
			c.auditPromotion(before, s)
		}
		if before == nil || before.Version != s.Version {
			c.ledger(s.ID).founders = s.Nodes
		}
		c.checkInSync(s.ID)
	}
	for at := range c.excused {
		// FORGET of a shard's last node drops its slots.
		if owner := c.truth.Owner(slotID(at)); owner == nil {
			c.excused[at] = true
		}
	}
	for _, s := range c.truth.Shards {
		if c.ledger(s.ID).lossy {
			c.excuse(s)
		}
	}
}

func (c *cluster) excuse(s *topology.Shard) {
	for at := range c.excused {
		if _, isMarked := s.Mark(slotID(at)); isMarked || s.Slots.Has(slotID(at)) {
			c.excused[at] = true
		}
	}
}

// auditPromotion allows for a loss if no in-sync copy had survived, but only for the least.
func (c *cluster) auditPromotion(before, after *topology.Shard) {
	if c.tally["promotion"]++; before.Primary != after.Primary {
		c.tally["failover"]++
	}
	if len(after.InSync) == 0 || c.hasSurvivor(before) {
		return
	}
	winner, l := c.copiesOf(after.InSync[0]), c.ledger(after.ID)
	if len(winner) == 0 {
		return
	}
	if !l.takenOver {
		c.tally["cold start"]++
		c.checkLongest(before, after.InSync[0], winner[0])
	}
	if slices.ContainsFunc(winner, func(has *server.Copy) bool { return !has.Holds(l.revealed) }) {
		c.Tracef("audit", "no in-sync copy survived, and %v is lost", l.revealed.Position)
		c.tally["excused loss"]++
		l.revealed, l.lossy = &server.Copy{}, true
	}
}

// checkLongest is for a cold start, whose winner will overwrite the other copies.
func (c *cluster) checkLongest(before *topology.Shard, winner topology.Member, has *server.Copy) {
	within := func(p duty.Position) duty.Position {
		if p.Shard != string(before.ID) {
			return duty.Position{}
		}
		return p
	}
	best := within(has.Position)
	for _, id := range c.ledger(before.ID).founders {
		n := c.byID[id].node
		_, wasInSync := before.Member(id)
		counts := wasInSync || best == duty.Position{} && len(before.Slots) > 0
		// What was still on its way from the dead primary may have come too late for the election.
		counts = counts && n.server.GrewAt <= c.byID[before.Primary].stoppedAt
		if other := within(n.server.Head().Position); counts && n.id == id && !n.Ended() && other.Compare(best) > 0 {
			c.Failf("%s starts cold from %v, though %s has %v", winner.Incarnation, best, n.Name, other)
		}
	}
}

// unsettled returns what keeps the cluster from being whole and at rest, or nil.
func (c *cluster) unsettled() error {
	for _, s := range c.truth.Shards {
		if err := c.unsettledShard(s); err != nil {
			return fmt.Errorf("%s: %w", describeShard(s), err)
		}
	}
	for _, move := range c.truth.Moves {
		if move.State == topology.Begun {
			return fmt.Errorf("move %s has not ended", move.ID)
		}
	}
	voters := 0
	for _, v := range c.truth.Voters {
		if v.Learner || v.Node == "" {
			return fmt.Errorf("seat %d has no voter", v.Seat)
		}
		voters++
	}
	return unmet(voters%2 == 1 && voters >= min(3, len(c.truth.Nodes))/3*3, "%d nodes have %d voters", len(c.truth.Nodes), voters)
}

func (c *cluster) unsettledShard(s *topology.Shard) error {
	primary := c.byID[s.Primary].node
	switch {
	case !primary.isPrimary() || primary.state.Orders.HoldsWrites:
		return fmt.Errorf("%s does not serve", primary.Name)
	case len(s.Trash) > 0 || len(s.Marks) > 0:
		return fmt.Errorf("it has trash or marks")
	}
	for _, id := range s.Nodes {
		switch n := c.byID[id].node; {
		case n.current == nil || n.current.Cluster != c.truth.Cluster || n.current.Index != c.truth.Index:
			return fmt.Errorf("%s has an old map", n.Name)
		case !slices.Contains(s.InSync, n.member()):
			return fmt.Errorf("%s is not in sync", n.Name)
		case n.server.Head() != primary.server.Head():
			return fmt.Errorf("%s has %v, and its primary %v", n.Name, n.server.Head().Position, primary.server.Head().Position)
		}
	}
	return nil
}

// checkStrays is for a settled cluster, in which only a slot's owner has its keys.
func (c *cluster) checkStrays() {
	for _, s := range c.truth.Shards {
		n := c.byID[s.Primary].node
		for at := range server.Slots {
			if hasKeys(n.server.Head().Data.Slot(at)) && !s.Slots.Has(slotID(at)) && !c.excused[at] && !c.ledger(s.ID).lossy {
				c.Failf("%s has keys in slot %d, which is not its own", n.Name, slotID(at))
			}
		}
	}
}

func (c *cluster) checkHistory() {
	for key := range server.Keys {
		if c.excused[key/server.KeysPerSlot] {
			c.tally["key excused"]++
		} else if c.tally["key checked"]++; c.Err() == nil {
			if err := c.history.Check(key); err != nil {
				c.Failf("%w", err)
			}
		}
	}
}
