//go:build linux && interop

package faults

import (
	"slices"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
	"github.com/quoitdb/quoit/test/faults/workload"
)

// otherShard returns one that is not the given one.
func (r *trial) otherShard(m *topology.Map, s *topology.Shard) *topology.Shard {
	return pick(r, slices.DeleteFunc(slices.Clone(m.Shards), func(other *topology.Shard) bool { return other.ID == s.ID }))
}

// planMove chooses half of a range of the largest shard.
func (r *trial) planMove() (source, target *clusters.Node, command []string) {
	m := r.newestMap()
	from := slices.MaxFunc(m.Shards, func(a, b *topology.Shard) int { return a.Slots.Len() - b.Slots.Len() })
	widest := slices.MaxFunc(from.Slots, func(a, b slot.Range) int { return int(a.Last-a.First) - int(b.Last-b.First) })
	command = []string{"CLUSTER", "MIGRATION", "IMPORT", strconv.Itoa(int(widest.First)), strconv.Itoa(int(widest.First+widest.Last) / 2)}
	return r.Node(from.Primary), r.Node(r.otherShard(m, from).Primary), command
}

func (r *trial) beginMove() (source, target *clusters.Node) {
	source, target, command := r.planMove()
	r.note("  %s to %s: %s", source.Port, target.Port, command[3:])
	r.try(target, command...)
	return source, target
}

// cancelMove races the commit.
func (r *trial) cancelMove() {
	source, target := r.beginMove()
	r.dally(10 * time.Millisecond)
	reply, _ := r.try(pick(r, []*clusters.Node{source, target}), "CLUSTER", "MIGRATION", "CANCEL", "ALL")
	r.note("  cancelled %d", reply.Int)
}

func (r *trial) spoilMove() {
	source, target := r.beginMove()
	r.dally(15 * time.Millisecond)
	r.strike(pick(r, []*clusters.Node{source, target}), r.anyBlow(), untilReplaced)
}

// migration moves a slot key by key, as redis-cli does, whichever nodes lead its two shards.
type migration struct {
	*trial
	slot           slot.ID
	from, to       topology.ShardID
	source, target *clusters.Node
}

// migrate strikes one end while the target has a key that the source has yet to delete.
func (r *trial) migrate(strikesSource bool, b blow) {
	r.Settle() // no atomic move may have the slot
	m := r.newestMap()
	lane := r.random.IntN(workload.Lanes)
	r.load.Focus(lane)
	g := &migration{trial: r, slot: slot.Of([]byte(workload.Tag(lane)))}
	g.from, g.to = m.Owner(g.slot).ID, r.otherShard(m, m.Owner(g.slot)).ID
	g.await("the slot to be marked", g.mark)
	r.note("  %s to %s: slot %d", g.source.Port, g.target.Port, g.slot)
	g.try(g.source, g.command(1)...)
	r.dally(200 * time.Millisecond)

	// MIGRATE dials from the address that the node listens on.
	r.network.Cut(g.target.IP, clusters.Host)
	conn, err := g.source.Dial()
	r.must(err)
	defer conn.Close()
	r.must(conn.Send(g.command(1000)...))
	r.dally(100 * time.Millisecond)
	victim := g.target
	if strikesSource {
		victim = g.source
	}
	r.strike(victim, b, length(r.random.IntN(int(lengths))))
	r.network.Heal()
	g.await("the slot to be handed over", g.advance)
}

func (g *migration) await(what string, step func() bool) {
	g.must(client.PollFor(patience, what, func() (bool, error) {
		m := g.newestMap()
		g.source, g.target = g.Node(m.Shard(g.from).Primary), g.Node(m.Shard(g.to).Primary)
		if m.Owner(g.slot).ID == g.to || step() {
			return true, nil
		}
		g.dally(200 * time.Millisecond)
		return false, nil
	}))
}

func (g *migration) setSlot(n *clusters.Node, action string, other *clusters.Node) bool {
	_, ok := g.try(n, "CLUSTER", "SETSLOT", strconv.Itoa(int(g.slot)), action, other.ID)
	return ok
}

func (g *migration) mark() bool {
	return g.setSlot(g.target, "IMPORTING", g.source) && g.setSlot(g.source, "MIGRATING", g.target)
}

// command returns a MIGRATE of some keys, if any are left. It has no REPLACE: a copy that is left on the target is a fault.
func (g *migration) command(count int) []string {
	keys, _ := g.try(g.source, "CLUSTER", "GETKEYSINSLOT", strconv.Itoa(int(g.slot)), strconv.Itoa(count))
	names := client.Strings(keys)
	if len(names) == 0 {
		return []string{"PING"}
	}
	return append([]string{"MIGRATE", g.target.IP, g.target.Port, "", "0", "1000", "KEYS"}, names...)
}

func (g *migration) advance() bool {
	if !g.mark() {
		return false
	}
	_, ok := g.try(g.source, g.command(1000)...)
	return ok && g.setSlot(g.target, "NODE", g.target) && g.setSlot(g.source, "NODE", g.target)
}
