package move

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

// world is the primaries a and b, which share slots 0-9 and 10-19, and a vote that the test drives.
type world struct {
	*testing.T
	now         time.Duration
	current     *topology.Map
	a, b        *Machine
	proposed    []topology.Change
	unreachable bool
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, current: &topology.Map{}}
	for i, id := range []topology.NodeID{"a", "b"} {
		w.current.Nodes = append(w.current.Nodes, &topology.Node{ID: id, Shard: topology.ShardID(id)})
		w.current.Shards = append(w.current.Shards, &topology.Shard{
			ID: topology.ShardID(id), Epoch: 1, Primary: id, Nodes: []topology.NodeID{id},
			Slots: slot.Set{{First: slot.ID(10 * i), Last: slot.ID(10*i + 9)}},
		})
	}
	w.a, w.b = w.machine("a"), w.machine("b")
	return w
}

func (w *world) machine(self topology.NodeID) *Machine {
	return New(Options{
		Self: self, VoteReachable: func() bool { return !w.unreachable },
		Propose: func(c topology.Change) { w.proposed = append(w.proposed, c) },
	})
}

// vote applies changes, which may be refused, and shows both machines the result.
func (w *world) vote(changes ...topology.Change) {
	for _, c := range changes {
		w.current, _ = w.current.Try(c)
	}
	w.a.SetMap(w.now, w.current, true)
	w.b.SetMap(w.now, w.current, true)
}

func (w *world) take() (changes []topology.Change) {
	changes, w.proposed = w.proposed, nil
	return changes
}

func (w *world) pass(d time.Duration) {
	w.now += d
	w.a.Tick(w.now)
	w.b.Tick(w.now)
}

func (w *world) expect(m *Machine, held string, steps ...Step) {
	w.Helper()
	var got []Step
	for _, job := range m.State().Jobs {
		got = append(got, job.Step)
	}
	if m.State().Held.String() != held || !slices.Equal(got, steps) {
		w.Fatalf("%s holds %q with steps %v, want %q and %v", m.options.Self, m.State().Held, got, held, steps)
	}
}

func (w *world) done(m *Machine, step Step) {
	w.Helper()
	jobs := m.State().Jobs
	at := slices.IndexFunc(jobs, func(j Job) bool { return j.Step == step })
	if at < 0 {
		w.Fatalf("%s has no step %d in %v", m.options.Self, step, jobs)
	}
	m.Done(w.now, jobs[at])
}

func (w *world) expectEnds(want string) {
	w.Helper()
	var commits []bool
	for _, c := range w.proposed {
		commits = append(commits, c.EndMove.Commit)
	}
	if got := fmt.Sprint(commits); got != want {
		w.Fatalf("the proposals commit %s, want %s", got, want)
	}
}

func begin(id topology.MoveID, to topology.NodeID) topology.Change {
	return topology.Change{BeginMove: &topology.BeginMove{ID: id, Slots: slot.Only(3), Target: to}}
}

func end(id topology.MoveID, commit bool) topology.Change {
	return topology.Change{EndMove: &topology.EndMove{ID: id, Commit: commit}}
}

func (w *world) promote(id topology.NodeID) topology.Change {
	s := w.current.ShardOf(id)
	return topology.Change{Promote: &topology.Promote{Shard: s.ID, Version: s.Version, InSync: []topology.Member{{Node: id}}}}
}

func TestMove(t *testing.T) {
	w := newWorld(t)
	w.vote(begin("m", "b"))
	w.expect(w.a, "", Copy)
	w.expect(w.b, "", Receive)
	w.unreachable = true
	w.done(w.a, Copy)
	w.expect(w.a, "", Copy)
	w.unreachable = false
	w.done(w.a, Copy)
	w.expect(w.a, "3", Finish)
	w.done(w.b, Receive)
	w.expect(w.b, "3", Confirm)
	w.done(w.b, Confirm)
	w.expectEnds("[]")
	w.done(w.a, Finish)
	w.expect(w.a, "3")
	w.expect(w.b, "3")
	w.vote(w.take()...)
	w.expect(w.a, "", Clear)
	w.expect(w.b, "")
	w.done(w.a, Clear)
	w.vote(w.take()...)
	if w.current.Owner(3).ID != "b" || len(w.current.Shard("a").Trash) > 0 || w.a.Busy() || w.b.Busy() {
		t.Errorf("the move has left %+v", *w.current.Shard("a"))
	}
}

