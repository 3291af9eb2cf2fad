package votes

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

func TestLoneNodeCommitsAtOnceWithOneSave(t *testing.T) {
	net := newNetwork(t, 1, 1)
	n := net.nodes[0]
	id, saves := n.Self(), n.saves
	net.expect(nil, 0, n.propose(claim(n, 0, 9)))
	if n.saves != saves+1 {
		t.Errorf("%d saves", n.saves-saves)
	}
	net.expect(topology.Refusal("ERR Slot 9 is already busy"), 0, n.propose(claim(n, 9, 10)))
	n.start()
	if n.Self() != id || len(id) != 40 || n.Map().Assigned().String() != "0-9" || n.Leader() != id {
		t.Errorf("restarted as %s, with slots %s", n.Self(), n.Map().Assigned())
	}
}

func TestCallbacksMayPropose(t *testing.T) {
	net := newNetwork(t, 1, 1)
	n := net.nodes[0]
	var second *error
	n.Propose(net.now, claim(n, 0, 0), func(error) {
		if n.last.Assigned().Len() != 1 {
			t.Error("done ran before Changed")
		}
		second = n.propose(claim(n, 1, 1))
	})
	net.expect(nil, 0, second)
}

func TestFailedStorageLetsNothingOut(t *testing.T) {
	net := newCluster(t, 1, 3)
	n, full := net.leaders()[0], errors.New("the disk is full")
	n.failure = full
	before := n.Map()
	net.expect(full, 0, n.propose(claim(n, 0, 0)), n.propose(claim(n, 1, 1)), n.meet(n))
	net.run(time.Second)
	if !errors.Is(n.Err(), full) || !errors.Is(n.Reset(net.now, true), full) || n.Map() != before || n.Reachable(net.now) {
		t.Errorf("it has gone on, with error %v", n.Err())
	}
	other := net.deputies()[0]
	other.commit(claim(other, 0, 1))
}

func TestAddressIsAnnounced(t *testing.T) {
	net := newCluster(t, 1, 4)
	n := net.followers()[0]
	for _, name := range []string{"first", "second"} {
		n.SetAddress(net.now, topology.Address{Name: name, BusPort: n.address.BusPort})
	}
	net.await("the address", time.Second, func() bool { return net.leaders()[0].Map().Node(n.id).Name == "second" })
	if ip := net.leaders()[0].Map().Node(n.id).IP; ip != n.address.IP {
		t.Errorf("the IP is now %q", ip)
	}
}

func TestWithdrawnProposalDoesNotBlockTheNext(t *testing.T) {
	for _, wasHeard := range []bool{false, true} {
		net := newCluster(t, 1, 4)
		n := net.followers()[0]
		if !wasHeard {
			n.side = 1
		}
		withdraw := n.Propose(net.now, claim(n, 0, 0), func(error) { t.Error("done ran") })
		if n.side = 0; !withdraw() || withdraw() {
			t.Error("withdraw should succeed once")
		}
		net.run(instant)
		n.commit(claim(n, 1, 1))
		if slots := n.Map().Assigned(); !slots.Has(1) || slots.Has(0) != wasHeard {
			t.Errorf("slots %s", slots)
		}
	}
}

func TestProposalsShareSaves(t *testing.T) {
	net := newCluster(t, 1, 30)
	leader := net.leaders()[0]
	saves := leader.saves
	var results []*error
	for i, n := range net.nodes {
		results = append(results, n.propose(claim(n, slot.ID(i), slot.ID(i))))
	}
	net.expect(nil, 50*time.Millisecond, results...)
	if leader.saves-saves > 4 {
		t.Errorf("%d saves", leader.saves-saves)
	}
}

func TestFailoverCommitsSoonAfterTheElection(t *testing.T) {
	eachSeed(t, 10, func(t *testing.T, seed uint64) {
		net := newCluster(t, seed, 6)
		leader, n, replica := net.leaders()[0], net.followers()[0], net.followers()[1]
		net.shard(0, n, replica)
		n.following.voter, replica.following.voter = leader.id, leader.id
		net.run(2 * time.Second)
		leader.crash()
		result := n.propose(promote(n, replica))
		// A split vote takes another round.
		if took := net.await("a leader", 2*time.Second, func() bool { return len(net.leaders()) > 0 }); took < leaderLease {
			t.Errorf("elected after %v", took)
		}
		net.expect(nil, resendInterval+4*instant, result)
		net.await("the replica to know", 3*instant, func() bool { return replica.Map().Owner(0).Epoch == 2 })
	})
}

func TestVotersWithSlowDisksStillDecide(t *testing.T) {
	for seed := range uint64(5) {
		net := newCluster(t, seed, 3)
		for _, n := range net.nodes {
			if n.saveTime = 700 * time.Millisecond; n.lead != nil {
				n.crash()
				n.start()
			}
		}
		n, decided := net.nodes[0], 0
		for i := range 5 {
			change := topology.Change{Claim: &topology.Claim{Node: n.id, Slots: slot.Only(slot.ID(i))}}
			n.Propose(net.now, change, func(error) { decided++ })
		}
		net.await("five decisions", time.Minute, func() bool { return decided == 5 })
	}
}

