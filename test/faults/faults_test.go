//go:build linux && interop

package faults

import (
	"slices"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

// fault leaves every node running and connected when it returns, though not yet recovered.
type fault struct {
	name    string
	inflict func(*trial)
}

// blow puts a node out of action until it is undone.
type blow func(*trial, *clusters.Node) (undo func())

// sampledFaults are the first of faults, and all that a short run has.
const sampledFaults = 6

func faults() []fault {
	on := func(victim func(*trial) *clusters.Node, b blow) func(*trial) {
		return func(r *trial) { r.strike(victim(r), b, length(r.random.IntN(int(lengths)))) }
	}
	primary, replica, leader := (*trial).primary, (*trial).replica, (*trial).leader
	return []fault{
		{"kill a primary", on(primary, (*trial).kill)},
		{"stop a primary", on(primary, (*trial).stop)},
		{"cut a primary from its replicas alone", on(primary, (*trial).estrange)},
		{"kill every node", func(r *trial) { r.killAll(r.Nodes) }},
		{"strike during an atomic move", (*trial).spoilMove},
		{"kill the source of a MIGRATE", func(r *trial) { r.migrate(true, (*trial).kill) }},

		{"kill a replica", on(replica, (*trial).kill)},
		{"kill the vote's leader", on(leader, (*trial).kill)},
		{"kill a shard", func(r *trial) { r.killAll(r.nodesOf(r.shard())) }},
		{"stop a replica", on(replica, (*trial).stop)},
		{"stop the vote's leader", on(leader, (*trial).stop)},
		{"stall a replica, and kill its primary", (*trial).stallThenKill},
		{"isolate a primary", on(primary, (*trial).isolate)},
		{"isolate the vote's leader", on(leader, (*trial).isolate)},
		{"mute a primary", on(primary, (*trial).mute)},
		{"deafen a primary", on(primary, (*trial).deafen)},
		{"split the cluster", on(primary, (*trial).split)},
		{"cut ways at random", on(primary, (*trial).fray)},
		{"terminate a primary", on(primary, (*trial).terminate)},
		{"terminate the vote's leader", on(leader, (*trial).terminate)},
		{"strike a primary and its successor", (*trial).strikeTwice},
		{"CLUSTER FAILOVER", func(r *trial) { r.try(r.replica(), "CLUSTER", "FAILOVER") }},
		{"CLUSTER FAILOVER FORCE", func(r *trial) { r.try(r.replica(), "CLUSTER", "FAILOVER", "FORCE") }},
		{"strike during CLUSTER FAILOVER", (*trial).spoilFailover},
		{"move slots atomically", func(r *trial) { r.beginMove() }},
		{"cancel an atomic move", (*trial).cancelMove},
		{"strike during a MIGRATE", func(r *trial) { r.migrate(r.random.IntN(2) == 0, r.anyBlow()) }},
	}
}

func pick[T any](r *trial, among []T) T { return among[r.random.IntN(len(among))] }

// dally is part of a fault: nothing depends on what has happened by its end.
func (r *trial) dally(longest time.Duration) {
	time.Sleep(time.Duration(r.random.Int64N(int64(longest))))
}

// try sends an operator's command, which a cluster in trouble may refuse or never answer.
func (r *trial) try(n *clusters.Node, args ...string) (reply resp.Value, ok bool) {
	reply, err := n.Try(args...)
	if ok = err == nil && !reply.IsError(); !ok {
		r.note("  %s: %.100s: %s %v", n.Port, client.Format(args), reply, err)
	}
	return reply, ok
}

// newestMap asks the running nodes, none of which may be stopped.
func (r *trial) newestMap() (newest *topology.Map) {
	for _, n := range r.Running() {
		if m := n.Map(); newest == nil || m.Index > newest.Index {
			newest = m
		}
	}
	return newest
}

func (r *trial) shard() *topology.Shard {
	return r.newestMap().ShardOf(topology.NodeID(pick(r, r.Nodes).ID))
}

func (r *trial) shardOf(n *clusters.Node) *topology.Shard {
	return n.Map().ShardOf(topology.NodeID(n.ID))
}

// nodesOf returns a shard's nodes in the order of their starts.
func (r *trial) nodesOf(s *topology.Shard) []*clusters.Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n *clusters.Node) bool { return !slices.Contains(s.Nodes, topology.NodeID(n.ID)) })
}

func (r *trial) primary() *clusters.Node { return r.Node(r.shard().Primary) }

func (r *trial) replica() *clusters.Node {
	m := r.newestMap()
	return pick(r, slices.DeleteFunc(slices.Clone(r.Nodes), func(n *clusters.Node) bool {
		return string(m.ShardOf(topology.NodeID(n.ID)).Primary) == n.ID
	}))
}

func (r *trial) leader() *clusters.Node {
	var id topology.NodeID
	r.must(client.PollFor(patience, "a leader", func() (bool, error) {
		id = r.Nodes[0].Topology().Leader
		return id != "", nil
	}))
	return r.Node(id)
}

