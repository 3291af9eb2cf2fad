//go:build interop

package aof

import (
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const emptyDump = "REDIS0009\xff\x00\x00\x00\x00\x00\x00\x00\x00"

// writeLog makes a cleanly stopped log of 14 transactions on the real disk. It returns
// the time by which there were 9.
func writeLog(t *testing.T) (layout Layout, unixSeconds int64) {
	layout = Layout{FS: disk.OS{}, Dir: t.TempDir(), Folder: "appendonlydir", Name: "my log.aof"}
	synctest.Test(t, func(t *testing.T) {
		s, err := startServer(layout, Settings{Timestamps: true})
		must(t, err)
		r, err := s.writer.NewRewrite()
		must(t, err)
		r.Cut()
		must(t, r.Commit(func(w io.Writer) error {
			_, err := io.WriteString(w, emptyDump)
			return err
		}))
		s.write(6)
		_ = s.rewriteOr(1, errSnapshot) // leaves a second incr file
		unixSeconds = time.Now().Unix()
		pass(time.Second)
		s.write(5)
		must(t, s.writer.Close(strings.Repeat("n", MaxNoteBytes)))
	})
	return layout, unixSeconds
}

func expectCount(t *testing.T, layout Layout, want int) {
	t.Helper()
	l, err := load(layout, func(o *ReadOptions) {
		o.RefuseTorn, o.Dump = true, func(io.Reader) (int64, error) { return int64(len(emptyDump)), nil }
	})
	must(t, err)
	expect(t, "transactions", l.count, want)
}

func TestPeersOpenAndContinueOurLog(t *testing.T) {
	for _, program := range peer.Servers() {
		t.Run(program, func(t *testing.T) {
			layout, _ := writeLog(t)
			server := peer.StartIn(t, program, layout.Dir,
				"--appendonly", "yes", "--appendfilename", layout.Name, "--aof-load-truncated", "no", "--save", "")
			c := client.Connect(t, server.Addr)
			for n := 1; n <= 14; n++ {
				c.Do("SELECT", strconv.Itoa(databaseOf(n)))
				if got := c.Do("GET", strconv.Itoa(n)).Text; got != string(valueOf(n)) {
					t.Errorf("key %d is %.20q", n, got)
				}
			}
			c.Do("SELECT", strconv.Itoa(databaseOf(15)))
			c.Do("MULTI")
			for range commandsOf(15) {
				c.Do("SET", "15", string(valueOf(15)))
			}
			c.Do("EXEC")
			must(t, server.Shutdown())
			expectCount(t, layout, 15)
		})
	}
}

func TestCheckersPassAndTruncateOurLog(t *testing.T) {
	for _, program := range peer.Servers() {
		t.Run(program, func(t *testing.T) {
			layout, unixSeconds := writeLog(t)
			check := func(args ...string) {
				t.Helper()
				tool := peer.Tool(t, strings.Replace(program, "server", "check-aof", 1))
				if output, err := exec.Command(tool, append(args, layout.ManifestPath())...).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, output)
				}
			}
			check()
			check("--truncate-to-timestamp", strconv.FormatInt(unixSeconds, 10))
			expectCount(t, layout, 9)
		})
	}
}
