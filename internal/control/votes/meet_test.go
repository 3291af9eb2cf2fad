package votes

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

func TestMeetingsEndInOneCluster(t *testing.T) {
	for name, c := range map[string]struct {
		size int
		// partners returns whom one node meets.
		partners func(i int, nodes []*node) []*node
	}{
		"crossed":      {2, func(i int, nodes []*node) []*node { return nodes[1-i : 2-i] }},
		"pairwise":     {8, func(_ int, nodes []*node) []*node { return nodes }},
		"ring":         {16, func(i int, nodes []*node) []*node { return []*node{nodes[(i+1)%len(nodes)]} }},
		"all meet one": {100, func(_ int, nodes []*node) []*node { return nodes[:1] }},
		"one meets all": {30, func(i int, nodes []*node) []*node {
			return nodes[:len(nodes)*(1-min(i, 1))]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, 2, func(t *testing.T, seed uint64) {
				net := newNetwork(t, seed, c.size)
				var results []*error
				for i, n := range net.nodes {
					for _, other := range c.partners(i, net.nodes) {
						results = append(results, n.meet(other))
					}
					results = append(results, n.propose(claim(n, slot.ID(i), slot.ID(i))))
				}
				net.expect(nil, 3*time.Second, results...)
				net.awaitAgreement(net.nodes, 3*time.Second)
				m, epochs := net.nodes[0].Map(), map[uint64]bool{}
				for _, s := range m.Shards {
					epochs[s.ConfigEpoch] = true
				}
				if m.Assigned().Len() != c.size || len(epochs) != c.size || len(m.Absorbed) != c.size-1 {
					t.Errorf("slots %s, %d epochs, %d absorbed", m.Assigned(), len(epochs), len(m.Absorbed))
				}
			})
		})
	}
}

func TestMeetEndsOnceTheMapHasBoth(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, seed uint64) {
		net := newNetwork(t, seed, 2)
		a, b := net.nodes[0], net.nodes[1]
		done, result := net.track()
		a.Meet(net.now, b.bus(), func(err error) {
			if a.last.Node(b.id) == nil {
				t.Error("done ran too soon")
			}
			done(err)
		})
		net.expect(nil, time.Second, result)
		net.expect(nil, 0, a.meet(b), a.meet(a))
	})
}

func TestAddressesAreLearnedBeforeTheOffer(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, seed uint64) {
		net := newNetwork(t, seed, 2)
		for _, n := range net.nodes {
			known := n.address
			n.disk, n.last, n.address.IP = MemoryStorage{}, nil, ""
			n.start()
			n.address = known
		}
		result := net.nodes[0].meet(net.nodes[1])
		for _, n := range net.nodes {
			net.run(300 * time.Millisecond)
			if n.Map().Frozen != nil {
				t.Fatal("it has dissolved with no address")
			}
			n.SetAddress(net.now, n.address)
		}
		net.expect(nil, time.Second, result)
		for _, m := range net.decided {
			if len(m.Nodes) == 2 && (m.Nodes[0].IP == "" || m.Nodes[1].IP == "") {
				t.Fatal("a node has joined with no address")
			}
		}
	})
}

func TestSilentMeetGoesOnForAMinute(t *testing.T) {
	for _, silence := range []time.Duration{30 * time.Second, meetFor} {
		net := newNetwork(t, 1, 2)
		a, b := net.nodes[0], net.nodes[1]
		b.side = 1
		if took := net.expect(ErrSilent, meetPatience+TickInterval, a.meet(b)); took < meetPatience {
			t.Errorf("gave up after %v", took)
		}
		net.run(silence)
		b.side = 0
		net.run(3 * time.Second)
		if agree(net.nodes, 2) != (silence < meetFor) {
			t.Errorf("%d nodes after a silence of %v", len(a.Map().Nodes), silence)
		}
	}
}

func TestNoGroupDissolvesIntoOneWithoutQuorum(t *testing.T) {
	net := newCluster(t, 1, 3)
	for _, n := range net.deputies() {
		n.crash()
	}
	net.run(3 * time.Second)
	other := net.up()[0]
	n := net.add()
	net.expect(ErrStalled, meetFor+time.Second, n.meet(other))
	n.commit(claim(n, 0, 0))
}

func TestRecoverEndsTheWaitForAClusterThatIsGone(t *testing.T) {
	net := newCluster(t, 1, 2)
	n := net.add()
	n.meet(net.nodes[0])
	net.await("it to freeze", time.Second, func() bool { return n.Map().Frozen != nil })
	n.side = 1
	net.inFlight = map[time.Duration][]delivery{}
	net.run(2 * time.Second)
	n.start()
	result := n.propose(claim(n, 0, 0))
	if net.run(time.Second); !errors.Is(*result, errPending) {
		t.Fatalf("a frozen group has decided: %v", *result)
	}
	net.expect(nil, 0, new(n.Recover(net.now)), result)
}

