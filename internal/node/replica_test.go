package node_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// linkedPair is a primary and a replica that has synced. Their clocks stand still.
type linkedPair struct {
	t                        *testing.T
	primaryNode, replicaNode *node.Node
	primary, replica         *client.Client
}

func startLinkedPair(t *testing.T, replicaFlags ...string) *linkedPair {
	p, now := &linkedPair{t: t}, time.Now()
	p.primaryNode = embedded.Node(t, node.Options{Clock: clock.Stopped(now)}, "--shutdown-timeout", "600")
	host, port, _ := net.SplitHostPort(p.primaryNode.Addrs()[0].String())
	p.replicaNode = embedded.Node(t, node.Options{Clock: clock.Stopped(now)}, append(replicaFlags, "--replicaof", host, port)...)
	p.primary, p.replica = p.connect(p.primaryNode), p.connect(p.replicaNode)
	p.awaitInfo(p.primary, "state=online")
	p.awaitInfo(p.replica, "master_link_status:up")
	return p
}

func (p *linkedPair) connect(n *node.Node) *client.Client {
	return client.Connect(p.t, n.Addrs()[0].String())
}

func (p *linkedPair) awaitInfo(c *client.Client, text string) {
	p.t.Helper()
	client.Eventually(p.t, text, func() bool { return strings.Contains(c.Do("INFO").Text, text) })
}

// holdBackWrite pauses the replica, and waits until it has read a write that it may not apply.
func (p *linkedPair) holdBackWrite() {
	p.replica.Expect("OK", "CLIENT", "PAUSE", "600000", "WRITE")
	p.primary.Expect("OK", "SET", "k", "v")
	written, err := p.primary.Conn.InfoInt("replication", "master_repl_offset")
	client.Eventually(p.t, "the write to arrive", func() bool {
		read, _ := p.replica.Conn.InfoInt("replication", "slave_read_repl_offset")
		return err == nil && read >= written
	})
}

func TestPauseOfWritesHoldsBackThePrimary(t *testing.T) {
	p := startLinkedPair(t)
	p.holdBackWrite()
	p.replica.Expect("(nil)", "GET", "k")
	p.replica.Expect("OK", "CLIENT", "UNPAUSE")
	p.primary.Expect("(integer) 1", "WAIT", "1", "0")
	p.replica.Expect(`"v"`, "GET", "k")
}

func TestAbortCallsOffEveryShutdown(t *testing.T) {
	p := startLinkedPair(t)
	p.holdBackWrite()
	first, second := p.connect(p.primaryNode), p.connect(p.primaryNode)
	first.Send("SHUTDOWN")
	p.awaitInfo(p.primary, "shutdown_in_milliseconds:")
	second.Send("SHUTDOWN")
	p.awaitInfo(p.primary, "blocked_clients:2")
	p.primary.Expect("OK", "SHUTDOWN", "ABORT")
	for _, c := range []*client.Client{first, second} {
		if reply := c.Read(); !strings.Contains(reply.Text, "Errors trying to SHUTDOWN") {
			t.Errorf("SHUTDOWN gave %s", reply)
		}
	}
	p.primary.Expect("OK", "SET", "k", "later")
	if strings.Contains(p.primary.Do("INFO", "server").Text, "shutdown_in") {
		t.Error("INFO still reports a shutdown")
	}
}

func TestWritableReplicaExpiresOnlyItsOwnKeys(t *testing.T) {
	p := startLinkedPair(t, "--replica-read-only", "no")
	for _, key := range []string{"own", "reclaimed", "reprieved"} {
		p.replica.Expect("OK", "SET", key, "1", "EX", "10")
	}
	p.replica.Expect("(integer) 1", "EXPIRE", "reprieved", "1000")
	p.primary.Expect("OK", "SET", "theirs", "1", "EX", "10")
	p.primary.Expect("OK", "SET", "reclaimed", "1", "EX", "20")
	p.primary.Expect("(integer) 1", "WAIT", "1", "0")
	p.replica.Expect("(integer) 12", "APPEND", "theirs", "-and-longer")
	p.replicaNode.Advance(time.Minute)
	p.awaitInfo(p.replica, "expired_keys:1\r")
	p.replica.Expect("(integer) 3", "DBSIZE")
	p.replica.Expect("(integer) 1", "EXISTS", "own", "reprieved")
}
