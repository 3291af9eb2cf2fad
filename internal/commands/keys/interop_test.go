//go:build interop

package keys_test

import (
	"slices"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestLogOfARedisClusterNodeThatTrimmedSlots(t *testing.T) {
	busPort, err := peer.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	redis := client.Connect(t, peer.StartIn(t, peer.Redis, dir, "--cluster-enabled", "yes", "--cluster-port", busPort, "--enable-debug-command", "yes").Addr)
	// These keys reach the log in its base, which has an opcode for each slot.
	redis.Expect("OK", "DEBUG", "POPULATE", "500")
	redis.Expect("OK", "CONFIG", "SET", "appendonly", "yes", "appendfsync", "always")
	if err := redis.Conn.AwaitFiles(); err != nil {
		t.Fatal(err)
	}
	redis.Expect("OK", "TRIMSLOTS", "RANGES", "2", "9000", "16383", "10", "4000")
	// Redis lists only the keys of slots that it serves.
	redis.Expect("OK", "CLUSTER", "ADDSLOTSRANGE", "0", "9", "4001", "8999")
	want := client.Strings(redis.Do("KEYS", "*"))

	quoit := embedded.Node(t, node.Options{}, "--dir", dir, "--appendonly", "yes")
	got := client.Strings(client.Connect(t, quoit.Addrs()[0].String()).Do("KEYS", "*"))
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(want) == 0 || len(want) == 500 {
		t.Errorf("%d keys were loaded, and Redis has %d", len(got), len(want))
	}
}
