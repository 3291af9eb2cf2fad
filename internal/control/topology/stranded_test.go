package topology

import (
	"testing"

	"github.com/quoitdb/quoit/internal/slot"
)

// The keys that have been migrated are nowhere else, though their shard has no slots yet.
func TestTheTargetOfAMigrationCannotLeave(t *testing.T) {
	m := Found("cluster", "source", "a", Address{})
	m.Nodes = append(m.Nodes, &Node{ID: "target", Shard: "b"})
	m.Shards = append(m.Shards, &Shard{ID: "b", Primary: "target", Nodes: []NodeID{"target"}})
	marked, err := m.Try(Change{Batch: []Change{
		{Claim: &Claim{Node: "source", Slots: slot.Every()}},
		{SetMark: &SetMark{Node: "target", Other: "source", Slot: 7, Importing: true}},
		{SetMark: &SetMark{Node: "source", Other: "target", Slot: 7}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for name, leave := range map[string]Change{
		"FORGET":    {Forget: &Forget{Node: "target"}},
		"REPLICATE": {Replicate: &Replicate{Node: "target", Primary: "source"}},
	} {
		if _, err := marked.Try(leave); err == nil {
			t.Errorf("%s is allowed", name)
		}
		if _, err := marked.Try(Change{Batch: []Change{{SetMark: &SetMark{Node: "source", Slot: 7}}, leave}}); err != nil {
			t.Errorf("%s after SETSLOT STABLE: %v", name, err)
		}
	}
}

// A replica that has changed shards keeps its old data until a full sync, which may never come.
func TestPromotionDiscardsTheCopyOfAnotherShard(t *testing.T) {
	m := Found("cluster", "first", "a", Address{})
	m.Shards[0].Slots = slots(0, 9)
	m.Nodes = append(m.Nodes, &Node{ID: "second", Shard: "b"})
	m.Shards = append(m.Shards, &Shard{
		ID: "b", Primary: "second", Nodes: []NodeID{"second"}, Slots: slots(10, 19), Marks: []Mark{{Slot: 9, Importing: true, Other: "a"}},
	})
	for former, want := range map[ShardID]string{"a": "0-8", "": "", "of another cluster": ""} {
		next, err := m.Try(Change{Promote: &Promote{Shard: "b", InSync: members("second"), Former: former}})
		if got := next.Shard("b").Trash.String(); err != nil || got != want {
			t.Errorf("after shard %q the trash is %q, not %q: %v", former, got, want, err)
		}
	}
}
