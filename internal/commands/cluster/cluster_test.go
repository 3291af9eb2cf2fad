package cluster

import (
	"bufio"
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
)

// fake is node a of two shards, a with b and c with d. Its local map follows the vote's
// only when it proposes or awaits.
type fake struct {
	Cluster
	local, voted *topology.Map
	address      topology.Address
	health       map[topology.NodeID]gossip.Health
	proposed     []topology.Change
}

func newFake() *fake {
	m := &topology.Map{Epoch: 2, Shards: []*topology.Shard{
		{ID: "ab", Primary: "a", Nodes: []topology.NodeID{"a", "b"}, ConfigEpoch: 1, Slots: slot.Set{{First: 0, Last: 9}}},
		{ID: "cd", Primary: "c", Nodes: []topology.NodeID{"c", "d"}, ConfigEpoch: 2, Slots: slot.Set{{First: 10, Last: 12}}},
	}}
	for _, s := range m.Shards {
		for _, id := range s.Nodes {
			n := len(m.Nodes)
			m.Nodes = append(m.Nodes, &topology.Node{ID: id, Shard: s.ID, Address: topology.Address{IP: "::1", Port: 10 + n, TLSPort: 20 + n, BusPort: 30 + n}})
			s.InSync = append(s.InSync, topology.Member{Node: id})
		}
	}
	return &fake{local: m, voted: m, address: m.Nodes[0].Address, health: map[topology.NodeID]gossip.Health{}}
}

func (f *fake) Copy() (duty.Incarnation, duty.Position) { return "", duty.Position{} }

func (f *fake) Self() topology.NodeID                   { return "a" }
func (f *fake) Leader() topology.NodeID                 { return "c" }
func (f *fake) Address() topology.Address               { return f.address }
func (f *fake) Map() *topology.Map                      { return f.local }
func (f *fake) Health(id topology.NodeID) gossip.Health { return f.health[id] }
func (f *fake) Up() bool                                { return false }

func (f *fake) Traffic() (t peer.Traffic) {
	t.SentMessages, t.ByKind[peer.Votes].SentMessages, t.Overflows = 7, 7, 2
	return t
}

func (f *fake) Links() []peer.Link {
	return []peer.Link{{Node: "c", CreatedMs: 5}, {Node: "b", Outgoing: true, CreatedMs: 6, QueuedBytes: 9}}
}

func (f *fake) Propose(change topology.Change, done func(error)) {
	var err error
	f.proposed = append(f.proposed, change)
	f.voted, err = f.voted.Try(change)
	f.local = f.voted
	done(err)
}

func (f *fake) Await(reached func(*topology.Map) (bool, error), done func(error)) {
	f.local = f.voted
	ok, err := reached(f.local)
	if !ok && err == nil {
		err = command.Error("ERR timed out")
	}
	done(err)
}

// ask runs a subcommand that needs no transaction.
func (f *fake) ask(t *testing.T, overTLS bool, subcommand string) resp.Value {
	t.Helper()
	table := command.NewTable()
	Register(table, config.New(), f, nil)
	c := &command.Call{Args: bytes.Fields([]byte("cluster " + subcommand)), Reply: &resp.Writer{}, Client: &command.Client{TLS: overTLS}}
	found, err := table.Resolve(c.Args)
	if err == nil {
		err = found.Handler(c)
	}
	if err != nil {
		t.Fatal(err)
	}
	reply, err := resp.ReadValue(bufio.NewReader(bytes.NewReader(c.Reply.Bytes())))
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func expectIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %s", part, got)
		}
	}
}

func TestHealthShows(t *testing.T) {
	f := newFake()
	f.health["b"] = gossip.Health{State: gossip.Failed, HeardMs: 77}
	f.health["c"] = gossip.Health{State: gossip.Suspect, Load: gossip.Load{Offset: 500}}
	expect(t, f.ask(t, false, "nodes").Text, `a ::1:10@30 myself,master - 0 0 1 connected 0-9
b ::1:11@31 slave,fail a 0 77 1 disconnected
c ::1:12@32 master,fail? - 0 0 2 disconnected 10-12
d ::1:13@33 slave c 0 0 2 connected
`)
	expect(t, f.ask(t, false, "slots").String(), `[[(integer) 0, (integer) 9, ["::1", (integer) 10, "a", []]], `+
		`[(integer) 10, (integer) 12, ["::1", (integer) 12, "c", []], ["::1", (integer) 13, "d", []]]]`)
	expectIn(t, f.ask(t, false, "shards").String(), `(integer) 0, "health", "fail"`, `(integer) 500, "health", "online"`)
	expectIn(t, f.ask(t, false, "info").Text, "state:fail\r", "slots_assigned:13\r", "slots_ok:10\r", "slots_pfail:3\r", "slots_fail:0\r",
		"messages_votes_sent:7\r\ncluster_stats_messages_sent:7\r\ncluster_stats_messages_received:0\r", "limit_exceeded:2\r")
	expect(t, f.ask(t, false, "count-failure-reports b").String(), "(integer) 1")

	var reply Topology
	if err := json.Unmarshal([]byte(f.ask(t, false, "topology").Text), &reply); err != nil {
		t.Fatal(err)
	}
	if reply.Self != "a" || reply.Leader != "c" || reply.Health["b"] != f.health["b"] || len(reply.Map.Nodes) != 4 {
		t.Errorf("TOPOLOGY gives %+v", reply)
	}
}

func TestReplicaWithoutACopyIsNotOffered(t *testing.T) {
	f := newFake()
	f.local.Shards[1].InSync = f.local.Shards[1].InSync[:1]
	if slots := f.ask(t, false, "slots"); len(slots.Elems[1].Elems) != 3 {
		t.Errorf("SLOTS gives %s", slots)
	}
	expectIn(t, f.ask(t, false, "shards").Elems[1].String(), `"health", "loading"`)
}

