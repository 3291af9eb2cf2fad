package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/test/simulation/history"
	"github.com/quoitdb/quoit/test/simulation/server"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// site is a host and its files.
type site struct {
	*world.Host
	cluster  *cluster
	data     *server.Disk
	storage  *storage
	priority int
	timeout  time.Duration
	// isLost keeps its node from starting again.
	isLost bool
	// node is the last that was started here, and stoppedAt when that ended.
	node      *node
	stoppedAt time.Duration
}

func (s *site) isUp() bool { return !s.node.Ended() }

// node is one process. As in the real one, the vote, the shard's machine, the carrying out of
// orders and the data each have their own thread.
type node struct {
	*world.Process
	site *site
	id   topology.NodeID

	voting *world.Thread
	votes  *votes.Machine
	// isReachable is as of the vote's last tick.
	isReachable bool

	deciding *world.Thread
	shard    *shard.Machine
	current  *topology.Map
	state    shard.State
	isDue    bool // a Tick for a changed report
	// lapse is a stall to come between reading the clock and using it.
	lapse time.Duration

	obeying   *world.Thread
	isObeying bool

	server *server.Server
	mover  *mover
}

func (s *site) start() {
	c, p := s.cluster, s.Start()
	n := &node{Process: p, site: s, voting: p.NewThread(), deciding: p.NewThread(), obeying: p.NewThread()}
	s.node = n
	n.server = server.Start(p, server.Options{
		Disk:        s.data,
		BacklogLoss: c.backlogLoss,
		Find:        func(host string) *server.Server { return c.byName[host].node.server },
		Changed:     n.reportChanged,
		Revealed:    func(entry *server.Copy) { c.revealed(n, entry) },
	})
	if !n.openVotes() {
		return
	}
	c.byID[n.id] = s
	n.Logf("starts as %s, with data at %v", n.server.Incarnation, n.server.Head().Position)
	n.shard = shard.New(shard.Options{
		Self:          n.member(),
		Settings:      func() shard.Settings { return shard.Settings{Timeout: s.timeout, Priority: s.priority} },
		Send:          n.sendShard,
		Propose:       n.propose,
		VoteReachable: n.isVoteReachable,
		Report:        n.server.Report,
		Log:           n.logger(),
	}, n.Clock())
	n.mover = newMover(n)
	n.mapChanged(n.votes.Map())
	n.deciding.Every(shard.TickInterval, n.tick)
}

func (n *node) member() topology.Member {
	return topology.Member{Node: n.id, Incarnation: n.server.Incarnation}
}

func (n *node) openVotes() bool {
	machine, err := votes.Open(votes.Options{
		Storage:   n.site.storage,
		Rand:      rand.New(rand.NewPCG(n.Rand.Uint64(), 0)),
		Log:       n.logger(),
		Send:      n.sendVote,
		Alive:     func(id topology.NodeID) bool { return n.site.cluster.gossip(n.site, id) },
		HoldsKeys: func() bool { return n.site.cluster.holdsKeys(n.votes.Map()) },
		Changed:   n.mapChanged,
	}, n.Clock())
	if err != nil {
		n.Failf("%s cannot open the vote's storage: %w", n.Name, err)
		return false
	}
	n.votes, n.id = machine, machine.Self()
	machine.SetAddress(n.Clock(), topology.Address{IP: n.Name, Port: clientPort, BusPort: busPort, Machine: n.Name})
	n.voting.Every(votes.TickInterval, func() {
		machine.Tick(n.Clock())
		if n.isReachable = machine.Reachable(n.Clock()); machine.Err() != nil {
			n.Logf("exits: %v", machine.Err())
			n.site.kill()
			n.site.restartAfter(time.Second)
		}
	})
	return true
}

func (n *node) isVoteReachable() bool { return n.isReachable }

func (n *node) propose(change topology.Change) {
	if n.Tracing() {
		n.Logf("proposes %s", describe(change))
	}
	n.expose()
	n.voting.Later(0, func() { n.votes.Propose(n.Clock(), change, nil) })
}

func (n *node) sendVote(to votes.Destination, message votes.Message) {
	c := n.site.cluster
	target := c.byID[to.Node]
	if to.Addr != "" {
		target = c.byBusAddr[to.Addr]
	}
	if target == nil {
		return
	}
	count(c.meter, n.site, target, message)
	peer := target.node
	n.Post(peer.voting, func() { peer.votes.Step(peer.Clock(), message) })
}

