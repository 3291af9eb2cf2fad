package votes

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

// instant is the network's step in time.
const instant = 5 * time.Millisecond

var errPending = errors.New("no outcome yet")

// network runs machines on a simulated clock. It checks every Map that any of them shows.
type network struct {
	t     *testing.T
	rand  *rand.Rand
	now   time.Duration
	nodes []*node
	byID  map[topology.NodeID]*node
	byBus map[string]*node

	inFlight map[time.Duration][]delivery
	// loss is the share of messages that are lost, and of those that are repeated or late.
	loss float64
	// encodes sends messages through JSON.
	encodes bool
	decided map[place]*topology.Map
	// trace is a checksum of all that has been sent.
	trace uint32
}

type place struct {
	cluster topology.ClusterID
	index   uint64
}

type delivery struct {
	to  *node
	msg Message
}

// node is a machine and its surroundings. The machine is nil while it is down.
type node struct {
	*Machine
	net     *network
	id      topology.NodeID
	address topology.Address
	disk    MemoryStorage
	// failure, if set, fails each save.
	failure error
	// Each save takes saveTime, during which the node does nothing else.
	saveTime, busyUntil time.Duration
	// Only nodes on one side hear each other.
	side            int
	holdsKeys       bool
	last            *topology.Map
	seats           []place
	saves, messages int
}

func newNetwork(t *testing.T, seed uint64, nodes int) *network {
	net := &network{
		t: t, rand: rand.New(rand.NewPCG(seed, 0)), byID: map[topology.NodeID]*node{}, byBus: map[string]*node{},
		inFlight: map[time.Duration][]delivery{}, decided: map[place]*topology.Map{},
	}
	for range nodes {
		net.add()
	}
	return net
}

// newCluster returns a network whose nodes have met and chosen their voters.
func newCluster(t *testing.T, seed uint64, nodes int) *network {
	t.Helper()
	net := newNetwork(t, seed, nodes)
	net.form(net.nodes)
	return net
}

func (net *network) add() *node {
	i := len(net.nodes)
	n := &node{net: net, address: topology.Address{IP: fmt.Sprintf("10.0.%d.%d", i/256, i%256), Port: 6379, BusPort: 16379, Barrier: 1}}
	net.nodes, net.byBus[n.bus()] = append(net.nodes, n), n
	n.start()
	return n
}

func (n *node) bus() string { return busAddr(n.address) }

func (n *node) start() {
	net := n.net
	m, err := Open(Options{
		Storage: n, Rand: rand.New(rand.NewPCG(net.rand.Uint64(), 0)), Send: n.transmit, Changed: n.changed,
		Alive: func(id topology.NodeID) bool { return n.hears(net.byID[id]) },
		HoldsKeys: func() bool {
			return slices.ContainsFunc(net.nodes, func(other *node) bool { return other.holdsKeys && n.Map().Node(other.id) != nil })
		},
	}, net.now)
	if err != nil {
		net.t.Fatal(err)
	}
	if n.last != nil && !reflect.DeepEqual(n.last, m.Map()) {
		net.t.Fatalf("a restart went from index %d to %d", n.last.Index, m.Map().Index)
	}
	n.Machine = m
	n.changed(m.Map())
	m.SetAddress(net.now, n.address)
}

func (n *node) crash() { n.Machine = nil }

func (n *node) hears(other *node) bool {
	return other != nil && other.Machine != nil && other.side == n.side
}

func (n *node) Load() (State, error) { return n.disk.Load() }

func (n *node) Save(update State) error {
	if n.failure != nil {
		return n.failure
	}
	n.saves++
	n.busyUntil = max(n.busyUntil, n.net.now) + n.saveTime
	return n.disk.Save(update)
}

