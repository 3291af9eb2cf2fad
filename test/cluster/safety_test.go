package cluster

import (
	"os"
	"testing"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

// Machines are often made from an image of one on which the server has run.
func TestCopiesOfAFolderAreToldApart(t *testing.T) {
	t.Parallel()
	c := clusters.Start(t, 3, clusters.Options{Flags: []string{"--appendonly", "yes"}})
	primary, image, twin := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	image.Kill()
	twin.Kill()
	if err := os.RemoveAll(twin.Dir); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(twin.Dir, os.DirFS(image.Dir)); err != nil {
		t.Fatal(err)
	}
	primary.Expect("OK", "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	names := map[duty.Incarnation]bool{}
	for _, n := range c.Nodes[1:] {
		n.Restart()
		n.Expect("OK", "CLUSTER", "RESET", "HARD")
		n.ID = n.Do("CLUSTER", "MYID").Text
		member, _ := n.Map().Shards[0].Member(topology.NodeID(n.ID))
		if names[member.Incarnation] {
			t.Fatalf("both are called %s, so one could acknowledge for the other", member.Incarnation)
		}
		names[member.Incarnation] = true
		c.Join(n)
		n.Expect("OK", "CLUSTER", "REPLICATE", primary.ID)
	}
	c.Settle()
	primary.Expect("OK", "SET", "key", "1")
	image.Expect("(integer) 1", "DBSIZE")
	twin.Expect("(integer) 1", "DBSIZE")
}

func TestPrimaryWithoutSlotsTakesWritesFromItsStart(t *testing.T) {
	t.Parallel()
	n := clusters.Start(t, 1, clusters.Options{}).Nodes[0]
	for range 3 {
		n.Restart()
		n.Expect("OK", "FLUSHALL")
	}
}

func TestReloadKeepsAMembersData(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 1, 1, clusters.Options{Flags: []string{"--enable-debug-command", "yes"}})
	primary, replica := c.Nodes[0], c.Nodes[1]
	for _, n := range c.Nodes {
		n.Expect("OK", "DEBUG", "RELOAD")
		primary.Expect("OK", "SET", n.ID, "1")
		n.Expect("(error) ERR DEBUG RELOAD NOSAVE is not allowed in cluster mode", "DEBUG", "RELOAD", "NOSAVE")
	}
	replica.Expect("(integer) 2", "DBSIZE")
}
