//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	clustercmd "github.com/quoitdb/quoit/internal/commands/cluster"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// fleet is a cluster whose shards each have a primary and a replica.
type fleet struct {
	contender
	shards []*fleetShard
	// formedIn leaves out the starting of the processes.
	formedIn time.Duration
}

type fleetShard struct {
	primary, replica *fleetNode
	slots            slot.Range
}

type fleetNode struct {
	*peer.Server
	conn    *client.Conn
	id      topology.NodeID
	busPort string
}

// placement is the commands that start a shard's primary and its replica.
type placement [2][]string

func (c contender) anywhere() placement { return placement{c.onAllCores, c.onAllCores} }

// withFleet runs a task on a fresh cluster whose replicas have caught up.
func withFleet(c contender, shards int, where placement, settings []string, task func(*fleet) error) error {
	f := &fleet{contender: c}
	for i := range shards {
		var nodes [2]*fleetNode
		for role, command := range where {
			n, err := startFleetNode(command, slices.Concat(c.persistence, quickSync(), settings))
			if err != nil {
				return err
			}
			defer n.Stop()
			defer n.conn.Close()
			nodes[role] = n
		}
		slots := slot.Range{First: slot.ID(i * slot.Count / shards), Last: slot.ID((i+1)*slot.Count/shards - 1)}
		f.shards = append(f.shards, &fleetShard{nodes[0], nodes[1], slots})
	}
	start := time.Now()
	err := f.form()
	if f.formedIn = time.Since(start); err == nil {
		err = task(f)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	return nil
}

func startFleetNode(command, settings []string) (*fleetNode, error) {
	n := &fleetNode{}
	err := peer.OnFreePort(peer.FreePort, func(port string) (err error) {
		n.busPort = port
		n.Server, err = peer.LaunchFresh(command, append(settings, "--cluster-enabled", "yes", "--cluster-port", port)...)
		return err
	})
	if err != nil {
		return nil, err
	}
	if n.conn, err = client.Dial(n.Addr); err == nil {
		var id resp.Value
		id, err = n.conn.Call(resp.KindBulk, "CLUSTER", "MYID")
		n.id = topology.NodeID(id.Text)
	}
	if err != nil {
		n.Stop()
	}
	return n, err
}

func (f *fleet) nodes() (all []*fleetNode) {
	for _, s := range f.shards {
		all = append(all, s.primary, s.replica)
	}
	return all
}

func (n *fleetNode) admin(args ...string) error {
	_, err := n.conn.Call(resp.KindStatus, append([]string{"CLUSTER"}, args...)...)
	return err
}

func (f *fleet) form() error {
	for _, s := range f.shards {
		if err := s.primary.admin("ADDSLOTSRANGE", strconv.Itoa(int(s.slots.First)), strconv.Itoa(int(s.slots.Last))); err != nil {
			return err
		}
	}
	first := f.shards[0].primary
	for _, n := range f.nodes()[1:] {
		if err := n.admin("MEET", "127.0.0.1", first.Port, first.busPort); err != nil {
			return err
		}
	}
	for _, s := range f.shards {
		// The peers refuse until gossip has brought them the primary.
		if err := awaitText(s.replica.conn, "OK", "CLUSTER", "REPLICATE", string(s.primary.id)); err != nil {
			return err
		}
	}
	return f.settle()
}

// settle waits until every node is up, and knows each replica as one that could take over.
func (f *fleet) settle() error {
	for _, s := range f.shards {
		if err := awaitText(s.replica.conn, "master_link_status:up", "INFO", "replication"); err != nil {
			return err
		}
	}
	for _, n := range f.nodes() {
		if err := errors.Join(f.awaitReplicas(n), awaitText(n.conn, "cluster_state:ok", "CLUSTER", "INFO")); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) awaitReplicas(n *fleetNode) error {
	if f.isPeer() {
		var err error
		for _, s := range f.shards {
			err = errors.Join(err, awaitText(n.conn, "slave "+string(s.primary.id), "CLUSTER", "NODES"))
		}
		return err
	}
	return client.PollFor(syncLimit, "the replicas to be in sync", func() (bool, error) {
		t, err := n.topology()
		return err == nil && !slices.ContainsFunc(f.shards, func(s *fleetShard) bool {
			record := t.Map.ShardOf(s.primary.id)
			return record == nil || record.Primary != s.primary.id || len(record.InSync) < 2
		}), err
	})
}

// topology is for Quoit only.
func (n *fleetNode) topology() (t clustercmd.Topology, err error) {
	reply, err := n.conn.Call(resp.KindBulk, "CLUSTER", "TOPOLOGY")
	if err != nil {
		return t, err
	}
	return t, json.Unmarshal([]byte(reply.Text), &t)
}

// tags returns hash tags whose slots are the shard's.
func (s *fleetShard) tags(count int) (tags []string) {
	for i := 0; len(tags) < count; i++ {
		if tag := "{" + strconv.Itoa(i) + "}"; (slot.Set{s.slots}).Has(slot.Of([]byte(tag))) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// onDefaults returns the contender with its own idea of what to write to disk.
func (c contender) onDefaults() contender {
	c.persistence = nil
	return c
}

// ours returns the builds of Quoit among the servers.
func (s *session) ours() []contender {
	return slices.DeleteFunc(slices.Clone(s.servers), contender.isPeer)
}
