package persist_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/disk/disktest"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// story is a server's life, as commands. It starts beside a dump in which n is 1. Every
// INCR adds to n, and a step with a "!" promises, if it succeeds, that n is durable.
type story struct {
	name, flags string
	steps       []string
}

var stories = []story{
	{"first start and saving", logOn, []string{"!INCR n", "SAVE", "!INCR n", "BGSAVE", "!INCR n", "SHUTDOWN"}},
	{"rewriting", logOn, []string{"!INCR n", "BGREWRITEAOF", "!INCR n", "!INCR n", "settle", "!INCR n", "SHUTDOWN NOSAVE"}},
	{"saving without a log", logOff, []string{"INCR n", "!SAVE", "INCR n", "!SAVE"}},
	{"switching the log", logOff, []string{
		"INCR n", "CONFIG SET appendonly yes", "INCR n", "settle", "!WAITAOF 1 0 1", "CONFIG SET appendonly no", "INCR n", "!SAVE",
		"INCR n", "CONFIG SET appendonly yes", "settle", "INCR n", "!WAITAOF 1 0 1",
	}},
	{"restarting from a later dump", logOn, []string{"!INCR n", "CONFIG SET appendonly no", "INCR n", "!SAVE", "restart", "!INCR n", "restart", "!INCR n"}},
}

func folderWithDump(t *testing.T) *disktest.FS {
	fsys := disktest.New()
	s := start(t, fsys, logOff)
	s.ok("SET n 1")
	s.shutDown()
	return powerCut(fsys)
}

// play goes on through errors. It returns the server if that is still running.
func (y story) play(t *testing.T, fsys *disktest.FS, promised *atomic.Int64) *server {
	promised.Store(1)
	s, _ := tryStart(t, fsys, y.flags)
	n := int64(1)
	for _, step := range y.steps {
		line, promises := strings.CutPrefix(step, "!")
		switch {
		case s == nil:
			return nil
		case line == "settle":
			s.settle()
			continue
		case line == "restart":
			s.halt()
			n = promised.Load()
			s, _ = tryStart(t, fsys, y.flags)
			continue
		}
		reply, err := s.Conn.Do(strings.Fields(line)...)
		if err != nil { // only SHUTDOWN goes unanswered
			<-s.node.Done()
			return nil
		}
		if text := reply.String(); strings.HasPrefix(text, "(error)") || strings.HasPrefix(text, "[(integer) 0") {
			s.Client = s.connect()
			continue
		}
		if n = max(n, reply.Int); promises {
			promised.Store(n)
		}
	}
	return s
}

// expectKept checks that a folder opens with the log on, and that with the log off it
// either opens or names the way out. Any goroutine may call it.
func expectKept(t *testing.T, what string, fsys *disktest.FS, promised int64) {
	t.Helper()
	for _, flags := range []string{logOff, logOn} {
		switch got, err := loadCounter(options(t, fsys, flags)); {
		case err != nil && (flags == logOn || !strings.Contains(err.Error(), "appendonly is no")):
			t.Errorf("%s, with %q: %v", what, flags, err)
		case err == nil && got < promised:
			t.Errorf("%s, with %q: n is %d, but %d was promised", what, flags, got, promised)
		}
	}
}

// loadCounter leaves nothing for the test's end, since there are thousands of calls.
func loadCounter(options node.Options) (int64, error) {
	n, err := node.Start(options)
	if err != nil {
		return 0, err
	}
	defer (&server{node: n}).halt()
	conn, err := client.Dial(n.Addrs()[0].String())
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	reply, err := conn.Do("GET", "n")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(reply.Text, 10, 64)
}

func TestCrashBeforeEveryChange(t *testing.T) {
	for _, y := range stories {
		t.Run(y.name, func(t *testing.T) {
			t.Parallel()
			var promised atomic.Int64
			fsys, losses := folderWithDump(t), disktest.Losses()
			fsys.Inject(func(op disktest.Op) error {
				n := promised.Load()
				for _, loss := range slices.Compact([]disktest.Loss{disktest.LoseAll, losses[op.Number%len(losses)]}) {
					expectKept(t, fmt.Sprintf("losing %s before %v", loss, op), fsys.Restart(loss, uint64(op.Number)), n)
				}
				return nil
			})
			if s := y.play(t, fsys, &promised); s != nil {
				s.halt()
			}
			if promised.Load() < 3 {
				t.Fatalf("the story promised only %d", promised.Load())
			}
			expectKept(t, "at the end", powerCut(fsys), promised.Load())
		})
	}
}

func TestFailureOfEveryChange(t *testing.T) {
	for _, y := range stories {
		t.Run(y.name, func(t *testing.T) {
			t.Parallel()
			initial := folderWithDump(t)
			for number, reached := 1, true; reached && !t.Failed(); number++ {
				// A subtest, so that each server's memory goes with it.
				t.Run(strconv.Itoa(number), func(t *testing.T) {
					var promised atomic.Int64
					fsys := powerCut(initial)
					fsys.FailAt(number, syscall.EIO)
					s := y.play(t, fsys, &promised)
					reached = fsys.Ops() >= number
					expectKept(t, "after the failure", powerCut(fsys), promised.Load())
					if s != nil {
						fsys.Inject(nil)
						n := s.recover()
						s.halt()
						expectKept(t, "after recovery", powerCut(fsys), n)
					}
				})
			}
		})
	}
}

