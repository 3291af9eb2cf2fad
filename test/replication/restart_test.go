package replication

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

const (
	syncedLog = "--dir / --appendonly yes "
	onlyDump  = "--dir / " + withDump
)

func governedOn(t *testing.T, files *disktest.FS, settings string) *server {
	t.Helper()
	return startWith(t, node.Options{Governed: true, Disk: files, Loops: 1}, settings)
}

func (s *server) rewriteLog() {
	s.t.Helper()
	s.Do("BGREWRITEAOF")
	s.awaitLog()
}

func (s *server) awaitLog() {
	s.t.Helper()
	client.Eventually(s.t, "the log's new base", func() bool {
		f := s.fields()
		return f["aof_rewrite_in_progress"] == "0" && f["aof_rewrite_scheduled"] == "0"
	})
}

// crash is the disk as a power cut would leave it, and the count that had been acknowledged.
type crash struct {
	files *disktest.FS
	acked int64
}

// Wherever a replica's power is cut, it knows just what it has, and keeps its name only if that
// is all that it acknowledged.
func TestCrashedReplicaKnowsItsPlace(t *testing.T) {
	t.Parallel()
	files, primary := disktest.New(), governed(t, "")
	replica := governedOn(t, files, syncedLog)
	var (
		mu      sync.Mutex
		crashes []crash
		acked   atomic.Int64
	)
	files.Inject(func(op disktest.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind == disktest.Sync {
			count, losses := acked.Load(), disktest.Losses()
			crashes = append(crashes, crash{files.Restart(losses[len(crashes)%len(losses)], uint64(len(crashes))), count})
		}
		return nil
	})
	type state struct {
		count int64
		id    string
	}
	states := map[duty.Position]state{{}: {}}
	note := func() { states[primary.report().Position] = state{acked.Load(), primary.info("master_replid")} }
	write := func() {
		for range 2 {
			acked.Store(primary.Do("INCR", "n").Int)
			note()
		}
	}
	primary.lead(1)
	replica.join(primary)
	note()
	primary.ok("SELECT 2")
	write()
	replica.rewriteLog()
	write()
	primary.lead(2, replica)
	note()
	replica.obey(following(primary, 2, primary.addr, true))
	write()
	for _, setting := range []string{"appendfsync no", "appendfsync always", "appendonly no", "appendonly yes"} {
		replica.ok("CONFIG SET " + setting)
		write()
		replica.awaitLog()
	}
	write()
	files.Inject(nil)

	mu.Lock()
	defer mu.Unlock()
	kept := 0
	for i, c := range crashes {
		s := governedOn(t, c.files, syncedLog)
		s.ok("SELECT 2")
		position, count := s.report().Position, s.Do("GET", "n").Text
		want, known := states[position]
		if !known || count != strings.TrimPrefix(fmt.Sprint(want.count), "0") || want.id != "" && want.id != s.info("master_replid") {
			t.Errorf("crash %d: at %+v it has %q in the history %s, want %+v", i, position, count, s.info("master_replid"), want)
		}
		if s.member() == replica.member() {
			if kept++; want.count < c.acked {
				t.Errorf("crash %d: it keeps its name with %d of %d writes", i, want.count, c.acked)
			}
		}
		s.node.Close()
	}
	if kept == 0 || kept == len(crashes) {
		t.Errorf("it kept its name in %d of %d crashes", kept, len(crashes))
	}
}

func TestCrashedMembersContinueTheirStream(t *testing.T) {
	t.Parallel()
	disks := []*disktest.FS{disktest.New(), disktest.New()}
	primary, replica := governedOn(t, disks[0], syncedLog), governedOn(t, disks[1], syncedLog)
	primary.lead(1)
	replica.join(primary)
	for epoch := uint64(2); epoch < 5; epoch++ {
		primary.ok("SELECT 2", fmt.Sprint("SET epoch ", epoch))
		for i, old := range []*server{primary, replica} {
			disks[i] = disks[i].Restart(disktest.LoseAll, 0)
			next := governedOn(t, disks[i], syncedLog)
			if next.expectPosition(old.report().Position); next.member() != old.member() {
				t.Fatalf("server %d has a new name in epoch %d", i, epoch)
			}
			old.node.Close()
			*old = *next
		}
		primary, replica, disks[0], disks[1] = replica, primary, disks[1], disks[0]
		primary.lead(epoch, replica)
		replica.obey(following(primary, epoch, primary.addr, true))
		primary.expectCopies(replica)
		primary.expectSyncs(0, 1)
	}
}

func TestPlainReplicaContinuesAfterACrash(t *testing.T) {
	t.Parallel()
	old, heir, _ := pair(t, "", "")
	files := disktest.New()
	replica := startWith(t, node.Options{Disk: files}, syncedLog+replicaOf(old.addr))
	old.ok("SET a 1")
	old.awaitAcks(2)
	heir.ok("REPLICAOF NO ONE", "SELECT 3", "SET b 1")
	replica.ok("REPLICAOF " + hostPort(heir.addr))
	heir.awaitAcks(1)
	files = files.Restart(disktest.LoseAll, 0)
	heir.ok("SET c 1") // with no SELECT in the stream
	heir.expectCopies(startWith(t, node.Options{Disk: files}, syncedLog+replicaOf(heir.addr)))
	heir.expectSyncs(0, 2)
}

