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
