package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

// A shard that starts cold waits for one cluster-node-timeout.
func quickToStart() clusters.Options {
	return clusters.Options{Flags: []string{"--cluster-node-timeout", "750"}}
}

func writeNodesConf(t *testing.T, n *clusters.Node, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(n.Dir, "nodes.conf"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// leaveDump stops a lone node, with a dump of one key.
func leaveDump(n *clusters.Node, value string) {
	n.Expect("OK", "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	n.Expect("OK", "SET", "key", value)
	n.Expect("OK", "SAVE")
	n.Kill()
}

func awaitKey(t *testing.T, n *clusters.Node, want string) {
	t.Helper()
	c := n.Connect()
	client.Eventually(t, n.Addr+" to have "+want, func() bool {
		c.Do("READONLY")
		return c.Do("GET", "key").Text == want
	})
}

func TestNewNodeClaimsTheSlotsOfItsKeys(t *testing.T) {
	t.Parallel()
	n := clusters.Start(t, 1, clusters.Options{Flags: []string{"--cluster-require-full-coverage", "no"}}).Nodes[0]
	leaveDump(n, "kept")
	writeNodesConf(t, n, "")
	n.Restart()
	awaitKey(t, n, "kept")
	if layout := n.Layout(); !strings.HasSuffix(layout, " - 12539") || strings.Contains(layout, n.ID) {
		t.Errorf("the node shows %s", layout)
	}
}

// The old primary's file knows of no failover, and another replica never comes back.
func TestTakeoverAfterAMissedFailover(t *testing.T) {
	t.Parallel()
	c := clusters.Start(t, 5, quickToStart())
	old, winner, dead := c.Nodes[0], c.Nodes[1], c.Nodes[4]
	file := func(self *clusters.Node, roles ...string) (text string) {
		for i, n := range c.Nodes {
			flag := map[bool]string{true: "myself,"}[n == self]
			text += fmt.Sprintf("%s %s %s%s\n", n.ID, n.Addr, flag, roles[min(i, len(roles)-1)])
		}
		return text
	}
	for _, n := range c.Nodes {
		leaveDump(n, map[bool]string{true: "new", false: "stale"}[n == winner])
		writeNodesConf(t, n, file(n, "master,fail - 0 0 1 connected", "master - 0 0 2 connected 0-16383", "slave "+winner.ID+" 0 0 2 connected"))
	}
	writeNodesConf(t, old, file(old, "master - 0 0 1 connected 0-16383", "slave "+old.ID+" 0 0 1 connected"))
	for _, n := range c.Nodes[1:4] {
		n.Restart()
	}
	client.Eventually(t, "the others to be heard", func() bool {
		awaited := winner.Map().Awaited()
		return len(awaited) == 1 && awaited[0] == topology.NodeID(dead.ID)
	})
	expectPrefix(t, winner, "(error) CLUSTERDOWN", "GET", "key")
	winner.Expect("OK", "CLUSTER", "FORGET", dead.ID)
	awaitKey(t, winner, "new")
	old.Restart()
	for _, n := range c.Running() {
		awaitKey(t, n, "new")
	}
}
