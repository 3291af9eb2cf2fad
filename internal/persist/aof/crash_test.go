package aof

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/quoitdb/quoit/internal/disk/disktest"
)

var errSnapshot = errors.New("the snapshot failed")

// life takes a server through logging and every kind of rewrite. It goes on whatever fails.
func life(s *server) {
	for _, transactions := range []int{1, 3, 6} {
		s.write(transactions)
	}
	pass(syncInterval)
	s.write(2)
	_ = s.rewrite(1)
	pass(syncInterval)
	_ = s.rewriteOr(0, errSnapshot)
	s.write(2)
	_ = s.rewriteOr(1, errSnapshot)
	_ = s.rewriteOr(1, errSnapshot)
	_ = s.rewrite(2) // a shadow, under any policy
	s.write(4)
}

// trial runs life on a disk whose change number failAt fails. Before each of the
// following changes, up to checkUntil, it checks what a crash would leave.
type trial struct {
	t                  *testing.T
	policy             Policy
	failAt, checkUntil int

	fsys   *disktest.FS
	server atomic.Pointer[server]
	// active says that the log is on. Replies released before that promised nothing.
	active atomic.Bool
}

func (tr *trial) run() (ops int) {
	tr.fsys = disktest.New()
	tr.fsys.Inject(func(op disktest.Op) error {
		if op.Number > tr.failAt && op.Number <= tr.checkUntil {
			tr.checkCrashes(fmt.Sprintf("before %v", op), uint64(op.Number))
		}
		if op.Number == tr.failAt {
			return syscall.EIO
		}
		return nil
	})
	s := retry(tr.t, func() (*server, error) {
		return startServer(layoutOn(tr.fsys), Settings{Policy: tr.policy, Timestamps: true})
	})
	tr.server.Store(s)
	s.write(2)
	retry(tr.t, func() (*server, error) { return s, s.rewrite(1) })
	tr.active.Store(true)
	life(s)

	// Whatever failed, the writer mends it or asks for the rewrite that does.
	pass(syncInterval)
	if errors.Is(s.refusal(), ErrNeedsRewrite) {
		must(tr.t, s.rewrite(0))
	}
	pass(retryInterval)
	if s.refusal() != nil || s.journal.Gate.Failure() != nil || s.released() != s.count() {
		tr.t.Errorf("released %d of %d, and refuses with %v", s.released(), s.count(), s.refusal())
	}
	tr.checkCrashes("at the end", 0)
	s.journal.Close()
	closeErr := s.writer.Close("bye")
	tr.checkCrashes("after the stop", 0)
	if l, err := load(layoutOn(tr.fsys.Restart(disktest.LoseAll, 0))); closeErr == nil &&
		(err != nil || l.count != s.count() || l.report.Note != "bye" || l.report.Fault != nil) {
		tr.t.Errorf("a clean stop kept %d of %d: %+v, %v", l.count, s.count(), l.report, err)
	}
	return tr.fsys.Ops()
}

// retry allows for the one failure of a trial.
func retry(t *testing.T, attempt func() (*server, error)) *server {
	t.Helper()
	s, err := attempt()
	if err != nil {
		s, err = attempt()
	}
	must(t, err)
	return s
}

func (tr *trial) checkCrashes(when string, seed uint64) {
	s := tr.server.Load()
	if s == nil {
		return
	}
	released, synced := 0, s.synced()
	if tr.active.Load() {
		released = s.released()
	}
	for _, loss := range disktest.Losses() {
		want := synced
		if tr.policy == Always || loss == disktest.LoseNothing {
			want = max(released, synced)
		}
		for i := range seedsFor(loss, tr.failAt == 0) {
			l, err := load(layoutOn(tr.fsys.Restart(loss, seed*100+i)))
			if err != nil || l.count < want {
				tr.t.Errorf("a crash %s, losing %s, kept %d transactions of %d: %v", when, loss, l.count, want, err)
			}
		}
	}
}

func seedsFor(loss disktest.Loss, thorough bool) uint64 {
	if thorough && (loss == disktest.LoseRandom || loss == disktest.LoseSuffix) {
		return 8
	}
	return 1
}

func TestCrashAndFailureAtEveryChange(t *testing.T) {
	// By then a failure has been mended, and the run with none has covered the rest.
	const changesAfterFailure = 8
	for policy, name := range policyNames {
		t.Run(name, func(t *testing.T) {
			var ops int
			synctest.Test(t, func(t *testing.T) { ops = (&trial{t: t, policy: policy, checkUntil: 1 << 30}).run() })
			if ops < 80 {
				t.Fatalf("only %d changes", ops)
			}
			for n := 1; n <= ops && !t.Failed(); n++ {
				synctest.Test(t, func(t *testing.T) {
					(&trial{t: t, policy: policy, failAt: n, checkUntil: n + changesAfterFailure}).run()
					if t.Failed() {
						t.Logf("change %d had failed", n)
					}
				})
			}
		})
	}
}