func TestVoterThatReturnsDoesNotDeposeTheLeader(t *testing.T) {
	net := newCluster(t, 1, 3)
	leader, n := net.leaders()[0], net.deputies()[0]
	term := leader.log.header.Term
	n.side = 1
	net.run(3 * time.Second)
	if n.Reachable(net.now) || n.Leader() != "" {
		t.Error("a voter that is cut off knows a leader")
	}
	n.side, n.seat.standAt = 0, 0
	n.Tick(net.now)
	net.run(2 * time.Second)
	if leader.lead == nil || leader.log.header.Term != term || n.Leader() != leader.id {
		t.Errorf("the term went from %d to %d", term, leader.log.header.Term)
	}
}

func TestLeaderWithoutQuorumStepsDown(t *testing.T) {
	net := newCluster(t, 1, 5)
	for _, n := range net.deputies() {
		n.crash()
	}
	result := net.followers()[0].propose(claim(net.nodes[0], 0, 0))
	net.run(2*deadAfter + 5*time.Second)
	for _, n := range net.up() {
		if n.Reachable(net.now) || len(n.Map().Voters) != 3 || !errors.Is(*result, errPending) {
			t.Fatalf("outcome %v with voters %v", *result, n.Map().Voters)
		}
	}
}

func TestRetireHandsOver(t *testing.T) {
	net := newCluster(t, 1, 3)
	net.run(TickInterval)
	old := net.leaders()[0]
	old.Retire(net.now)
	net.await("another leader", TickInterval, func() bool { return old.lead == nil && len(net.leaders()) == 1 })
}

func TestLaggardsCatchUpPastCompaction(t *testing.T) {
	net := newCluster(t, 1, 4)
	net.encodes = true
	leader, laggards := net.leaders()[0], []*node{net.deputies()[0], net.followers()[0]}
	for _, n := range laggards {
		n.crash()
	}
	for id := range slot.ID(3 * keptEntries) {
		leader.commit(claim(leader, id, id))
	}
	if len(leader.log.entries) > 2*keptEntries+1 || len(leader.disk.state.Entries) > keptEntries {
		t.Errorf("%d entries in memory, %d on disk", len(leader.log.entries), len(leader.disk.state.Entries))
	}
	for _, n := range laggards {
		n.start()
	}
	net.awaitAgreement(net.nodes, 500*time.Millisecond)
	net.deputies()[slices.IndexFunc(net.deputies(), func(n *node) bool { return n != laggards[0] })].crash()
	leader.commit(claim(leader, 5000, 5000))
}

func TestVoterPutBackFromACopyCatchesUp(t *testing.T) {
	net := newCluster(t, 1, 3)
	n := net.deputies()[0]
	backup, _ := n.Load()
	n.commit(claim(n, 0, 0))
	n.disk.state, n.last = backup, nil
	net.inFlight = map[time.Duration][]delivery{}
	n.start()
	net.awaitAgreement(net.nodes, time.Second)
	n.commit(claim(n, 1, 1))
}

func TestFollowerFindsVotersThatItHasNeverKnown(t *testing.T) {
	net := newCluster(t, 1, 2)
	voter, sleeper := net.leaders()[0], net.followers()[0]
	heir := net.add()
	net.expect(nil, time.Second, heir.meet(voter))
	net.await("the news", time.Second, func() bool { return len(sleeper.Map().Nodes) == 3 })
	sleeper.crash()
	heir.commit(forget(voter))
	voter.crash()
	sleeper.start()
	net.awaitAgreement(net.up(), 10*time.Second)
}

func TestTrafficOfOrdinaryNodesIsFlat(t *testing.T) {
	for _, size := range []int{10, 100} {
		net := newCluster(t, 1, size)
		net.run(2 * time.Second)
		for _, n := range net.nodes {
			n.messages, n.saves = 0, 0
		}
		net.run(5 * time.Second)
		for _, n := range net.deputies() {
			if size == 100 && len(n.audience.subscribers) < 5 {
				t.Errorf("a voter has %d followers", len(n.audience.subscribers))
			}
		}
		for _, n := range net.followers() {
			if n.messages > 22 || n.saves > 0 {
				t.Fatalf("of %d nodes, one had %d messages and %d saves in 5 s", size, n.messages, n.saves)
			}
		}
	}
}

func TestReset(t *testing.T) {
	net := newCluster(t, 1, 4)
	n := net.followers()[0]
	n.commit(claim(n, 0, 0))
	n.commit(topology.Change{BumpEpoch: &topology.BumpEpoch{Node: n.id}})
	for _, hard := range []bool{false, true} {
		id, old := n.id, n.Map()
		pending := new(ErrReset)
		if !hard {
			pending = n.propose(claim(n, 1, 1))
		}
		if err := n.Reset(net.now, hard); err != nil {
			t.Fatal(err)
		}
		net.expect(ErrReset, 0, pending)
		net.run(3 * time.Second)
		n.start()
		m := n.Map()
		if len(m.Nodes) != 1 || m.Cluster == old.Cluster || m.Assigned() != nil || m.Nodes[0].Address != n.address ||
			(n.Self() != id) != hard || (m.Epoch == 0) != hard || (m.Shards[0].ConfigEpoch == 0) != hard {
			t.Errorf("hard=%t: %+v", hard, m)
		}
	}
}

