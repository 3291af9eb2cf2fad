package replication

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/node"
)

func TestPartialSyncAfterADroppedLink(t *testing.T) {
	t.Parallel()
	primary, replica, link := pair(t, "", "")
	primary.ok("SELECT 3", "SET a 1")
	replica.catchUp(primary)
	link.aim("")
	primary.ok("SET b 2") // with no SELECT in the stream
	link.aim(primary.addr)
	primary.expectCopies(replica)
	replica.expect("(integer) 1", "CLIENT KILL TYPE master")
	primary.await("sync_partial_ok", "2")
	replica.catchUp(primary)
	primary.await("connected_slaves", "1")
	primary.expect("(integer) 1", "CLIENT KILL TYPE replica")
	primary.ok("SET c 3")
	primary.expectCopies(replica)
	primary.expectSyncs(1, 3)
}

func TestPartialSyncAfterAPromotion(t *testing.T) {
	t.Parallel()
	old, heir, _ := pair(t, "", "")
	sibling, below := start(t, replicaOf(old.addr)), start(t, replicaOf(heir.addr))
	old.ok("SELECT 3", "SET a 1")
	old.expectCopies(heir, sibling, below)
	heir.ok("REPLICAOF NO ONE", "SET b 2")
	old.ok("REPLICAOF " + hostPort(heir.addr))
	sibling.ok("REPLICAOF " + hostPort(heir.addr))
	heir.expectCopies(old, sibling, below)
	heir.expectSyncs(1, 3)
}

func TestDivergedServersNeedAFullSync(t *testing.T) {
	t.Parallel()
	t.Run("a deposed primary wrote as many bytes", func(t *testing.T) {
		old, heir, _ := pair(t, "", "")
		heir.ok("REPLICAOF NO ONE", "SET a 1")
		old.ok("SET b 2", "REPLICAOF "+hostPort(heir.addr))
		heir.expectCopies(old)
		heir.expectSyncs(1, 0)
	})
	t.Run("a promoted replica had writes of its own", func(t *testing.T) {
		logged := inFolder(t) + withLog
		old, heir, _ := pair(t, "", logged+"--replica-read-only no")
		heir.ok("SET local 1", "REPLICAOF NO ONE")
		old.ok("REPLICAOF " + hostPort(heir.addr))
		heir.expectCopies(old)
		heir.expectSyncs(1, 0)
		heir.shutDown()
		start(t, logged).expect(`"1"`, "GET local")
	})
	t.Run("or had evicted keys", func(t *testing.T) {
		old, heir, _ := pair(t, "", "--replica-ignore-maxmemory no --maxmemory 1 --maxmemory-policy allkeys-random")
		old.ok("SET a 1")
		heir.await("evicted_keys", "1")
		heir.ok("REPLICAOF NO ONE")
		old.ok("REPLICAOF " + hostPort(heir.addr))
		heir.expectCopies(old)
	})
	t.Run("but not one that only could have", func(t *testing.T) {
		old, heir, _ := pair(t, "", "--replica-read-only no")
		heir.expect("(integer) 0", "PUBLISH news 1")
		heir.ok("REPLICAOF NO ONE")
		old.ok("REPLICAOF " + hostPort(heir.addr))
		heir.expectCopies(old)
		heir.expectSyncs(0, 1)
	})
}

func TestPartialSyncAfterACleanRestart(t *testing.T) {
	for name, files := range map[string]string{"log": withLog, "dump": withDump} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			primaryFiles, replicaFiles := inFolder(t)+files, inFolder(t)+files
			primary, replica, link := pair(t, primaryFiles, replicaFiles)
			primary.ok("SELECT 3", "SET a 1")
			replica.catchUp(primary)
			replica.shutDown()
			primary.ok("SET b 2") // with no SELECT in the stream
			replica = start(t, replicaFiles+replicaOf(link.addr))
			primary.expectCopies(replica)
			primary.expectSyncs(1, 1)

			// A key that expires while the primary is down must still leave by a DEL.
			primary.ok("SET brief v PX 1", "SET c 3")
			primary.shutDown()
			primary = start(t, primaryFiles)
			primary.ok("SET d 4")
			link.aim(primary.addr)
			primary.expectCopies(replica)
			primary.expectSyncs(0, 1)
			replica.shutDown()
			start(t, replicaFiles).expectData(primary.data())
		})
	}
}

func TestNoPartialSyncAfterACrash(t *testing.T) {
	t.Parallel()
	t.Run("the primary lost writes, and made as many others", func(t *testing.T) {
		files := inFolder(t) + withDump
		primary, replica, link := pair(t, files, "")
		primary.ok("SET a 1", "SAVE", "SELECT 1", "SET lost 1")
		replica.catchUp(primary)
		primary.shutDown("NOSAVE")
		primary = start(t, files)
		primary.ok("SET made 1")
		link.aim(primary.addr)
		primary.expectCopies(replica)
		primary.expectSyncs(1, 0)
	})
	t.Run("a command was added to the replica's log", func(t *testing.T) {
		dir := t.TempDir()
		primary, replica, link := pair(t, "", withLog+"--dir "+dir)
		primary.ok("SET a 1")
		replica.catchUp(primary)
		replica.shutDown()
		incrs, _ := filepath.Glob(dir + "/appendonlydir/*.incr.aof")
		log, err := os.ReadFile(incrs[len(incrs)-1])
		if err == nil {
			err = os.WriteFile(incrs[len(incrs)-1], append(log, stream("SET added 1")...), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		primary.expectCopies(start(t, withLog+replicaOf(link.addr)+"--dir "+dir))
		primary.expectSyncs(2, 0)
	})
}

func TestReplicaOfIsRewrittenIntoTheSettings(t *testing.T) {
	t.Parallel()
	path, primary := filepath.Join(t.TempDir(), "redis.conf"), start(t, "")
	if err := os.WriteFile(path, []byte("save \"\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	replica := startFrom(t, path)
	replica.ok("REPLICAOF "+hostPort(primary.addr), "CONFIG REWRITE")
	startFrom(t, path).catchUp(primary)
	replica.ok("REPLICAOF NO ONE", "CONFIG REWRITE")
	startFrom(t, path).ok("SET a 1")
}

func startFrom(t *testing.T, path string) *server {
	cfg := config.New()
	if err := cfg.LoadArgs([]string{path, "--bind", "127.0.0.1", "--dir", t.TempDir()}, nil); err != nil {
		t.Fatal(err)
	}
	n, err := node.Start(node.Options{Config: cfg, FreePort: true, Loops: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return attach(t, n)
}

// While its log is being closed, a server's data may move on without its offset.
func TestStoppingServerGivesNoDump(t *testing.T) {
	t.Parallel()
	files, closing, closed := disktest.New(), make(chan struct{}), make(chan struct{})
	primary := startWith(t, node.Options{Disk: files}, "--dir / --appendonly yes")
	defer close(closed)
	arrive := sync.OnceFunc(func() { close(closing) })
	late := primary.another()
	late.ok("SET a 1")
	files.Inject(func(op disktest.Op) error {
		if op.Kind == disktest.Truncate { // of the log's zeroed space
			arrive()
			<-closed
		}
		return nil
	})
	primary.send("SHUTDOWN NOW")
	<-closing
	late.send("PSYNC ? -1")
	if rest, _ := io.ReadAll(late.Conn.Reader); strings.Contains(string(rest), "FULLRESYNC") {
		t.Errorf("it answers %.80q", rest)
	}
}
