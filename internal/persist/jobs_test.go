package persist_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestSaveRules(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOff+" --save 900 1 60 3")
	s.ok("MSET n 1 other 1")
	s.node.Advance(time.Minute)
	s.expectInfo("rdb_changes_since_last_save", "2", "rdb_saves", "0")
	s.ok("SET n 2")
	s.await("rdb_changes_since_last_save", "0")
	s.Expect(fmt.Sprint("(integer) ", s.node.Now().Unix()), "LASTSAVE")
	expectLoads(t, fsys, logOff, 2)
	s.ok("SET n 3")
	s.node.Advance(15 * time.Minute)
	s.await("rdb_changes_since_last_save", "0")
	s.expectInfo("rdb_saves", "2")
	expectLoads(t, fsys, logOff, 3)
}

func TestSaveCountsPipelinedWrites(t *testing.T) {
	s := start(t, disktest.New(), logOff)
	for range 50 {
		if _, err := s.Conn.Pipeline([][]string{{"INCR", "n"}, {"SAVE"}}); err != nil {
			t.Fatal(err)
		}
		s.expectInfo("rdb_changes_since_last_save", "0")
	}
}

func TestOneSnapshotAtATime(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	s.ok("SET n 1")
	_, resume := stall(t, fsys, "dump")
	s.Expect("Background saving started", "BGSAVE")
	s.ok("SET n 2")
	s.refuses("BGSAVE", "Background save already in progress")
	s.refuses("SAVE", "Background save already in progress")
	s.Expect("Background append only file rewriting scheduled", "BGREWRITEAOF")
	s.expectInfo("rdb_bgsave_in_progress", "1", "aof_rewrite_scheduled", "1", "current_save_keys_total", "1")
	reached, resumeRewrite := stall(t, fsys, "base")
	resume()
	<-reached
	expectLoads(t, without(fsys, logFolder), logOff, 1)
	s.expectInfo("aof_rewrite_in_progress", "1", "rdb_changes_since_last_save", "1")
	s.refuses("BGREWRITEAOF", "already in progress")
	s.refuses("BGSAVE", "Another child process is active")
	s.Expect("Background saving scheduled", "BGSAVE", "SCHEDULE")
	resumeRewrite()
	s.await("rdb_changes_since_last_save", "0")
	expectLoads(t, without(fsys, logFolder), logOff, 2)
}

func TestFlushAllEmptiesTheDump(t *testing.T) {
	fsys := folderWithDump(t)
	s := start(t, fsys, logOff)
	reader := s.connect()
	reader.Do("HELLO", "3")
	reader.Expect("OK", "CLIENT", "TRACKING", "ON")
	s.ok("FLUSHALL")
	expectLoads(t, fsys, logOff, 0)
	expectMentions(t, reader.Read().String(), "invalidate")
}

func TestWaitAOFSyncs(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	s.ok("CONFIG SET appendfsync no")
	s.ok("SET n 1")
	expectLoads(t, fsys, logOn, 0)
	s.Expect("[(integer) 1, (integer) 0]", "WAITAOF", "1", "0", "0")
	expectLoads(t, fsys, logOn, 1)
	s.ok("CONFIG SET appendfsync always")
	s.ok("SET n 2")
	expectLoads(t, fsys, logOn, 2)
}

const library = "#!lua name=lib\nredis.register_function('one', function() return 1 end)"

