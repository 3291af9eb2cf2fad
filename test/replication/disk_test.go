package replication

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/node"
)

// Under appendfsync always, nothing is acknowledged between a full sync and its log's base.
func TestNewCopyIsOnDiskBeforeItIsAcknowledged(t *testing.T) {
	t.Parallel()
	const settings = "--dir / --appendonly yes"
	var full atomic.Bool
	files, stalled := disktest.New(), make(chan struct{})
	resume := sync.OnceFunc(func() { close(stalled) })
	primary, replica := start(t, ""), startWith(t, node.Options{Disk: files}, settings)
	t.Cleanup(resume)
	files.Inject(func(op disktest.Op) error {
		if strings.Contains(op.Path, ".base.") {
			if <-stalled; full.Load() {
				return syscall.ENOSPC
			}
		}
		return nil
	})
	primary.ok("SET dumped 1")
	replica.ok("REPLICAOF " + hostPort(primary.addr))
	replica.catchUp(primary)
	primary.ok("SET streamed 1")
	replica.awaitReply(`["1", "1"]`, "MGET dumped streamed")
	primary.expect("(integer) 0", "WAIT 1 50")
	primary.another().expect("(integer) 0", "WAIT 1 50") // not even for the dump

	replica.ok("REPLICAOF NO ONE")
	writer := replica.another()
	writer.expectHeld("SET doubtful 1")
	full.Store(true)
	resume()
	writer.reads("MISCONF")
	replica.send("SET refused 1")
	replica.reads("MISCONF")

	full.Store(false)
	replica.await("aof_last_bgrewrite_status", "err")
	replica.node.Advance(time.Minute) // to the next attempt
	replica.awaitReply("PONG", "PING")
	replica.ok("SET promoted 1")
	restarted := startWith(t, node.Options{Disk: files.Restart(disktest.LoseAll, 0)}, settings)
	restarted.expect(`["1", "1", (nil), "1"]`, "MGET dumped streamed refused promoted")
}

func TestAcknowledgedWritesSurviveTheReplicasPowerCut(t *testing.T) {
	t.Parallel()
	const settings = "--dir / --appendonly yes "
	files, primary := disktest.New(), start(t, "")
	startWith(t, node.Options{Disk: files}, settings+replicaOf(primary.addr))
	for i := range 5 {
		primary.ok(fmt.Sprint("SET n ", i))
		primary.awaitAcks(1)
		primary.ok("MULTI") // so that it does not wait
		primary.expect("QUEUED", "WAITAOF 0 1 0")
		primary.expect("[[(integer) 0, (integer) 1]]", "EXEC")
		startWith(t, node.Options{Disk: files.Restart(disktest.LoseAll, 0)}, settings).expect(fmt.Sprintf(`"%d"`, i), "GET n")
	}
}

func TestWeakerSettingsEndTheWaitForALog(t *testing.T) {
	for _, setting := range []string{"appendonly no", "appendfsync everysec"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			files := disktest.New()
			primary, replica := start(t, ""), startWith(t, node.Options{Disk: files}, "--dir / --appendonly yes")
			files.SetCapacity(0)
			replica.ok("REPLICAOF " + hostPort(primary.addr))
			replica.await("aof_last_bgrewrite_status", "err")
			primary.ok("SET a 1")
			primary.expect("(integer) 0", "WAIT 1 20")
			replica.ok("CONFIG SET " + setting)
			primary.awaitAcks(1)
		})
	}
}
