package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/test/simulation/history"
	"github.com/quoitdb/quoit/test/simulation/server"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// repeatInterval is how long the operator waits before repeating a command that has had no effect.
const repeatInterval = 500 * time.Millisecond

// operator is the person at the command line, who sees each job through.
type operator struct {
	// chores names the jobs that are under way.
	chores  []string
	moveIDs int
	// lost is the one node of a run that may be destroyed.
	lost topology.NodeID
	// isResharding says that a slot is moving key by key.
	isResharding [server.Slots]bool
}

// undertake starts a job of several commands. Each call of next sends the one that is due, and
// returns how long to wait, or 0 at the end.
func (c *cluster) undertake(name string, next func() time.Duration) {
	c.chores = append(c.chores, name)
	var step func()
	step = func() {
		if wait := next(); wait > 0 {
			c.After(wait, step)
		} else {
			at := slices.Index(c.chores, name)
			c.chores = slices.Delete(c.chores, at, at+1)
		}
	}
	step()
}

// members returns the running nodes of the cluster.
func (c *cluster) members() (nodes []*node) {
	for _, s := range c.sites {
		if s.isUp() && c.truth.Node(s.node.id) != nil {
			nodes = append(nodes, s.node)
		}
	}
	return nodes
}

func (c *cluster) anyShard() *topology.Shard { return world.Pick(c.World, c.truth.Shards...) }

func (c *cluster) primaryOf(s *topology.Shard) *node { return c.byID[s.Primary].node }

// command sends an administrative command to a node, if there is one, that is in the cluster.
func (c *cluster) command(n *node, change topology.Change) {
	if n != nil && !n.Ended() && n.votes.Map().Cluster == c.truth.Cluster {
		n.propose(change)
	}
}

func (c *cluster) failover(n *node, mode shard.Mode) {
	if n == nil {
		return
	}
	n.deciding.Later(0, func() {
		n.decide(func(now time.Duration) {
			err := n.shard.Failover(now, mode)
			n.Logf("CLUSTER FAILOVER %s: %v", [...]string{"", "FORCE", "TAKEOVER"}[mode], err)
		})
	})
}

func (c *cluster) replicate() {
	n, to := world.Pick(c.World, c.members()...), c.anyShard()
	if n != nil {
		c.command(n, topology.Change{Replicate: &topology.Replicate{Node: n.id, Primary: to.Primary}})
	}
}

// addNode starts a new one.
func (c *cluster) addNode() {
	const maxSites = 8
	if len(c.sites) < maxSites {
		c.introduce(c.addSite(c.sites[0].data.Log, nodeTimeout))
	}
}

// introduce has a lone node meet the cluster, or the cluster meet it.
func (c *cluster) introduce(s *site) {
	c.undertake("MEET "+s.Name, func() time.Duration {
		if c.truth.Node(s.node.id) != nil {
			c.tally["node joined"]++
			return 0
		}
		if own := s.node.votes.Map(); own.Node(s.node.id) == nil { // by a FORGET that came late
			c.empty(s)
		}
		if from, to := s.node, world.Pick(c.World, c.members()...); to != nil {
			if c.Chance(0.3) {
				from, to = to, from
			}
			from.voting.Later(0, func() {
				from.Logf("CLUSTER MEET %s", to.Name)
				from.votes.Meet(from.Clock(), to.site.busAddr(), func(err error) { from.Logf("MEET %s: %v", to.Name, err) })
			})
		}
		return repeatInterval
	})
}

// removeNode forgets a node that has no slots, and then empties it and brings it back.
func (c *cluster) removeNode() {
	from := c.anyShard()
	id := world.Pick(c.World, from.Nodes...)
	s := c.byID[id]
	if id == from.Primary && len(from.Slots) > 0 || len(c.truth.Nodes) < 3 || c.isHandling(s) || c.lost != "" {
		return
	}
	c.undertake("FORGET "+s.Name, func() time.Duration {
		switch own := c.truth.ShardOf(id); {
		case own == nil:
			c.tally["node forgotten"]++
			c.renew(s)
			return 0
		case own.Primary == id && len(own.Slots) > 0:
			return 0
		}
		c.forget(id)
		return repeatInterval
	})
}

func (c *cluster) forget(id topology.NodeID) {
	c.command(world.Pick(c.World, c.members()...), topology.Change{Forget: &topology.Forget{Node: id}})
}

func (c *cluster) isHandling(s *site) bool {
	return slices.Contains(c.chores, "FORGET "+s.Name) || slices.Contains(c.chores, "MEET "+s.Name)
}

// renew brings back a node that has been forgotten.
func (c *cluster) renew(s *site) {
	c.empty(s)
	c.introduce(s)
}

// empty makes it a lone node, by CLUSTER RESET or by deleting its files.
func (c *cluster) empty(s *site) {
	if n := s.node; s.isUp() && c.Chance(0.5) && n.votes.Reset(n.Clock(), false) == nil {
		s.Logf("is reset")
	} else {
		s.Logf("is emptied")
		s.storage = &storage{}
	}
	s.kill()
	s.data.Wipe()
	s.start()
}

