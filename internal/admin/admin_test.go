package admin

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/admin/plan"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/certs"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

// brisk lets a promise run out soon. No replica takes over by itself, so a stall changes no role.
var brisk = clusters.Options{Flags: []string{"--cluster-node-timeout", "1500", "--cluster-replica-no-failover", "yes"}}

func TestCreateAsksAndResumes(t *testing.T) {
	t.Parallel()
	c := clusters.Start(t, 0, clusters.Options{})
	for _, zone := range "aabbcc" {
		c.Add("--cluster-zone", string(zone))
	}
	n, form := c.Nodes, create(1, c.Nodes...)
	for want, o := range map[string]*Operator{"<nil>": {DryRun: true, Yes: true}, "--yes": {}, "nothing was changed": {Terminal: strings.NewReader("\n")}} {
		out, err := form.with(t, o, false)
		expectText(t, fmt.Sprint(out, err), want, n[0].Addr+" the primary of slots 0-5460", n[2].Addr+" the primary of slots 5461-10922", "10923-16383")
		n[0].Expect("[]", "CLUSTER", "SLOTS")
	}
	if out, _ := form.with(t, &Operator{Terminal: strings.NewReader(" Yes\r\n")}, true); !strings.Contains(out, "[1/12] Done") {
		t.Fatal(out)
	}
	create(2, n...).fails(t, "repeat its arguments")
	form.stumbles(t)
	var status Status
	client.Eventually(t, "a run with nothing to do", func() bool { // since the vote may be between leaders
		out, _ := form.with(t, &Operator{DryRun: true}, false)
		status = statusOf(t, n[5])
		return strings.HasPrefix(out, "Nothing to do") && status.Healthy
	})
	for _, s := range status.Shards {
		if s.InSync != 2 || s.Nodes[0].Zone == s.Nodes[1].Zone {
			t.Fatalf("%+v", status)
		}
	}
	expectShards(t, n[0], "5461x2 5462x2 5461x2")
	create(0, n[:3]...).fails(t, "belongs to a cluster with other nodes")
	recoverAt(n[0]).fails(t, "nothing to recover")
}

func TestGrowAndShrink(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 2, 0, clusters.Options{})
	fill(c)
	a, b, third, copier := c.Nodes[0], c.Nodes[1], c.Add(), c.Add()
	add(third, a, "").succeeds(t, "quoit cluster rebalance")
	// Whether this move is found under way or ended, it is part of the answer.
	third.Do("CLUSTER", "MIGRATION", "IMPORT", "8000", "8191")
	rebalance(a).stumbles(t)
	expectShards(t, a, "5462x1 5461x1 5461x1")
	expectFilled(c)
	rebalance(b).succeeds(t, "Nothing to do")
	rebalance(a, third.ID[:8]+"=2").succeeds(t, third.Addr+" has 8192 slots")

	add(copier, a, third.Addr).stumbles(t)
	add(copier, a, third.ID).succeeds(t, "Nothing to do")
	failover(copier, Planned).succeeds(t, "Hand slots")
	failover(copier, Planned).succeeds(t, "Nothing to do")
	expectFilled(c)

	expectText(t, remove(copier, copier.Addr, false).stumbles(t), "over from "+copier.Addr+" to "+third.Addr, "Plan to finish removing")
	expectText(t, remove(a, third.ID, false).stumbles(t), "Move 4096 slots")
	remove(a, third.Addr, false).succeeds(t)
	expectShards(t, a, "8192x1 8192x1")
	expectFilled(c)
	for _, n := range []*clusters.Node{third, copier} {
		n.Expect("(integer) 0", "DBSIZE")
		expectShards(t, n, "0x1")
	}
}

func TestMovesUnderWayAreAdopted(t *testing.T) {
	m := &topology.Map{Moves: []*topology.Move{
		{State: topology.Begun, Source: "a", Target: "b", Slots: slot.Set{{First: 0, Last: 8191}}},
		{State: topology.Aborted, Source: "a", Target: "b", Slots: slot.Only(9000)},
	}}
	s, a, shards := &survey{Map: m}, &agenda{}, []*topology.Shard{{ID: "a", Slots: slot.Every()}, {ID: "b"}}
	err := (&Operator{}).planMoves(a, s, shards, plan.Balance(s.holdings(shards), []int64{1, 1}))
	if err != nil || len(a.steps) != 1 || !strings.HasPrefix(a.steps[0].text, "Finish the move of slots 0-8191") {
		t.Errorf("got %+v, %v", a.steps, err)
	}
}

// quorate forms a cluster, and returns it with those of its nodes that vote and the rest.
func quorate(t *testing.T, count, replicas int) (c *clusters.Cluster, voters, others []*clusters.Node) {
	t.Helper()
	c = clusters.Start(t, count, brisk)
	create(replicas, c.Nodes...).succeeds(t)
	fill(c)
	m := c.Nodes[0].Map()
	for _, n := range c.Nodes {
		if v, seated := m.Voter(topology.NodeID(n.ID)); seated && !v.Learner {
			voters = append(voters, n)
		} else {
			others = append(others, n)
		}
	}
	return c, voters, others
}

func TestDeadPrimaryIsReplacedAndRemoved(t *testing.T) {
	t.Parallel()
	c, _, _ := quorate(t, 3, 2)
	dead, heir := c.Nodes[0], c.Nodes[1]
	dead.Kill()
	expectText(t, fmt.Sprint(statusOf(t, heir).Problems), dead.Addr+" does not answer", "slots 0-16383 have no primary")
	failover(heir, Planned).fails(t, "Use --force")
	remove(heir, dead.Addr, false).succeeds(t, "Promote", "cannot be reset")
	expectShards(t, heir, "16384x2")
	expectFilled(c)
}

