//go:build !interop && !race

package replication

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestKillsMidSyncEndInTheSameData(t *testing.T) {
	t.Parallel()
	quoit, err := peer.BuildQuoit(t.TempDir(), "-pgo=off")
	if err != nil {
		t.Fatal(err)
	}
	const ballastKeys, ballastBytes, batchesPerKill = 300, 1000, 12
	random, primaryDir, replicaDir := newRandom(t, 0), t.TempDir(), t.TempDir()
	primary := launch(t, quoit, primaryDir, withLog)
	primary.fill("ballast", ballastKeys, ballastBytes)
	link := newProxy(t, primary.addr)
	replica := launch(t, quoit, replicaDir, withLog+replicaOf(link.addr))
	killPrimary := func() {
		link.aim("")
		primary.process.Kill()
		primary = launch(t, quoit, primaryDir, withLog)
	}
	killReplica := func() {
		link.aim("")
		replica.process.Kill()
		replica = launch(t, quoit, replicaDir, withLog+replicaOf(link.addr))
	}
	kills, load := []func(){killPrimary, killReplica}, batches(t, 1)
	for round := range int(testkit.Setting(t, "QUOIT_KILLS", 4)) {
		write := func() {
			from := random.IntN(len(load) - batchesPerKill)
			primary.write(load[from:from+batchesPerKill], func(int) {})
		}
		// The first kill comes with the stream in flight, and calls for a full sync.
		replica.catchUp(primary)
		if err := replica.Conn.AwaitFiles(); err != nil {
			t.Fatal(err)
		}
		link.stallAfter(random.IntN(20_000))
		write()
		kills[round%2]()
		replica.await("master_link_status", "down")
		old := replica.data()

		// The second comes in the middle of that.
		link.stallAfter(1000 + random.IntN(ballastKeys*ballastBytes-1000))
		link.aim(primary.addr)
		replica.await("master_sync_in_progress", "1")
		write()
		kills[round/2%2]()
		replica.expectData(old)

		link.flow()
		link.aim(primary.addr)
		write()
		primary.expectCopies(replica)
		primary.expect("(integer) 1", "EXISTS ballast0")
		if primary.number("sync_partial_ok") != 0 {
			t.Fatal("a partial sync followed a kill")
		}
	}
	if err := replica.Conn.AwaitFiles(); err != nil {
		t.Fatal(err)
	}
	primary.ok("SET last v")
	primary.awaitAcks(1)
	killReplica()
	replica.expectData(primary.data())
}
