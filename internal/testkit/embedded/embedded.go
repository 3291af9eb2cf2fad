// Package embedded starts Quoit in a test's own process.
package embedded

import (
	"bytes"
	"sync"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/config"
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
		var tape Tape
		n := Node(t, node.Options{Clock: clock.Stopped(time.Now()), Journal: journal.New(&tape, nil)}, flags...)
		return &testkit.Server{Addr: n.Addrs()[0].String(), Now: n.Now, Advance: n.Advance, Journal: tape.Bytes}
	}
}

// Node starts a node on a free loopback port, with two loops unless the options
// say otherwise, and stops it when the test ends.
func Node(t testing.TB, options node.Options, flags ...string) *node.Node {
	t.Helper()
	options.Config, options.FreePort = config.New(), true
	if options.Loops == 0 {
		options.Loops = 2
	}
	if err := options.Config.LoadArgs(append([]string{"--bind", "127.0.0.1"}, flags...), nil); err != nil {
		t.Fatal(err)
	}
	n, err := node.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

// Tape is a journal's reader that keeps everything.
type Tape struct {
	mu     sync.Mutex
	stream []byte
}

// Receive implements journal.Reader.
func (t *Tape) Receive(transaction []byte, _ uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stream = append(t.stream, transaction...)
}

// Bytes returns a copy of the stream so far.
func (t *Tape) Bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Clone(t.stream)
}
