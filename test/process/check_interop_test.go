//go:build interop

package process

import (
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestCheckFilesOfPeers(t *testing.T) {
	for program, writer := range map[string]string{peer.Redis: "Redis 8.8.0", peer.Redis7: "Redis 7.0.12", peer.Valkey: "Valkey 9.1.0"} {
		s := newSite(t)
		server := peer.StartIn(t, program, s.dir, "--appendonly", "yes", "--appendfsync", "always")
		c := client.Connect(t, server.Addr)
		c.Expect(`"lib"`, "FUNCTION", "LOAD", checkedLibrary)
		for command := range strings.SplitSeq("SET a 1 EX 1000; RPUSH l a b; SADD s 1 2 3; SELECT 5; ZADD z 1 m; HSET h f v; XADD x * f v; SAVE", ";") {
			if reply := c.Do(strings.Fields(command)...); reply.IsError() {
				t.Fatalf("%s: %s", command, reply)
			}
		}
		server.Stop()
		for _, path := range []string{"dump.rdb", "appendonlydir"} {
			s.expectCheck(path, 0, "Written by: "+writer, "Keys: 6", `"lib" "greet"`, "is sound.",
				"0 string 1 1 1", "0 list 1 0 2", "0 set 1 0 3", "5 zset 1 0 1", "5 hash 1 0 1", "5 stream 1 0 1")
		}
	}
}