func TestReloading(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	s.ok("SET n 1")
	s.Do("FUNCTION", "LOAD", library)
	s.refuses("DEBUG RELOAD NOSAVE", "Error trying to load the RDB dump")
	s.ok("DEBUG RELOAD")
	s.expectInfo("rdb_last_load_keys_loaded", "1")
	s.ok("SET n 2")
	s.ok("DEBUG LOADAOF")
	s.Expect("(integer) 3", "INCR", "n")
	expectLoads(t, fsys, logOn, 3)
	s.ok("DEBUG RELOAD NOSAVE")
	s.Expect("(integer) 2", "INCR", "n")
	s.Expect("(integer) 1", "FCALL", "one", "0")
	expectLoads(t, fsys, logOn, 2)
	fsys.Put(dumpPath, folderWithDump(t).Files()[dumpPath])
	s.ok("DEBUG RELOAD NOSAVE")
	s.Expect("(integer) 2", "INCR", "n")
	expectLoads(t, fsys, logOn, 2)
	fsys.Put(dumpPath, []byte("REDIS0011 and then nonsense"))
	s.refuses("DEBUG RELOAD NOSAVE", "Error trying to load the RDB dump")
	s.Expect(`"2"`, "GET", "n")
}

func TestLoadingTheLogWhileItIsOff(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, pureCache)
	s.refuses("DEBUG LOADAOF", "Error trying to load the AOF files")
	s.ok("SET n 1")
	s.Do("BGREWRITEAOF")
	s.settle()
	s.ok("SET n 2")
	s.ok("DEBUG LOADAOF")
	s.Expect(`"1"`, "GET", "n")
	s.expectInfo("aof_enabled", "0")
}

func TestShutdownNeedsItsSave(t *testing.T) {
	fsys := folderWithDump(t)
	s := start(t, fsys, logOff)
	s.ok("SET n 2")
	breakFiles(fsys, "dump", syscall.EIO)
	s.refuses("SHUTDOWN", "Errors trying to SHUTDOWN")
	s.ok("SET n 3")
	s.shutDown("FORCE")
	expectLoads(t, fsys, logOff, 1)

	fsys = powerCut(fsys)
	s = start(t, fsys, pureCache)
	s.ok("SET n 4")
	s.shutDown("SAVE")
	expectLoads(t, fsys, pureCache, 4)
}

func TestShutdownFinishesANewLog(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, pureCache)
	s.ok("SET n 1")
	breakFiles(fsys, "base", syscall.EIO)
	s.ok("CONFIG SET appendonly yes")
	s.refuses("SHUTDOWN", "Errors trying to SHUTDOWN")
	s.refuses("SHUTDOWN NOSAVE", "Errors trying to SHUTDOWN")
	fsys.Inject(nil)
	s.shutDown("NOSAVE")
	expectLoads(t, fsys, logOn, 1)
}

func TestNoWriteIsAcknowledgedAfterTheLastCut(t *testing.T) {
	fsys := folderWithDump(t)
	s := start(t, fsys, logOff)
	reached, resume := stall(t, fsys, "dump")
	s.connect().Send("SHUTDOWN")
	<-reached
	writer := s.connect()
	writer.Send("INCR", "n")
	s.await("blocked_clients", "2")
	s.ok("CLIENT UNPAUSE")
	s.await("rdb_changes_since_last_save", "1")
	resume()
	if reply, err := writer.Conn.Read(); err == nil {
		t.Errorf("the write got %s", reply)
	}
	<-s.node.Done()
	expectLoads(t, fsys, logOff, 1)
}

func TestHalfAScriptReachesNoFile(t *testing.T) {
	fsys := folderWithDump(t)
	s := start(t, fsys, "--busy-reply-threshold 1")
	s.connect().Send("EVAL", "redis.call('INCR', 'n') while true do end", "0")
	client.Eventually(t, "BUSY", func() bool { return strings.HasPrefix(s.Do("PING").Text, "BUSY") })
	var signalled sync.WaitGroup
	signalled.Go(s.node.Close) // its save waits for the script
	s.shutDown("NOSAVE")
	signalled.Wait()
	fsys = fsys.Restart(disktest.LoseNothing, 0)
	start(t, fsys, logOn).Expect(`"1"`, "GET", "n")
	expectLoads(t, without(fsys, logFolder), logOff, 1)
}

