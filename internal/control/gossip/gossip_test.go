package gossip

import (
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/peer/peertest"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

const testBeat = 30 * time.Millisecond

type member struct {
	*Gossip
	id      topology.NodeID
	port    *peertest.Port
	address topology.Address
	changes atomic.Int64
	timeout atomic.Int64
}

func idOf(i int) topology.NodeID { return topology.NodeID(fmt.Sprintf("%040d", i)) }

func startMember(t testing.TB, id topology.NodeID, beat time.Duration, o peer.Options) *member {
	return startOn(t, id, beat, peertest.StartAt(t, "127.0.0.1:0", o))
}

func startOn(t testing.TB, id topology.NodeID, beat time.Duration, port *peertest.Port) *member {
	m := &member{id: id, port: port}
	m.address = topology.Address{IP: "127.0.0.1", BusPort: int(netip.MustParseAddrPort(port.Addr).Port())}
	m.Gossip = start(Options{
		Port: port.Port, Self: id, Log: slog.New(slog.DiscardHandler), Changed: func() { m.changes.Add(1) },
		Timeout: func() time.Duration { return time.Duration(m.timeout.Load()) },
	}, beat)
	t.Cleanup(m.Close)
	m.SetAddress(topology.Address{BusPort: m.address.BusPort}) // the IP is left to be learnt
	return m
}

func mapOf(cluster topology.ClusterID, members ...*member) *topology.Map {
	m := &topology.Map{Cluster: cluster}
	for _, member := range members {
		m.Nodes = append(m.Nodes, &topology.Node{ID: member.id, Address: member.address})
	}
	return m
}

func setMap(m *topology.Map, members ...*member) {
	for _, member := range members {
		member.SetMap(m)
	}
}

func startCluster(t testing.TB, size int, beat time.Duration) []*member {
	var members []*member
	for i := range size {
		members = append(members, startMember(t, idOf(i), beat, peer.Options{}))
	}
	setMap(mapOf("one", members...), members...)
	awaitWhole(t, members...)
	return members
}

// knows is stricter than Up, which a node is during its grace too.
func (m *member) knows(other *member) bool {
	m.mu.Lock()
	n := m.book.byID[other.id]
	isMember := n != nil && n.member
	m.mu.Unlock()
	h := m.Health(other.id)
	return isMember && h.State == Up && h.HeardMs != 0 && m.BusAddr(other.id) == other.port.Addr
}

func awaitAll(t testing.TB, what string, members []*member, holds func(*member) bool) {
	t.Helper()
	client.Eventually(t, what, func() bool { return !slices.ContainsFunc(members, func(m *member) bool { return !holds(m) }) })
}

func awaitWhole(t testing.TB, members ...*member) {
	t.Helper()
	for _, other := range members {
		awaitAll(t, "all to know "+string(other.id), members, func(m *member) bool { return m == other || m.knows(other) })
	}
}

func awaitState(t testing.TB, id topology.NodeID, want State, members ...*member) {
	t.Helper()
	awaitAll(t, fmt.Sprint(id, " to be ", want), members, func(m *member) bool { return m.Health(id).State == want })
}

func TestLoadsSpread(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 4, testBeat)
	for _, load := range []Load{{Keys: 7, Offset: 1 << 40}, {Keys: 0, Offset: 3}} {
		members[2].SetLoad(load)
		awaitAll(t, "the load", members, func(m *member) bool { return m.Health(idOf(2)).Load == load })
	}
}

func TestFailureAndReturnAtANewAddress(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 3, testBeat)
	stale := mapOf("one", members...)
	changes := members[0].changes.Load()
	members[2].Close()
	awaitState(t, idOf(2), Failed, members[:2]...)
	client.Eventually(t, "Changed", func() bool { return members[0].changes.Load() > changes })
	members[2] = startMember(t, idOf(2), testBeat, peer.Options{})
	members[2].SetMap(stale)
	awaitWhole(t, members...)
}

var _ = config.New