// Servers follow one another on one disk, each dying at a seeded moment. So recovery
// is itself interrupted, and kill -9 is followed by power cuts.
func TestGenerationsOfCrashes(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			fsys, promised := disktest.New(), 0
			fsys.Put("/a", plain(1, 3))
			for generation := range uint64(12) {
				n := seed*31 + generation*17
				policy, loss := Policy(n/4%3), disktest.Losses()[(n+seed/4)%4]
				fsys.CrashAt(1 + int(n*n%67))
				if s, err := startServer(layoutOn(fsys), Settings{Policy: policy}); err == nil {
					life(s)
					if promised = s.synced(); policy == Always {
						promised = s.released()
					}
					_ = s.writer.Close("")
				} else if !errors.Is(err, disktest.ErrCrashed) {
					t.Fatalf("seed %d, generation %d: %v", seed, generation, err)
				}
				fsys = fsys.Restart(loss, n)
				if l, err := load(layoutOn(fsys)); err != nil || l.count < max(promised, 3) {
					t.Fatalf("seed %d, generation %d kept %d of %d: %v", seed, generation, l.count, promised, err)
				}
			}
		})
	}
}

// Resume cuts a tail and upgrades. Wherever it fails or crashes, the commands
// survive, and so does the tail, in the log or in its copy.
func TestResumeSurvivesEveryFailure(t *testing.T) {
	const tail = "*3\r\n$3\r\nSET\r\n$4\r\ntorn"
	torn := append(plain(1, 9), tail...)
	folders := map[string]map[string][]byte{
		"single file": {"/a": torn},
		"preamble":    {"/a": append(append(dumpOf(4), plain(5, 9)...), tail...)},
		"manifest with history": {
			"/log/a.manifest":   []byte("file a.1.incr.aof seq 1 type h\nfile a.2.incr.aof seq 2 type i\n"),
			"/log/a.1.incr.aof": []byte("old"), "/log/a.2.incr.aof": torn,
		},
	}
	for name, files := range folders {
		bubble(t, name, func(t *testing.T) {
			for n, done := 1, false; !done; n++ {
				for _, crash := range []bool{true, false} {
					fsys := disktest.New()
					for path, data := range files {
						fsys.Put(path, data)
					}
					if fsys.FailAt(n, syscall.EIO); crash {
						fsys.CrashAt(n)
					}
					if s, err := startServer(layoutOn(fsys), Settings{}); err == nil {
						_ = s.writer.Close("")
					}
					done = fsys.Ops() < n
					for _, loss := range disktest.Losses() {
						for seed := range min(seedsFor(loss, true), 3) {
							checkResumes(t, fsys.Restart(loss, seed+uint64(n)), tail)
						}
					}
				}
			}
		})
	}
}

func checkResumes(t *testing.T, fsys *disktest.FS, tail string) {
	t.Helper()
	s, err := startServer(layoutOn(fsys), Settings{Policy: Never})
	must(t, err)
	s.write(1)
	must(t, s.writer.Close(""))
	fsys = fsys.Restart(disktest.LoseAll, 0)
	if l, err := load(layoutOn(fsys)); err != nil || l.count != 10 {
		t.Fatalf("kept %d of 10: %v", l.count, err)
	}
	for path, data := range fsys.Files() {
		if strings.Contains(path, ".tail-") && bytes.Equal(data, []byte(tail)) {
			return
		}
	}
	t.Fatalf("the tail has no copy among %s", names(t, fsys))
}

// The retry is a larger group with a longer header, so its sectors differ from the first try's.
func TestRetriedWriteNeverMixesWithTheFirstTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		s.write(4) // The next few have no zeroes, which would pass for a hole.
		fsys.FailAt(fsys.Ops()+1, syscall.EIO)
		s.write(6)
		s.write(10)
		fsys.Inject(func(op disktest.Op) error {
			for seed := range uint64(50) {
				if _, err := load(layoutOn(fsys.Restart(disktest.LoseRandom, seed))); err != nil {
					t.Errorf("a crash before %v: %v", op, err)
				}
			}
			return nil
		})
		pass(retryInterval)
		fsys.Inject(nil)
		expect(t, "released", s.released(), 20)
	})
}

func TestRestartStoresWhatAFailedSyncLeftInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		fsys.FailAt(fsys.Ops()+2, syscall.EIO)
		s.write(5)
		fsys = fsys.Restart(disktest.LoseNothing, 0)
		s, err := startServer(layoutOn(fsys), Settings{})
		must(t, err)
		s.write(1)
		expect(t, "kept", survivors(t, fsys, disktest.LoseAll), 6)
		must(t, s.writer.Close(""))
	})
}

func TestShadowIsCommittedWithTheLastWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, fsys := newServer(t, Settings{})
		for range maxIncrs {
			_ = s.rewriteOr(1, errSnapshot)
		}
		fsys.Inject(func(op disktest.Op) error {
			if op.Kind == disktest.Sync && op.Path == "/log/a.4.incr.aof" && s.count() < 100 {
				s.append(1) // so that catching up never ends
			}
			if released, kept := s.released(), survivors(t, fsys, disktest.LoseAll); kept < released {
				t.Errorf("a crash before %v kept %d of %d", op, kept, released)
			}
			return nil
		})
		must(t, s.rewrite(1))
		fsys.Inject(nil)
	})
}
