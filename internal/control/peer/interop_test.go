//go:build interop

package peer_test

import (
	"net"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/testkit/client"
	servers "github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestARedisNodeIsTurnedAway(t *testing.T) {
	var redis *servers.Server
	var busPort string
	must(t, servers.OnFreePort(servers.FreePort, func(port string) (err error) {
		busPort = port
		redis, err = servers.Start(servers.Redis, "--cluster-enabled", "yes", "--cluster-port", port)
		return err
	}))
	defer redis.Stop()
	n := startNode(t, peer.Options{})
	host, port, err := net.SplitHostPort(n.Addr)
	must(t, err)
	client.Connect(t, redis.Addr).Expect("OK", "CLUSTER", "MEET", host, port, port)
	n.awaitLog("is a Redis or Valkey node")
	if _, err := n.dial(net.JoinHostPort(host, busPort)); err == nil || !strings.Contains(err.Error(), "Redis or Valkey") {
		t.Errorf("dialling its bus gives %v", err)
	}
}
