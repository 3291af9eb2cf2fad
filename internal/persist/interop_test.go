//go:build interop

package persist_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// runRedis runs commands on a Redis in a folder, and stops it without another save.
func runRedis(t *testing.T, dir, appendOnly string, lines ...string) {
	t.Helper()
	redis := peer.StartIn(t, peer.Redis, dir, "--appendonly", appendOnly, "--appendfsync", "always")
	c := client.Connect(t, redis.Addr)
	for _, line := range lines {
		if line == "next second" {
			// A dump gives its time in seconds, and a file's clock is coarser than ours.
			later := time.Now().Truncate(time.Second).Add(1050 * time.Millisecond)
			client.Eventually(t, line, func() bool { return time.Now().After(later) })
		} else if reply := c.Do(strings.Fields(line)...).String(); strings.HasPrefix(reply, "(error)") {
			t.Fatalf("%s: %s", line, reply)
		}
	}
	if err := redis.Shutdown(); err != nil {
		t.Fatal(err)
	}
}

// expectOutcomes starts on a copy of the folder, with its times, for each of some flags.
// An outcome is the value of n, or a part of the refusal.
func expectOutcomes(t *testing.T, dir string, outcomes map[string]string) {
	t.Helper()
	for flags, want := range outcomes {
		copied := copyFolder(t, dir, func(modified time.Time) time.Time { return modified })
		s, err := tryStart(t, disk.OS{}, "--dir "+copied+" "+flags)
		if err != nil {
			if len(want) == 1 || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: %v, want %s", flags, err, want)
			}
			continue
		}
		if got := s.Do("GET", "n").Text; got != want {
			t.Errorf("%q: n is %s, want %s", flags, got, want)
		}
		s.halt()
	}
}

func copyFolder(t *testing.T, dir string, retime func(time.Time) time.Time) string {
	t.Helper()
	copied := t.TempDir()
	err := os.CopyFS(copied, os.DirFS(dir))
	if err == nil {
		err = filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
			if err != nil {
				return err
			}
			return os.Chtimes(copied+strings.TrimPrefix(path, dir), time.Time{}, retime(info.ModTime()))
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return copied
}

const statedOn = "--appendonly yes"

func TestRedisLeftALaterLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runRedis(t, dir, "yes", "SET n 1", "SAVE", "SET n 2")
	expectOutcomes(t, dir, map[string]string{logOn: "2", statedOn: "2", logOff: "appendonly is no"})
}

func TestRedisLeftAStaleLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runRedis(t, dir, "yes", "SET n 1", "CONFIG SET appendonly no", "next second", "SET n 2", "SAVE")
	expectOutcomes(t, dir, map[string]string{logOn: "2", statedOn: "1", logOff: "2"})
	for _, at := range []time.Time{time.Now().Add(48 * time.Hour), time.Unix(1, 0)} {
		copied := copyFolder(t, dir, func(time.Time) time.Time { return at })
		expectOutcomes(t, copied, map[string]string{logOn: "cannot tell", statedOn: "1", logOff: "cannot tell"})
	}

	// Once Quoit has saved there, times no longer matter.
	start(t, disk.OS{}, "--dir "+dir+" "+logOff).shutDown()
	copied := copyFolder(t, dir, func(time.Time) time.Time { return time.Unix(1, 0) })
	expectOutcomes(t, copied, map[string]string{logOn: "2", statedOn: "2", logOff: "2"})
}

func TestRedisRanInBetween(t *testing.T) {
	t.Parallel()
	for appendOnly, outcomes := range map[string]map[string]string{
		"yes": {logOn: "3", statedOn: "3", logOff: "appendonly is no"},
		"no":  {logOn: "is not the dump", statedOn: "is not the dump", logOff: "is not the dump"},
	} {
		dir := t.TempDir()
		s := start(t, disk.OS{}, "--dir "+dir)
		s.ok("SET n 1")
		s.shutDown()
		runRedis(t, dir, appendOnly, "INCR n", "SAVE", "INCR n")
		expectOutcomes(t, dir, outcomes)
	}
}

func TestWayBackToRedisAfterACrash(t *testing.T) {
	t.Parallel()
	running := t.TempDir()
	start(t, disk.OS{}, "--dir "+running).ok("SET n 1")
	dir := copyFolder(t, running, func(modified time.Time) time.Time { return modified }) // as kill -9 leaves it
	start(t, disk.OS{}, "--dir "+dir).shutDown("SAVE")
	for _, appendOnly := range []string{"yes", "no"} {
		redis := peer.StartIn(t, peer.Redis, dir, "--appendonly", appendOnly)
		client.Connect(t, redis.Addr).Expect(`"1"`, "GET", "n")
		if err := redis.Shutdown(); err != nil {
			t.Fatal(err)
		}
	}
}
