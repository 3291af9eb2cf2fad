package aof

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quoitdb/quoit/internal/disk/disktest"
)

const firstIncr = "/log/a.1.incr.aof"

func failing(kind disktest.Kind, path string, err error) func(disktest.Op) error {
	return func(op disktest.Op) error {
		if op.Kind == kind && strings.HasSuffix(op.Path, path) {
			return err
		}
		return nil
	}
}

// stallSyncs makes syncs of a file wait until the returned function is called.
func stallSyncs(fsys *disktest.FS, path string) (proceed func()) {
	gate := make(chan struct{})
	fsys.Inject(func(op disktest.Op) error {
		if op.Kind == disktest.Sync && op.Path == path {
			<-gate
		}
		return nil
	})
	return func() {
		close(gate)
		synctest.Wait()
	}
}

func expect(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func survivors(t *testing.T, fsys *disktest.FS, loss disktest.Loss) int {
	t.Helper()
	l, err := load(layoutOn(fsys.Restart(loss, 0)))
	must(t, err)
	return l.count
}

func TestAlwaysSharesOneSyncAmongWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		proceed, before := stallSyncs(fsys, firstIncr), fsys.Ops()
		for range 10 {
			s.write(1)
		}
		expect(t, "released before the sync", s.released(), 0)
		proceed()
		expect(t, "released", s.released(), 10)
		expect(t, "writes and syncs", fsys.Ops()-before, 4)
	})
}

func TestEverySecondSyncsOffTheWritePath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{Policy: EverySecond})
		proceed := stallSyncs(fsys, firstIncr)
		s.write(1)
		s.write(2)
		expect(t, "released during a sync", s.released(), 3)
		if !s.writer.Status().Syncing {
			t.Error("the status shows no sync")
		}
		proceed()
		pass(syncInterval - time.Millisecond)
		expect(t, "synced within the second", s.synced(), 1)
		pass(time.Millisecond)
		expect(t, "kept after it", survivors(t, fsys, disktest.LoseAll), 3)
		before := fsys.Ops()
		pass(time.Minute)
		expect(t, "changes while idle", fsys.Ops()-before, 0)
	})
}

func TestSettingsChangeWhileRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{Policy: Never})
		s.write(2)
		pass(time.Minute)
		expect(t, "kept under no", survivors(t, fsys, disktest.LoseAll), 0)
		must(t, s.writer.WaitSynced(t.Context(), s.journal.Offset()))
		expect(t, "kept after WaitSynced", survivors(t, fsys, disktest.LoseAll), 2)

		s.writer.Configure(Settings{Policy: Always, PauseSyncs: true})
		s.write(1)
		expect(t, "released while paused", s.released(), 3)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := s.writer.WaitSynced(ctx, s.journal.Offset()); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("WaitSynced while paused: %v", err)
		}

		s.writer.Configure(Settings{Policy: Always, Timestamps: true})
		synctest.Wait()
		expect(t, "kept after the pause", survivors(t, fsys, disktest.LoseAll), 3)
		s.write(1)
		s.write(1)
		pass(time.Second)
		s.write(1)
		expect(t, "timestamps", bytes.Count(fsys.Files()[firstIncr], []byte(timePrefix)), 2)

		must(t, s.writer.Close(""))
		if err := s.writer.WaitSynced(t.Context(), s.journal.Offset()+1); !errors.Is(err, ErrClosed) {
			t.Errorf("WaitSynced after Close: %v", err)
		}
		if s.journal.Gate.Guarded() || s.journal.Writing() {
			t.Error("the journal is still followed or held")
		}
	})
}

func TestZeroedSpaceFollowsTheSizeAndIsTrimmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		for range 100 {
			s.write(30)
			spare := fsys.UsedBytes() - s.writer.Status().SizeBytes
			if spare < minZeroBytes/2 || spare > 2*minZeroBytes+s.writer.Status().SizeBytes/4 {
				t.Fatalf("%d bytes are zeroed after %d", spare, s.writer.Status().SizeBytes)
			}
		}
		must(t, s.rewrite(2))
		status := s.writer.Status()
		must(t, s.writer.Close(""))
		files := fsys.Files()
		base, incr := files["/log/a.2.base.rdb"], files["/log/a.2.incr.aof"]
		expect(t, "BaseBytes", int(status.BaseBytes), len(base))
		expect(t, "SizeBytes", int(status.SizeBytes), len(base)+bytes.LastIndex(incr, []byte(headerPrefix)))
		if !bytes.HasSuffix(incr, []byte(" 0 0 0\r\n")) {
			t.Errorf("the file ends in %q", incr[len(incr)-30:])
		}
	})
}

