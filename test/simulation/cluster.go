package simulation

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/test/simulation/server"
	"github.com/quoitdb/quoit/test/simulation/world"
)

const (
	nodeTimeout         = 750 * time.Millisecond
	clientPort, busPort = 7000, 17000
	// gossipDelay is how long gossip takes to call a node dead.
	gossipDelay = 6 * time.Second
	// lookInterval is how often the operator looks at the cluster.
	lookInterval = 50 * time.Millisecond
)

// cluster is all the sites of a run, and what only the simulator knows of them.
type cluster struct {
	*world.World
	sites             []*site
	byName, byBusAddr map[string]*site
	byID              map[topology.NodeID]*site

	// maps has the newest that any node has had, for each cluster that there has been.
	maps map[topology.ClusterID]*topology.Map
	// truth is that of the one that the clients use. It is nil until that has formed.
	truth *topology.Map

	slowestOrders time.Duration
	backlogLoss   float64

	meter *meter
	tormentor
	audit
	clients
	operator
	// tally counts what has happened, by name, so that a test can tell that it does.
	tally map[string]int
}

func newCluster(seed uint64, traced bool) *cluster {
	return &cluster{
		World:  world.New(seed, traced),
		byName: map[string]*site{}, byBusAddr: map[string]*site{}, byID: map[topology.NodeID]*site{},
		maps: map[topology.ClusterID]*topology.Map{}, tally: map[string]int{},
		slowestOrders: time.Millisecond,
		audit:         audit{shards: map[topology.ShardID]*ledger{}},
	}
}

// slotID spreads the model's few slots over the real ones.
func slotID(at int) slot.ID { return slot.ID(at * (slot.Count / server.Slots)) }

// modelSlots returns those of the model's that are in a set.
func modelSlots(set slot.Set) (found []int) {
	for at := range server.Slots {
		if set.Has(slotID(at)) {
			found = append(found, at)
		}
	}
	return found
}

func (c *cluster) addSite(log server.Log, timeout time.Duration) *site {
	s := &site{Host: c.NewHost(fmt.Sprint("n", len(c.sites)+1)), cluster: c, data: &server.Disk{Log: log}, storage: &storage{}, priority: 100, timeout: timeout}
	c.sites, c.byName[s.Name], c.byBusAddr[s.busAddr()] = append(c.sites, s), s, s
	s.start()
	return s
}

func (s *site) busAddr() string { return net.JoinHostPort(s.Name, strconv.Itoa(busPort)) }

// committed takes every map that any node comes by.
func (c *cluster) committed(next *topology.Map) {
	if old := c.maps[next.Cluster]; old != nil && old.Index >= next.Index {
		return
	}
	c.maps[next.Cluster] = next
	if old := c.truth; old != nil && old.Cluster == next.Cluster {
		c.truth = next
		c.traceChanges(old)
		c.auditChanges(old)
	}
}

// gossip is one node's opinion on whether another is alive.
func (c *cluster) gossip(asker *site, id topology.NodeID) bool {
	s := c.byID[id]
	if c.Now() < c.gossipLiesUntil {
		return c.Chance(0.5)
	}
	return s != nil && s.node.id == id && (s.isUp() || c.Now()-s.stoppedAt < gossipDelay)
}

func (c *cluster) holdsKeys(m *topology.Map) bool {
	return c.truth != nil && m.Cluster == c.truth.Cluster
}

// form does as `redis-cli --cluster create`: the first sites take the slots, all meet the very
// first, and the rest become replicas.
func (c *cluster) form(sites []*site, shards int, limit time.Duration) {
	pending := 0
	each := func(sites []*site, what string, command func(at int, n *node, done func(error))) {
		for at, s := range sites {
			pending++
			command(at, s.node, func(err error) {
				if pending--; err != nil && !errors.Is(err, votes.ErrSilent) {
					c.Failf("%s at %s: %w", what, s.Name, err)
				}
			})
		}
		c.Await(lookInterval/5, limit, func() error { return unmet(pending == 0, "%d nodes have not answered %s", pending, what) })
	}
	each(sites[:shards], "ADDSLOTS", func(at int, n *node, done func(error)) {
		share := slot.Range{First: slot.ID(at * slot.Count / shards), Last: slot.ID((at+1)*slot.Count/shards - 1)}
		n.votes.Propose(n.Clock(), topology.Change{Claim: &topology.Claim{Node: n.id, Slots: slot.Set{share}}}, done)
	})
	each(sites[1:], "MEET", func(_ int, n *node, done func(error)) { n.votes.Meet(n.Clock(), sites[0].busAddr(), done) })
	c.Await(lookInterval/5, limit, func() error {
		return unmet(!slices.ContainsFunc(sites, func(s *site) bool { return len(s.node.votes.Map().Nodes) < len(sites) }), "the nodes have not all met")
	})
	c.truth = c.maps[sites[0].node.votes.Map().Cluster]
	each(sites[shards:], "REPLICATE", func(at int, n *node, done func(error)) {
		n.votes.Propose(n.Clock(), topology.Change{Replicate: &topology.Replicate{Node: n.id, Primary: sites[at%shards].node.id}}, done)
	})
	c.Await(lookInterval, limit, c.unsettled)
}

func unmet(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// storage is the vote's file, on a disk that may fail.
type storage struct {
	votes.MemoryStorage
	// failsNext makes the next Save fail, and keepsFailed says that it takes effect all the same.
	failsNext, keepsFailed bool
}

func (s *storage) Save(update votes.State) error {
	if !s.failsNext {
		return s.MemoryStorage.Save(update)
	}
	if s.failsNext = false; s.keepsFailed {
		_ = s.MemoryStorage.Save(update)
	}
	return errors.New("input/output error")
}
