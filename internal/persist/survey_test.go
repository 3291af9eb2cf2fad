package persist_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/disk/disktest"
)

func TestLogStartsFromALoneDump(t *testing.T) {
	fsys := folderWithDump(t)
	fsys.Put("/temp-dump.rdb", []byte("left by a crash"))
	start(t, fsys, logOn)
	expectLoads(t, without(powerCut(fsys), dumpPath), logOn, 1)
	expectLoads(t, fsys, logOff, 1)
	if _, left := fsys.Files()["/temp-dump.rdb"]; left {
		t.Error("the temporary file is still there")
	}
}

func TestLogOffBesideLaterWrites(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	expectLoads(t, fsys, pureCache, 0)
	s.ok("SET n 1")
	expectRefusal(t, powerCut(fsys), pureCache, "appendonly is no")
	s.ok("SAVE")
	expectLoads(t, fsys, logOff, 1)
	s.Do("BGREWRITEAOF")
	s.settle()
	expectLoads(t, fsys, logOff, 1)
	s.ok("SET n 2")
	s.halt()
	expectRefusal(t, fsys, logOff, dumpPath, "/appendonlydir", "--appendonly yes", "move /appendonlydir away")

	// The two ways out.
	expectLoads(t, without(fsys, logFolder), logOff, 1)
	s = start(t, fsys, "--appendonly yes")
	s.ok("CONFIG SET appendonly no")
	s.ok("SAVE")
	expectLoads(t, fsys, logOff, 2)
}

func TestCleanStopSuitsEitherSetting(t *testing.T) {
	fsys := disktest.New()
	for n, flags := range []string{logOn, logOff, logOn, logOn, logOff, logOff, logOn} {
		s := start(t, fsys, flags)
		if got := s.Do("INCR", "n").Int; got != int64(n+1) {
			t.Fatalf("run %d counted %d", n+1, got)
		}
		s.shutDown()
		fsys = without(fsys, "/nothing") // as a copy of the folder
	}
}

func TestWritesAfterTheLogIsSwitchedOff(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	s.ok("SET n 1")
	s.ok("SAVE")
	older := fsys.Files()[dumpPath]
	s.ok("SET n 2")
	s.ok("CONFIG SET appendonly no")
	s.ok("SET n 3")
	expectLoads(t, fsys, logOn, 2)
	expectRefusal(t, powerCut(fsys), logOff, "appendonly is no")
	s.ok("SAVE")
	expectLoads(t, fsys, logOn, 3)
	expectLoads(t, fsys, logOff, 3)
	s.halt()
	fsys.Put(dumpPath, older)
	expectRefusal(t, fsys, logOn, "is not the dump that Quoit left")
}

func TestFirstLogThatHasLostItsManifest(t *testing.T) {
	fsys := disktest.New()
	start(t, fsys, logOn).ok("SET n 1")
	fsys = without(powerCut(fsys), logFolder+"appendonly.aof.manifest")
	// Without a ledger, it is a folder of Redis's.
	for _, fsys := range []*disktest.FS{fsys, without(fsys, ledgerPath)} {
		for _, flags := range []string{logOn, logOff} {
			expectRefusal(t, fsys, flags, "appendonly.aof.manifest is missing")
		}
	}
}

func TestRestoredBackup(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	s.ok("SET n 1")
	s.ok("SAVE")
	backup := fsys.Files()[dumpPath]
	s.ok("SET n 2")
	s.ok("SAVE")
	s.ok("SET n 3")
	crashed := powerCut(fsys)
	s.shutDown()
	for _, fsys := range []*disktest.FS{fsys, crashed} {
		fsys.Put(dumpPath, backup)
		for _, flags := range []string{logOn, logOff, pureCache} {
			expectRefusal(t, fsys, flags, "move /appendonlydir away", "move /dump.rdb away")
		}
		expectLoads(t, without(fsys, logFolder), logOn, 1)
		expectLoads(t, without(fsys, dumpPath), logOn, 3)
	}
}

// Its bytes are those of the last save, so only its time gives it away.
func TestRestoredCopyOfTheLastDump(t *testing.T) {
	dir, copied := t.TempDir(), t.TempDir()
	s := start(t, disk.OS{}, "--dir "+dir)
	s.ok("SET n 1")
	s.ok("SAVE")
	s.ok("SET n 2")
	s.Do("BGREWRITEAOF")
	s.settle()
	s.halt()
	later := time.Now().Add(time.Minute)
	err := errors.Join(os.CopyFS(copied, os.DirFS(dir)), os.Chtimes(dir+dumpPath, later, later),
		os.Chtimes(copied+logFolder+"appendonly.aof.manifest", later, later))
	if err != nil {
		t.Fatal(err)
	}
	start(t, disk.OS{}, "--dir "+copied).Expect(`"2"`, "GET", "n")
	_, err = tryStart(t, disk.OS{}, "--dir "+dir)
	expectMentions(t, fmt.Sprint(err), "is not the dump that Quoit left")
}