func TestFullDiskIsNoticedWhileWritesStillFit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		fsys.SetCapacity(fsys.UsedBytes() + 1000)
		for s.refusal() == nil {
			s.write(5)
		}
		s.write(20) // those in flight
		if !errors.Is(s.refusal(), syscall.ENOSPC) || s.journal.Gate.Failure() != nil {
			t.Fatalf("refusal %v, gate %v", s.refusal(), s.journal.Gate.Failure())
		}
		expect(t, "released", s.released(), s.count())
		pass(time.Minute)
		expect(t, "times told", len(s.failures), 1)
		fsys.SetCapacity(-1)
		pass(retryInterval)
		must(t, s.refusal())
	})
}

func TestWriterWaitsOutAFailingDisk(t *testing.T) {
	faults := map[string]func(*disktest.FS){
		"full":   func(fsys *disktest.FS) { fsys.SetCapacity(fsys.UsedBytes() + 100) },
		"writes": func(fsys *disktest.FS) { fsys.Inject(failing(disktest.Write, "", syscall.EIO)) },
		"syncs":  func(fsys *disktest.FS) { fsys.Inject(failing(disktest.Sync, "", syscall.EIO)) },
	}
	for name, fault := range faults {
		for policy, policyName := range policyNames {
			if name == "syncs" && policy != Always {
				continue // That takes a rewrite.
			}
			bubble(t, name+" "+policyName, func(t *testing.T) {
				s, fsys := newServer(t, Settings{Policy: policy})
				s.write(3)
				fault(fsys)
				s.write(200)
				pass(time.Minute)
				expect(t, "released", s.released(), 3)
				if s.refusal() == nil || s.journal.Gate.Failure() == nil || s.writer.Flush() == nil {
					t.Error("the failure is not reported everywhere")
				}
				fsys.SetCapacity(-1)
				fsys.Inject(nil)
				pass(retryInterval)
				must(t, errors.Join(s.refusal(), s.journal.Gate.Failure(), s.writer.Flush()))
				expect(t, "released later", s.released(), 203)
				expect(t, "kept", survivors(t, fsys, disktest.LoseAll), 203)
			})
		}
	}
}

func TestFailedBackgroundSyncTakesARewrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{Policy: EverySecond})
		fsys.Inject(failing(disktest.Sync, "", syscall.EIO))
		s.write(3)
		fsys.Inject(nil)
		s.write(1)
		pass(time.Minute)
		if err := s.refusal(); !errors.Is(err, ErrNeedsRewrite) || !errors.Is(err, syscall.EIO) || s.writer.Status().Active {
			t.Fatalf("refusal: %v", err)
		}
		expect(t, "released", s.released(), 3)
		expect(t, "synced", s.synced(), 0)
		must(t, s.rewrite(1))
		must(t, s.refusal())
		expect(t, "released later", s.released(), 7)
		expect(t, "kept", survivors(t, fsys, disktest.LoseAll), 7)
	})
}

func TestRewriteEscapesAFileThatCannotBeWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		fsys.Inject(failing(disktest.Write, firstIncr, syscall.EFBIG))
		s.write(3)
		must(t, s.rewrite(1))
		must(t, s.refusal())
		expect(t, "released", s.released(), 6)
		expect(t, "kept", survivors(t, fsys, disktest.LoseAll), 6)
	})
}

func TestFailedCloseKeepsRepliesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		fsys.Inject(failing(disktest.Sync, "", syscall.EIO))
		s.write(1)
		if err := s.writer.Close(""); !errors.Is(err, syscall.EIO) {
			t.Errorf("Close: %v", err)
		}
		expect(t, "released", s.released(), 0)
		s.writer.Dismiss()
		expect(t, "released when dismissed", s.released(), 1)
	})
}

func TestFailedRewritesDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		for range 20 {
			if err := s.rewriteOr(1, errSnapshot); !errors.Is(err, errSnapshot) {
				t.Fatal(err)
			}
		}
		if got, want := names(t, fsys), "a.1.base.rdb a.1.incr.aof a.2.incr.aof a.3.incr.aof a.manifest"; got != want {
			t.Errorf("files: %s", got)
		}
		expect(t, "kept", survivors(t, fsys, disktest.LoseAll), 60)
		must(t, s.rewrite(1))
		if got, want := names(t, fsys), "a.2.base.rdb a.4.incr.aof a.manifest"; got != want {
			t.Errorf("files: %s", got)
		}
		if got, want := string(fsys.Files()["/log/a.manifest"]), "file a.2.base.rdb seq 2 type b\nfile a.4.incr.aof seq 4 type i\n"; got != want {
			t.Errorf("manifest: %s", got)
		}
	})
}

func TestOneRewriteAtATimeAndNoneAfterClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		s.write(2)
		r, err := s.writer.NewRewrite()
		must(t, err)
		if _, err := s.writer.NewRewrite(); err == nil {
			t.Error("a second rewrite began")
		}
		r.Cut()
		s.write(1)
		if err := r.Commit(func(io.Writer) error { return s.writer.Close("") }); !errors.Is(err, ErrClosed) {
			t.Errorf("Commit: %v", err)
		}
		expect(t, "kept", survivors(t, fsys, disktest.LoseAll), 3)
	})
}

func TestNewLogReplacesAStaleOneOnlyAtItsCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		s.write(2)
		must(t, s.writer.Close(""))
		s.write(3) // with the log off
		var err error
		s.writer, err = layoutOn(fsys).NewWriter(s.observe)
		must(t, err)
		s.writer.Start(s.journal)
		_ = s.rewriteOr(1, errSnapshot)
		expect(t, "released meanwhile", s.released(), s.count())
		expect(t, "in the stale log", survivors(t, fsys, disktest.LoseNothing), 2)
		must(t, s.rewrite(1))
		expect(t, "in the new log", survivors(t, fsys, disktest.LoseAll), s.count())
		must(t, s.writer.Close(""))
	})
}

func TestNoteLastsUntilTheNextWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		expectNote := func(want string) {
			t.Helper()
			if l, err := load(layoutOn(fsys)); err != nil || l.report.Note != want {
				t.Errorf("note %q, %v; want %q", l.report.Note, err, want)
			}
		}
		s.write(1)
		long := strings.Repeat("x", MaxNoteBytes)
		must(t, s.writer.Close(long))
		expectNote(long)
		s, err := startServer(layoutOn(fsys), Settings{})
		must(t, err)
		s.write(1)
		expectNote("")
		if s.writer.Close("two\r\n*lines") == nil {
			t.Error("a note with a line break was taken")
		}
		expectNote("")
		if got := names(t, fsys); got != "a.1.base.rdb a.1.incr.aof a.manifest" {
			t.Errorf("a restart changed the files to %s", got)
		}
	})
}

// Nothing here waits for the writer, so cuts, commits and changes of policy land anywhere.
func TestRewritesRaceWithWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		var keyspace sync.Mutex
		var clients sync.WaitGroup
		rounds := make(chan int)
		clients.Go(func() {
			for round := range rounds {
				for i := range 10 {
					keyspace.Lock()
					s.append(1)
					keyspace.Unlock()
					s.journal.Announce()
					s.writer.Configure(Settings{Policy: Policy((round + i/4) % 3)})
					runtime.Gosched()
				}
			}
		})
		for round := range 60 {
			rounds <- round
			r, err := s.writer.NewRewrite()
			must(t, err)
			keyspace.Lock()
			dump := dumpOf(s.count())
			r.Cut()
			keyspace.Unlock()
			if round%5 < 3 {
				r.Abort()
			} else {
				must(t, r.Commit(func(w io.Writer) error { _, err := w.Write(dump); return err }))
			}
			if released := s.released(); survivors(t, fsys, disktest.LoseNothing) < released {
				t.Errorf("round %d lost a write", round)
			}
		}
		close(rounds)
		clients.Wait()
		must(t, s.writer.Close(""))
		expect(t, "kept", survivors(t, fsys, disktest.LoseAll), 600)
	})
}
