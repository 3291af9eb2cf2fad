// Package embedded starts Quoit in a test's own process.
package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit"
)

// Start is a testkit.Starter. Its server has two loops, a journal, and a clock
// that stands still.
func Start(t testing.TB) *testkit.Server { return With()(t) }

// With returns a Starter like Start whose server has further settings, given as
// on the command line.
func With(flags ...string) testkit.Starter {
	return func(t testing.TB) *testkit.Server {
		t.Helper()
		inFolder := append([]string{"--dir", t.TempDir()}, flags...)
		n := Node(t, node.Options{Clock: clock.Stopped(time.Now())}, inFolder...)
		tape := Record(n.Follow())
		return &testkit.Server{
			Addr: n.Addrs()[0].String(), Now: n.Now, Advance: n.Advance, Journal: tape.Bytes,
			Replay: func(journal []byte) (string, error) { return replay(t, journal, n.Now(), flags) },
			Reopen: func() string {
				n.Close()
				return Node(t, node.Options{Clock: clock.Stopped(n.Now())}, inFolder...).Addrs()[0].String()
			},
		}
	}
}

// replay applies a journal long after all its deadlines, so that a command that
// obeys one shows, and then turns the clock back.
func replay(t testing.TB, journal []byte, now time.Time, flags []string) (addr string, err error) {
	const later = 200 * 365 * 24 * time.Hour
	var warnings bytes.Buffer
	options := node.Options{
		Clock: clock.Stopped(now),
		Log:   slog.New(slog.NewTextHandler(&warnings, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	options.Preload = func(applier *engine.Applier) {
		options.Clock.Shift(later)
		defer options.Clock.Shift(-later)
		warnings.Reset()
		var consumed int
		consumed, err = applier.Apply(journal)
		if applied := consumed - applier.Pending(); err != nil || applied < len(journal) || warnings.Len() > 0 {
			err = errors.Join(err, fmt.Errorf("left %.200q; logged %q", journal[applied:], &warnings))
		}
	}
	addr = Node(t, options, flags...).Addrs()[0].String()
	return addr, err
}

// Node starts a node on a free loopback port, with two loops unless the options
// say otherwise, and stops it when the test ends. Unless the flags say otherwise, it
// is a pure cache in a folder of its own.
func Node(t testing.TB, options node.Options, flags ...string) *node.Node {
	t.Helper()
	options.Config, options.FreePort = config.New(), true
	if options.Loops == 0 {
		options.Loops = 2
	}
	if err := options.Config.LoadArgs(append([]string{"--bind", "127.0.0.1", "--dir", t.TempDir(), "--save", ""}, flags...), nil); err != nil {
		t.Fatal(err)
	}
	n, err := node.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

// Tape keeps all that a journal's reader is given.
type Tape struct {
	mu     sync.Mutex
	reader *journal.Reader
	stream []byte
}

// Record fills a Tape.
func Record(reader *journal.Reader) *Tape {
	tape := &Tape{reader: reader}
	reader.WakeBy(func() { tape.catchUp() })
	return tape
}

func (t *Tape) catchUp() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, part := range t.reader.Peek(nil) {
		t.stream = append(t.stream, part...)
		t.reader.Advance(len(part))
	}
	return t.stream
}

// Bytes returns a copy of the stream so far.
func (t *Tape) Bytes() []byte { return bytes.Clone(t.catchUp()) }