func TestOnlyAMapReleases(t *testing.T) {
	for name, test := range map[string]struct {
		event func(*world)
		ends  string
	}{
		"a timer":       {func(w *world) { w.pass(HoldLimit) }, "[false]"},
		"a failure":     {func(w *world) { w.a.Fail(w.now, w.a.State().Jobs[0], "why") }, "[false]"},
		"stepping down": {func(w *world) { w.a.SetMap(w.now, w.current, false) }, "[false]"},
		"all three after the commit": {func(w *world) {
			job := w.a.State().Jobs[0]
			w.a.Done(w.now, job)
			w.a.Fail(w.now, job, "why")
			w.a.SetMap(w.now, w.current, false)
			w.pass(HoldLimit)
		}, "[true true]"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.vote(begin("m", "b"))
			w.done(w.a, Copy)
			finish := w.a.State().Jobs[0]
			test.event(w)
			w.a.Done(w.now, finish)
			w.expectEnds(test.ends)
			w.expect(w.a, "3")
			w.vote(w.promote("b"))
			w.expect(w.a, "")
			w.expect(w.b, "", Clear)
		})
	}
}

func TestNothingStartsUnlessItLeads(t *testing.T) {
	w := newWorld(t)
	next, _ := w.current.Try(topology.Change{Batch: []topology.Change{begin("m", "b"), end("m", false), begin("n", "b")}})
	for _, m := range []*Machine{w.a, w.b} {
		m.SetMap(0, next, false)
		w.expect(m, "")
	}
}

func TestHandoff(t *testing.T) {
	w := newWorld(t)
	assign := func(id topology.MoveID) topology.Change {
		return topology.Change{Assign: &topology.Assign{Node: "b", To: "b", Slot: 3, Handoff: id}}
	}
	w.unreachable = true
	w.vote(assign("h"))
	w.expect(w.a, "")
	w.unreachable = false
	w.pass(TickInterval)
	w.expect(w.a, "3", Seal)
	w.expect(w.b, "3")
	w.a.Fail(w.now, w.a.State().Jobs[0], ReasonNotEmpty(3))
	w.vote(w.take()...)
	if got := w.current.Move("h"); got.State != topology.Aborted || got.Reason != ReasonNotEmpty(3) {
		t.Errorf("the handoff is %+v", *got)
	}
	w.vote(assign("i"))
	w.done(w.a, Seal)
	w.vote(w.take()...)
	if w.current.Owner(3).ID != "b" || w.a.Busy() || w.b.Busy() {
		t.Errorf("the second is %+v", *w.current.Move("i"))
	}
}

func TestAwayAndStraightBack(t *testing.T) {
	w := newWorld(t)
	w.vote(begin("m", "b"), end("m", true), begin("n", "a"))
	w.expect(w.a, "", Clear)
	w.done(w.a, Clear)
	cleared := w.take()
	// The Cleared may have committed unseen, and the slot have new keys.
	w.pass(repeatAfter)
	w.expect(w.a, "")
	w.vote(w.take()...)
	w.expect(w.a, "", Receive)
	w.vote(end("n", false))
	w.vote(cleared...)
	w.expect(w.a, "", Clear)
}

func TestDoubt(t *testing.T) {
	w := newWorld(t)
	w.vote(topology.Change{SetMark: &topology.SetMark{Node: "a", Other: "b", Slot: 3}})
	w.expect(w.a, "")
	w.a.Doubt(w.now, 3)
	failed := w.a.State().Jobs[0]
	w.a.Fail(w.now, failed, "why")
	w.expect(w.a, "3")
	w.pass(retryAfter)
	w.a.Done(w.now, failed)
	w.expect(w.a, "3", Reconcile)
	w.done(w.a, Reconcile)
	w.expect(w.a, "")

	w.vote(w.promote("a"))
	w.done(w.a, Reconcile)
	late := w.take()
	w.vote(w.promote("a"))
	w.vote(late...)
	w.done(w.a, Reconcile)
	w.expect(w.a, "3")
	w.vote(w.take()...)
	if w.expect(w.a, ""); len(w.current.Shard("a").InDoubt()) > 0 {
		t.Error("the slot is still in doubt")
	}
}
