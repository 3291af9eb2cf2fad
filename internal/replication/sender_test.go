package replication

import (
	"bytes"
	"testing"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// slowFeed is a socket that takes only what a test lets it.
type slowFeed struct {
	sent        bytes.Buffer
	unsentBytes int
}

func (f *slowFeed) Send(b []byte) {
	f.sent.Write(b)
	f.unsentBytes += len(b)
}

func (f *slowFeed) UnsentBytes() int         { return f.unsentBytes }
func (f *slowFeed) Drained() <-chan struct{} { return nil }
func (f *slowFeed) Close()                   {}

// drive is a sender that a test steps, with all that has been written for it.
type drive struct {
	*sender
	t       *testing.T
	feed    slowFeed
	written []byte
}

func newDrive(t *testing.T) *drive {
	cfg := config.New()
	if err := cfg.LoadArgs([]string{"--dir", t.TempDir()}, nil); err != nil {
		t.Fatal(err)
	}
	m := &Manager{Options: Options{Engine: &engine.Engine{Options: engine.Options{Clock: clock.System()}}}, config: cfg, journal: journal.New()}
	d := &drive{t: t}
	d.sender = m.newSender(&replica{feed: &d.feed}, m.journal.Follow())
	d.flowing, d.throttleBytes = true, 2*feedBytes
	t.Cleanup(d.close)
	return d
}

func (d *drive) write(sizeBytes int) {
	for from := len(d.written); len(d.written) < from+sizeBytes; {
		piece := bytes.Repeat([]byte{byte(len(d.written) % 251)}, 1000)
		d.manager.journal.Interject(piece)
		d.written = append(d.written, piece...)
	}
}

func (d *drive) must(step func() error) {
	d.t.Helper()
	if err := step(); err != nil {
		d.t.Fatal(err)
	}
}

// read has the replica take what waits for its socket.
func (d *drive) read() {
	d.feed.unsentBytes = 0
	d.must(d.step)
}

// untakenBytes is what counts towards the point at which writers wait.
func (d *drive) untakenBytes() int { return len(d.written) - int(d.reader.Offset()) }

// fallBehind leaves a replica that is reading, but throttled, with more to come than it has queued.
func (d *drive) fallBehind() {
	d.write(6 * feedBytes)
	client.Eventually(d.t, "all to be queued", func() bool {
		d.must(d.step)
		return d.untakenBytes() == 0
	})
	d.read()
	d.sentAt += client.Timeout // however slowly the test runs, it has only just read
	d.must(d.review)
	d.write(30 * feedBytes)
}

func TestSlowReplicaSlowsWritersUntilItHasCaughtUp(t *testing.T) {
	d := newDrive(t)
	d.fallBehind()
	d.read() // which spends the credit that keeps writers from stopping
	for queuedBytes := d.queue.Len(); d.queue.Len() > 2*feedBytes; queuedBytes = d.queue.Len() {
		if d.read(); d.queue.Len() >= queuedBytes || d.untakenBytes() == 0 {
			t.Fatalf("the queue went from %d to %d bytes, leaving %d in the journal", queuedBytes, d.queue.Len(), d.untakenBytes())
		}
	}
	client.Eventually(t, "the replica to catch up", func() bool {
		d.read()
		return d.feed.sent.Len() >= len(d.written)
	})
	if d.throttled || !bytes.Equal(d.feed.sent.Bytes(), d.written) {
		t.Errorf("throttled is %t, or the stream is not what was written", d.throttled)
	}
}

func TestStalledReplicaDoesNotSlowWriters(t *testing.T) {
	d := newDrive(t)
	d.fallBehind()
	if d.must(d.step); !d.throttled || d.untakenBytes() == 0 {
		t.Fatal("it was never throttled")
	}
	d.sentAt = d.manager.now() - stalledAfter
	d.must(d.review)
	client.Eventually(t, "all to be queued", func() bool {
		d.must(d.step)
		return d.untakenBytes() == 0
	})
}
