package cluster

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/certs"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

func TestNodeWithoutTheSecretGetsNothing(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 1, 1, clusters.Options{Password: "secret"})
	member := c.Nodes[0]
	member.Expect("OK", "SET", "key", "v")
	layout := member.Layout()
	for _, password := range []string{"", "guess"} {
		stranger := clusters.Start(t, 1, clusters.Options{Password: password}).Nodes[0]
		const refusal = "(error) ERR Cannot meet that node: the two nodes have different secrets"
		expectPrefix(t, stranger, refusal, "CLUSTER", "MEET", clusters.Host, member.Port)
		expectPrefix(t, member, refusal, "CLUSTER", "MEET", clusters.Host, stranger.Port)
		if known := stranger.Do("CLUSTER", "TOPOLOGY").Text; strings.Contains(known, member.ID) || member.Layout() != layout {
			t.Errorf("the stranger knows %s\nand the member shows\n%s", known, member.Layout())
		}
	}
}

func TestBusAndReplicationOverTLS(t *testing.T) {
	t.Parallel()
	files := certs.ForTest(t)
	c := clusters.Start(t, 0, clusters.Options{Flags: append(files.Flags(), "--tls-cluster", "yes", "--tls-replication", "yes")})
	var tlsPorts, busPorts [2]string
	for i := range tlsPorts {
		tlsPorts[i], busPorts[i] = clusters.FreePorts(t)
		c.Add("--tls-port", tlsPorts[i])
	}
	primary, replica := c.Nodes[0], c.Nodes[1]
	primary.Expect("OK", "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	replica.Expect("OK", "CLUSTER", "MEET", clusters.Host, tlsPorts[0])
	replica.Expect("OK", "CLUSTER", "REPLICATE", primary.ID)
	c.Settle()
	primary.Expect("OK", "SET", "key", "v")
	if info := replica.Do("INFO", "replication").Text; !strings.Contains(info, "master_port:"+tlsPorts[0]+"\r") {
		t.Errorf("the replica does not follow the TLS port, %s:\n%s", tlsPorts[0], info)
	}
	replica.Expect("OK", "CLUSTER", "FAILOVER")
	client.Eventually(t, "the failover", func() bool { return answers(replica, `"v"`, "GET", "key") })
	c.Settle()

	bus, err := tls.Dial("tcp", net.JoinHostPort(clusters.Host, busPorts[0]), files.ClientConfig(files.Client))
	if err != nil {
		t.Fatalf("the bus does not speak TLS: %v", err)
	}
	_ = bus.Close()
	plain := clusters.Start(t, 1, clusters.Options{}).Nodes[0]
	expectPrefix(t, plain, "(error) ERR Cannot meet that node: only one of the two nodes has tls-cluster on", "CLUSTER", "MEET", clusters.Host, tlsPorts[0])
}