func TestRecoverFromAnOlderMap(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, seed uint64) {
		net := newCluster(t, seed, 6)
		followers := net.followers()
		stale, ahead, late := followers[0], followers[1], followers[2]
		stale.side = 1
		for range 3 {
			ahead.commit(promote(ahead))
		}
		for _, n := range append(net.deputies(), net.leaders()[0], late) {
			n.crash()
		}
		pending := ahead.propose(claim(ahead, 0, 0))
		stale.side = 0
		if err := stale.Recover(net.now); err != nil {
			t.Fatal(err)
		}
		net.expect(nil, time.Second, pending)
		net.run(5 * time.Second)
		// The old voters come back with their quorum, and must give way.
		for _, n := range net.nodes {
			if n.Machine == nil {
				n.start()
			}
		}
		cluster := stale.Map().Cluster
		if net.awaitAgreement(net.nodes, 10*time.Second); late.Map().Cluster != cluster || !late.Map().Assigned().Has(0) {
			t.Error("the recovered map has not prevailed")
		}
	})
}

// storm has nodes meet, propose, crash and lose touch. Then it calms down, and checks that
// they agree, and that each proposal has counted once.
func storm(t *testing.T, seed uint64, encodes bool) (trace uint32) {
	net := newNetwork(t, seed, 3+int(seed%6))
	net.loss, net.encodes = 0.1, encodes
	pick := func() *node { return net.nodes[net.rand.IntN(len(net.nodes))] }
	type attempt struct {
		machine *Machine
		result  *error
	}
	var attempts []attempt
	for range 120 {
		switch n, draw := pick(), net.rand.IntN(20); {
		case n.Machine == nil:
			n.start()
		case draw < 2:
			n.crash()
		case draw < 5:
			n.side = net.rand.IntN(3) / 2
		case draw < 9:
			n.meet(pick())
		case draw == 9:
			n.address.Machine = string(rune('a' + net.rand.IntN(3))) // moves the seats about
			n.SetAddress(net.now, n.address)
		default:
			id := slot.ID(len(attempts))
			attempts = append(attempts, attempt{n.Machine, n.propose(claim(n, id, id))})
		}
		net.run(time.Duration(net.rand.IntN(300)) * time.Millisecond)
	}
	net.loss = 0
	for _, n := range net.nodes {
		if n.side = 0; n.Machine == nil {
			n.start()
		}
		n.meet(net.nodes[0])
	}
	net.run(2 * time.Second)
	net.awaitAgreement(net.nodes, deadAfter+10*time.Second)
	for _, a := range attempts {
		if net.byID[a.machine.Self()].Machine == a.machine {
			net.expect(nil, 2*time.Second, a.result)
		}
	}
	net.awaitAgreement(net.nodes, 2*time.Second)
	for id, a := range attempts {
		if owner := net.nodes[0].Map().Owner(slot.ID(id)); !errors.Is(*a.result, errPending) && (*a.result != nil || owner == nil || owner.Primary != a.machine.Self()) {
			t.Fatalf("claim %d had outcome %v, and its owner is %+v", id, *a.result, owner)
		}
	}
	return net.trace
}

func TestStorm(t *testing.T) {
	eachSeed(t, 18, func(t *testing.T, seed uint64) { storm(t, seed, false) })
}

// Whatever an operator does, the network's own checks hold, and resets mend it.
func TestStormOfOperators(t *testing.T) {
	eachSeed(t, 10, func(t *testing.T, seed uint64) {
		net := newCluster(t, seed, 3+int(seed%6))
		net.loss = 0.1
		pick := func() *node { return net.nodes[net.rand.IntN(len(net.nodes))] }
		for range 100 {
			switch n, draw := pick(), net.rand.IntN(40); {
			case n.Machine == nil:
				n.start()
			case draw == 0 && !n.isForgotten():
				net.expect(nil, 0, new(n.Recover(net.now)))
			case draw < 4 || n.isForgotten():
				net.expect(nil, 0, new(n.Reset(net.now, draw%4 == 1)))
			case draw < 8:
				n.crash()
			case draw < 12:
				n.side = net.rand.IntN(3) / 2
			case draw < 14:
				n.Retire(net.now)
			case draw < 20:
				n.propose(forget(pick()))
			case draw < 24:
				n.propose(replicate(n, pick()))
			default:
				n.meet(pick())
			}
			net.run(time.Duration(net.rand.IntN(400)) * time.Millisecond)
		}
		net.loss, net.inFlight = 0, map[time.Duration][]delivery{}
		for _, n := range net.nodes {
			n.side = 0
			n.start()
		}
		for _, n := range net.nodes {
			net.expect(nil, 0, new(n.Reset(net.now, false)))
		}
		net.form(net.nodes)
	})
}

func TestRunsRepeat(t *testing.T) {
	if first, second := storm(t, 4, true), storm(t, 4, true); first != second {
		t.Error("one seed has sent different messages")
	}
}