// editLog changes the file that is being appended to.
func editLog(files *disktest.FS, edit func([]byte) []byte) {
	for path, data := range files.Files() {
		if strings.HasSuffix(path, ".incr.aof") {
			files.Put(path, edit(data))
		}
	}
}

func TestNameIsKeptOnlyWithProof(t *testing.T) {
	// A run ends with a command, or else in a power cut.
	type run struct{ settings, end string }
	const weakLog = "--dir / " + withLog
	beforeLastGroup := func(log []byte) []byte { return log[:bytes.LastIndex(log, []byte("#QG:"))] }
	for name, c := range map[string]struct {
		runs        []run
		edit        func([]byte) []byte
		kept, exact bool
	}{
		"crash":                    {runs: []run{{syncedLog, ""}}, kept: true, exact: true},
		"crash with a weak log":    {runs: []run{{weakLog, ""}}},
		"stop with a weak log":     {runs: []run{{weakLog, "NOSAVE"}}, kept: true, exact: true},
		"stop with a dump":         {runs: []run{{onlyDump, "SAVE"}}, kept: true, exact: true},
		"stop without saving":      {runs: []run{{onlyDump, "SAVE"}, {onlyDump, "NOSAVE"}}},
		"stop, then crash":         {runs: []run{{weakLog, "SAVE"}, {weakLog, ""}}},
		"stop, then synced crash":  {runs: []run{{onlyDump, "SAVE"}, {syncedLog, ""}}, kept: true, exact: true},
		"a run without the log":    {runs: []run{{syncedLog, "SAVE"}, {onlyDump, ""}}},
		"crash, and a shorter log": {runs: []run{{syncedLog, ""}}, edit: beforeLastGroup},
		"stop, and a shorter log":  {runs: []run{{weakLog, "NOSAVE"}}, edit: beforeLastGroup, exact: true},
		"crash, and an edited log": {runs: []run{{syncedLog, ""}}, edit: func(log []byte) []byte {
			return bytes.Replace(log, []byte(stream("SET a 1")), nil, 1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := disktest.New()
			var member duty.Incarnation
			var position duty.Position
			for i, r := range c.runs {
				s := governedOn(t, files, r.settings)
				if i > 0 && s.member() != member {
					t.Fatal("it has a new name too soon")
				}
				s.lead(uint64(i + 1))
				s.ok("SET a 1", "SET b 2")
				if member, position = s.member(), s.report().Position; r.end != "" {
					s.shutDown(r.end)
				}
				files = files.Restart(disktest.LoseAll, 0)
			}
			if c.edit != nil {
				editLog(files, c.edit)
			}
			s := governedOn(t, files, syncedLog)
			if got := s.report().Position; (s.member() == member) != c.kept || (got == position) != c.exact {
				t.Fatalf("it was %s at %+v, and is %s at %+v", member, position, s.member(), got)
			}
			// Whichever name that run has, the next has the same.
			s.awaitLog()
			s.lead(9)
			s.ok("SET c 3")
			if next := governedOn(t, files.Restart(disktest.LoseAll, 0), syncedLog); next.member() != s.member() {
				t.Errorf("it was %s, and is %s", s.member(), next.member())
			}
		})
	}
}

func TestLogStaysOnWhileItsOathCannotBeWithdrawn(t *testing.T) {
	t.Parallel()
	files := disktest.New()
	s := governedOn(t, files, syncedLog)
	s.lead(1)
	s.ok("SET a 1")
	files.Inject(func(disktest.Op) error { return syscall.EIO })
	s.ok("CONFIG SET appendonly no")
	s.send("SET b 1")
	if s.reads("MISCONF"); !s.report().DiskFailing {
		t.Error("the disk does not count as failing")
	}
}

func TestStalledDiskIsReported(t *testing.T) {
	for _, policy := range []string{"always", "everysec"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			files, stalled := disktest.New(), make(chan struct{})
			s, resume := governedOn(t, files, syncedLog+"--appendfsync "+policy), sync.OnceFunc(func() { close(stalled) })
			defer resume()
			files.Inject(func(op disktest.Op) error {
				if op.Kind == disktest.Sync {
					<-stalled
				}
				return nil
			})
			if s.lead(1); s.report().DiskFailing {
				t.Fatal("it is failing at once")
			}
			client.Eventually(t, "the stall to count", func() bool {
				s.node.Advance(time.Second)
				return s.report().DiskFailing
			})
			resume()
			client.Eventually(t, "the disk to recover", func() bool { r := s.report(); return !r.DiskFailing && r.Settled })
		})
	}
}
