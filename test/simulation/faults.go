package simulation

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// The clocks' rates. The lease is four fifths of the promise, and so is the one of the other.
const slowestClock, fastestClock = 0.9, 1.125

// fault is something that may befall a cluster, by accident or on purpose.
type fault struct {
	name   string
	inject func(*cluster)
}

// tormentor chooses the faults, and their moments.
type tormentor struct {
	// kinds are few in any one run, so that they meet each other often. It is empty once they are over.
	kinds []fault
	// ambushChance is that of a fault just as a node takes a step that matters, and ambushed is that node.
	ambushChance float64
	ambushed     *site
	ambushesLeft int
	// calmAt is when the last fault ends. Until gossipLiesUntil, gossip tosses a coin.
	calmAt, gossipLiesUntil time.Duration
}

func (c *cluster) chooseFaults(names []string) {
	all := faults()
	for _, name := range names {
		if at := slices.IndexFunc(all, func(f fault) bool { return f.name == name }); at >= 0 {
			c.kinds = append(c.kinds, all[at])
		} else {
			c.Failf("there is no fault called %q", name)
		}
	}
	for count := 2 + c.Rand.IntN(6); names == nil && count > 0; count-- {
		c.kinds = append(c.kinds, world.Pick(c.World, all...))
	}
}

// torment lets faults befall the cluster for some seconds, under load.
func (c *cluster) torment() {
	if c.Chance(0.3) {
		c.drift()
	}
	c.ambushChance, c.ambushesLeft = world.Pick(c.World, 0, 0.05, 0.2, 0.4), 15
	c.runClients(world.Pick(c.World, 15*time.Millisecond, 40*time.Millisecond, 100*time.Millisecond))
	end := c.Now() + c.Spread(2*time.Second, 10*time.Second)
	for c.Run(100 * time.Millisecond); c.Now() < end && c.Err() == nil; c.Run(c.Spread(20*time.Millisecond, 2*time.Second)) {
		c.strike()
	}
	c.Tracef("fault", "no more")
	c.kinds = nil
}

func (c *cluster) strike() {
	if len(c.kinds) > 0 {
		next := world.Pick(c.World, c.kinds...)
		c.Tracef("fault", "%s", next.name)
		c.tally[next.name]++
		next.inject(c)
	}
}

// expose is for the moments that chance alone would seldom hit.
func (n *node) expose() {
	c := n.site.cluster
	if c.ambushesLeft > 0 && c.Chance(c.ambushChance) {
		c.ambushesLeft--
		c.After(c.Spread(10*time.Microsecond, 10*time.Millisecond), func() {
			c.ambushed = n.site
			c.strike()
			c.ambushed = nil
		})
	}
}

func faults() []fault {
	return []fault{
		{"crash", func(c *cluster) { c.crash(c.victim()) }},
		{"crash of a shard", (*cluster).crashShard},
		{"crash of many", func(c *cluster) { c.crashSome(0.5) }},
		{"crash of all", func(c *cluster) { c.crashSome(1) }},
		{"wiped data", (*cluster).wipe},
		{"lost machine", (*cluster).loseMachine},
		{"stop", (*cluster).stopOne},
		{"isolation", (*cluster).isolate},
		{"partition", (*cluster).partition},
		{"cut within a shard", (*cluster).cutShard},
		{"bad weather", (*cluster).spoilWeather},
		{"reset connections", func(c *cluster) { c.victim().node.ResetConns() }},
		{"pause", (*cluster).pause},
		{"pause after a check", (*cluster).pauseAfterCheck},
		{"stalled disk", (*cluster).stallDisk},
		{"failing disk", (*cluster).breakDisk},
		{"clock drift", (*cluster).drift},
		{"false gossip", func(c *cluster) { c.gossipLiesUntil = c.Now() + c.span() }},
		{"planned failover", func(c *cluster) { c.failover(world.Pick(c.World, c.members()...), shard.Planned) }},
		{"forced failover", func(c *cluster) { c.failover(world.Pick(c.World, c.members()...), shard.Force) }},
		{"REPLICATE", (*cluster).replicate},
		{"MEET", (*cluster).addNode},
		{"FORGET", (*cluster).removeNode},
		{"move", (*cluster).moveSlots},
		{"series of moves", (*cluster).moveOften},
		{"cancelled move", (*cluster).moveAndCancel},
		{"reshard", (*cluster).reshard},
	}
}

// span returns how long a fault lasts: often about as long as a lease.
func (c *cluster) span() time.Duration {
	if c.Chance(0.3) {
		return c.lasting(time.Millisecond, time.Second)
	}
	return c.lasting(500*time.Millisecond, 3*time.Second)
}

func (c *cluster) lasting(least, most time.Duration) time.Duration {
	span := c.Spread(least, most).Round(time.Millisecond)
	c.calmAt = max(c.calmAt, c.Now()+span)
	return span
}