func (n *node) sendShard(to topology.NodeID, message shard.Message) {
	c := n.site.cluster
	peer := c.byID[to].node
	count(c.meter, n.site, peer.site, message)
	n.Post(peer.deciding, func() {
		peer.decide(func(now time.Duration) { peer.shard.Step(now, message) })
	})
}

func (n *node) mapChanged(next *topology.Map) {
	n.site.cluster.committed(next)
	n.deciding.Later(0, func() {
		n.decide(func(now time.Duration) {
			n.current = next
			n.shard.SetMap(now, next)
		})
	})
}

func (n *node) tick() {
	n.isDue = false
	n.decide(n.shard.Tick)
}

func (n *node) reportChanged() {
	if !n.isDue {
		n.isDue = true
		n.deciding.Later(0, n.tick)
	}
}

// decide gives the shard's machine an event.
func (n *node) decide(event func(now time.Duration)) {
	now := n.Clock()
	if span := n.lapse; span > 0 {
		n.lapse = 0
		n.deciding.Interrupt(span, func() { n.decideAt(now, event) })
		return
	}
	n.decideAt(now, event)
}

func (n *node) decideAt(now time.Duration, event func(now time.Duration)) {
	old, oldMap := n.state, n.current
	event(now)
	n.state = n.shard.State()
	n.server.SetLease(n.state.LeaseUntil)
	if n.current != oldMap || n.state.Leads != old.Leads {
		n.route()
		n.mover.setMap(n.current, n.state.Leads)
	}
	if n.state.LeaseUntil > old.LeaseUntil {
		n.site.cluster.checkLease(n)
	}
	if n.state.Orders.Seq != old.Orders.Seq && !n.isObeying {
		n.isObeying = true
		n.obeying.Later(n.Spread(20*time.Microsecond, n.site.cluster.slowestOrders), n.obey)
	}
}

// obey takes the newest orders, which are then in force once the server gets round to them.
func (n *node) obey() {
	orders := n.state.Orders
	n.server.Later(n.Spread(20*time.Microsecond, n.site.cluster.slowestOrders), func() {
		if n.Tracing() {
			n.Logf("obeys %s", describeOrders(orders))
		}
		n.server.Obey(orders)
		n.expose()
		if n.isObeying = orders.Seq != n.state.Orders.Seq; n.isObeying {
			n.obeying.Later(0, n.obey)
		}
	})
}

// route derives the server's routes from the map and from what the mover holds.
func (n *node) route() {
	var routes server.Routes
	own := n.current.ShardOf(n.id)
	for at := range routes {
		if own != nil {
			routes[at] = n.routeOf(own, at)
		}
	}
	n.server.SetRoutes(routes)
}

func (n *node) routeOf(own *topology.Shard, at int) (route server.Route) {
	id := slotID(at)
	hostOf := func(s *topology.Shard) string { return n.current.Node(s.Primary).IP }
	owner := n.current.Owner(id)
	if owner == nil {
		return route
	}
	if route.Owner = hostOf(owner); own.Primary != n.id {
		return route
	}
	mark, isMarked := own.Mark(id)
	route.Importing = isMarked && mark.Importing
	route.Held = n.mover.held.Has(id) || own.InDoubt().Has(id)
	if route.Mine = owner == own && !route.Held; route.Mine && isMarked {
		route.AskAt = hostOf(n.current.Shard(mark.Other))
	}
	return route
}

// isPrimary reports whether it is ready to serve its shard.
func (n *node) isPrimary() bool {
	return !n.Ended() && n.state.Leads && n.server.Orders().Role == duty.Primary && n.server.HasLease()
}

// stop is SIGTERM: it hands over what it can, within a limit.
func (n *node) stop(then func()) {
	const limit = 3 * time.Second
	deadline := n.Clock() + limit
	n.voting.Later(0, func() { n.votes.Retire(n.Clock()) })
	n.deciding.Later(0, func() {
		n.decide(n.shard.Leave)
		n.deciding.Every(shard.TickInterval, func() {
			if n.shard.Left() || n.Clock() > deadline {
				n.Logf("stops")
				n.server.Flush()
				n.site.kill()
				then()
			}
		})
	})
}

func (s *site) kill() {
	s.node.Kill()
	s.stoppedAt = s.Now()
}

func (s *site) restartAfter(delay time.Duration) {
	ended := s.node
	s.After(delay, func() {
		if s.node == ended && !s.isLost {
			s.start()
		}
	})
}

func hasKeys(values []history.Value) bool {
	return slices.ContainsFunc(values, func(v history.Value) bool { return v != history.Missing })
}
