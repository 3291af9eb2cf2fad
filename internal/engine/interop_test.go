//go:build interop

package engine

import (
	"flag"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	wire "github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

var record = flag.Bool("record", false, "rewrite the conversation with Redis's replies")

type redisNode struct {
	*wire.Client
	addr, busPort, id string
}

func startRedisNode(t *testing.T) redisNode {
	busPort, err := peer.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	server := peer.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-require-full-coverage", "no",
		"--cluster-ping-interval", "50", "--cluster-node-timeout", "600000", "--repl-diskless-sync-delay", "0")
	c := wire.Connect(t, server.Addr)
	return redisNode{c, server.Addr, busPort, c.Do("CLUSTER", "MYID").Text}
}

func (n redisNode) await(t *testing.T, facts ...string) {
	for _, fact := range facts {
		wire.Eventually(t, fact, func() bool {
			return strings.Contains(n.Do("CLUSTER", "INFO").Text+n.Do("INFO", "replication").Text+n.Do("CLUSTER", "NODES").Text, fact)
		})
	}
}

func TestTheConversationIsRedisClusters(t *testing.T) {
	a, b, r := startRedisNode(t), startRedisNode(t), startRedisNode(t)
	itoa := strconv.Itoa
	a.Expect("OK", "CLUSTER", "ADDSLOTSRANGE", "0", itoa(unassignedSlot-1), itoa(unassignedSlot+1), itoa(firstOfB-1))
	b.Expect("OK", "CLUSTER", "ADDSLOTSRANGE", itoa(firstOfB), "16383")
	for _, pair := range [][2]redisNode{{b, a}, {r, a}, {r, b}} {
		host, port, _ := net.SplitHostPort(pair[1].addr) // it is a listener's
		pair[0].Expect("OK", "CLUSTER", "MEET", host, port, pair[1].busPort)
	}
	r.await(t, a.id)
	r.Expect("OK", "CLUSTER", "REPLICATE", a.id)
	for _, n := range []redisNode{a, b, r} {
		n.await(t, "cluster_state:ok", "cluster_slots_assigned:16383")
	}
	r.await(t, "master_link_status:up")
	change := func(what string) {
		switch what {
		case "migrate":
			b.Expect("OK", "CLUSTER", "SETSLOT", itoa(slotOfB), "IMPORTING", a.id)
			a.Expect("OK", "CLUSTER", "SETSLOT", itoa(slotOfB), "MIGRATING", b.id)
		case "finish":
			b.Expect("OK", "CLUSTER", "SETSLOT", itoa(slotOfB), "NODE", b.id)
			a.Expect("OK", "CLUSTER", "SETSLOT", itoa(slotOfB), "NODE", b.id)
		case "down":
			a.Expect("OK", "CONFIG", "SET", "cluster-require-full-coverage", "yes")
			a.Expect("OK", "CLUSTER", "DELSLOTS", "0") // so that it looks at its coverage again
			a.await(t, "cluster_state:fail")
		}
	}
	recorded, played := converse(t, stage{map[string]string{"a": a.addr, "b": b.addr, "r": r.addr}, change})
	if !*record {
		compareConversations(t, recorded, played)
	} else if err := os.WriteFile(conversationPath, []byte(strings.Join(played, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
}
