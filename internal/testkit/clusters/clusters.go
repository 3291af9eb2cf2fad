// Package clusters starts the nodes of a cluster for a test, in its own process or as
// processes, forms them, and waits until they agree.
//
// Nodes are pure caches that are slow to suspect each other, unless their flags say
// otherwise. Each prints the end of its log if the test fails. Only the test's own
// goroutine may use a Cluster or a Node, except for Node.Dial.
package clusters

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/admin/plan"
	clustercmd "github.com/quoitdb/quoit/internal/commands/cluster"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/relay"
)

// Options says how to start nodes.
type Options struct {
	// Command, from peer.BuildQuoit, makes them processes. It may be redis-server, for
	// all that does not need Node.Map.
	Command []string
	// Defaults leaves persistence and cluster-node-timeout as the server has them.
	Defaults bool
	// Password is for clients, replicas and the bus.
	Password string
	Flags    []string
	// Network, unless nil, carries all that passes between the nodes.
	Network *relay.Network
	// Patience bounds Agree and Settle. 0 means client.Timeout.
	Patience time.Duration
}

// Cluster is some nodes, which may not have met yet.
type Cluster struct {
	// Nodes are in the order of their starts. A test removes one that has left.
	Nodes   []*Node
	t       testing.TB
	options Options
	added   int
}

// Start starts nodes that are each alone, and stops them when the test ends.
func Start(t testing.TB, count int, options Options) *Cluster {
	t.Helper()
	c := &Cluster{t: t, options: options}
	for range count {
		c.Add()
	}
	return c
}

// Form starts a cluster and waits until it has settled. The primaries come first, with the
// slots that redis-cli would give them, and the replicas follow them in turn.
func Form(t testing.TB, primaries, replicasEach int, options Options) *Cluster {
	t.Helper()
	c := Start(t, primaries*(1+replicasEach), options)
	for i, slots := range plan.Split(primaries) {
		c.Nodes[i].Expect("OK", "CLUSTER", "ADDSLOTSRANGE", fmt.Sprint(slots[0].First), fmt.Sprint(slots[0].Last))
	}
	for _, n := range c.Nodes[1:] {
		c.Join(n)
	}
	for i, n := range c.Nodes[primaries:] {
		n.Expect("OK", "CLUSTER", "REPLICATE", c.Nodes[i%primaries].ID)
	}
	c.Settle()
	return c
}

// Add starts a node that is alone, with further flags.
func (c *Cluster) Add(flags ...string) *Node {
	c.t.Helper()
	n := &Node{t: c.t, options: c.options, Dir: c.t.TempDir(), IP: Host}
	if !c.options.Defaults {
		n.flags = []string{"--save", "", "--cluster-node-timeout", "20000"}
	}
	if c.options.Password != "" {
		n.flags = append(n.flags, "--requirepass", c.options.Password, "--masterauth", c.options.Password)
	}
	if c.added++; c.options.Network != nil {
		n.IP = "127.0.0." + strconv.Itoa(1+c.added)
		n.flags = append(n.flags, "--cluster-announce-ip", n.IP, "--bind-source-addr", n.IP)
	}
	n.flags = slices.Concat(n.flags, c.options.Flags, flags)
	n.Relocate()
	c.t.Cleanup(func() {
		if n.Kill(); c.t.Failed() {
			c.t.Logf("log of %s %.8s:\n%s", n.Addr, n.ID, n.log.tail(int(testkit.Setting(c.t, "QUOIT_LOG_BYTES", 4000))))
		}
	})
	n.ID = n.Do("CLUSTER", "MYID").Text
	c.Nodes = append(c.Nodes, n)
	return n
}

// Join has a node meet the first.
func (c *Cluster) Join(n *Node) {
	c.t.Helper()
	n.Expect("OK", "CLUSTER", "MEET", c.Nodes[0].IP, c.Nodes[0].Port)
}

// AddReplica starts a node that joins and follows a primary.
func (c *Cluster) AddReplica(primary *Node) *Node {
	c.t.Helper()
	n := c.Add()
	c.Join(n)
	n.Expect("OK", "CLUSTER", "REPLICATE", primary.ID)
	return n
}

// Running returns the nodes that have not been killed.
func (c *Cluster) Running() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !n.running })
}

