package shard

import (
	"errors"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// Whole shards are tested by test/simulation. These are the cases that it does not reach.

const timeout = 750 * time.Millisecond

// lonelyReplica is one whose primary says nothing, and whose server obeys at once.
type lonelyReplica struct {
	*Machine
	clock     time.Duration
	noQuorum  bool
	proposals []topology.Change
}

func newLonelyReplica(incarnation duty.Incarnation, formerTimeout time.Duration) *lonelyReplica {
	r := &lonelyReplica{}
	r.Machine = New(Options{
		Self: topology.Member{Node: "b", Incarnation: incarnation}, FormerTimeout: formerTimeout,
		Settings:      func() Settings { return Settings{Timeout: timeout, Priority: 100} },
		Send:          func(topology.NodeID, Message) {},
		Propose:       func(c topology.Change) { r.proposals = append(r.proposals, c) },
		VoteReachable: func() bool { return !r.noQuorum },
		Report:        func() duty.Report { return duty.Report{Orders: r.State().Orders} },
	}, 0)
	r.SetMap(0, &topology.Map{
		Cluster: "c", Nodes: []*topology.Node{{ID: "a", Shard: "s"}, {ID: "b", Shard: "s"}},
		Shards: []*topology.Shard{{
			ID: "s", Epoch: 1, Primary: "a", Nodes: []topology.NodeID{"a", "b"},
			InSync: []topology.Member{{Node: "a", Incarnation: "a1"}, {Node: "b", Incarnation: "b1"}},
		}},
	})
	return r
}

// proposesBy ticks until a time, and reports whether it has sought promotion.
func (r *lonelyReplica) proposesBy(until time.Duration) bool {
	for r.clock < until {
		r.clock += TickInterval
		r.Tick(r.clock)
	}
	return len(r.proposals) > 0
}

func TestRestartWithAShorterTimeoutKeepsTheLongerPromise(t *testing.T) {
	const former = 5 * time.Second
	r := newLonelyReplica("b1", former)
	if r.proposesBy(former-TickInterval) || !r.proposesBy(former+TickInterval) {
		t.Errorf("by %v it has proposed %+v", r.clock, r.proposals)
	}
}

func TestOwnPauseIsNotThePrimarysSilence(t *testing.T) {
	r := newLonelyReplica("b1", 0)
	r.clock = time.Minute
	if r.proposesBy(time.Minute+timeout/2) || !r.proposesBy(time.Minute+timeout) {
		t.Errorf("by %v it has proposed %+v", r.clock, r.proposals)
	}
}

func TestOnlyTakeoverPromotesAReplicaThatIsNotInSync(t *testing.T) {
	r := newLonelyReplica("b2", 0)
	if r.proposesBy(10 * timeout) {
		t.Fatalf("it proposed %+v by itself", r.proposals)
	}
	for mode, want := range map[Mode]error{Planned: errNoPrimary, Force: errNotInSync} {
		if err := r.Failover(r.clock, mode); !errors.Is(err, want) {
			t.Errorf("mode %d gave %v, want %v", mode, err, want)
		}
	}
	r.noQuorum = true
	if err := r.Failover(r.clock, Takeover); !errors.Is(err, errNoQuorum) {
		t.Errorf("with no quorum it gave %v", err)
	}
	r.noQuorum = false
	if err := r.Failover(r.clock, Takeover); err != nil || !r.proposesBy(r.clock+timeout) {
		t.Errorf("it gave %v, and proposed %+v", err, r.proposals)
	}
}

func TestAdmissionIsAwaitedOnlyFromALivePrimary(t *testing.T) {
	member, outsider := newLonelyReplica("b1", 0), newLonelyReplica("b2", 0)
	if member.AwaitsAdmission() || !outsider.AwaitsAdmission() {
		t.Error("only the one that is not in sync should await it")
	}
	if outsider.proposesBy(2 * timeout); outsider.AwaitsAdmission() {
		t.Error("it awaits a primary that is silent")
	}
}
