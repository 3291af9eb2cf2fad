package cluster

import (
	"cmp"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/stats"
)

func (v view) info(c *command.Call) error {
	var r stats.Report
	v.reportSlots(&r)
	r.Int("cluster_current_epoch", int64(v.Epoch))
	r.Int("cluster_my_epoch", int64(v.own.ConfigEpoch))
	reportTraffic(&r, v.cluster.Traffic())
	v.reportMoves(&r)
	c.Reply.Verbatim(r.String())
	return nil
}

func (v view) reportSlots(r *stats.Report) {
	slotsBy, assigned, size := map[gossip.State]int64{}, int64(0), int64(0)
	for _, s := range v.Shards {
		if count := int64(s.Slots.Len()); count > 0 {
			slotsBy[v.state(s.Primary)] += count
			assigned += count
			size++
		}
	}
	state := "fail"
	if v.cluster.Up() {
		state = "ok"
	}
	r.Text("cluster_state", state)
	r.Int("cluster_slots_assigned", assigned)
	r.Int("cluster_slots_ok", slotsBy[gossip.Up])
	r.Int("cluster_slots_pfail", slotsBy[gossip.Suspect])
	r.Int("cluster_slots_fail", slotsBy[gossip.Failed])
	r.Int("cluster_known_nodes", int64(len(v.Nodes)))
	r.Int("cluster_size", size)
}

// reportTraffic lists, as Redis does, only the kinds of message that there have been.
func reportTraffic(r *stats.Report, t peer.Traffic) {
	report := func(way string, count func(peer.Flow) int64) {
		for kind, flow := range t.ByKind {
			if count(flow) > 0 {
				r.Int("cluster_stats_messages_"+peer.Kind(kind).String()+"_"+way, count(flow))
			}
		}
		r.Int("cluster_stats_messages_"+way, count(t.Flow))
	}
	report("sent", func(f peer.Flow) int64 { return f.SentMessages })
	report("received", func(f peer.Flow) int64 { return f.ReceivedMessages })
	r.Int("total_cluster_links_buffer_limit_exceeded", t.Overflows)
}

func (v view) reportMoves(r *stats.Report) {
	active := int64(0)
	for _, m := range v.Moves {
		if m.State == topology.Begun && !m.Handoff && (m.SourceNode == v.self || m.TargetNode == v.self) {
			active++
		}
	}
	r.Int("cluster_slot_migration_active_tasks", active)
	r.Flag("cluster_slot_migration_active_trim_running", len(v.own.Trash) > 0)
	// These count Redis's way of deleting a slot key by key. Quoit drops its table whole.
	r.Zeroes(`cluster_slot_migration_active_trim_current_job_keys cluster_slot_migration_active_trim_current_job_trimmed
		cluster_slot_migration_stats_active_trim_started cluster_slot_migration_stats_active_trim_completed
		cluster_slot_migration_stats_active_trim_cancelled`)
}

func (f *family) links(c *command.Call) error {
	links := slices.SortedFunc(slices.Values(f.Links()), func(a, b peer.Link) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.CreatedMs, b.CreatedMs))
	})
	c.Reply.Array(len(links))
	for _, link := range links {
		direction, events := "from", "r"
		if link.Outgoing {
			direction = "to"
		}
		if link.QueuedBytes > 0 {
			events = "rw"
		}
		var about fields
		about.text("direction", direction)
		about.text("node", string(link.Node))
		about.number("create-time", link.CreatedMs)
		about.text("events", events)
		about.number("send-buffer-allocated", link.QueuedBytes)
		about.number("send-buffer-used", link.QueuedBytes)
		about.write(c.Reply)
	}
	return nil
}