// recover waits until a write can be made and saved, and returns n.
func (s *server) recover() (n int64) {
	s.t.Helper()
	client.Eventually(s.t, "writes to work again", func() bool {
		s.node.Advance(6 * time.Second)
		c := s.connect()
		defer c.Conn.Close()
		n = c.Do("INCR", "n").Int
		return n > 0 && c.Do("SAVE").Text == "OK"
	})
	return n
}

func TestFullDisk(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	s.ok("SET n 1")
	s.ok("SAVE")
	dump := fsys.Files()[dumpPath]
	fsys.SetCapacity(fsys.UsedBytes())

	acknowledged, filler := 0, strings.Repeat("x", 32<<10)
	for writer := s.connect(); ; acknowledged++ {
		if reply := writer.Do("RPUSH", "list", filler); reply.Int == 0 {
			expectMentions(t, reply.Text, "MISCONF", "no space left")
			break
		}
	}
	s.refuses("SET n 2", "MISCONF Errors writing to the AOF file", "no space left")
	s.refuses("PING", "MISCONF")
	s.expectInfo("aof_last_write_status", "err")
	s.Expect(`"1"`, "GET", "n")
	s.refuses("SAVE", "no space left")
	s.refuses("SHUTDOWN", "Errors trying to SHUTDOWN")
	if !bytes.Equal(fsys.Files()[dumpPath], dump) {
		t.Error("the dump has changed")
	}
	stillFull := powerCut(fsys)
	stillFull.SetCapacity(stillFull.UsedBytes())
	if kept := start(t, stillFull, logOn).Do("LLEN", "list").Int; kept < int64(acknowledged) {
		t.Errorf("%d writes were kept of %d", kept, acknowledged)
	}

	fsys.SetCapacity(-1)
	s.await("aof_last_write_status", "ok")
	s.ok("SET n 3")
	expectLoads(t, fsys, logOn, 3)
}

func TestSwitchingOffAFailingLogLetsWritesIn(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	breakFiles(fsys, "incr", syscall.EIO)
	expectMentions(t, s.connect().Do("SET", "n", "1").Text, "MISCONF", "input/output error")
	s.ok("CONFIG SET appendonly no")
	s.ok("SET n 2")
	s.ok("SAVE")
	for _, flags := range []string{logOn, logOff} {
		start(t, fsys.Restart(disktest.LoseNothing, 0), flags).Expect(`"2"`, "GET", "n")
	}
	// A power cut changes the end of the log, which could not be synced.
	expectRefusal(t, powerCut(fsys), logOn, "move /appendonlydir away")
}

func TestReadOnlyFolderNamesTheWaysOut(t *testing.T) {
	fsys := folderWithDump(t)
	breakFiles(fsys, "/", syscall.EROFS)
	expectRefusal(t, fsys, logOn, "read-only file system", "--appendonly no")
	start(t, fsys, logOff).Expect(`"1"`, "GET", "n")
}

func TestLogThatCannotStartRefusesWrites(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOff)
	breakFiles(fsys, "base", syscall.ENOSPC)
	switchOn := func() {
		s.ok("CONFIG SET appendonly yes")
		s.settle()
		s.refuses("SET n 9", "MISCONF", "cannot start the log", "no space left")
		s.expectInfo("aof_last_write_status", "err")
	}
	switchOn()
	s.ok("CONFIG SET appendonly no")
	s.ok("SET n 1")
	switchOn()
	fsys.Inject(nil)
	s.node.Advance(5 * time.Second)
	s.await("aof_last_bgrewrite_status", "ok")
	s.Expect("(integer) 2", "INCR", "n")
	expectLoads(t, fsys, logOn, 2)
}

func TestFailedSaveRefusesWrites(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOff)
	s.ok("SET n 1")
	breakFiles(fsys, "dump", syscall.EACCES)
	s.Expect("Background saving started", "BGSAVE")
	s.await("rdb_last_bgsave_status", "err")
	s.refuses("SET n 2", "MISCONF Redis is configured to save RDB snapshots", "permission denied")
	s.ok("CONFIG SET stop-writes-on-bgsave-error no")
	s.ok("SET n 2")
	s.ok("CONFIG SET stop-writes-on-bgsave-error yes")
	s.refuses("PING", "MISCONF")

	s.node.Advance(5 * time.Second)
	s.await("rdb_saves_consecutive_failures", "2")
	fsys.Inject(nil)
	s.node.Advance(5 * time.Second)
	s.await("rdb_last_bgsave_status", "ok")
	s.expectInfo("rdb_saves", "3", "rdb_saves_consecutive_failures", "0")
	s.ok("SET n 3")
	expectLoads(t, fsys, logOff, 2)
}

func TestFailedRewritesBackOff(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, "--auto-aof-rewrite-min-size 1kb")
	breakFiles(fsys, "base", syscall.EIO)
	s.Expect("OK", "SET", "filler", strings.Repeat("x", 2000))
	for failures, delay := range []time.Duration{0, 5 * time.Second, 10 * time.Second} {
		s.node.Advance(delay)
		s.await("aof_rewrites_consecutive_failures", fmt.Sprint(failures+1))
	}
	s.ok("SET n 1")
	s.expectInfo("aof_last_bgrewrite_status", "err", "aof_last_write_status", "ok", "aof_rewrites", "3")
	expectLoads(t, fsys, logOn, 1)
	fsys.Inject(nil)
	s.node.Advance(20 * time.Second)
	s.await("aof_last_bgrewrite_status", "ok")
	expectLoads(t, fsys, logOn, 1)
}
