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
	const smallBacklog = withLog + "--repl-backlog-size 16kb"
	primary := launch(t, quoit, primaryDir, smallBacklog)
	primary.fill("ballast", ballastKeys, ballastBytes)
	link := newProxy(t, primary.addr)
	replica := launch(t, quoit, replicaDir, withLog+replicaOf(link.addr))
	killPrimary := func() {
		link.aim("")
		primary.process.Kill()
		primary = launch(t, quoit, primaryDir, smallBacklog)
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
		// The first kill comes with the stream in flight. More writes then call for a full sync.
		replica.catchUp(primary)
		if err := replica.Conn.AwaitFiles(); err != nil {
			t.Fatal(err)
		}
		link.stallAfter(random.IntN(20_000))
		write()
		kills[round%2]()
		replica.await("master_link_status", "down")
		old := replica.data()
		primary.fill("ballast", ballastKeys, ballastBytes)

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
			t.Fatal("a partial sync came from beyond the backlog")
		}
	}
	if err := replica.Conn.AwaitFiles(); err != nil {
		t.Fatal(err)
	}
	primary.ok("SET last v")
	primary.awaitAcks(1)
	killReplica()
	replica.expectData(primary.data())
	primary.ok("SET missed v")
	link.aim(primary.addr)
	if primary.expectCopies(replica); primary.number("sync_partial_ok") != 1 {
		t.Fatal("the replica did not continue after a kill")
	}
}
