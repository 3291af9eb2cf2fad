//go:build interop

package save_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// checkPeer has a server load a dump and save what it loaded, which must be as wanted.
func (w *world) checkPeer(program string, dump []byte, want contents) {
	w.t.Helper()
	dir := w.t.TempDir()
	path := filepath.Join(dir, "dump.rdb")
	if err := os.WriteFile(path, dump, 0o600); err != nil {
		w.t.Fatal(err)
	}
	if out, err := exec.CommandContext(w.t.Context(), peer.Tool(w.t, "redis-check-rdb"), path).CombinedOutput(); err != nil || !strings.Contains(string(out), "Checksum OK") {
		w.t.Fatalf("redis-check-rdb: %v\n%s", err, out)
	}
	server := peer.StartIn(w.t, program, dir, "--sanitize-dump-payload", "yes")
	defer server.Stop()
	client.Connect(w.t, server.Addr).Expect("OK", "SAVE")
	saved, err := os.ReadFile(path)
	if err != nil {
		w.t.Fatal(err)
	}
	staged, result := w.load(saved)
	defer w.ks.Discard(staged)
	w.checkContents(describe(staged), want)
	if got, want := fmt.Sprintf("%s", result.Functions), fmt.Sprintf("%s", w.functions); got != want {
		w.t.Errorf("%s has functions %s, want %s", program, got, want)
	}
}

func TestPeersOpenEveryVersionThatTheyKnow(t *testing.T) {
	w := newWorld(t, 1, "--maxmemory-policy", "allkeys-lru")
	w.tx.SetClock(time.Now().UnixMilli())
	newest := map[string]int{peer.Redis: 14, peer.Valkey: 11, peer.Redis7: 10}
	for _, era := range eras()[:11] {
		w.do(func() { era.change(w) })
		dump, want := w.dump(), describe(w.ks)
		for program, version := range newest {
			if era.version <= version {
				w.checkPeer(program, dump, want)
			}
		}
	}
}

func TestRedisOpensADumpMadeUnderWrites(t *testing.T) {
	w := newWorld(t, 2)
	// Nothing may expire by Redis's clock.
	w.tx.SetClock(time.Now().Add(time.Hour).UnixMilli())
	w.fill()
	for range 20_000 {
		w.change(1000)
	}
	w.fill()
	want, snapshot := describe(w.ks), w.cut()
	var sweeper store.Sweeper
	dump := w.stream(betweenSteps{t.Context(), func() {
		for range 10 {
			w.change(1000)
		}
		w.tidy(&sweeper)
	}}, snapshot)
	w.checkPeer(peer.Redis, dump, want)
}
