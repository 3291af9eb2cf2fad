package cluster_test

import (
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

func awaitText(t *testing.T, n *clusters.Node, part string, args ...string) {
	t.Helper()
	client.Eventually(t, part, func() bool { return strings.Contains(n.Do(args...).Text, part) })
}

func TestNoFailoverShowsOnOtherNodes(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 1, 1, clusters.Options{Flags: []string{"--cluster-node-timeout", "120000"}})
	c.Nodes[1].Expect("OK", "CONFIG", "SET", "cluster-replica-no-failover", "yes")
	awaitText(t, c.Nodes[0], " slave,nofailover ", "CLUSTER", "NODES")
}
