package votes

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

func TestVotersGrowWithTheCluster(t *testing.T) {
	net := newNetwork(t, 1, 1)
	for _, want := range []int{1, 3, 3, 3, 3, 5, 5} {
		net.add().meet(net.nodes[0])
		net.run(2 * time.Second)
		if voters := net.nodes[0].Map().Voters; len(voters) != want || !agree(net.nodes, len(net.nodes)) {
			t.Fatalf("%d nodes have voters %v", len(net.nodes), voters)
		}
	}
}

func TestVotersSpread(t *testing.T) {
	for name, place := range map[string]func(group []*node, name string){
		"machines": func(group []*node, name string) { group[0].address.Machine, group[1].address.Machine = name, name },
		"zones":    func(group []*node, name string) { group[0].address.Zone, group[1].address.Zone = name, name },
		"shards":   func(group []*node, _ string) { group[1].commit(replicate(group[1], group[0])) },
	} {
		t.Run(name, func(t *testing.T) {
			net := newCluster(t, 1, 6)
			// The first pair are both voters, and the last has none.
			pairs := slices.Collect(slices.Chunk(slices.Concat(net.leaders(), net.deputies(), net.followers()), 2))
			for i, pair := range pairs {
				place(pair, fmt.Sprint(i))
				for _, n := range pair {
					n.SetAddress(net.now, n.address)
				}
			}
			net.run(5 * time.Second)
			settled := net.nodes[0].Map()
			for i, pair := range pairs {
				if (pair[0].seat == nil) == (pair[1].seat == nil) {
					t.Errorf("pair %d has not one voter", i)
				}
			}
			if net.run(10 * time.Second); net.nodes[0].Map() != settled {
				t.Error("the seats have not come to rest")
			}
		})
	}
}

func TestDeadVoterIsReplacedButNeverJustDropped(t *testing.T) {
	net := newCluster(t, 1, 4)
	first, second := net.deputies()[0], net.deputies()[1]
	first.crash()
	took := net.await("a new voter", deadAfter+time.Second, func() bool {
		_, seated := second.Map().Voter(first.id)
		return !seated
	})
	if took < deadAfter-time.Second {
		t.Errorf("replaced after %v", took)
	}
	second.crash()
	net.run(3 * deadAfter)
	if _, seated := net.leaders()[0].Map().Voter(second.id); !seated || !agree(net.up(), 4) {
		t.Error("a voter has been dropped with none to replace it")
	}
	first.start()
	net.await("the first to replace the second", 3*time.Second, func() bool { return agree(net.up(), 4) && first.seat != nil && first.seat.id > 4 })
}

func TestForgetDownToOneNode(t *testing.T) {
	eachSeed(t, 6, func(t *testing.T, seed uint64) {
		net := newCluster(t, seed, 8)
		for left := slices.Clone(net.nodes); len(left) > 1; {
			gone := left[net.rand.IntN(len(left))]
			if seed%2 == 0 {
				gone = left[slices.IndexFunc(left, func(n *node) bool { return n.lead != nil })]
			}
			var results []*error
			for _, n := range left {
				results = append(results, n.propose(forget(gone)))
			}
			net.expect(nil, 2*time.Second, results...)
			left = slices.DeleteFunc(left, func(n *node) bool { return n == gone })
			net.awaitAgreement(left, 2*time.Second)
			if gone.Map().Node(gone.id) != nil || gone.seat != nil {
				t.Fatal("it does not know that it has been forgotten")
			}
			gone.crash()
		}
		last := net.up()[0]
		net.expect(topology.Refusal("ERR The last node of a cluster cannot be forgotten"), 0, last.propose(forget(last)))
	})
}

func TestEveryNodeLeavesAtOnce(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, seed uint64) {
		net := newCluster(t, seed, 7)
		gone := 0
		for _, n := range net.nodes {
			n.Propose(net.now, forget(n), func(err error) {
				if err == nil {
					gone++
				}
			})
		}
		net.await("all but one to leave", 5*time.Second, func() bool { return gone == 6 })
		net.awaitAgreement(net.where(func(n *node) bool { return !n.isForgotten() }), time.Second)
	})
}

func TestForgetWhileAVoterIsDown(t *testing.T) {
	for _, size := range []int{3, 4} {
		for victim := range 3 {
			net := newCluster(t, 1, size)
			voters := append(net.deputies(), net.leaders()...)
			voters[0].crash()
			net.run(time.Second)
			voters[1].commit(forget(voters[victim]))
			rest := net.where(func(n *node) bool { return n != voters[victim] })
			rest[0].commit(claim(rest[0], 0, 0))
		}
	}
}

func TestSpareReplicaMoves(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(primary *node, spares []*node)
		moves   bool
	}{
		"by default": {func(*node, []*node) {}, true},
		"unless it stays": {func(_ *node, spares []*node) {
			spares[0].address.Stays, spares[1].address.Stays = true, true
		}, false},
		"unless the barrier is higher": {func(_ *node, spares []*node) {
			spares[0].address.Barrier, spares[1].address.Barrier = 2, 2
		}, false},
		"unless none is in sync":     {func(primary *node, _ []*node) { primary.commit(promote(primary)) }, false},
		"unless its primary is down": {func(primary *node, _ []*node) { primary.crash() }, false},
		"unless the other is down":   {func(_ *node, spares []*node) { spares[0].crash() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			net := newCluster(t, 1, 7)
			rich, poor, bare := net.nodes[:3], net.nodes[3:5], net.nodes[5]
			net.shard(0, rich...)
			net.shard(1, poor...)
			net.shard(2, bare)
			net.run(2 * orphanedAfter)
			c.prepare(rich[0], rich[1:])
			for _, n := range net.up() {
				n.SetAddress(net.now, n.address)
			}
			net.run(time.Second)
			poor[1].crash()
			net.run(orphanedAfter - time.Second)
			if len(bare.Map().Owner(1).Nodes) != 2 {
				t.Fatal("one has moved too soon")
			}
			net.run(3 * time.Second)
			m := bare.Map()
			if (len(m.Owner(1).Nodes) == 3) != c.moves || (len(m.Owner(0).Nodes) == 2) != c.moves || len(m.Owner(2).Nodes) != 1 {
				t.Errorf("the shards have %d, %d and %d nodes", len(m.Owner(0).Nodes), len(m.Owner(1).Nodes), len(m.Owner(2).Nodes))
			}
		})
	}
}
