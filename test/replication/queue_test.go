//go:build !interop

package replication

import (
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestStalledReplicaIsQueuedOnDisk(t *testing.T) {
	// The stream is more than the journal holds for a reader, so writers would wait.
	const rounds, roundKeys, valueBytes, mostMemoryBytes = 10, 80, 100_000, 12 << 20
	for name, stallBytes := range map[string]int{"in its dump": 50_000, "in the stream": 8_500_000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primary := start(t, "")
			primary.fill("k", roundKeys, valueBytes)
			link := newProxy(t, primary.addr)
			link.stallAfter(stallBytes)
			replica := start(t, replicaOf(link.addr))
			client.Eventually(t, "the cut", func() bool {
				fields := replica.fields()
				return fields["master_sync_in_progress"] == "1" || fields["master_link_status"] == "up"
			})
			for round := range rounds {
				primary.fill("k", roundKeys+round, valueBytes)
			}
			client.Eventually(t, "the queue to leave memory", func() bool {
				_, queued, _ := strings.Cut(primary.info("slave0"), "queued=")
				queuedBytes, _ := strconv.Atoi(queued)
				memoryBytes, err := strconv.Atoi(upstream.ParseInfo(primary.Do("INFO", "memory").Text)["mem_total_replication_buffers"])
				return queuedBytes > 4*mostMemoryBytes && err == nil && memoryBytes < mostMemoryBytes
			})
			link.flow()
			replica.catchUp(primary)
			primary.expectSyncs(1, 0)
			for _, s := range []*server{primary, replica} {
				s.ok("MULTI")
				s.expect("QUEUED", "DBSIZE")
				s.expect("QUEUED", "DIGEST k0")
			}
			replica.expect(primary.Do("EXEC").String(), "EXEC")
		})
	}
}

func TestStatedBufferLimitDropsAStalledReplica(t *testing.T) {
	t.Parallel()
	primary, replica, link := pair(t, "", "")
	primary.Expect("OK", "CONFIG", "SET", "client-output-buffer-limit", "replica 2mb 0 0")
	link.stallAfter(0)
	for primary.number("connected_slaves") > 0 {
		primary.fill("k", 10, 100_000)
	}
	link.flow()
	replica.catchUp(primary)
	primary.expectSyncs(2, 0)
}

// A replica sends only empty lines while it loads a dump, however long that takes.
func TestOnlySilenceTimesAReplicaOut(t *testing.T) {
	t.Parallel()
	primary := start(t, "")
	loading, silent := primary.another(), primary.another()
	loading.ok("REPLCONF listening-port 1")
	loading.send("PSYNC ? -1")
	primary.await("slave0", "online")
	silent.send("PSYNC ? -1")
	primary.await("slave1", "online")
	loading.send("REPLCONF ACK -1")
	primary.ok("CONFIG SET repl-timeout 1")
	client.Eventually(t, "one to be dropped", func() bool {
		return loading.Conn.Write([]byte("\n")) != nil || primary.number("connected_slaves") < 2
	})
	if left := primary.info("slave0"); !strings.Contains(left, "port=1,") {
		t.Errorf("the one that is left is %q", left)
	}
}
