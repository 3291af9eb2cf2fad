package cluster

import (
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

// These nodes keep the default timeout, since a restart waits it out. A busy machine may
// therefore add failovers of its own, which the tests allow for.

func answers(n *clusters.Node, want string, args ...string) bool {
	reply, err := n.Try(args...)
	return err == nil && reply.String() == want
}

func set(t *testing.T, c *clusters.Cluster, key, value string) {
	t.Helper()
	client.Eventually(t, "a write of "+key, func() bool { return answers(c.Owner(key), "OK", "SET", key, value) })
}

// expectCopies waits until every running node of each key's shard gives a reply to GET.
func expectCopies(t *testing.T, c *clusters.Cluster, replies map[string]string) {
	t.Helper()
	for key, want := range replies {
		holders := c.Running()[0].Map().Owner(slot.Of([]byte(key))).Nodes
		for _, n := range c.Running() {
			if !slices.Contains(holders, topology.NodeID(n.ID)) {
				continue
			}
			client.Eventually(t, n.Addr+" to have "+want+" in "+key, func() bool {
				conn := n.Connect().Conn
				defer conn.Close()
				got, err := conn.Pipeline([][]string{{"READONLY"}, {"GET", key}})
				return err == nil && got[1].String() == want
			})
		}
	}
}

// survive kills every node of two shards, and demands that they heal once they have been revived.
func survive(t *testing.T, c *clusters.Cluster, revive func()) {
	t.Helper()
	set(t, c, "a", "kept")
	set(t, c, "b", "kept too")
	for _, n := range c.Nodes {
		n.Kill()
	}
	revive()
	set(t, c, "{a}next", "new")
	set(t, c, "{b}next", "new")
	c.Settle()
	expectCopies(t, c, map[string]string{"a": `"kept"`, "b": `"kept too"`, "{a}next": `"new"`, "{b}next": `"new"`})
}

func TestClusterHealsAfterEveryNodeRestarts(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 2, 1, clusters.Options{Defaults: true})
	survive(t, c, func() {
		for _, n := range c.Nodes {
			n.Restart()
		}
	})
}

func TestClusterOnNewPortsHealsByMeeting(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 2, 1, clusters.Options{Defaults: true})
	survive(t, c, func() {
		for _, n := range c.Nodes {
			n.Relocate()
		}
		for _, n := range c.Nodes[1:] {
			c.Join(n)
		}
	})
}

func TestEmptiedPrimaryNeverWipesItsReplica(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 1, 1, clusters.Options{Defaults: true, Flags: []string{"--save", ""}})
	set(t, c, "key", "kept")
	want := map[string]string{"key": `"kept"`}
	expectCopies(t, c, want)
	c.Owner("key").Restart()
	set(t, c, "next", "new")
	c.Settle()
	want["next"] = `"new"`
	expectCopies(t, c, want)
}