func TestPortsFollowTheClientsConnection(t *testing.T) {
	f := newFake()
	f.local.Node("c").Port, f.local.Node("d").TLSPort = 0, 0
	expectIn(t, f.ask(t, true, "nodes").Text, "a ::1:20@30", "b ::1:21@31", "c ::1:22@32", "d ::1:13@33")
	expectIn(t, f.ask(t, false, "nodes").Text, "a ::1:10@30", "b ::1:11@31", "c ::1:22@32", "d ::1:13@33")
	expectIn(t, f.ask(t, true, "slots").String(), `(integer) 21, "b"`)
	expectIn(t, f.ask(t, true, "shards").String(), `"b", "port", (integer) 11, "tls-port", (integer) 21, "ip"`, `"c", "tls-port"`)
}

func TestAnnouncedTextStaysInItsField(t *testing.T) {
	f := newFake()
	f.local.Node("b").IP, f.local.Node("b").Hostname = "x@1 y", "h,shard-id=1\r\ne master"
	expect(t, f.ask(t, false, "replicas a").Elems[0].Text, "b x_1_y:11@31,h_shard-id=1__e_master slave a 0 0 1 connected")
}

func TestForgottenNodeIsAlone(t *testing.T) {
	f := newFake()
	f.local.Nodes, f.local.Shards = f.local.Nodes[2:], f.local.Shards[1:]
	expect(t, f.ask(t, false, "nodes").Text, "a ::1:10@30 myself,master - 0 0 0 connected\n")
	expect(t, f.ask(t, false, "slots").String(), "[]")
	expectIn(t, f.ask(t, false, "info").Text, "known_nodes:1\r")
}

func TestLinks(t *testing.T) {
	expect(t, newFake().ask(t, false, "links").String(),
		`[["direction", "to", "node", "b", "create-time", (integer) 6, "events", "rw", "send-buffer-allocated", (integer) 9, "send-buffer-used", (integer) 9], `+
			`["direction", "from", "node", "c", "create-time", (integer) 5, "events", "r", "send-buffer-allocated", (integer) 0, "send-buffer-used", (integer) 0]]`)
}

// run returns the edits' replies.
func (f *fake) run(edits ...*edit) string {
	replies := []string{}
	(&batch{cluster: f, edits: edits}).Run(func() {
		for _, e := range edits {
			if e.err == nil {
				replies = append(replies, "OK")
			} else {
				replies = append(replies, e.err.Error())
			}
		}
	})
	return strings.Join(replies, "; ")
}

func claim(slots slot.Set) topology.Change {
	return topology.Change{Claim: &topology.Claim{Node: "a", Slots: slots}}
}

func release(slots slot.Set) topology.Change {
	return topology.Change{Release: &topology.Release{Slots: slots}}
}

func TestDelSlotsSparesALiveOwner(t *testing.T) {
	f := newFake()
	delSlots := func(id slot.ID, inMulti bool) string {
		commands := &family{Cluster: f, endpointType: config.New().String("cluster-preferred-endpoint-type")}
		change := commands.release(&command.Call{Client: &command.Client{}, InMulti: inMulti}, slot.Only(id))
		return f.run(&edit{change: change}) + " " + f.voted.Assigned().String()
	}
	expect(t, delSlots(12, false), "OK 0-12")
	expect(t, delSlots(0, false), "OK 1-12")
	expect(t, delSlots(12, true), "OK 1-11")
	f.health["c"] = gossip.Health{State: gossip.Suspect}
	expect(t, delSlots(11, false), "OK 1-10")
}

func TestTransactionIsOneEntry(t *testing.T) {
	f := newFake()
	expect(t, f.run(&edit{change: release(slot.Only(10))}, &edit{change: claim(slot.Only(10))}), "OK; OK")
	if len(f.proposed) != 1 || f.voted.Owner(10).ID != "ab" {
		t.Errorf("after %d proposals the owner is %+v", len(f.proposed), f.voted.Owner(10))
	}
}

func TestVoteJudgesWhenTheLocalMapLags(t *testing.T) {
	f := newFake()
	f.voted, _ = f.voted.Try(release(slot.Only(10)))
	expect(t, f.run(&edit{change: release(slot.Only(10))}, &edit{change: claim(slot.Only(10))}, &edit{change: claim(slot.Only(11))}),
		"ERR Slot 10 is already unassigned; OK; ERR Slot 11 is already busy")
	expect(t, f.voted.Shard("ab").Slots.String(), "0-10")
}

func TestAssignAnswersWithTheHandoffsOutcome(t *testing.T) {
	f := newFake()
	end := func(how topology.EndMove) { f.voted, _ = f.voted.Try(topology.Change{EndMove: &how}) }
	assign := func(id topology.MoveID) *edit {
		return &edit{change: topology.Change{Assign: &topology.Assign{Node: "a", To: "c", Slot: 3, Handoff: id}}, settled: handedOff(3, "c")}
	}
	outcome := func() string { return f.run(&edit{change: release(nil), settled: handedOff(3, "c")}) }
	expect(t, f.run(assign("first")), "ERR timed out")
	end(topology.EndMove{ID: "first", Reason: "it has keys"})
	expect(t, outcome(), "ERR it has keys")
	expect(t, f.run(assign("second")), "ERR timed out")
	end(topology.EndMove{ID: "second", Commit: true})
	expect(t, outcome(), "OK")
	before := f.voted
	expect(t, f.run(assign("third")), "OK")
	if f.voted != before {
		t.Error("a repeat has changed the map")
	}
}