// victim prefers the nodes that matter: primaries, the ends of moves and the vote's leader.
func (c *cluster) victim() (s *site) {
	switch s = world.Pick(c.World, c.sites...); c.Rand.IntN(5) {
	case 0, 1:
		s = c.byID[c.anyShard().Primary]
	case 2:
		if leader := c.byID[s.node.votes.Leader()]; leader != nil {
			s = leader
		}
	case 3:
		if last := len(c.truth.Moves) - 1; last >= 0 {
			s = c.byID[world.Pick(c.World, c.truth.Moves[last].SourceNode, c.truth.Moves[last].TargetNode)]
		}
	}
	if c.ambushed != nil {
		if s = c.ambushed; c.Chance(0.3) {
			s = c.byID[world.Pick(c.World, c.victimShard().Nodes...)]
		}
	}
	c.Tracef("fault", "... of %s", s.Name)
	return s
}

func (c *cluster) victimShard() *topology.Shard {
	if c.ambushed != nil && c.truth.Node(c.ambushed.node.id) != nil {
		return c.truth.ShardOf(c.ambushed.node.id)
	}
	return c.anyShard()
}

func (c *cluster) crash(s *site) {
	if !s.isUp() {
		return
	}
	if c.Chance(0.5) {
		s.Logf("is killed")
		s.kill()
	} else {
		s.Logf("loses power")
		s.node.CutPower()
		s.stoppedAt = c.Now()
		s.data.LoseTail(c.World)
	}
	s.restartAfter(c.span())
}

func (c *cluster) crashShard() {
	for _, id := range c.victimShard().Nodes {
		c.crash(c.byID[id])
	}
}

func (c *cluster) crashSome(share float64) {
	for _, s := range c.sites {
		if c.Chance(share) {
			c.crash(s)
		}
	}
}

func (c *cluster) wipe() {
	s := c.victim()
	c.crash(s)
	s.data.Wipe()
}

func (c *cluster) stopOne() {
	if s := c.victim(); s.isUp() {
		s.node.stop(func() { s.restartAfter(c.span()) })
	}
}

// cut severs the way from one site to another for a while.
func (c *cluster) cut(from, to *site, span time.Duration) {
	if from != to {
		c.Tracef("fault", "%s cannot reach %s for %v", from.Name, to.Name, span)
		c.Cut(from.Host, to.Host, span)
	}
}

// separate cuts the ways between two groups: in, out or both.
func (c *cluster) separate(inside, outside []*site) {
	ways, span := c.Rand.IntN(4), c.span()
	for _, a := range inside {
		for _, b := range outside {
			if ways != 0 {
				c.cut(a, b, span)
			}
			if ways != 1 {
				c.cut(b, a, span)
			}
		}
	}
}

func (c *cluster) isolate() { c.separate([]*site{c.victim()}, c.sites) }

func (c *cluster) partition() {
	var sides [2][]*site
	for _, s := range c.sites {
		side := c.Rand.IntN(2)
		sides[side] = append(sides[side], s)
	}
	c.separate(sides[0], sides[1])
}

// cutShard parts two nodes of a shard, which both still reach the rest.
func (c *cluster) cutShard() {
	s := c.victimShard()
	c.separate([]*site{c.byID[s.Primary]}, []*site{c.byID[world.Pick(c.World, s.Nodes...)]})
}

func (c *cluster) spoilWeather() {
	share := func() float64 { return world.Pick(c.World, 0, 0.05, 0.3, 0.6) }
	c.Weather = world.Weather{Loss: share(), Duplication: share(), Lateness: share(), Delay: c.Spread(5*time.Millisecond, 2*time.Second)}
	c.Tracef("fault", "%+v", c.Weather)
	c.After(c.span(), func() { c.Weather = world.Weather{} })
}

func (c *cluster) pause() {
	n, span := c.victim().node, c.span()
	which := c.Rand.IntN(6)
	n.Logf("pauses %s for %v", [...]string{"its vote", "its heartbeats", "its orders", "its data", "all", "all"}[which], span)
	if threads := [...]*world.Thread{n.voting, n.deciding, n.obeying, n.server.Thread}; which < len(threads) {
		threads[which].Stall(span)
	} else {
		n.Pause(span)
	}
}

func (c *cluster) pauseAfterCheck() {
	if n := c.victim().node; c.Chance(0.5) {
		n.server.Freeze(c.span())
	} else {
		n.lapse = c.span()
	}
}

func (c *cluster) stallDisk() {
	s, span := c.victim(), c.lasting(100*time.Millisecond, 8*time.Second)
	s.Logf("has its disk stall for %v", span)
	if s.data.StalledUntil = max(s.data.StalledUntil, c.Now()+span); c.Chance(0.5) {
		s.node.voting.Stall(span)
	}
}

func (c *cluster) breakDisk() {
	s := c.victim()
	s.data.BrokenUntil = c.Now() + c.span()
	s.storage.failsNext, s.storage.keepsFailed = c.Chance(0.3), c.Chance(0.5)
}

func (c *cluster) drift() {
	for _, s := range c.sites {
		rate := world.Pick(c.World, slowestClock, 1, fastestClock)
		s.Logf("has its clock run at %v", rate)
		s.Drift(rate)
	}
}
