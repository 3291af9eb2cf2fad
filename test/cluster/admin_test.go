package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

// These are the answers that Redis does not settle.

func expectPrefix(t *testing.T, n *clusters.Node, want string, args ...string) {
	t.Helper()
	if got := n.Do(args...).String(); !strings.HasPrefix(got, want) {
		t.Errorf("%v: got %s, want %s...", args, got, want)
	}
}

func TestLoneNodeGuardsItsSlotsAndKeys(t *testing.T) {
	t.Parallel()
	n := clusters.Form(t, 1, 0, clusters.Options{Flags: []string{"--cluster-slot-stats-enabled", "yes"}}).Nodes[0]
	expectPrefix(t, n, "(error) ERR This Redis command is not allowed from script", "EVAL", "return redis.call('cluster','delslots',0)", "0")
	n.Expect("(integer) 12539", "EVAL", "return redis.call('cluster','keyslot','key')", "0")
	n.Expect("OK", "CLUSTER", "SETSLOT", "0", "STABLE", "TIMEOUT", "30000")
	n.Expect("OK", "CLUSTER", "SETSLOT", "0", "NODE", n.ID, "TIMEOUT", "0")
	n.Expect("(error) ERR timeout is negative", "CLUSTER", "SETSLOT", "0", "STABLE", "TIMEOUT", "-1")

	n.Expect("OK", "SET", "key", strings.Repeat("x", 1<<20))
	n.Expect("OK", "SET", "other", "x")
	n.Do("BITCOUNT", "key")
	for _, metric := range []string{"memory-bytes", "network-bytes-in"} {
		expectPrefix(t, n, `[[(integer) 12539, ["key-count", (integer) 1, "memory-bytes"`, "CLUSTER", "SLOT-STATS", "ORDERBY", metric, "LIMIT", "1")
	}
	if costs := n.Do("CLUSTER", "SLOT-STATS", "SLOTSRANGE", "12539", "12539").Elems[0].Elems[1].Elems; costs[4].Text != "cpu-usec" || costs[5].Int == 0 {
		t.Errorf("a megabyte has cost %s", costs)
	}

	c := n.Connect()
	for _, line := range []string{"MULTI", "FLUSHALL", "CLUSTER RESET HARD"} {
		c.Do(strings.Fields(line)...)
	}
	c.Expect("[OK, OK]", "EXEC")
	c.Expect("[]", "CLUSTER", "SLOTS")
	if id := c.Do("CLUSTER", "MYID").Text; id == n.ID {
		t.Error("RESET HARD has kept the id")
	}
}

func TestReplicateFollowsMeetAtOnce(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 1, 0, clusters.Options{})
	primary, replica := c.Nodes[0], c.Add()
	primary.Expect("OK", "CLUSTER", "MEET", "localhost", replica.Port)
	replica.Expect("OK", "CLUSTER", "REPLICATE", primary.ID)
	c.Settle()
	expectPrefix(t, primary, `[["direction"`, "CLUSTER", "LINKS")

	// A replica has no slots of its own to give up.
	replica.Expect("OK", "CLUSTER", "FLUSHSLOTS")
	expectPrefix(t, replica, "[[(integer) 0, (integer) 16383,", "CLUSTER", "SLOTS")

	replica.Expect("OK", "CLUSTER", "FAILOVER")
	client.Eventually(t, "the failover", func() bool { return strings.Contains(primary.Do("CLUSTER", "NODES").Text, "myself,slave "+replica.ID) })
}

func TestPrimaryWithKeysIsNeverEmptied(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 2, 0, clusters.Options{})
	a, b := c.Nodes[0], c.Nodes[1]
	b.Expect("OK", "SET", "key", "v")
	b.Expect("OK", "CLUSTER", "DELSLOTSRANGE", "8192", "16383")
	b.Expect("(error) ERR To set a master the node must be empty and without assigned slots.", "CLUSTER", "REPLICATE", a.ID)
	a.Expect("OK", "CLUSTER", "FORGET", b.ID)
	client.Eventually(t, "the forgotten node to be alone", func() bool { return !strings.Contains(b.Layout(), a.ID) })
	b.Expect("(error) ERR CLUSTER RESET can't be called with master nodes containing keys", "CLUSTER", "RESET")
	b.Expect(`["key"]`, "CLUSTER", "GETKEYSINSLOT", "12539", "9")
}

func TestTimeoutEndsAWaitForALostVote(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 2, 0, clusters.Options{})
	voter := c.Node(c.Nodes[0].Map().Voters[0].Node)
	voter.Kill()
	left := c.Running()[0]
	own := left.Map().ShardOf(topology.NodeID(left.ID)).Slots[0].First
	mark := []string{"CLUSTER", "SETSLOT", fmt.Sprint(own), "MIGRATING", voter.ID}
	expectPrefix(t, left, "(error) ERR The vote has not answered within the TIMEOUT", append(mark, "TIMEOUT", "1")...)
	left.Expect("OK", "CLUSTER", "RECOVER")
	left.Expect("OK", mark...)
}