func TestBackupRestoredWhileRunningIsKept(t *testing.T) {
	fsys, backup := disktest.New(), folderWithDump(t).Files()[dumpPath]
	s := start(t, fsys, logOn)
	s.ok("SET n 2")
	fsys.Put(dumpPath, backup)
	s.shutDown()
	if !bytes.Equal(fsys.Files()[pathWith(t, fsys, ".found-")], backup) {
		t.Error("the copy differs")
	}
	expectLoads(t, fsys, logOn, 2)
}

func TestDamagedLedgerVouchesForNothing(t *testing.T) {
	fsys := disktest.New()
	s := start(t, fsys, logOn)
	s.ok("SET n 1")
	s.shutDown()
	fsys.Put(ledgerPath, bytes.Replace(fsys.Files()[ledgerPath], []byte("Closed"), []byte("closed"), 1))
	expectRefusal(t, fsys, logOn, "move /dump.rdb away")
	expectLoads(t, without(fsys, dumpPath), logOn, 1)
}

func TestDamagedFiles(t *testing.T) {
	fsys := folderWithDump(t)
	dump := fsys.Files()[dumpPath]
	fsys.Put(dumpPath, dump[:len(dump)-12])
	expectRefusal(t, fsys, logOn, "cannot load /dump.rdb")

	fsys = disktest.New()
	s := start(t, fsys, logOn)
	s.ok("SET n 1")
	s.ok("SET n 2")
	s.halt()
	path := pathWith(t, fsys, "incr")
	sound := fsys.Files()[path]
	fsys.Put(path, bytes.Replace(sound, []byte("$3\r\nSET"), []byte("$?\r\nSET"), 1))
	expectRefusal(t, fsys, logOn, path, "offset", "quoit check")

	const torn = "*3\r\n$3\r\nSET\r\n$1\r\nn"
	fsys.Put(path, append(sound, torn...))
	expectRefusal(t, fsys, "--aof-load-truncated no", path)
	start(t, fsys, logOn).Expect(`"2"`, "GET", "n")
	if !slices.ContainsFunc(slices.Collect(maps.Values(fsys.Files())), func(data []byte) bool { return string(data) == torn }) {
		t.Error("no copy of the tail was kept")
	}
}

func TestServersThatShareAFolder(t *testing.T) {
	dir := "--dir " + t.TempDir() + " "
	first := start(t, disk.OS{}, dir)
	first.ok("SET n 1")
	first.ok("SAVE")
	first.ok("SET n 2")
	for flags, file := range map[string]string{logOn: "dump.rdb", logOff: "dump.rdb", "--dbfilename b.rdb": "appendonly.aof.manifest"} {
		if _, err := tryStart(t, disk.OS{}, dir+flags); err == nil {
			t.Errorf("a second server started with %q", flags)
		} else {
			expectMentions(t, err.Error(), file, "another server")
		}
	}

	cache := start(t, disk.OS{}, dir+pureCache)
	cache.Expect(`"1"`, "GET", "n")
	cache.refuses("SAVE", "another server")
	cache.refuses("CONFIG SET appendonly yes", "a log of other data")

	others := []string{"--dbfilename b.rdb --appendfilename b.aof", "--dbfilename c.rdb --appendonly no"}
	for _, flags := range others {
		s := start(t, disk.OS{}, dir+flags)
		s.Expect("(integer) 7", "INCRBY", "n", "7")
		s.shutDown()
	}
	first.halt()
	for _, flags := range others {
		start(t, disk.OS{}, dir+flags).Expect(`"7"`, "GET", "n")
	}
	start(t, disk.OS{}, dir).Expect(`"2"`, "GET", "n")
}

func TestPureCacheTouchesNoFile(t *testing.T) {
	fsys := folderWithDump(t)
	s := start(t, fsys, pureCache)
	s.Expect("(integer) 2", "INCR", "n")
	s.ok("FLUSHALL")
	s.shutDown()
	if fsys.Ops() != 0 {
		t.Errorf("it made %d changes", fsys.Ops())
	}
}

func TestChangingTheFilesNames(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	s := start(t, disk.OS{}, "--dir "+dir)
	s.ok("SET n 1")
	s.ok("SAVE")
	s.ok("CONFIG SET dbfilename b.rdb")
	s.ok("SAVE")
	s.ok("SET n 2")
	s.refuses("CONFIG SET dir "+other, "appendonly")
	s.ok("CONFIG SET appendonly no dir " + other)
	s.ok("SET n 3")
	s.ok("CONFIG SET appendonly yes")
	s.Expect("[(integer) 1, (integer) 0]", "WAITAOF", "1", "0", "0")
	s.halt()
	for flags, want := range map[string]int{dir: 2, dir + " --dbfilename b.rdb": 2, other + " --dbfilename b.rdb": 3} {
		s := start(t, disk.OS{}, "--dir "+flags)
		if got := s.counter(); got != want {
			t.Errorf("%s: n is %d, want %d", flags, got, want)
		}
		s.halt()
	}
}
