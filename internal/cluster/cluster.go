// Package cluster makes a server a node of a cluster. It gives the state machines of
// package control their clocks, links and disk, and carries out what they decide.
//
// Three goroutines own the state. The voter runs the vote, and is the only one that waits
// for the disk. The guard runs the shard's heartbeats and tells the engine what to serve;
// it waits for nothing. The agent passes orders to replication, and so waits for locks. A
// map goes from the voter to the guard, and only then to the mover and to clients.
package cluster

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/cluster/mover"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// Replication is the server's, once it has loaded its data.
type Replication interface {
	// Obey returns when the orders are in force.
	Obey(duty.Orders)
	Report() duty.Report
	// Enlist returns the name that the process has as a node.
	Enlist(node string) duty.Incarnation
}

// Options is what a Cluster is built on.
type Options struct {
	Engine      *engine.Engine
	Snapshots   *save.Source
	Replication Replication
	Port        *peer.Port
	// Fail stops the server, if the cluster's state can no longer be kept.
	Fail func(error)
}

// Cluster is one node's part in one. Any goroutine may use it, and only Open and Close wait.
type Cluster struct {
	Options
	config  *config.Config
	log     *slog.Logger
	gossip  *gossip.Gossip
	mover   *mover.Mover
	busPort atomic.Int64

	started    time.Time
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	voter voter
	guard guard
	agent agent

	heritage heritage

	// view is what the engine's routes follow.
	view atomic.Pointer[view]
}

// view is a map, with what this node is in it.
type view struct {
	self topology.NodeID
	*topology.Map
	// up says that clients are served.
	up bool
	// isReplica stays as it was when the node is forgotten.
	isReplica bool
	// incarnation is empty until the data is loaded.
	incarnation duty.Incarnation
}

func (v *view) follow(self topology.NodeID, m *topology.Map) {
	if v.self, v.Map = self, m; m.Node(self) != nil {
		v.isReplica = !v.isPrimary()
	}
}

func (v *view) isPrimary() bool {
	own := v.ShardOf(v.self)
	return own != nil && own.Primary == v.self
}

// New returns a Cluster that does nothing until Open. The engine must not have started.
func New(options Options) *Cluster {
	c := &Cluster{Options: options, config: options.Engine.Config, log: options.Engine.Log, started: time.Now()}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.voter.actor, c.guard.actor, c.agent.wake = newActor(), newActor(), make(chan struct{}, 1)
	c.mover = mover.New(mover.Options{
		Engine: c.Engine, Snapshots: c.Snapshots, Port: c.Port, Self: c.Self, BusAddr: c.BusAddr,
		Propose: c.insist, VoteReachable: c.voteReachable, Hold: c.hold, Log: c.log,
	})
	return c
}

// Open reads the node's state. It must come before any client is served.
func (c *Cluster) Open(storage votes.Storage) error {
	if err := c.openVotes(storage); err != nil {
		return err
	}
	first := &c.guard.view
	first.follow(c.voter.machine.Self(), c.voter.machine.Map())
	if err := c.openHeritage(first); err != nil {
		return err
	}
	c.view.Store(new(*first))
	if self := first.Node(first.self); self != nil {
		c.guard.formerTimeout = self.Promise
	}
	c.Port.SetSelf(first.self)
	c.gossip = gossip.Start(gossip.Options{
		Port: c.Port, Self: first.self, Timeout: c.timeout, Log: c.log,
		Changed: func() { c.guard.do(func(time.Duration) { c.guard.outdated = true }) },
	})
	c.gossip.SetMap(first.Map)
	c.openPosts()
	return nil
}

func (c *Cluster) openPosts() {
	v, g := &c.voter, &c.guard
	v.post = peer.NewPost(c.Port, peer.Votes, func(message votes.Message) {
		v.offer(func(now time.Duration) { v.machine.Step(now, message) })
	})
	g.post = peer.NewPost(c.Port, peer.Heartbeats, func(message shard.Message) {
		g.offer(c.withMachine(func(m *shard.Machine, now time.Duration) { m.Step(now, message) }))
	})
}

// Start begins to vote and to gossip, once the node listens for others on a port.
func (c *Cluster) Start(busPort int) {
	c.busPort.Store(int64(busPort))
	c.startVoter()
	c.startGuard()
}

// Close stops the node's part, and closes its port.
func (c *Cluster) Close() {
	c.cancel()
	c.goroutines.Go(func() {
		c.mover.Close()
		if c.gossip != nil {
			c.gossip.Close()
			c.voter.post.Close()
			c.guard.post.Close()
		}
		c.Port.Close()
	})
}

// Wait returns when its goroutines have ended. It comes after the engine's Close, since
// one may be waiting for a script.
func (c *Cluster) Wait() { c.goroutines.Wait() }

// Mover returns the node's part in moving slots.
func (c *Cluster) Mover() *mover.Mover { return c.mover }

// IsReplica reports whether the node is one, or was when it was forgotten.
func (c *Cluster) IsReplica() bool { return c.view.Load().isReplica }

// Address returns what the node says of itself.
func (c *Cluster) Address() topology.Address {
	v := c.view.Load()
	return c.address(v.Node(v.self))
}

// Self returns the node's id.
func (c *Cluster) Self() topology.NodeID { return c.view.Load().self }

// Map returns the cluster's state, as far as this node follows it.
func (c *Cluster) Map() *topology.Map { return c.view.Load().Map }

// Up reports whether the node serves clients.
func (c *Cluster) Up() bool { return c.view.Load().up }

// Leader returns the node that leads the vote, or "" if none is known.
func (c *Cluster) Leader() topology.NodeID { return c.voter.status.Load().leader }

// Health returns what gossip says of a node.
func (c *Cluster) Health(id topology.NodeID) gossip.Health {
	if id == c.Self() {
		return gossip.Health{HeardMs: time.Now().UnixMilli(), Load: c.load()}
	}
	return c.gossip.Health(id)
}

// Copy says which process this is, and how much of its shard it holds. The name is empty
// until the data is loaded.
func (c *Cluster) Copy() (duty.Incarnation, duty.Position) {
	return c.view.Load().incarnation, c.Replication.Report().Position
}

// Links returns the node's connections with others.
func (c *Cluster) Links() []peer.Link { return c.Port.Links() }

// Traffic returns what they have carried.
func (c *Cluster) Traffic() peer.Traffic { return c.Port.Traffic() }

// BusAddr returns where a node is reached, or "".
func (c *Cluster) BusAddr(id topology.NodeID) string { return c.gossip.BusAddr(id) }

func (c *Cluster) load() gossip.Load {
	return gossip.Load{Keys: c.Engine.Keyspace.RoughKeys(), Offset: uint64(max(c.Replication.Report().Position.Offset, 0))}
}

func (c *Cluster) hasFailed(id topology.NodeID) bool {
	return c.gossip.Health(id).State == gossip.Failed
}

// timeout returns cluster-node-timeout, within what heartbeats can keep to.
func (c *Cluster) timeout() time.Duration {
	const shortestMs, longestMs = 8 * int64(shard.TickInterval/time.Millisecond), 24 * 60 * 60 * 1000
	return time.Duration(min(max(c.config.Int("cluster-node-timeout").Load(), shortestMs), longestMs)) * time.Millisecond
}
