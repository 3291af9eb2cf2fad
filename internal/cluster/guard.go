package cluster

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

const (
	// patience is how much longer than cluster-node-timeout clients wait for a shard to have a primary.
	patience     = 2 * time.Second
	loadInterval = time.Second
)

// guard hosts the node's part in its shard, and keeps the engine's routes and lease true.
type guard struct {
	*actor
	post *peer.Post[shard.Message]
	view view
	// machine is nil until the data is loaded.
	machine *shard.Machine
	// formerTimeout is the one in the map that was found on disk.
	formerTimeout time.Duration

	// stance, held and the view make the routes, which are outdated if one has changed.
	stance   stance
	held     slot.Set
	outdated bool
	// overdue is part of the routes too, and follows from holds.
	overdue slot.Set
	holds   holds
	// leaseUntil is the engine's. waitingSince is when clients began to wait, or 0.
	leaseUntil, waitingSince time.Duration
	loadSentAt               time.Duration
	waits                    []*wait
	// outbox is what the machine has sent or proposed in this event.
	outbox []func()
}

// stance is what the routes need of the shard's state.
type stance struct {
	leads, leased, changing bool
	// lapsed is set once clients have waited long enough for a lease or a promotion.
	lapsed bool
}

func (c *Cluster) startGuard() {
	g := &c.guard
	g.outdated = true
	c.config.OnChange(func() error {
		g.do(func(now time.Duration) {
			g.outdated = true
			c.publish(now)
		})
		return nil
	}, "cluster-require-full-coverage", "cluster-preferred-endpoint-type")
	c.goroutines.Go(func() { g.run(c.ctx, c.started, g.interval, c.tickGuard) })
}

func (g *guard) interval() time.Duration {
	if g.machine == nil {
		return shard.TickInterval
	}
	return g.machine.Interval()
}

// Serve starts the node's part in its shard, once the data is loaded.
func (c *Cluster) Serve() {
	c.guard.do(func(now time.Duration) {
		c.goroutines.Go(c.runAgent)
		c.startMachine(now)
		c.setMap(now, c.guard.view.self, c.guard.view.Map)
	})
}

func (c *Cluster) startMachine(now time.Duration) {
	g := &c.guard
	g.view.incarnation, g.outdated = c.Replication.Enlist(string(g.view.self)), true
	g.machine = shard.New(shard.Options{
		Self: topology.Member{Node: g.view.self, Incarnation: g.view.incarnation}, Settings: c.shardSettings, FormerTimeout: g.formerTimeout,
		Send: func(to topology.NodeID, message shard.Message) {
			if addr := c.gossip.BusAddr(to); addr != "" {
				g.outbox = append(g.outbox, func() { g.post.Send(addr, message) })
			}
		},
		Propose:       func(change topology.Change) { g.outbox = append(g.outbox, func() { c.insist(change, nil) }) },
		VoteReachable: c.voteReachable, Report: c.report, Log: c.log,
	}, now)
}

func (c *Cluster) shardSettings() shard.Settings {
	s := shard.Settings{
		Timeout: c.timeout(), Async: c.config.String("replica-acks").Load() == "none", TLS: c.config.Bool("tls-replication").Load(),
	}
	// Redis Cluster ignores replica-priority, so 0 does not rule a replica out.
	if !c.config.Bool("cluster-replica-no-failover").Load() {
		s.Priority = cmp.Or(int(c.config.Int("replica-priority").Load()), math.MaxInt32)
	}
	return s
}

// withMachine makes a task of an event for the shard's machine.
func (c *Cluster) withMachine(event func(*shard.Machine, time.Duration)) task {
	return func(now time.Duration) {
		if m := c.guard.machine; m != nil {
			event(m, now)
		}
		c.publish(now)
	}
}

func (c *Cluster) tickGuard(now time.Duration) {
	c.withMachine((*shard.Machine).Tick)(now)
	if g := &c.guard; now-g.loadSentAt >= loadInterval {
		g.loadSentAt = now
		c.gossip.SetLoad(c.load())
	}
}

func (c *Cluster) setMap(now time.Duration, self topology.NodeID, m *topology.Map) {
	g := &c.guard
	renamed := self != g.view.self
	g.view.follow(self, m)
	g.outdated = true
	if renamed && g.machine != nil {
		c.startMachine(now)
	}
	c.withMachine(func(machine *shard.Machine, now time.Duration) {
		if !m.Estate.Holds(self) {
			machine.SetMap(now, m)
		}
	})(now)
}

// publish ends each event, by passing on all that follows from it. A lease never covers
// routes that it was not given for: it is shortened before they change, and lengthened after.
func (c *Cluster) publish(now time.Duration) {
	g := &c.guard
	var state shard.State
	if g.machine != nil {
		state = g.machine.State()
	}
	c.setLease(min(g.leaseUntil, state.LeaseUntil))
	// Only now is a message true that says that the node has stopped serving.
	for _, send := range g.outbox {
		send()
	}
	g.outbox = nil
	if overdue := g.holds.overdue(now, g.heldSlots()); !slices.Equal(overdue, g.overdue) {
		g.overdue, g.outdated = overdue, true
	}
	if next := c.stanceOf(state, now); next != g.stance || g.outdated {
		g.stance, g.outdated = next, false
		c.route()
		c.mover.SetMap(g.view.Map, state.Leads)
	}
	c.setLease(state.LeaseUntil)
	c.agent.order(state.Orders)
	g.reviewWaits(now)
}

func (c *Cluster) setLease(until time.Duration) {
	if until != c.guard.leaseUntil {
		c.guard.leaseUntil = until
		c.Engine.SetLease(until)
	}
}

func (c *Cluster) stanceOf(state shard.State, now time.Duration) stance {
	g := &c.guard
	s := stance{leads: state.Leads, leased: now < state.LeaseUntil, changing: state.Changing}
	if s.leased || !s.changing && !g.view.isPrimary() {
		g.waitingSince = 0
	} else if g.waitingSince == 0 {
		g.waitingSince = now
	}
	s.lapsed = g.waitingSince != 0 && now-g.waitingSince > c.timeout()+patience
	return s
}

// hold makes the clients of some slots wait, and those of others go on. It returns once the
// engine has such routes.
func (c *Cluster) hold(slots slot.Set) {
	routed := make(chan struct{})
	c.guard.do(func(now time.Duration) {
		c.guard.held, c.guard.outdated = slots, true
		c.publish(now)
		close(routed)
	})
	select {
	case <-routed:
	case <-c.ctx.Done():
	}
}