func (n *node) transmit(to Destination, msg Message) {
	net, target := n.net, n.net.byID[to.Node]
	if to.Addr != "" {
		target = net.byBus[to.Addr]
	}
	if stored := n.disk.state; stored.Header != n.log.header || stored.Map.Index+uint64(len(stored.Entries)) != n.log.last() {
		net.t.Fatal("a message has left before the save")
	}
	n.messages++
	if !n.hears(target) || net.rand.Float64() < net.loss {
		return
	}
	target.messages++
	if net.encodes {
		data := must(json.Marshal(msg))
		msg, net.trace = Message{}, crc32.Update(net.trace, crc32.IEEETable, data)
		if err := json.Unmarshal(data, &msg); err != nil {
			net.t.Fatal(err)
		}
	}
	arrival := max(net.now, n.busyUntil) + instant
	net.inFlight[arrival] = append(net.inFlight[arrival], delivery{target, msg})
	if net.rand.Float64() < net.loss {
		at := net.now + instant*time.Duration(1+net.rand.IntN(200))
		net.inFlight[at] = append(net.inFlight[at], delivery{target, msg})
	}
}

func (n *node) changed(m *topology.Map) {
	net := n.net
	n.id, net.byID[n.Self()] = n.Self(), n
	if stored := n.disk.state; stored.Commit != m.Index || stored.Map.Cluster != m.Cluster {
		net.t.Fatalf("index %d was shown with %d on disk", m.Index, stored.Commit)
	}
	at := place{m.Cluster, m.Index}
	if first := net.decided[at]; first == nil {
		if net.decided[at] = m; !m.IsWhole() {
			net.t.Fatalf("other nodes would refuse %s", must(json.Marshal(m)))
		}
	} else if first != m && !reflect.DeepEqual(first, m) {
		net.t.Fatalf("two maps at index %d:\n%s\n%s", m.Index, must(json.Marshal(first)), must(json.Marshal(m)))
	}
	if old := n.last; old != nil {
		if old.Cluster == m.Cluster && m.Index < old.Index {
			net.t.Fatalf("the index went from %d to %d", old.Index, m.Index)
		}
		if voter, seated := m.Voter(n.id); seated {
			n.checkSeat(m.Cluster, voter.Seat)
		}
		if was, is := old.ShardOf(n.id), m.ShardOf(n.id); was != nil && is != nil && was.ID == is.ID && (is.Epoch < was.Epoch || is.Version < was.Version) {
			net.t.Fatalf("a shard went from %+v to %+v", was, is)
		}
	}
	n.last = m
}

// checkSeat demands that a node never returns to a seat whose raft state it has dropped.
func (n *node) checkSeat(cluster topology.ClusterID, seat topology.Seat) {
	at := place{cluster, uint64(seat)}
	if slices.Contains(n.seats, at) {
		if voter, _ := n.last.Voter(n.id); n.last.Cluster != cluster || voter.Seat != seat {
			n.net.t.Fatalf("seat %d has been taken twice", seat)
		}
	} else {
		n.seats = append(n.seats, at)
	}
}

func (net *network) step() {
	net.now += instant
	for _, d := range net.inFlight[net.now] {
		if until := d.to.busyUntil; until > net.now {
			net.inFlight[until] = append(net.inFlight[until], d)
		} else if d.to.Machine != nil {
			d.to.Step(net.now, d.msg)
		}
	}
	delete(net.inFlight, net.now)
	const phases = int(TickInterval / instant)
	for i := int(net.now/instant) % phases; i < len(net.nodes); i += phases {
		if n := net.nodes[i]; n.Machine != nil && n.busyUntil <= net.now {
			n.Tick(net.now)
		}
	}
}

func (net *network) run(d time.Duration) {
	for end := net.now + d; net.now < end; {
		net.step()
	}
}

// await runs until something holds, and returns how long that took.
func (net *network) await(what string, limit time.Duration, holds func() bool) time.Duration {
	net.t.Helper()
	start := net.now
	for !holds() {
		if net.now-start >= limit {
			for i, n := range net.nodes[:min(len(net.nodes), 12)] {
				m := n.last
				net.t.Logf("%d %.4s up=%t leads=%t cluster=%.4s index=%d nodes=%d frozen=%t voters=%.4v",
					i, n.id, n.Machine != nil, n.Machine != nil && n.lead != nil, m.Cluster, m.Index, len(m.Nodes), m.Frozen != nil, m.Voters)
			}
			net.t.Fatalf("waited %v for %s", limit, what)
		}
		net.step()
	}
	return net.now - start
}