// Node returns the one of an id.
func (c *Cluster) Node(id topology.NodeID) *Node {
	c.t.Helper()
	at := slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.ID == string(id) })
	if at < 0 {
		c.t.Fatalf("no node has the id %s", id)
	}
	return c.Nodes[at]
}

// Owner returns the primary of a key's slot, by the first running node's map.
func (c *Cluster) Owner(key string) *Node {
	c.t.Helper()
	if s := c.Running()[0].Map().Owner(slot.Of([]byte(key))); s != nil {
		return c.Node(s.Primary)
	}
	c.t.Fatalf("the slot of %q has no owner", key)
	return nil
}

// Agree waits until the running nodes know each other, and show the same roles and slots.
func (c *Cluster) Agree() {
	c.t.Helper()
	c.await(c.disagreement)
}

// Settle waits until they Agree and are up, each is in its shard's in-sync set, and no
// slots are moving or being cleared.
func (c *Cluster) Settle() {
	c.t.Helper()
	c.await(func() string {
		for _, n := range c.Running() {
			if why := c.unsettled(n); why != "" {
				return n.Addr + ": " + why
			}
		}
		return c.disagreement()
	})
}

// AwaitVoters waits until each running node knows of at least so many.
func (c *Cluster) AwaitVoters(count int) {
	c.t.Helper()
	c.await(func() string {
		for _, n := range c.Running() {
			if voters := slices.DeleteFunc(n.Map().Voters, func(v topology.Voter) bool { return v.Learner }); len(voters) < count {
				return fmt.Sprintf("%s knows the voters %v", n.Addr, voters)
			}
		}
		return ""
	})
}

// await polls until there is no obstacle.
func (c *Cluster) await(obstacle func() string) {
	c.t.Helper()
	var last string
	if err := client.PollFor(cmp.Or(c.options.Patience, client.Timeout), "the cluster", func() (bool, error) { last = obstacle(); return last == "", nil }); err != nil {
		c.t.Fatalf("%v: %s", err, last)
	}
}

func (c *Cluster) disagreement() string {
	running := c.Running()
	first := running[0].Layout()
	for _, n := range running {
		addressed := len(running) == 1 || strings.Contains(first, n.ID+" "+n.IP+":"+n.Port+"@") // a lone node has no IP
		if layout := n.Layout(); layout != first || !addressed {
			return fmt.Sprintf("%s shows\n%s\nand %s shows\n%s", running[0].Addr, first, n.Addr, layout)
		}
	}
	return ""
}

func (c *Cluster) unsettled(n *Node) string {
	if info := n.Do("CLUSTER", "INFO").Text; !strings.Contains(info, "cluster_state:ok") {
		return info
	}
	m := n.Map()
	for _, other := range c.Running() {
		s := m.ShardOf(topology.NodeID(other.ID))
		if s == nil {
			return other.Addr + " is unknown"
		}
		if _, inSync := s.Member(topology.NodeID(other.ID)); !inSync || len(s.Trash) > 0 {
			return fmt.Sprintf("the shard of %s is %+v", other.Addr, *s)
		}
	}
	if slices.ContainsFunc(m.Moves, func(move *topology.Move) bool { return move.State == topology.Begun }) {
		return "slots are moving"
	}
	return ""
}

// Layout returns the id, address, primary and slots of each line of CLUSTER NODES, in order.
func (n *Node) Layout() string {
	n.t.Helper()
	const primaryAt, slotsAt = 3, 8
	var lines []string
	for line := range strings.Lines(n.Do("CLUSTER", "NODES").Text) {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word[0] == '[' })
		lines = append(lines, strings.Join(slices.Concat(words[:2], words[primaryAt:primaryAt+1], words[slotsAt:]), " "))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// Map returns the node's map.
func (n *Node) Map() *topology.Map {
	n.t.Helper()
	return n.Topology().Map
}

// Topology returns all that the node knows of its cluster.
func (n *Node) Topology() (reply clustercmd.Topology) {
	n.t.Helper()
	text := n.Do("CLUSTER", "TOPOLOGY").Text
	if err := json.Unmarshal([]byte(text), &reply); err != nil {
		n.t.Fatalf("CLUSTER TOPOLOGY: %v: %s", err, text)
	}
	return reply
}