// loseMachine destroys a node for good, if a majority of the voters is sure to be left. The
// operator forgets it, perhaps only after the vote has replaced it, and then adds another.
func (c *cluster) loseMachine() {
	voters := slices.DeleteFunc(slices.Clone(c.truth.Voters), func(v topology.Voter) bool { return v.Learner })
	if len(voters) < 3 || len(c.chores) > 0 || c.tally["FORGET"] > 0 || c.lost != "" {
		return
	}
	s := c.victim()
	s.Logf("is lost for good")
	s.kill()
	s.data.Wipe()
	s.isLost, c.lost = true, s.node.id
	noticedAt := c.Now() + c.span()
	if c.Chance(0.1) {
		noticedAt += 35 * time.Second
	}
	c.undertake("FORGET "+s.Name, func() time.Duration {
		switch own := c.truth.ShardOf(s.node.id); {
		case c.Now() < noticedAt:
		case own == nil:
			s.isLost = false
			c.renew(s)
			return 0
		default:
			c.replacePrimary(own)
			c.forget(s.node.id)
		}
		return repeatInterval
	})
}

// replacePrimary uses TAKEOVER on a shard whose primary is lost, and that has no in-sync copy left.
func (c *cluster) replacePrimary(s *topology.Shard) {
	if s.Primary == c.lost && !c.hasSurvivor(s) {
		c.ledger(s.ID).takenOver = true
		c.failover(c.byID[world.Pick(c.World, s.Nodes...)].node, shard.Takeover)
	}
}

func (c *cluster) newMoveID() topology.MoveID {
	c.moveIDs++
	return topology.MoveID(fmt.Sprint("m", c.moveIDs))
}

func (c *cluster) moveSlots() {
	slots := slot.Only(slotID(c.Rand.IntN(server.Slots)))
	if owner := c.truth.Owner(slots[0].First); owner != nil && c.Chance(0.3) {
		slots = owner.Slots
	}
	target := c.anyShard()
	if !slices.ContainsFunc(modelSlots(slots), func(at int) bool { return c.isResharding[at] }) {
		c.command(c.primaryOf(target), topology.Change{BeginMove: &topology.BeginMove{ID: c.newMoveID(), Slots: slots, Target: target.Primary}})
	}
}

// moveOften is a rebalance, which other faults can hardly miss.
func (c *cluster) moveOften() {
	for range 5 {
		c.After(c.lasting(100*time.Millisecond, 2*time.Second), c.moveSlots)
	}
}

func (c *cluster) moveAndCancel() {
	c.moveSlots()
	cancel := &topology.EndMove{ID: topology.MoveID(fmt.Sprint("m", c.moveIDs)), Cancelled: true, Reason: "cancelled"}
	c.After(c.Spread(time.Millisecond, 300*time.Millisecond), func() {
		c.command(world.Pick(c.World, c.members()...), topology.Change{EndMove: cancel})
	})
}

// reshard moves a slot key by key, as `redis-cli --cluster reshard` does when it is run until it succeeds.
func (c *cluster) reshard() {
	at, to := c.Rand.IntN(server.Slots), c.anyShard().ID
	if c.isResharding[at] {
		return
	}
	c.isResharding[at] = true
	c.undertake(fmt.Sprint("reshard of slot ", slotID(at)), func() time.Duration {
		source, target := c.truth.Owner(slotID(at)), c.truth.Shard(to)
		if source == nil || target == nil || source == target {
			c.isResharding[at] = false
			return 0
		}
		c.reshardStep(at, source, target)
		return c.Between(lookInterval, 3*lookInterval)
	})
}

func (c *cluster) reshardStep(at int, source, target *topology.Shard) {
	id, from, to := slotID(at), c.primaryOf(source), c.primaryOf(target)
	_, isImporting := target.Mark(id)
	_, isMigrating := source.Mark(id)
	key := slices.IndexFunc(from.server.Head().Data.Slot(at), func(v history.Value) bool { return v != history.Missing })
	switch {
	case c.truth.Moving(id) != nil:
	case !isImporting:
		c.command(to, topology.Change{SetMark: &topology.SetMark{Node: to.id, Other: from.id, Slot: id, Importing: true}})
	case !isMigrating:
		c.command(from, topology.Change{SetMark: &topology.SetMark{Node: from.id, Other: to.id, Slot: id}})
	case key >= 0 && c.Chance(0.9):
		from.server.Later(0, func() { from.mover.migrate(at*server.KeysPerSlot+key, to.site) })
	default:
		c.command(to, topology.Change{Assign: &topology.Assign{Node: to.id, To: to.id, Slot: id, Handoff: c.newMoveID()}})
	}
}

// tidy mends what late commands have done: nodes forgotten again, slots whose last node was
// forgotten, and marks.
func (c *cluster) tidy() {
	for _, s := range c.sites {
		if c.truth.Node(s.node.id) == nil && !c.isHandling(s) {
			c.renew(s)
		}
	}
	for at := range server.Slots {
		id := slotID(at)
		if c.truth.Owner(id) == nil {
			n := c.primaryOf(c.anyShard())
			c.command(n, topology.Change{Claim: &topology.Claim{Node: n.id, Slots: slot.Only(id)}})
		}
		for _, s := range c.truth.Shards {
			if _, isMarked := s.Mark(id); isMarked && !c.isResharding[at] {
				c.command(c.primaryOf(s), topology.Change{SetMark: &topology.SetMark{Node: s.Primary, Slot: id}})
			}
		}
	}
}