// agree reports whether some nodes have one Map, of a size, with just the voters that it should have.
func agree(nodes []*node, size int) bool {
	m := nodes[0].Map()
	return len(m.Nodes) == size && m.Frozen == nil && len(m.Voters) == wantedVoters(size) &&
		!slices.ContainsFunc(m.Voters, func(v topology.Voter) bool { return v.Learner || v.Node == "" }) &&
		!slices.ContainsFunc(nodes, func(n *node) bool {
			return n.Map().Cluster != m.Cluster || n.Map().Index != m.Index || !n.Reachable(n.net.now)
		})
}

func (net *network) awaitAgreement(nodes []*node, limit time.Duration) time.Duration {
	net.t.Helper()
	return net.await("one map", limit, func() bool { return agree(nodes, len(nodes)) })
}

func (net *network) form(nodes []*node) {
	net.t.Helper()
	for _, n := range nodes[1:] {
		n.meet(nodes[0])
	}
	net.awaitAgreement(nodes, 5*time.Second)
}

func (net *network) where(wanted func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(net.nodes), func(n *node) bool { return n.Machine == nil || !wanted(n) })
}

func (net *network) up() []*node      { return net.where(func(*node) bool { return true }) }
func (net *network) leaders() []*node { return net.where(func(n *node) bool { return n.lead != nil }) }
func (net *network) followers() []*node {
	return net.where(func(n *node) bool { return n.seat == nil })
}

// deputies returns the voters that do not lead.
func (net *network) deputies() []*node {
	return net.where(func(n *node) bool { return n.seat != nil && n.lead == nil })
}

// track returns a done, and where it leaves its outcome.
func (net *network) track() (done func(error), result *error) {
	result = new(errPending)
	return func(err error) {
		if !errors.Is(*result, errPending) {
			net.t.Error("done ran twice")
		}
		*result = err
	}, result
}

func (n *node) meet(other *node) *error {
	done, result := n.net.track()
	n.Meet(n.net.now, other.bus(), done)
	return result
}

func (n *node) propose(change topology.Change) *error {
	done, result := n.net.track()
	n.Propose(n.net.now, change, done)
	return result
}

// expect waits for outcomes, which must all be the one wanted.
func (net *network) expect(want error, limit time.Duration, results ...*error) time.Duration {
	net.t.Helper()
	took := net.await("an outcome", limit, func() bool {
		return !slices.ContainsFunc(results, func(err *error) bool { return errors.Is(*err, errPending) })
	})
	for _, err := range results {
		if !errors.Is(*err, want) {
			net.t.Fatalf("got %v, want %v", *err, want)
		}
	}
	return took
}

func (n *node) commit(change topology.Change) {
	n.net.t.Helper()
	n.net.expect(nil, 3*time.Second, n.propose(change))
}

// claim is refused if it is applied twice.
func claim(n *node, first, last slot.ID) topology.Change {
	return topology.Change{Claim: &topology.Claim{Node: n.id, Slots: slot.Set{{First: first, Last: last}}}}
}

func forget(n *node) topology.Change { return topology.Change{Forget: &topology.Forget{Node: n.id}} }

func replicate(n, primary *node) topology.Change {
	return topology.Change{Replicate: &topology.Replicate{Node: n.id, Primary: primary.id}}
}

// promote makes some nodes their shard's in-sync set.
func promote(nodes ...*node) topology.Change {
	s := nodes[0].Map().ShardOf(nodes[0].id)
	change := &topology.Promote{Shard: s.ID, Version: s.Version}
	for _, n := range nodes {
		change.InSync = append(change.InSync, topology.Member{Node: n.id, Incarnation: "first"})
	}
	return topology.Change{Promote: change}
}

// shard gives the first of some nodes a slot, and the rest as in-sync replicas.
func (net *network) shard(id slot.ID, nodes ...*node) {
	net.t.Helper()
	nodes[0].commit(claim(nodes[0], id, id))
	for _, n := range nodes[1:] {
		nodes[0].commit(replicate(n, nodes[0]))
	}
	nodes[0].commit(promote(nodes...))
}

// eachSeed runs a test with some seeds, or with as many as QUOIT_SEEDS says.
func eachSeed(t *testing.T, seeds uint64, test func(t *testing.T, seed uint64)) {
	if text := os.Getenv("QUOIT_SEEDS"); text != "" {
		seeds = must(strconv.ParseUint(text, 10, 64))
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, seed) })
	}
}
