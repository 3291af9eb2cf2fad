package cluster

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
	"github.com/quoitdb/quoit/internal/testkit/relay"
)

func TestPrimaryThatIsCutOff(t *testing.T) {
	t.Parallel()
	network := relay.New(t)
	c := clusters.Form(t, 1, 2, clusters.Options{Network: network, Flags: []string{"--cluster-node-timeout", "2000"}})
	c.AwaitVoters(3)
	old := c.Owner("key")
	old.Expect("OK", "SET", "key", "old")
	c.Split(old)
	writer, reader := old.Connect(), old.Connect()
	writer.Send("INCR", "held")
	client.Eventually(t, "a successor", func() bool {
		return slices.ContainsFunc(c.Nodes, func(n *clusters.Node) bool { return n != old && answers(n, "OK", "SET", "key", "new") })
	})
	// On a starved machine the lease may have ended first.
	hasRun := strings.Contains(old.Do("INFO", "commandstats").Text, "cmdstat_incr:calls=1")
	// The PONG shows that the server has come to the read.
	if err := reader.Conn.Write([]byte("PING\r\nGET key\r\n")); err != nil {
		t.Fatal(err)
	}
	reader.Read()
	network.Heal()
	if reply, err := reader.Conn.Read(); err != nil || !reply.IsError() {
		t.Errorf("a read at the old primary got %s, %v", reply, err)
	}
	if reply, err := writer.Conn.Read(); errors.Is(err, os.ErrDeadlineExceeded) || err == nil && (hasRun || !reply.IsError()) {
		t.Errorf("a write that reached no replica got %s, %v; want the connection closed", reply, err)
	}
	c.Settle()
	expectCopies(t, c, map[string]string{"key": `"new"`, "held": "(nil)"})
}

func TestClusterFindsItselfByOneName(t *testing.T) {
	t.Parallel()
	network := relay.New(t)
	c := clusters.Form(t, 2, 1, clusters.Options{Network: network, Defaults: true})
	named := c.Nodes[3]
	named.Expect("OK", "CONFIG", "SET", "cluster-announce-hostname", "localhost")
	for _, n := range c.Nodes {
		client.Eventually(t, "the name to be known", func() bool { return strings.Contains(n.Layout(), ",localhost") })
	}
	survive(t, c, func() {
		c.Split(named) // its old IP leads nowhere
		named.IP = clusters.Host
		named.AddFlags("--cluster-announce-hostname", "localhost", "--cluster-announce-ip", named.IP, "--bind-source-addr", named.IP)
		named.Restart()
		for _, n := range c.Nodes[:3] {
			n.Relocate()
		}
	})
}
