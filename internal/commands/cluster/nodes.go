package cluster

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

func (v view) myID(c *command.Call) error {
	c.Reply.BulkString(string(v.self))
	return nil
}

func (v view) myShardID(c *command.Call) error {
	c.Reply.BulkString(string(v.own.ID))
	return nil
}

func (v view) nodes(c *command.Call) error {
	var text strings.Builder
	for _, n := range v.Nodes {
		text.WriteString(v.line(v.Node(n.ID)) + "\n")
	}
	c.Reply.Verbatim(text.String())
	return nil
}

func (v view) replicasOf(c *command.Call) error {
	n, err := v.named(c.Args[2])
	if err != nil {
		return err
	}
	s := v.Shard(n.Shard)
	if s.Primary != n.ID {
		return command.Error("ERR The specified node is not a master")
	}
	c.Reply.Array(len(s.Nodes) - 1)
	for _, id := range replicas(s) {
		c.Reply.BulkString(v.line(v.Node(id)))
	}
	return nil
}

// line is a node's in CLUSTER NODES.
func (v view) line(n *topology.Node) string {
	s := v.Shard(n.Shard)
	address := fmt.Sprintf("%s:%d@%d", word(n.IP), v.port(n), n.BusPort)
	if n.Hostname != "" {
		address += "," + word(n.Hostname)
	}
	flags, primary := "master", topology.NodeID("-")
	if s.Primary != n.ID {
		flags, primary = "slave", s.Primary
	}
	link, heardMs := "connected", int64(0)
	if n.ID == v.self {
		flags = "myself," + flags
	} else {
		health := v.cluster.Health(n.ID)
		heardMs = health.HeardMs
		switch health.State {
		case gossip.Suspect:
			flags, link = flags+",fail?", "disconnected"
		case gossip.Failed:
			flags, link = flags+",fail", "disconnected"
		}
	}
	if n.NoFailover {
		flags += ",nofailover"
	}
	line := fmt.Sprintf("%s %s %s %s 0 %d %d %s", n.ID, address, flags, primary, heardMs, s.ConfigEpoch, link)
	if s.Primary == n.ID && len(s.Slots) > 0 {
		line += " " + s.Slots.String()
	}
	if s.Primary == n.ID && n.ID == v.self {
		line += v.marks()
	}
	return line
}

func (v view) marks() string {
	var text strings.Builder
	for _, mark := range v.own.Marks {
		arrow := "->-"
		if mark.Importing {
			arrow = "-<-"
		}
		fmt.Fprintf(&text, " [%d%s%s]", mark.Slot, arrow, v.Shard(mark.Other).Primary)
	}
	return text.String()
}

// countFailureReports counts gossip's verdict as one report, since it keeps no list of accusers.
func (v view) countFailureReports(c *command.Call) error {
	n, err := v.named(c.Args[2])
	if err != nil {
		return err
	}
	c.Reply.Flag(v.state(n.ID) != gossip.Up)
	return nil
}

// Topology is the reply to CLUSTER TOPOLOGY, as JSON.
type Topology struct {
	// Map lacks Self if that node has been forgotten.
	Map          *topology.Map
	Self, Leader topology.NodeID
	Up           bool
	Health       map[topology.NodeID]gossip.Health
	// Incarnation and Position say which process this is, and how much of its shard it holds.
	Incarnation duty.Incarnation
	Position    duty.Position
}

func (f *family) topology(c *command.Call) error {
	reply := Topology{Map: f.Map(), Self: f.Self(), Leader: f.Leader(), Up: f.Up(), Health: map[topology.NodeID]gossip.Health{}}
	reply.Incarnation, reply.Position = f.Copy()
	for _, n := range reply.Map.Nodes {
		reply.Health[n.ID] = f.Health(n.ID)
	}
	text, err := json.Marshal(reply)
	if err != nil {
		return command.Errorf("ERR %v", err)
	}
	c.Reply.Bulk(text)
	return nil
}