func TestWholeClustersMerge(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, seed uint64) {
		net := newNetwork(t, seed, 9)
		low, high := net.nodes[:4], net.nodes[4:]
		net.form(low)
		net.form(high)
		net.shard(7, low[0], low[1])
		net.shard(7, high[0])
		before, sleeper := low[0].Map().ShardOf(low[0].id), low[3]
		low[0].holdsKeys = true
		sleeper.crash()
		net.run(time.Second)
		net.loss = 0.1
		results := []*error{high[1].meet(low[2])}
		for id := range slot.ID(100) {
			results = append(results, low[1].propose(claim(low[0], 100+id, 100+id)))
		}
		net.expect(nil, 30*time.Second, results...)
		net.loss = 0
		sleeper.start()
		net.awaitAgreement(net.nodes, 5*time.Second)
		s := sleeper.Map().Owner(7)
		if s.ID != before.ID || s.Version != before.Version || !slices.Equal(s.InSync, before.InSync) || s.Slots.String() != "7 100-199" {
			t.Errorf("the shard with keys was %+v, and is %+v", before, s)
		}
	})
}

func TestTwoClustersWithKeysStayApart(t *testing.T) {
	net := newNetwork(t, 1, 2)
	a, b := net.nodes[0], net.nodes[1]
	a.holdsKeys, b.holdsKeys = true, true
	net.expect(ErrBothHoldKeys, time.Second, a.meet(b), b.meet(a))
	a.holdsKeys = false
	net.expect(nil, time.Second, a.meet(b))
}

func TestSecondOfferWithKeysIsDeclinedAndThaws(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, seed uint64) {
		net := newCluster(t, seed, 4)
		a, b := net.add(), net.add()
		a.holdsKeys, b.holdsKeys = true, true
		first, second := a.meet(net.nodes[0]), b.meet(net.nodes[1])
		net.run(2 * time.Second)
		if *first != nil {
			b, first, second = a, second, first
		}
		net.expect(nil, 0, first)
		net.expect(ErrBothHoldKeys, 0, second)
		b.commit(claim(b, 0, 0))
		if m := net.nodes[0].Map(); len(m.Declined) != 1 || len(m.Nodes) != 5 || len(b.Map().Nodes) != 1 {
			t.Errorf("%d declined, %d nodes", len(m.Declined), len(m.Nodes))
		}
	})
}

func TestVoterThatWasResetRejoinsInANewSeat(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, seed uint64) {
		net := newCluster(t, seed, 3)
		n := net.nodes[seed%3]
		replica := net.nodes[(seed+1)%3]
		net.shard(0, n, replica)
		old := n.seat.id
		if err := n.Reset(net.now, false); err != nil {
			t.Fatal(err)
		}
		net.run(time.Second)
		if len(n.Map().Nodes) != 1 {
			t.Fatal("it has rejoined unasked")
		}
		replica.meet(n)
		net.awaitAgreement(net.nodes, 3*time.Second)
		s := n.Map().Owner(0)
		if n.seat.id <= old || s.Primary != n.id || !slices.Equal(s.InSync, []topology.Member{{Node: replica.id, Incarnation: "first"}}) {
			t.Errorf("seat %d after %d, shard %+v", n.seat.id, old, s)
		}
		n.commit(claim(n, 1, 1))
	})
}

func TestForgottenNodeRejoinsOnlyAfterReset(t *testing.T) {
	net := newCluster(t, 1, 4)
	leader, n := net.leaders()[0], net.deputies()[0]
	n.crash()
	leader.commit(forget(n))
	net.run(3 * time.Second)
	n.start()
	net.expect(ErrForgotten, 2*time.Second, n.propose(claim(n, 0, 0)))
	net.expect(ErrForgotten, 0, n.meet(leader), n.propose(claim(n, 0, 0)), new(n.Recover(net.now)))
	net.expect(ErrOtherForgotten, time.Second, leader.meet(n))
	n.start()
	if err := n.Reset(net.now, false); err != nil {
		t.Fatal(err)
	}
	net.expect(nil, time.Second, leader.meet(n))
	net.awaitAgreement(net.nodes, time.Second)
}

func TestIncompleteAndForeignMessagesChangeNothing(t *testing.T) {
	net := newCluster(t, 1, 4)
	stranger := net.add()
	stranger.commit(claim(stranger, 0, 0))
	for _, n := range net.nodes[:4] {
		before := n.Map()
		for kind := range KindDeclined + 2 {
			n.Step(net.now, Message{Kind: kind, Cluster: before.Cluster, Raft: []byte("nonsense")})
			n.Step(net.now, Message{Kind: kind, Cluster: before.Cluster, Offer: &topology.Offer{}})
			n.Step(net.now, Message{
				Kind: kind, Cluster: stranger.Map().Cluster, From: stranger.id, Map: stranger.Map(), Offer: &topology.Offer{Map: stranger.Map()},
				Entries: []topology.Entry{{Index: before.Index + 1}}, Proposal: &topology.Proposal{From: n.id, Seq: 1, Change: claim(n, 0, 0)},
			})
		}
		if net.run(100 * time.Millisecond); n.Map() != before {
			t.Fatal("the map has changed")
		}
	}
}

func TestNodeForgottenBeforeItHearsOfItsJoinIsTold(t *testing.T) {
	net := newCluster(t, 1, 3)
	leader, n := net.leaders()[0], net.add()
	n.meet(leader)
	net.await("its offer", time.Second, func() bool { return n.Map().Frozen != nil })
	n.crash()
	net.await("its absorption", time.Second, func() bool { return leader.Map().Node(n.id) != nil })
	leader.commit(forget(n))
	net.run(time.Second)
	n.start()
	net.expect(ErrForgotten, 2*time.Second, n.propose(claim(n, 0, 0)))
}
