//go:build interop

package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// formRedis returns two primaries with half of the slots each, and then a replica of each.
func formRedis(t *testing.T) *clusters.Cluster {
	options := quickToStart()
	options.Command = []string{peer.Tool(t, "redis-server")}
	options.Flags = append(options.Flags, "--repl-diskless-sync-delay", "0", "--cluster-replica-no-failover", "yes")
	c := clusters.Start(t, 4, options)
	for i, n := range c.Nodes {
		n.Expect("OK", "CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		for _, other := range c.Nodes[:i] {
			n.Expect("OK", "CLUSTER", "MEET", clusters.Host, other.Port)
		}
	}
	c.Nodes[0].Expect("OK", "CLUSTER", "ADDSLOTSRANGE", "0", "8191")
	c.Nodes[1].Expect("OK", "CLUSTER", "ADDSLOTSRANGE", "8192", "16383")
	c.Agree()
	for i, n := range c.Nodes[2:] {
		n.Expect("OK", "CLUSTER", "REPLICATE", c.Nodes[i].ID)
	}
	c.Agree()
	return c
}

// offset returns a node's place in its stream, and the stream's name.
func offset(n *clusters.Node) string {
	return strings.Join(regexp.MustCompile(`master_repl(id|_offset):\w+`).FindAllString(n.Do("INFO", "replication").Text, -1), " ")
}

// insist repeats a command while the cluster is down, as it is whenever a node is slow.
func insist(t *testing.T, c *client.Client, want string, args ...string) {
	t.Helper()
	var got string
	client.Eventually(t, "the cluster to be up", func() bool {
		got = c.Do(args...).String()
		return !strings.Contains(got, "CLUSTERDOWN")
	})
	if got != want {
		t.Fatalf("%v: got %s, want %s", args, got, want)
	}
}

// The first primary loses its dump, a slot of the second is open, and one node crashes halfway.
func TestTakeoverOfARedisCluster(t *testing.T) {
	t.Parallel()
	const keys, openSlot = 300, "12539" // that of "key"
	c := formRedis(t)
	emptied, second, heir := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	eachKey := func(low, high *clusters.Node, visit func(owner *client.Client, key string)) {
		owners := []*client.Client{low.Connect(), high.Connect()}
		for _, owner := range owners {
			owner.Expect("OK", "READONLY")
		}
		for i := range keys {
			key := "key:" + strconv.Itoa(i)
			visit(owners[slot.Of([]byte(key))/8192], key)
		}
	}
	eachKey(emptied, second, func(owner *client.Client, key string) { insist(t, owner, "OK", "SET", key, key) })
	insist(t, second.Connect(), "OK", "MSET", "{key}moved", "1", "{key}left", "2")
	emptied.Expect("OK", "CLUSTER", "SETSLOT", openSlot, "IMPORTING", second.ID)
	second.Expect("OK", "CLUSTER", "SETSLOT", openSlot, "MIGRATING", emptied.ID)
	insist(t, second.Connect(), "OK", "MIGRATE", clusters.Host, emptied.Port, "{key}moved", "0", "60000")
	for i, n := range c.Nodes {
		client.Eventually(t, "a replica to catch up", func() bool { return offset(n) == offset(c.Nodes[i%2]) })
		n.Expect("OK", "SAVE")
	}
	for _, n := range c.Nodes {
		n.Kill()
	}
	if err := os.Remove(filepath.Join(emptied.Dir, "dump.rdb")); err != nil {
		t.Fatal(err)
	}

	for _, n := range slices.Backward(c.Nodes[1:]) {
		n.Become(nil)
	}
	client.Eventually(t, "three to be heard", func() bool { return len(heir.Map().Awaited()) == 1 })
	heir.Restart()
	emptied.Become(nil)
	c.Settle()

	isKept := func(owner *client.Client, key string) { insist(t, owner, strconv.Quote(key), "GET", key) }
	eachKey(heir, second, isKept)
	eachKey(emptied, c.Nodes[3], isKept)
	insist(t, second.Connect(), `"2"`, "GET", "{key}left")
	insist(t, second.Connect(), "(error) ASK "+openSlot+" "+heir.Addr, "GET", "{key}moved")
	asking := heir.Connect()
	client.Eventually(t, "the moved key", func() bool { asking.Do("ASKING"); return asking.Do("GET", "{key}moved").Text == "1" })
	if s := second.Map().Owner(slot.Count - 1); s.ConfigEpoch != 2 || string(s.Primary) != second.ID || len(s.Nodes) != 2 {
		t.Errorf("the second shard is %+v", *s)
	}
	for _, n := range c.Nodes {
		n.Expect(strconv.Quote(n.ID), "CLUSTER", "MYID")
		if text, err := os.ReadFile(filepath.Join(n.Dir, "nodes.conf.redis")); !strings.Contains(string(text), "myself") {
			t.Errorf("the original is kept as %q: %v", text, err)
		}
	}
}
