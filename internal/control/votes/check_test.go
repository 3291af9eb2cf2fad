package votes

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

// expectIgnored gives each node of a cluster a message from the vote's leader, and the leader one from another voter.
func expectIgnored(t *testing.T, malformed func(from, to *node) Message) {
	net := newCluster(t, 1, 4)
	net.run(time.Second)
	leader := net.byID[net.nodes[0].Leader()]
	voter := net.nodes[slices.IndexFunc(net.nodes, func(n *node) bool { return n != leader && n.seat != nil })]
	before := leader.Map()
	for _, to := range net.nodes {
		from := leader
		if to == leader {
			from = voter
		}
		msg := malformed(from, to)
		msg.Cluster, msg.From, msg.Index, msg.Seat = before.Cluster, from.id, before.Index, from.seat.id
		to.Step(net.now, msg)
	}
	net.run(time.Second)
	for _, n := range net.nodes {
		if n.Map().Index != before.Index || n.log.last() != before.Index {
			t.Errorf("a node went from index %d to %d, with a log up to %d", before.Index, n.Map().Index, n.log.last())
		}
	}
}

func TestMalformedMapsAreIgnored(t *testing.T) {
	for name, damage := range map[string]func(*topology.Map){
		"no nodes":     func(m *topology.Map) { m.Nodes = nil },
		"null node":    func(m *topology.Map) { m.Nodes[1] = nil },
		"null shard":   func(m *topology.Map) { m.Shards[1] = nil },
		"null move":    func(m *topology.Map) { m.Moves = []*topology.Move{nil} },
		"disorder":     func(m *topology.Map) { slices.Reverse(m.Nodes) },
		"lost shard":   func(m *topology.Map) { m.Shards = m.Shards[1:] },
		"lost primary": func(m *topology.Map) { m.Shards[0].Primary = "gone" },
		"slot":         func(m *topology.Map) { m.Shards[0].Slots = slot.Only(slot.Count) },
		"trash":        func(m *topology.Map) { m.Shards[0].Trash = slot.Set{{First: 2, Last: 1}} },
		"mark":         func(m *topology.Map) { m.Shards[0].Marks = []topology.Mark{{Other: "gone"}} },
		"move":         func(m *topology.Map) { m.Moves = []*topology.Move{{Slots: slot.Only(1), State: topology.Begun}} },
		"no voters":    func(m *topology.Map) { m.Voters = nil },
		"seat":         func(m *topology.Map) { m.Voters[0].Seat = 0 },
		"no contacts":  func(m *topology.Map) { m.Frozen = &topology.Dissolve{} },
	} {
		t.Run(name, func(t *testing.T) {
			expectIgnored(t, func(from, _ *node) Message {
				var m topology.Map
				if err := json.Unmarshal(must(json.Marshal(from.Map())), &m); err != nil {
					t.Fatal(err)
				}
				m.Index++
				damage(&m)
				return Message{Kind: KindUpdate, Map: &m}
			})
		})
	}
}

func TestMalformedChangesAreIgnored(t *testing.T) {
	claim := topology.Change{Claim: &topology.Claim{Slots: slot.Only(slot.Count)}}
	for name, change := range map[string]topology.Change{
		"claim":  claim,
		"batch":  {Batch: []topology.Change{claim}},
		"assign": {Assign: &topology.Assign{Slot: slot.Count}},
		"offer":  {GroupChange: topology.GroupChange{Absorb: &topology.Absorb{Offers: []topology.Offer{{Map: &topology.Map{}}}}}},
	} {
		propose := func(from *node) *topology.Proposal {
			return &topology.Proposal{From: from.id, Seq: from.Map().Node(from.id).Receipt.Seq + 1, Change: change}
		}
		t.Run(name, func(t *testing.T) {
			expectIgnored(t, func(from, _ *node) Message { return Message{Kind: KindProposal, Proposal: propose(from)} })
			expectIgnored(t, func(from, _ *node) Message {
				return Message{Kind: KindUpdate, Entries: []topology.Entry{{Index: from.Map().Index + 1, Proposal: propose(from)}}}
			})
		})
	}
}

func TestMalformedRaftIsIgnored(t *testing.T) {
	for name, damage := range map[string]func(*raftpb.Message){
		"empty proposal": func(step *raftpb.Message) { step.Type = raftpb.MsgProp.Enum() },
		"read":           func(step *raftpb.Message) { step.Type = raftpb.MsgReadIndex.Enum() },
		"no term":        func(step *raftpb.Message) { step.Type, step.Term = raftpb.MsgTimeoutNow.Enum(), nil },
		"context":        func(step *raftpb.Message) { step.Type, step.Context = raftpb.MsgHeartbeatResp.Enum(), []byte{1} },
		"gap": func(step *raftpb.Message) {
			step.Type, step.Entries = raftpb.MsgApp.Enum(), []*raftpb.Entry{{Index: new(step.GetIndex() + 5), Term: step.Term}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectIgnored(t, func(from, to *node) Message {
				receiver, _ := to.Map().Voter(to.id)
				term := to.Map().Term
				step := &raftpb.Message{From: new(uint64(from.seat.id)), To: new(uint64(receiver.Seat)), Term: &term, LogTerm: &term, Index: new(to.Map().Index)}
				damage(step)
				return Message{Kind: KindRaft, Raft: must(proto.Marshal(step))}
			})
		})
	}
}
