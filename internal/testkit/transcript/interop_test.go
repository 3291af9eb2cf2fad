//go:build interop

package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestRedisPassesItsOwnTranscripts(t *testing.T) { Run(t, "testdata", peer.StandIn) }

func TestRecordFillsInAndRefreshes(t *testing.T) {
	path := writeScript(t, "# Why.\n> SADD s a\njournal:\n\n> SMEMBERS s\nstale\nresp3: stale\n> GET k\n")
	if err := Record(path); err != nil {
		t.Fatal(err)
	}
	const want = "# Why.\n> SADD s a\n(integer) 1\njournal: SADD s a\n\n" +
		"> SMEMBERS s\n[\"a\"]\nresp3: (set) [\"a\"]\n> GET k\n(nil)\n"
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("recorded %q, %v; want %q", got, err, want)
	}
}

// witness keeps a test's complaints instead of failing it.
type witness struct {
	testing.TB
	complaints string
}

func (w *witness) Errorf(format string, args ...any) { w.complaints += fmt.Sprintf(format, args...) }

func TestFaultsAreReported(t *testing.T) {
	forgetful := func(t testing.TB) *testkit.Server {
		server := peer.StandIn(t)
		server.Journal = func() []byte { return nil }
		return server
	}
	s, err := load(writeScript(t, "> SET k v\nOK\njournal: SET k v\n> GET k\n\"w\"\n> PING\n"))
	if err != nil {
		t.Fatal(err)
	}
	w := &witness{TB: t}
	s.check(w, forgetful, 2)
	for _, want := range []string{":1: the journal of", ":4: > GET k", ":6: > PING", `"k" in database 0`} {
		if !strings.Contains(w.complaints, want) {
			t.Errorf("no complaint has %q:\n%s", want, w.complaints)
		}
	}
}

func writeScript(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "script.txt")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
