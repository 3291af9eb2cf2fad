//go:build interop

package files

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// The peer itself says what a file holds, since it may not hold all that the peer did.
func TestQuoitOpensThePeersFiles(t *testing.T) {
	for _, program := range peer.Servers() {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			source := open(t, program, t.TempDir(), withLog()...)
			check := func(what, name string, settings []string) {
				t.Run(what, func(t *testing.T) {
					want := open(t, program, copyOf(t, source.Dir, name), settings...).data()
					got := open(t, quoit, copyOf(t, source.Dir, name), settings...).data()
					if program == peer.Redis7 && name == logName {
						dropExtraConsumers(got, want)
					}
					if err := want.Diff(got, 0); err != nil {
						t.Error(err)
					}
				})
			}
			source.write(1, 2)
			source.rewrite()
			source.write(0, 3)
			check("log with a dump for its base", logName, withLog())

			source.Expect("OK", "CONFIG", "SET", "aof-use-rdb-preamble", "no")
			source.rewrite()
			source.write(4, 5)
			check("log of commands", logName, withLog())

			source.expectVariety()
			source.Expect("OK", "SAVE")
			check("dump", dumpName, withoutLog())
		})
	}
}

// dropExtraConsumers allows for Redis 7.0's XCLAIM, which unlike later ones creates its
// consumer only if it claims something.
func dropExtraConsumers(got, want dataset.Set) {
	for name := range got {
		if _, wanted := want[name]; !wanted && strings.HasPrefix(name, "consumer ") {
			delete(got, name)
		}
	}
}

func TestRedisOpensQuoitsFiles(t *testing.T) {
	t.Parallel()
	source := open(t, quoit, t.TempDir())
	source.write(1, 2, 5)
	source.rewrite()
	source.write(0, 3)
	source.expectVariety()
	source.Expect("OK", "SAVE")
	want := source.data()
	source.shutDown()

	for _, file := range []struct {
		name, tool, argument, verdict string
		settings                      []string
	}{
		{dumpName, "redis-check-rdb", dumpName, "RDB looks OK", withoutLog()},
		{logName, "redis-check-aof", filepath.Join(logName, "appendonly.aof.manifest"), "All AOF files and manifest are valid", withLog()},
	} {
		t.Run(file.name, func(t *testing.T) {
			out, err := exec.Command(peer.Tool(t, file.tool), filepath.Join(source.Dir, file.argument)).CombinedOutput()
			if err != nil || !strings.Contains(string(out), file.verdict) {
				t.Errorf("%s: %v\n%s", file.tool, err, out)
			}
			redis := open(t, peer.Redis, copyOf(t, source.Dir, file.name), append(file.settings, "--sanitize-dump-payload", "yes")...)
			redis.expectData(want)
			open(t, quoit, copyOf(t, source.Dir, file.name), file.settings...).expectData(want)
		})
	}
}

// Each server stops cleanly, with its default save rules, and the other takes its place.
func TestTakingTurnsInOneFolder(t *testing.T) {
	for name, settings := range map[string][]string{"log": withLog(), "dump": withoutLog()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			current := open(t, peer.Redis, t.TempDir(), settings...)
			for turn, next := range []string{quoit, peer.Redis, quoit} {
				current.write(uint64(2 * turn))
				want := current.data()
				current.shutDown()
				if next == quoit && name == "log" { // Redis's log forgets some of a stream's deliveries.
					want = open(t, peer.Redis, copyOf(t, current.Dir, logName), settings...).data()
				}
				current = open(t, next, current.Dir, settings...)
				current.expectData(want)
			}
		})
	}
}
