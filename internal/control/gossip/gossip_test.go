package gossip

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"time"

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

// vacated returns an address at which connections are closed at once. Unlike a closed
// port, it cannot pass to another test.
func vacated(t testing.TB) topology.Address {
	return topology.Address{IP: "127.0.0.1", BusPort: int(netip.MustParseAddrPort(peertest.Start(t).Addr).Port())}
}

func TestANodeNeverHeardFromFailsAfterItsGrace(t *testing.T) {
	t.Parallel()
	absent := &member{id: idOf(1), address: vacated(t)}
	patient, hasty := startMember(t, idOf(0), time.Hour, peer.Options{}), startMember(t, idOf(0), testBeat, peer.Options{})
	setMap(mapOf("one", hasty, absent), patient, hasty)
	awaitState(t, absent.id, Failed, hasty)
	if h := patient.Health(absent.id); h != (Health{State: Up}) {
		t.Errorf("in its grace it is %+v", h)
	}
	hasty.timeout.Store(int64(time.Hour))
	if h := hasty.Health(absent.id); h.State != Up {
		t.Errorf("within cluster-node-timeout it is %+v", h)
	}
	if got, want := hasty.BusAddr(absent.id), busAddr(absent.address); got != want {
		t.Errorf("its address is %q, want %q", got, want)
	}
}

func TestANodeThatOnlyOthersReachIsSuspect(t *testing.T) {
	t.Parallel()
	// Node 0 is told that node 2 is at a name that it cannot resolve, and node 1 can.
	resolvesIf := func(works bool) peer.Options {
		return peer.Options{Resolve: func(context.Context, string) ([]netip.Addr, error) {
			if !works {
				return nil, &net.DNSError{IsNotFound: true}
			}
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		}}
	}
	var members []*member
	for i := range 3 {
		members = append(members, startMember(t, idOf(i), testBeat, resolvesIf(i > 0)))
	}
	members[2].address.IP = "two.test"
	members[2].SetAddress(members[2].address)
	setMap(mapOf("one", members...), members...)
	awaitState(t, idOf(2), Suspect, members[0])
	awaitState(t, idOf(2), Up, members[1])
	members[2].SetAddress(topology.Address{IP: "127.0.0.1", BusPort: members[2].address.BusPort})
	awaitWhole(t, members...)
}

func TestAllRestartOnNewAddresses(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"name", "join", "swap"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			var members []*member
			for i := range 4 {
				members = append(members, startMember(t, idOf(i), testBeat, peer.Options{Resolve: func(context.Context, string) ([]netip.Addr, error) {
					return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
				}}))
			}
			stale := mapOf("one", members...)
			for i, n := range stale.Nodes {
				if n.Address = vacated(t); way == "swap" {
					n.Address = members[(i+1)%len(members)].address
				}
			}
			if way == "name" {
				stale.Nodes[3].Address = topology.Address{IP: "127.0.0.9", Hostname: "three.test", BusPort: members[3].address.BusPort}
			}
			setMap(stale, members...)
			if way == "join" {
				for _, m := range members[1:] {
					// A test's beats are so short that a Join may lapse before it is heard.
					client.Eventually(t, "a Join to be answered", func() bool {
						m.Join(members[0].port.Addr)
						return m.BusAddr(idOf(0)) == members[0].port.Addr
					})
				}
			}
			awaitWhole(t, members...)
		})
	}
}

func TestClustersNeverMix(t *testing.T) {
	t.Parallel()
	members := startCluster(t, 2, testBeat)
	// The same ids and addresses, but another cluster.
	foreign := startMember(t, idOf(2), testBeat, peer.Options{})
	all := append(slices.Clone(members), foreign)
	foreign.SetMap(mapOf("two", all...))
	setMap(mapOf("one", all...), members...)
	client.Eventually(t, "hellos both ways", func() bool {
		return foreign.port.Traffic().ReceivedMessages > 4 && foreign.port.Traffic().SentMessages > 4
	})
	awaitState(t, foreign.id, Failed, members...)
	awaitState(t, idOf(0), Failed, foreign)
	if members[0].Health(foreign.id).HeardMs != 0 || foreign.Health(idOf(0)).HeardMs != 0 {
		t.Error("a foreign node was heard")
	}

	foreign.SetMap(mapOf("one", all...))
	awaitWhole(t, all...)

	foreign.id = idOf(3)
	foreign.SetSelf(foreign.id)
	setMap(mapOf("one", all...), all...)
	awaitWhole(t, all...)
	awaitState(t, idOf(2), Failed, all...)
}

func TestReportsAreBoundedAndOnlyGetNewer(t *testing.T) {
	now, from, to := time.Now(), newBook(), newBook()
	const size = 10 * maxReports
	for i := range size {
		n := from.add(idOf(i), now)
		n.load, n.loadStampMs, n.heard = Load{Keys: 1}, 100, now.Add(-time.Second)
		to.add(idOf(i), now)
	}
	newer, setBack := to.byID[idOf(0)], to.byID[idOf(1)]
	newer.load, newer.loadStampMs, newer.heard = Load{Keys: 2}, 101, now.Add(-2*time.Second)
	setBack.load, setBack.loadStampMs, setBack.heard = Load{Keys: 3}, 999, now.Add(-time.Minute)
	for range size / maxReports {
		encoded := from.reports(now)
		if len(encoded) > 1<<10 {
			t.Fatalf("the reports take %d bytes", len(encoded))
		}
		to.takeReports(encoded[:7], now)
		to.takeReports(encoded, now)
	}
	for _, n := range to.all {
		if want := map[bool]int64{true: 2, false: 1}[n == newer]; n.load.Keys != want {
			t.Errorf("%s has %d keys, want %d", n.id, n.load.Keys, want)
		}
	}
}

func TestANodeThatStillReportsHasNotFailed(t *testing.T) {
	now := time.Now()
	n := node{doubted: now.Add(-time.Hour), heard: now.Add(-time.Second)}
	if lately, longAgo := n.state(now, 0, time.Minute), n.state(now, 0, time.Second); lately != Suspect || longAgo != Failed {
		t.Errorf("it is %v, and later %v", lately, longAgo)
	}
}
