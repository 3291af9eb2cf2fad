// Package gossip tells which of a cluster's nodes are there, at which addresses, and with what
// load. Safety never depends on it.
//
// The memberlist library probes the nodes and agrees on who has failed. It knows them only by
// id: where each one is reached is kept here, so an address can change or pass to another node
// without a conflict. Its packets travel in envelopes that name the cluster, both ends and the
// sender's address. Nodes that it lacks or doubts are sought by a hello to each of their addresses.
//
// memberlist's lock is taken before Gossip's, and that before the peer package's.
package gossip

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
)

// State is what is thought of a node.
type State uint8

// The states.
const (
	Up State = iota
	// Suspect does not answer this node.
	Suspect
	// Failed answers none of the nodes that this one hears, and has lately said nothing to them.
	Failed
)

func (s State) String() string {
	switch s {
	case Up:
		return "up"
	case Suspect:
		return "suspect"
	}
	return "failed"
}

// Load is what a node holds.
type Load struct {
	Keys int64
	// Offset is that of its replication stream.
	Offset uint64
}

// Health is what is known of a node.
type Health struct {
	State State
	// HeardMs is the Unix time at which it reported Load, or 0 if no report has arrived.
	HeardMs int64
	Load
}

// Options configures gossip.
type Options struct {
	Port *peer.Port
	Self topology.NodeID
	// Timeout, unless nil, returns cluster-node-timeout. A node stays Up until it has been silent that long.
	Timeout func() time.Duration
	// Changed, unless nil, is called on gossip's goroutine after some node's State or BusAddr has changed.
	Changed func()
	Log     *slog.Logger
}

// Gossip is one node's part. Any goroutine may use it, and only Close waits.
type Gossip struct {
	options Options
	// beat is the time between probes, of which every other period is a multiple.
	beat        time.Duration
	post        *peer.Post[envelope]
	stopStreams func()
	wake        chan struct{}
	stop        context.CancelFunc
	goroutines  sync.WaitGroup

	mu      sync.Mutex
	self    topology.NodeID
	current *topology.Map
	address topology.Address
	card    card
	load    Load
	book    book
	// seeds has the addresses given to Join, and when each is given up.
	seeds map[string]time.Time
	// session is nil unless this node is in the map.
	session *session
}

// Start begins to gossip, which is silent until SetMap and SetAddress.
func Start(o Options) *Gossip { return start(o, time.Second) }

func start(o Options, beat time.Duration) *Gossip {
	g := &Gossip{
		options: o, beat: beat, wake: make(chan struct{}, 1),
		self: o.Self, current: &topology.Map{}, book: newBook(), seeds: map[string]time.Time{},
	}
	g.mu.Lock() // an envelope may arrive at once
	defer g.mu.Unlock()
	g.post = peer.NewPost(o.Port, peer.Gossip, g.receive)
	g.stopStreams = o.Port.Handle(peer.GossipSync, g.serveStream)
	ctx, stop := context.WithCancel(context.Background())
	g.stop = stop
	g.goroutines.Go(func() { g.run(ctx) })
	return g
}

// Close stops gossiping. The other nodes come to find this one Failed.
func (g *Gossip) Close() {
	g.stop()
	g.goroutines.Wait()
	g.stopStreams()
	g.post.Close()
}

func (g *Gossip) nudge() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// SetSelf changes this node's id.
func (g *Gossip) SetSelf(id topology.NodeID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.follow(id, g.current)
}

// SetMap says which nodes count. With another cluster's map, gossip starts afresh.
func (g *Gossip) SetMap(m *topology.Map) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.follow(g.self, m)
}

func (g *Gossip) follow(self topology.NodeID, m *topology.Map) {
	if self != g.self || m.Cluster != g.current.Cluster || m.Node(self) == nil {
		g.session, g.book = nil, newBook()
	}
	g.self, g.current = self, m
	now := time.Now()
	for _, n := range g.book.byID {
		n.mapped = m.Node(n.id) != nil && n.mapped
	}
	for _, entry := range m.Nodes {
		if entry.ID == self {
			continue
		}
		n := g.book.add(entry.ID, now)
		if !n.mapped {
			n.mapped, n.excusedUntil = true, now.Add(g.grace())
		} else if busAddr(entry.Address) != busAddr(n.stored) && now.Sub(n.spoke) > g.beat {
			n.card = card{} // the vote has newer word
		}
		n.stored = entry.Address
	}
	g.nudge()
}

// SetAddress says where this node is reached. Without an IP, that of its links is used.
func (g *Gossip) SetAddress(a topology.Address) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.address = a
	g.nudge()
}

// SetLoad gives what this node reports from now on.
func (g *Gossip) SetLoad(load Load) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.load = load
}

// Join looks for a node of this cluster at host:busport, for the next half minute.
func (g *Gossip) Join(addr string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.seeds) < maxSeeds {
		g.seeds[addr] = time.Now().Add(seedBeats * g.beat)
		g.hello(addr, "")
	}
}

// BusAddr returns the freshest host:busport known for a node, or "". It also knows, for a
// while, a node of this cluster that the map has yet to show.
func (g *Gossip) BusAddr(id topology.NodeID) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n := g.book.byID[id]; n != nil {
		return n.addr()
	}
	if id == g.self {
		return g.ownCard().Addr
	}
	return ""
}

// Health returns what is known of a node. One that is not in the map has Failed.
func (g *Gossip) Health(id topology.NodeID) Health {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	if id == g.self {
		return Health{Up, now.UnixMilli(), g.load}
	}
	n := g.book.byID[id]
	if n == nil || !n.mapped {
		return Health{State: Failed}
	}
	h := Health{State: n.state(now, g.timeout(), g.grace()), Load: n.load}
	if !n.heard.IsZero() {
		h.HeardMs = n.heard.UnixMilli()
	}
	return h
}

func (g *Gossip) timeout() time.Duration {
	if g.options.Timeout == nil {
		return 0
	}
	return g.options.Timeout()
}

// grace is how long a node that is new, or has just answered, has to become a member, and how
// long the last word from it counts. Word travels slower in a large cluster. Its caller holds mu.
func (g *Gossip) grace() time.Duration {
	const fewestBeats, mostBeats, nodesPerBeat = 5, 30, 8
	return g.beat * time.Duration(min(max(len(g.current.Nodes)/nodesPerBeat, fewestBeats), mostBeats))
}

// ownCard stamps a new card whenever the address has changed. Its caller holds mu.
func (g *Gossip) ownCard() card {
	if addr := hostPort(cmp.Or(g.address.IP, g.options.Port.LocalIP()), g.address.BusPort); addr != g.card.Addr {
		g.card = card{addr, max(time.Now().UnixMilli(), g.card.StampMs+1)}
	}
	return g.card
}

func busAddr(a topology.Address) string { return hostPort(cmp.Or(a.IP, a.Hostname), a.BusPort) }

func hostPort(host string, port int) string {
	if host == "" || port == 0 {
		return ""
	}
	return net.JoinHostPort(host, strconv.Itoa(port))
}
