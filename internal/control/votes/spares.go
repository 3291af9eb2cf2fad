package votes

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	sparesInterval = 500 * time.Millisecond
	// orphanedAfter is how long a primary that had a live replica goes without before it is given one.
	orphanedAfter = 5 * time.Second
	// unseenGrace is added for a replica that is listed but has never been seen alive here:
	// gossip may have yet to hear of it.
	unseenGrace = 25 * time.Second
)

// spares is what a voter has seen of replicas. Each watches, since any may come to lead.
// A shard that has never had a replica is left out, as while a cluster is being created.
type spares struct {
	watchAt time.Duration
	// orphanedAt is when a shard will count as having lost its last replica.
	orphanedAt map[topology.ShardID]time.Duration
}

func (m *Machine) liveReplicas(s *topology.Shard) []topology.NodeID {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(id topology.NodeID) bool { return id == s.Primary || !m.isAlive(id) })
}

func (m *Machine) isAlive(id topology.NodeID) bool { return id == m.self || m.options.Alive(id) }

func (m *Machine) watchReplicas() {
	w := &m.seat.spares
	if m.now < w.watchAt {
		return
	}
	orphanedAt := make(map[topology.ShardID]time.Duration, len(w.orphanedAt))
	for _, s := range m.current.Shards {
		switch at, known := w.orphanedAt[s.ID]; {
		case len(s.Slots) == 0:
		case len(m.liveReplicas(s)) > 0:
			orphanedAt[s.ID] = m.now + orphanedAfter
		case known:
			orphanedAt[s.ID] = at
		case len(s.Nodes) > 1:
			orphanedAt[s.ID] = m.now + orphanedAfter + unseenGrace
		}
	}
	w.watchAt, w.orphanedAt = m.now+sparesInterval, orphanedAt
}

// donor is a replica that its shard can do without, and how many in-sync replicas would stay.
type donor struct {
	node topology.NodeID
	left int
}

// moveSpares returns a change that gives orphaned primaries a replica each, or nil.
func (m *Machine) moveSpares() *topology.Change {
	var orphans []*topology.Shard
	for _, s := range m.current.Shards {
		at, known := m.seat.spares.orphanedAt[s.ID]
		if known && m.now >= at && len(s.Slots) > 0 && m.isAlive(s.Primary) && len(m.liveReplicas(s)) == 0 {
			orphans = append(orphans, s)
		}
	}
	if len(orphans) == 0 {
		return nil
	}
	var donors []donor
	for _, s := range m.current.Shards {
		if d, found := m.spareOf(s); found {
			donors = append(donors, d)
		}
	}
	slices.SortStableFunc(donors, func(a, b donor) int { return b.left - a.left })
	var moves []topology.Change
	for i := range min(len(orphans), len(donors)) {
		m.options.Log.Info("Moving a spare replica to a primary that has none", "replica", donors[i].node, "primary", orphans[i].Primary)
		moves = append(moves, topology.Change{Replicate: &topology.Replicate{Node: donors[i].node, Primary: orphans[i].Primary}})
	}
	if len(moves) == 0 {
		return nil
	}
	return &topology.Change{Batch: moves}
}

// spareOf returns the replica that a shard would miss least. One in sync always stays, or
// it would only be the next orphan.
func (m *Machine) spareOf(s *topology.Shard) (best donor, found bool) {
	if len(s.Nodes) < 3 || !m.isAlive(s.Primary) {
		return donor{}, false
	}
	live := m.liveReplicas(s)
	for _, id := range live {
		left := 0
		for _, member := range s.InSync {
			if member.Node != id && slices.Contains(live, member.Node) {
				left++
			}
		}
		if n := m.current.Node(id); !n.Stays && left >= max(n.Barrier, 1) && left > best.left {
			best, found = donor{id, left}, true
		}
	}
	return best, found
}