func TestAdministrationUnderLoad(t *testing.T) {
	lines := []string{
		"SAVE", "BGSAVE", "BGSAVE SCHEDULE", "BGREWRITEAOF", "DEBUG RELOAD", "INFO", "WAITAOF 0 1 1",
		"CONFIG SET appendonly no", "CONFIG SET appendonly yes", "CONFIG SET appendfsync everysec", "CONFIG SET appendfsync always",
	}
	const rounds, writers = 60, 2
	for seed := range uint64(3) {
		fsys := disktest.New()
		s := start(t, fsys, logOn)
		var clients sync.WaitGroup
		for i := range uint64(2 * writers) {
			conn, random := s.connect().Conn, rand.New(rand.NewPCG(seed, i))
			clients.Go(func() {
				for range rounds {
					line := lines[random.IntN(len(lines))]
					if i < writers {
						line = "INCR n"
					}
					if reply, err := conn.Do(strings.Fields(line)...); err != nil || i < writers && reply.Int == 0 {
						t.Errorf("%s: %s, %v", line, reply, err)
						return
					}
				}
			})
		}
		clients.Wait()
		s.ok("CONFIG SET appendonly yes")
		s.Expect("[(integer) 1, (integer) 0]", "WAITAOF", "1", "0", "0")
		s.Do("INCR", "n")
		s.Expect("[(integer) 1, (integer) 0]", "WAITAOF", "1", "0", "0")
		expectLoads(t, fsys, logOn, rounds*writers+1)
		s.shutDown()
		expectLoads(t, fsys, logOff, rounds*writers+1)
	}
}

func TestSavingAfterTheLogIsTakenAway(t *testing.T) {
	dir := t.TempDir()
	s := start(t, disk.OS{}, "--dir "+dir)
	s.ok("SET n 1")
	if err := os.RemoveAll(dir + logFolder); err != nil {
		t.Fatal(err)
	}
	s.shutDown()
	start(t, disk.OS{}, "--dir "+dir).Expect(`"1"`, "GET", "n")
}

// slowDisk holds up the reading of a dump after its first megabyte.
type slowDisk struct {
	disk.FS
	resumed chan struct{}
}

type slowFile struct {
	disk.File
	first   io.Reader
	resumed chan struct{}
}

func (d slowDisk) Open(path string) (disk.File, error) {
	f, err := d.FS.Open(path)
	if err != nil {
		return nil, err
	}
	return slowFile{f, io.LimitReader(f, 1<<20), d.resumed}, nil
}

func (f slowFile) Read(p []byte) (int, error) {
	if n, _ := f.first.Read(p); n > 0 {
		return n, nil
	}
	<-f.resumed
	return f.File.Read(p)
}

func TestLoading(t *testing.T) {
	full := disktest.New()
	s := start(t, full, logOff+" --rdbcompression no")
	s.ok("DEBUG POPULATE 2000 key 1000")
	s.shutDown()
	for _, stop := range []bool{false, true} {
		fsys := powerCut(full)
		slow := slowDisk{fsys, make(chan struct{})}
		n, err := node.Listen(options(t, slow, logOn))
		if err != nil {
			t.Fatal(err)
		}
		s := attach(t, n)
		resume := sync.OnceFunc(func() { close(slow.resumed) })
		t.Cleanup(resume)
		s.refuses("GET n", "LOADING")
		s.await("loading_loaded_bytes", fmt.Sprint(1<<20))
		s.expectInfo("loading", "1", "loading_total_bytes", fmt.Sprint(len(fsys.Files()[dumpPath])))
		s.refuses("CONFIG SET dbfilename other.rdb", "being loaded")
		if stop {
			s.Send("SHUTDOWN", "SAVE")
			_, _ = s.Conn.Read() // until it closes
			resume()
			if <-n.Done(); n.Err() != nil || fsys.Ops() != 0 {
				t.Errorf("it stopped with %v, after %d changes", n.Err(), fsys.Ops())
			}
			continue
		}
		resume()
		<-n.Ready()
		s.Expect("(integer) 2000", "DBSIZE")
		s.expectInfo("loading", "0", "rdb_last_load_keys_loaded", "2000")
	}
}
