package process

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestSignalsSaveAsTheSettingsSay(t *testing.T) {
	s := newSite(t)
	for _, run := range []struct {
		signal syscall.Signal
		count  string
	}{{syscall.SIGTERM, "1"}, {syscall.SIGINT, "2"}, {syscall.SIGTERM, "2"}} {
		cmd := s.serve("--appendonly", "no", "--shutdown-on-sigint", "nosave")
		s.expectMentions(s.start(cmd), "Durability: snapshots only")
		s.connect().Expect("(integer) "+run.count, "INCR", "n")
		if err := cmd.Process.Signal(run.signal); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSignalDoesNotStopAServerThatCannotSave(t *testing.T) {
	s := newSite(t)
	cmd := s.serve()
	s.expectMentions(s.start(cmd), "Durability: every acknowledged write is on disk")
	if err := os.MkdirAll(s.path("temp-dump.rdb/in the way"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	c := s.connect()
	client.Eventually(t, "the save", func() bool { return strings.Contains(c.Do("INFO", "persistence").Text, "rdb_saves:1") })
	c.Expect("OK", "SET", "k", "v")
	c.Send("SHUTDOWN", "FORCE")
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestSecondServerInAFolderIsTurnedAway(t *testing.T) {
	s, second := newSite(t), newSite(t)
	s.start(s.serve("--pidfile", "pid"))
	second.expectExit(second.serve("--dir", s.dir, "--pidfile", "pid"), 1, "another server", "dump.rdb")
	if !s.exists("pid") {
		t.Error("the first server has lost its pid file")
	}
}

func TestFailedLoadEndsTheProcess(t *testing.T) {
	s := newSite(t)
	s.write("dump.rdb", "REDIS0011")
	s.expectExit(s.serve("--pidfile", "pid"), 1, "cannot load", "dump.rdb")
	s.expectExit(s.serve("--daemonize", "yes"), 1, "cannot load", "dump.rdb")
	if left, err := os.ReadDir(s.dir); len(left) != 1 {
		t.Errorf("the folder has %v, %v", left, err)
	}
}