// length is how long a blow lasts.
type length int

const (
	// aboutATimeout ends before, during or just after the failover.
	aboutATimeout length = iota
	// untilReplaced waits for a primary's successor, if one comes soon, and lets it take writes.
	untilReplaced
	lengths
)

func (r *trial) strike(n *clusters.Node, b blow, l length) {
	before := r.shardOf(n)
	witness := pick(r, slices.DeleteFunc(r.nodesOf(before), func(other *clusters.Node) bool { return other == n && len(before.Nodes) > 1 }))
	r.note("  striking %s", n.Port)
	undo := b(r, n)
	if l == untilReplaced && string(before.Primary) == n.ID && witness != n {
		// There may be no replica in sync, or no majority.
		_ = client.PollFor(3*time.Second, "a successor", func() (bool, error) { return r.shardOf(witness).Epoch > before.Epoch, nil })
		time.Sleep(400 * time.Millisecond)
	} else {
		r.dally(1500 * time.Millisecond)
	}
	r.note("  sparing %s", n.Port)
	undo()
}

func (r *trial) anyBlow() blow {
	return pick(r, []blow{(*trial).kill, (*trial).kill, (*trial).stop, (*trial).isolate, (*trial).mute, (*trial).deafen})
}

func (r *trial) kill(n *clusters.Node) (undo func()) {
	if r.random.IntN(4) == 0 {
		r.try(n, "BGREWRITEAOF")
		r.dally(10 * time.Millisecond)
	}
	n.Kill()
	return n.Restart
}

func (r *trial) terminate(n *clusters.Node) (undo func()) {
	r.must(n.Process.Shutdown())
	n.Kill()
	return n.Restart
}

func (r *trial) stop(n *clusters.Node) (undo func()) {
	r.must(syscall.Kill(n.Process.Pid(), syscall.SIGSTOP))
	return func() { r.must(syscall.Kill(n.Process.Pid(), syscall.SIGCONT)) }
}

func (r *trial) isolate(n *clusters.Node) (undo func()) {
	r.Split(n)
	return r.network.Heal
}

func (r *trial) mute(n *clusters.Node) (undo func()) {
	r.Mute(n)
	return r.network.Heal
}

func (r *trial) deafen(n *clusters.Node) (undo func()) {
	r.Deafen(n)
	return r.network.Heal
}

// estrange leaves both sides able to vote, so that the primary's drop races its replicas' promotion.
func (r *trial) estrange(n *clusters.Node) (undo func()) {
	for _, other := range r.nodesOf(r.shardOf(n)) {
		r.network.Cut(n.IP, other.IP)
		r.network.Cut(other.IP, n.IP)
	}
	return r.network.Heal
}

func (r *trial) split(n *clusters.Node) (undo func()) {
	r.Split(n, pick(r, r.Nodes), pick(r, r.Nodes), pick(r, r.Nodes))
	return r.network.Heal
}

func (r *trial) fray(n *clusters.Node) (undo func()) {
	for range r.Nodes {
		r.network.Cut(n.IP, pick(r, r.Nodes).IP)
		r.network.Cut(pick(r, r.Nodes).IP, pick(r, r.Nodes).IP)
	}
	return r.network.Heal
}

// killAll starts them again one by one, so that some are back long before others.
func (r *trial) killAll(nodes []*clusters.Node) {
	for _, n := range nodes {
		r.must(syscall.Kill(n.Process.Pid(), syscall.SIGKILL))
	}
	for _, i := range r.random.Perm(len(nodes)) {
		nodes[i].Restart()
		r.dally(2 * time.Second / time.Duration(len(nodes)))
	}
}

func (r *trial) stallThenKill() {
	replica := r.replica()
	primary := r.Node(r.shardOf(replica).Primary)
	r.strike(primary, func(r *trial, n *clusters.Node) func() {
		// The cut keeps the stream out of the replica's socket, where it would outlive the primary.
		r.network.Cut(n.IP, replica.IP)
		defer r.stop(replica)()
		r.dally(time.Second)
		n.Kill()
		return func() {
			r.network.Heal()
			n.Restart()
		}
	}, untilReplaced)
}

func (r *trial) strikeTwice() {
	replica := r.replica()
	primary := r.Node(r.shardOf(replica).Primary)
	if primary == replica {
		primary = r.Nodes[(slices.Index(r.Nodes, replica)+1)%len(r.Nodes)]
	}
	undoFirst := r.anyBlow()(r, primary)
	r.dally(1500 * time.Millisecond)
	undoSecond := r.anyBlow()(r, replica)
	r.dally(500 * time.Millisecond)
	undoFirst()
	r.dally(1500 * time.Millisecond)
	undoSecond()
}

func (r *trial) spoilFailover() {
	replica := r.replica()
	victim := pick(r, []*clusters.Node{replica, r.Node(r.shardOf(replica).Primary)})
	r.try(replica, "CLUSTER", "FAILOVER")
	r.dally(150 * time.Millisecond)
	r.strike(victim, r.anyBlow(), aboutATimeout)
}
