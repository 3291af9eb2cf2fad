package cluster

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes"
)

// voter hosts the node's part in the vote, whether or not it has one to cast.
type voter struct {
	*actor
	machine *votes.Machine
	post    *peer.Post[votes.Message]
	status  atomic.Pointer[voteStatus]
}

// voteStatus is what other goroutines may know of the vote.
type voteStatus struct {
	leader    topology.NodeID
	reachable bool
}

func (c *Cluster) openVotes(storage votes.Storage) (err error) {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // it never fails
	c.voter.status.Store(&voteStatus{})
	c.voter.machine, err = votes.Open(votes.Options{
		Storage: storage, Rand: rand.New(rand.NewChaCha8(seed)), Log: c.log,
		Send: c.sendVote, HoldsKeys: c.holdsKeys, Changed: c.takeMap,
		Alive: func(id topology.NodeID) bool { return !c.hasFailed(id) },
	}, clock.Boot())
	return err
}

func (c *Cluster) startVoter() {
	v := &c.voter
	v.do(c.announce)
	c.Port.OnLocalIP(func() { v.do(c.announce) })
	c.config.OnChange(func() error {
		v.do(c.announce)
		return nil
	}, addressSettings...)
	c.goroutines.Go(func() { v.run(c.ctx, c.started, v.machine.Interval, c.tickVotes) })
}

func (c *Cluster) tickVotes(now time.Duration) {
	m := c.voter.machine
	m.Tick(now)
	c.voter.status.Store(&voteStatus{m.Leader(), m.Reachable(now)})
	if err := m.Err(); err != nil {
		c.Fail(fmt.Errorf("keeping the cluster's state: %w", err))
	}
}

func (c *Cluster) voteReachable() bool { return c.voter.status.Load().reachable }

// insist proposes a change for as long as it takes. done may be nil.
func (c *Cluster) insist(change topology.Change, done func(error)) {
	c.voter.do(func(now time.Duration) { c.voter.machine.Propose(now, change, done) })
}

func (c *Cluster) sendVote(to votes.Destination, message votes.Message) {
	if to.Addr == "" {
		to.Addr = c.gossip.BusAddr(to.Node)
	}
	if to.Addr != "" {
		c.voter.post.Send(to.Addr, message)
	}
}

func (c *Cluster) announce(now time.Duration) {
	m := c.voter.machine
	address := c.address(m.Map().Node(m.Self()))
	c.gossip.SetAddress(address)
	m.SetAddress(now, address)
}

func (c *Cluster) holdsKeys() bool {
	return slices.ContainsFunc(c.voter.machine.Map().Nodes, func(n *topology.Node) bool { return c.Health(n.ID).Keys > 0 })
}

// takeMap passes on a map that is on disk.
func (c *Cluster) takeMap(m *topology.Map) {
	self := c.voter.machine.Self()
	c.Port.SetSelf(self)
	c.gossip.SetSelf(self)
	c.gossip.SetMap(m)
	c.guard.do(func(now time.Duration) { c.setMap(now, self, m) })
}