func TestRecoverPromotesTheSurvivors(t *testing.T) {
	t.Parallel()
	c, voters, _ := quorate(t, 3, 2)
	survivor := c.Nodes[2]
	for _, n := range c.Nodes[:2] {
		n.Kill()
	}
	if len(voters) != 3 {
		t.Fatalf("there are %d voters", len(voters))
	}
	failover(survivor, Takeover).fails(t, "quoit cluster recover")
	expectText(t, recoverAt(survivor).stumbles(t), "1 of the 3 voters", "may be lost", "Promote "+survivor.Addr)
	expectFilled(c)
	recoverAt(survivor).succeeds(t, "Nothing to do")
}

func TestRecoverNamesWhatIsLost(t *testing.T) {
	t.Parallel()
	c, voters, others := quorate(t, 4, 0)
	m, via := c.Nodes[0].Map(), others[0]
	var lost slot.Set
	for _, n := range voters[:2] {
		n.Kill()
		lost = lost.Union(m.ShardOf(topology.NodeID(n.ID)).Slots)
	}
	recoverAt(via).fails(t, "slots "+spell(lost)+" have no copy left", "--lose-data")
	remove(via, voters[0].Addr, false).fails(t, "--lose-data")
	for _, n := range voters[:2] {
		remove(via, n.Addr, true).succeeds(t, "is lost")
	}
	client.Eventually(t, "health", func() bool { return statusOf(t, via).Healthy })
	eachKey(c, func(owner *clusters.Node, key string) {
		if lost.Has(slot.Of([]byte(key))) {
			owner.Expect("(nil)", "GET", key)
		} else {
			owner.Expect(`"v"`, "GET", key)
		}
	})
}

func TestBestCopyIsInSyncOrElseLongest(t *testing.T) {
	shard := &topology.Shard{ID: "s", Primary: "dead", Nodes: []topology.NodeID{"a", "b", "c", "d", "dead"}}
	s := &survey{Map: &topology.Map{Shards: []*topology.Shard{shard}}, reports: map[topology.NodeID]*report{}}
	for _, id := range shard.Nodes {
		s.Nodes = append(s.Nodes, &topology.Node{ID: id, Shard: "s"})
	}
	hold := func(id topology.NodeID, of string, epoch uint64, offset int64, want topology.NodeID) {
		t.Helper()
		r := &report{}
		r.Incarnation, r.Position.Shard, r.Position.Epoch, r.Position.Offset = "now", of, epoch, offset
		if s.reports[id] = r; s.bestCopy(shard) != want {
			t.Errorf("with %s, the best is %q, want %q", id, s.bestCopy(shard), want)
		}
	}
	shard.InSync = []topology.Member{{Node: "a", Incarnation: "before"}, {Node: "d", Incarnation: "now"}}
	hold("a", "another", 9, 900, "")
	hold("b", "s", 1, 500, "b")
	hold("c", "s", 2, 400, "c")
	hold("d", "s", 2, 300, "d")
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 1, 0, clusters.Options{})
	fill(c)
	full, empty := c.Nodes[0], c.Add()
	create(1, empty).fails(t, "--replicas must be")
	create(0, empty, empty).fails(t, "the same node")
	create(0, full, empty).fails(t, "quoit cluster add")
	add(full, empty, "").fails(t, "holds keys")
	add(empty, full, "zz").fails(t, "neither host:port")
	remove(full, full.Addr, false).fails(t, "the only node")
	rebalance(full, full.Addr+"=0").fails(t, "nowhere to go")
	rebalance(full, empty.Addr+"=1").fails(t, "not in the cluster")
	rebalance(full, full.Addr+"=1", full.ID+"=2").fails(t, "given two")
	for _, weight := range []string{"2", full.Addr, full.Addr + "=-1", full.Addr + "=NaN", full.Addr + "=1e99"} {
		rebalance(full, weight).fails(t, "NODE=NUMBER")
	}
	expectShards(t, empty, "0x1")
	expectFilled(c)
}

func TestPasswordAndTLS(t *testing.T) {
	t.Parallel()
	const password = "hunter2"
	set := certs.ForTest(t)
	c := clusters.Start(t, 2, clusters.Options{Password: password, Flags: set.Flags()})
	var nodes []remote.Endpoint
	for _, n := range c.Nodes {
		addr, err := certs.OpenPort(n.Connect().Conn)
		if err != nil {
			t.Fatal(err)
		}
		e, err := remote.ParseEndpoint(addr, remote.Access{Password: password, CACert: set.CA.CertFile, Cert: set.Client.CertFile, Key: set.Client.KeyFile})
		if err != nil {
			t.Fatal(err)
		}
		nodes = append(nodes, e)
	}
	rebalance(c.Nodes[0]).fails(t, "QUOIT_PASSWORD")
	command(func(ctx context.Context, o *Operator) error { return o.Create(ctx, nodes, 0) }).succeeds(t)
	// The second node is now found by what it announces.
	status := command(func(ctx context.Context, o *Operator) error { return o.Status(ctx, nodes[0], false) })
	client.Eventually(t, "the TLS port to be announced", func() bool {
		out, err := status.with(t, &Operator{}, false)
		return err == nil && strings.Contains(out, "slots 8192-16383 have one copy, on "+nodes[1].Addr)
	})
	nodes[0].Password += "3"
	out, err := status.with(t, &Operator{}, false)
	if text := fmt.Sprint(out, err); !strings.Contains(text, "WRONGPASS") || strings.Contains(text, password) {
		t.Error(text)
	}
}
