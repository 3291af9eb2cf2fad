package topology

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/slot"
)

func slots(first, last slot.ID) slot.Set { return slot.Set{{First: first, Last: last}} }

func members(nodes ...NodeID) (inSync []Member) {
	for _, id := range nodes {
		inSync = append(inSync, Member{Node: id})
	}
	return inSync
}

func encode(t *testing.T, m *Map) string {
	t.Helper()
	data, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// checkInvariants holds a map to all that its package promises.
func checkInvariants(t *testing.T, m *Map) {
	t.Helper()
	demand := func(holds bool, what string) {
		t.Helper()
		if !holds {
			t.Fatalf("broken: %s, in %s", what, encode(t, m))
		}
	}
	for i, n := range m.Nodes {
		demand(i == 0 || m.Nodes[i-1].ID < n.ID, "nodes are in order")
		demand(m.Shard(n.Shard) != nil && slices.Contains(m.Shard(n.Shard).Nodes, n.ID), "a node's shard lists it")
	}
	var owned, moving slot.Set
	listed, epochs := 0, map[uint64]bool{}
	for i, s := range m.Shards {
		demand(i == 0 || m.Shards[i-1].ID < s.ID, "shards are in order")
		demand(slices.IsSorted(s.Nodes) && slices.Contains(s.Nodes, s.Primary), "a shard has its primary")
		demand(!slices.ContainsFunc(s.InSync, func(member Member) bool { return !slices.Contains(s.Nodes, member.Node) }), "only its nodes are in sync")
		demand(len(owned.Intersect(s.Slots)) == 0, "a slot has one owner")
		demand(s.ConfigEpoch <= m.Epoch && !epochs[s.ConfigEpoch], "config epochs differ")
		demand(!slices.ContainsFunc(s.Marks, func(mark Mark) bool { return m.Shard(mark.Other) == nil }), "a mark names a shard")
		listed, owned, epochs[s.ConfigEpoch] = listed+len(s.Nodes), owned.Union(s.Slots), true
	}
	demand(listed == len(m.Nodes), "a node is in one shard")
	for _, move := range m.Moves {
		if move.State == Begun {
			source, target := m.Shard(move.Source), m.Shard(move.Target)
			demand(source != nil && target != nil && source.Primary == move.SourceNode && target.Primary == move.TargetNode, "a move keeps its primaries")
			demand(len(move.Slots.Without(source.Slots)) == 0 && len(moving.Intersect(move.Slots)) == 0, "a slot is in one move, from its owner")
			moving = moving.Union(move.Slots)
		}
	}
	demand(slices.ContainsFunc(m.Voters, func(v Voter) bool { return !v.Learner }), "there is a voter")
	for i, v := range m.Voters {
		demand(v.Seat <= m.LastSeat && (i == 0 || m.Voters[i-1].Seat < v.Seat), "seats are in order")
		demand(v.Node == "" || m.Node(v.Node) != nil, "a voter is a node")
	}
	demand(slices.IsSorted(m.Absorbed) && !m.HasAbsorbed(m.Cluster), "absorbed ids are in order, and are others'")
}

// after makes changes that must succeed, and checks that they leave the old map alone.
func after(t *testing.T, m *Map, changes ...Change) *Map {
	t.Helper()
	before := encode(t, m)
	next, err := m.Try(Change{Batch: changes})
	if err != nil {
		t.Fatal(err)
	}
	if encode(t, m) != before {
		t.Fatal("a shared map has changed")
	}
	checkInvariants(t, next)
	return next
}

// sample has voter a with replica b and slots 0-9, c with slots 10-19, and d with none.
// Each shard has the name of its primary.
func sample(t *testing.T) *Map {
	return after(t, merged(t, lone("a"), lone("b"), lone("c"), lone("d")),
		Change{Replicate: &Replicate{Node: "b", Primary: "a"}},
		Change{Promote: &Promote{Shard: "a", InSync: members("a", "b")}},
		Change{Claim: &Claim{Node: "a", Slots: slots(0, 9)}},
		Change{Claim: &Claim{Node: "c", Slots: slots(10, 19)}})
}

// describe gives each shard as its primary, nodes, in-sync nodes, slots, and any trash.
func describe(m *Map) string {
	var shards []string
	for _, s := range m.Shards {
		text := fmt.Sprintf("%s%s%d:%s", s.Primary, s.Nodes, len(s.InSync), s.Slots)
		if len(s.Trash) > 0 {
			text += " trash " + s.Trash.String()
		}
		shards = append(shards, text)
	}
	return strings.Join(shards, ", ")
}

func TestChanges(t *testing.T) {
	const unchanged = "a[a b]2:0-9, c[c]0:10-19, d[d]0:"
	move := Change{BeginMove: &BeginMove{ID: "m", Slots: slots(0, 4), Target: "c"}}
	commit := Change{EndMove: &EndMove{ID: "m", Commit: true}}
	failover := Change{Promote: &Promote{Shard: "a", Version: 1, InSync: members("b")}}
	reseat := func(c Reseat) Change { return Change{GroupChange: GroupChange{Reseat: &c}} }
	for name, c := range map[string]struct {
		changes []Change
		// want is the map, or the start of a refusal.
		want string
	}{
		"unknown change":           {[]Change{{}}, "ERR This node's version"},
		"claim":                    {[]Change{{Claim: &Claim{"d", slots(20, 20)}}}, unchanged + "20"},
		"claim of a busy slot":     {[]Change{{Claim: &Claim{"d", slots(19, 20)}}}, "ERR Slot 19 is already busy"},
		"claim by a replica":       {[]Change{{Claim: &Claim{"b", slots(20, 20)}}}, "ERR A replica"},
		"release":                  {[]Change{{Release: &Release{Slots: slots(9, 10)}}}, "a[a b]2:0-8, c[c]0:11-19, d[d]0:"},
		"release of a free slot":   {[]Change{{Release: &Release{Slots: slots(19, 20)}}}, "ERR Slot 20 is already unassigned"},
		"replica changes shard":    {[]Change{{Replicate: &Replicate{"b", "c"}}}, "a[a]1:0-9, c[b c]0:10-19, d[d]0:"},
		"primary takes replicas":   {[]Change{{Replicate: &Replicate{"b", "d"}}, {Replicate: &Replicate{"d", "c"}}}, "a[a]1:0-9, c[b c d]0:10-19"},
		"replicate with slots":     {[]Change{{Replicate: &Replicate{"c", "a"}}}, string(ErrNotEmpty)},
		"replicate a replica":      {[]Change{{Replicate: &Replicate{"d", "b"}}}, "ERR I can only replicate a master"},
		"failover":                 {[]Change{failover}, "b[a b]1:0-9, c[c]0:10-19, d[d]0:"},
		"failover after an amend":  {[]Change{{Amend: &Amend{"a", 1, members("a", "b")}}, failover}, string(ErrOutdated)},
		"stranger in sync":         {[]Change{{Amend: &Amend{"a", 1, members("a", "c")}}}, string(ErrOutdated)},
		"forget a replica":         {[]Change{{Forget: &Forget{"b"}}}, "a[a]1:0-9, c[c]0:10-19, d[d]0:"},
		"forget twice":             {[]Change{{Forget: &Forget{"c"}}, {Forget: &Forget{"c"}}}, "a[a b]2:0-9, d[d]0:"},
		"forget a serving primary": {[]Change{{Forget: &Forget{"a"}}}, "ERR Node a is a master with slots and replicas"},
		"forget a learner":         {[]Change{reseat(Reseat{Add: "d"}), {Forget: &Forget{"d"}}}, string(ErrVoting)},
		"two seats for a node":     {[]Change{reseat(Reseat{Add: "a"})}, string(errGroupChanged)},
		"remove the last voter":    {[]Change{reseat(Reseat{Add: "d"}), reseat(Reseat{Remove: 1})}, string(errGroupChanged)},
		"a seat is not reused":     {[]Change{reseat(Reseat{Add: "d"}), reseat(Reseat{Remove: 2}), reseat(Reseat{Add: "d"}), reseat(Reseat{Promote: 2})}, string(errGroupChanged)},
		"move":                     {[]Change{move, commit}, "a[a b]2:5-9 trash 0-4, c[c]0:0-4 10-19, d[d]0:"},
		"failover aborts a move":   {[]Change{move, failover, commit}, "b[a b]1:0-9, c[c]0:10-19 trash 0-4, d[d]0:"},
		"two moves of a slot":      {[]Change{move, {BeginMove: &BeginMove{ID: "n", Slots: slots(4, 5), Target: "d"}}}, "ERR overlapping import"},
		"assign awaits a handoff":  {[]Change{{Assign: &Assign{Node: "c", To: "c", Handoff: "m"}}}, unchanged},
		"handoff leaves no trash":  {[]Change{{Assign: &Assign{Node: "c", To: "c", Handoff: "m"}}, commit}, "a[a b]2:1-9, c[c]0:0 10-19, d[d]0:"},
		"epoch in company":         {[]Change{{SetEpoch: &SetEpoch{5}}}, "ERR The user can assign a config epoch only"},
	} {
		t.Run(name, func(t *testing.T) {
			m := sample(t)
			if next, err := m.Try(Change{Batch: c.changes}); err != nil {
				if !strings.HasPrefix(err.Error(), c.want) || describe(next) != unchanged {
					t.Errorf("got %v, want %s", err, c.want)
				}
			} else if got := describe(after(t, m, c.changes...)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestTryReturnsTheSameMapIfTheStateHolds(t *testing.T) {
	m := sample(t)
	for i, change := range []Change{
		{Announce: &Announce{Node: "a"}}, {Replicate: &Replicate{"b", "a"}}, {Forget: &Forget{"z"}},
		{SetMark: &SetMark{Node: "a"}}, {Assign: &Assign{Node: "c", To: "a"}}, {EndMove: &EndMove{ID: "m"}},
	} {
		if next, err := m.Try(change); next != m || err != nil {
			t.Errorf("change %d: %v", i, err)
		}
	}
}

func TestProposalCountsOnceAndInTurn(t *testing.T) {
	claim := Change{Claim: &Claim{"d", slots(20, 20)}}
	m := sample(t)
	for i, step := range []struct {
		proposal *Proposal
		want     Receipt
	}{
		{nil, Receipt{}},
		{&Proposal{"d", 2, 7, claim}, Receipt{}},
		{&Proposal{"z", 1, 7, claim}, Receipt{}},
		{&Proposal{"d", 1, 7, claim}, Receipt{1, 7, ""}},
		{&Proposal{"d", 1, 8, claim}, Receipt{1, 7, ""}},
		{&Proposal{"d", 2, 8, claim}, Receipt{2, 8, "ERR Slot 20 is already busy"}},
	} {
		if m = m.Apply(uint64(i+1), step.proposal); m.Node("d").Receipt != step.want || m.Index != uint64(i+1) {
			t.Fatalf("step %d left %+v", i, m.Node("d").Receipt)
		}
	}
}

func randomChange(r *rand.Rand, m *Map) Change {
	node := func() NodeID { return NodeID(rune('a' + r.IntN(6))) }
	id, s, move := slot.ID(r.IntN(24)), m.Shards[r.IntN(len(m.Shards))], MoveID(fmt.Sprint(r.IntN(6)+len(m.Moves)/2))
	some, seat := slots(id, id+slot.ID(r.IntN(3))), Seat(r.IntN(int(m.LastSeat)+1))
	if r.IntN(8) == 0 {
		return Change{Batch: []Change{randomChange(r, m), randomChange(r, m)}}
	}
	joiner := lone(node())
	joiner.Cluster, joiner.Shards[0].ID = ClusterID(fmt.Sprint(r.Uint64())), ShardID(fmt.Sprint(r.Uint64()))
	joiner.Nodes[0].Shard, joiner.Nodes[0].Resets, joiner.Shards[0].Slots = joiner.Shards[0].ID, r.Uint64N(m.Index+1), some
	changes := []Change{
		{Claim: &Claim{node(), some}}, {Release: &Release{Slots: some}}, {Replicate: &Replicate{node(), node()}}, {Forget: &Forget{node()}},
		{Promote: &Promote{s.ID, s.Version, members(node()), ""}}, {Amend: &Amend{s.ID, s.Version, members(s.Primary, node())}},
		{SetMark: &SetMark{Node: node(), Other: node(), Slot: id, Importing: r.IntN(2) == 0}},
		{Assign: &Assign{Node: node(), To: node(), Slot: id, Handoff: move}}, {BumpEpoch: &BumpEpoch{node()}},
		{BeginMove: &BeginMove{ID: move, Slots: some, Target: node()}}, {EndMove: &EndMove{ID: move, Commit: r.IntN(2) == 0}},
		{Cleared: &Cleared{Shard: s.ID, Epoch: s.Epoch, Trashed: s.Trashed}},
		{GroupChange: GroupChange{Reseat: &[]Reseat{{Add: node()}, {Promote: seat}, {Remove: seat}}[r.IntN(3)]}},
		absorb(false, offer(joiner, m, r.IntN(2) == 0)),
	}
	return changes[r.IntN(len(changes))]
}

func TestRandomChangesKeepTheInvariants(t *testing.T) {
	for seed := range uint64(20) {
		r, first := rand.New(rand.NewPCG(seed, 0)), sample(t)
		maps, texts := []*Map{first}, []string{encode(t, first)}
		var entries []Entry
		for index := range uint64(150) {
			m := maps[index]
			from := m.Nodes[r.IntN(len(m.Nodes))]
			entries = append(entries, Entry{index + 1, 1, &Proposal{from.ID, from.Receipt.Seq + 1, index, randomChange(r, m)}})
			next := m.ApplyAll(entries[index:])
			checkInvariants(t, next)
			maps, texts = append(maps, next), append(texts, encode(t, next))
		}
		if encode(t, first.ApplyAll(entries)) != texts[len(entries)] {
			t.Errorf("seed %d: a batch differs from its entries one by one", seed)
		}
		for i, m := range maps {
			if encode(t, m) != texts[i] {
				t.Fatalf("seed %d: map %d has changed since it was shared", seed, i)
			}
		}
	}
}
