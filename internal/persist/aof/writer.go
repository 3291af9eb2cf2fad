package aof

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/journal"
)

// Policy is the setting appendfsync.
type Policy int

// The policies.
const (
	// Always releases replies after the sync. Those that arrive during one share the next.
	Always Policy = iota
	// EverySecond releases them after the write, and syncs in the background.
	EverySecond
	// Never releases them after the write, and syncs only for WaitSynced, a rewrite or a stop.
	Never
)

// Settings are what can change while a Writer runs. The zero value is the safest.
type Settings struct {
	Policy Policy
	// Timestamps is aof-timestamp-enabled.
	Timestamps bool
	// PauseSyncs acts as Never, and makes WaitSynced wait too. Set it during a save
	// or rewrite under no-appendfsync-on-rewrite.
	PauseSyncs bool
	// Oath, a word unless it is empty, is kept in the log for as long as that holds all that
	// has been released. See Report.Oath.
	Oath string
}

// Status is a Writer's state, for INFO and for deciding when to rewrite.
type Status struct {
	// Active says that the manifest lists the file being written. It is false until
	// a new log's first rewrite is committed, and while Failure is ErrNeedsRewrite.
	Active bool
	// BaseBytes is the size of the base, and SizeBytes that of the whole log, less zeroed space.
	BaseBytes, SizeBytes int64
	// WrittenOffset and SyncedOffset say how far the journal has been taken, and made durable.
	WrittenOffset, SyncedOffset uint64
	// Syncing says that a sync is running in the background.
	Syncing bool
	// Failure is why writes should be refused, or nil.
	Failure error
}

// Observer hears of each change of Status.Failure. It runs on the writer's goroutine,
// before replies are failed, so it must be quick and must not wait for the Writer.
type Observer func(failure error)

var (
	// ErrNeedsRewrite marks the one failure that a Writer cannot mend alone: a sync
	// failed after its bytes had left the journal. A committed Rewrite ends it.
	ErrNeedsRewrite = errors.New("the log must be rewritten")
	// ErrClosed is the error of a Writer that has been closed.
	ErrClosed = errors.New("the log is closed")
)

// Writer follows the journal into a log, on its own goroutine, and holds replies
// until their writes are as safe as the policy says. Any goroutine may use it.
//
// When the disk fails, it tells the Observer, fails the replies that it holds, and
// tries again a few times a second. Under Always it tells the Observer as soon as it
// cannot zero more space, while the writes in flight still fit and are acknowledged.
type Writer struct {
	layout    Layout
	pokes     chan struct{}
	requests  chan func(*pump)
	stopped   chan struct{}
	rewriting atomic.Bool
	// turns counts the starts and the ends of the goroutine's spells of work.
	turns atomic.Uint64

	mu     sync.Mutex
	orders orders
	status Status
	// advanced, if not nil, is closed when status.SyncedOffset grows.
	advanced chan struct{}
	// bound says that it has stopped with an oath that could not be withdrawn.
	bound bool
}

// orders are what other goroutines leave for the writer's without waiting.
type orders struct {
	settings     Settings
	journal      *journal.Journal
	reader       *journal.Reader
	hold         *journal.Hold
	start        journal.Mark
	cut          *Rewrite // one whose mark has yet to be reached
	labels       []label  // those that have yet to be reached
	wantedOffset uint64   // the highest that WaitSynced has been given
}

// NewWriter returns the Writer of a new log. That log begins when its first Rewrite
// is committed, which also replaces any older one. Until then replies are not held,
// and are no more durable than before. It must be closed.
func (l Layout) NewWriter(observer Observer) (*Writer, error) {
	m, err := l.readManifest()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := l.makeFolder(); err != nil {
		return nil, err
	}
	return l.launch(&pump{manifest: m, observer: observer}), nil
}

func (l Layout) launch(p *pump) *Writer {
	w := &Writer{layout: l, pokes: make(chan struct{}, 1), requests: make(chan func(*pump)), stopped: make(chan struct{})}
	p.Writer = w
	p.publish()
	go p.run()
	return w
}

func (w *Writer) poke() {
	select {
	case w.pokes <- struct{}{}:
	default:
	}
}

func (w *Writer) order(change func(*orders)) {
	w.mu.Lock()
	change(&w.orders)
	w.mu.Unlock()
	w.poke()
}

// do runs a task on the writer's goroutine, after all that is in the journal has had its turn.
func (w *Writer) do(task func(*pump) error) error {
	result := make(chan error)
	request := func(p *pump) {
		p.retry.skip()
		p.turn()
		err := task(p)
		p.publish()
		result <- err
	}
	select {
	case w.requests <- request:
		return <-result
	case <-w.stopped:
		return ErrClosed
	}
}

// Start follows the journal from its present end. Call it once, while holding every
// lock. It does not touch the disk.
func (w *Writer) Start(j *journal.Journal) {
	reader, hold := j.Follow(), j.Hold()
	reader.WakeBy(w.poke)
	start := journal.Mark{Offset: reader.Offset(), DB: j.Mark().DB}
	w.order(func(o *orders) { o.journal, o.reader, o.hold, o.start = j, reader, hold, start })
}

// Configure applies settings to all later writes. It does not wait.
func (w *Writer) Configure(s Settings) { w.order(func(o *orders) { o.settings = s }) }

// Status returns the present state. It does not wait.
func (w *Writer) Status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.status
}

// Turn returns a number for the spell of work that the writer is in, if it is busy. A disk
// that has stalled keeps it in the same one.
func (w *Writer) Turn() (number uint64, busy bool) {
	number = w.turns.Load()
	return number, number%2 == 1
}

// WaitSynced returns nil once the log is durable up to a journal offset. It asks for
// a sync at once, whatever the policy, and waits through failures.
func (w *Writer) WaitSynced(ctx context.Context, offset uint64) error {
	w.order(func(o *orders) { o.wantedOffset = max(o.wantedOffset, offset) })
	for closed := false; ; {
		w.mu.Lock()
		if w.advanced == nil {
			w.advanced = make(chan struct{})
		}
		advanced, synced := w.advanced, w.status.SyncedOffset
		w.mu.Unlock()
		if synced >= offset {
			return nil
		} else if closed {
			return ErrClosed
		}
		select {
		case <-advanced:
		case <-w.stopped:
			closed = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Flush writes and syncs all that is in the journal, or says why it cannot. A new
// log that is not yet Active has nothing to flush.
func (w *Writer) Flush() error { return w.do((*pump).flush) }

// Close flushes, trims the zeroed space, and stops. A Rewrite under way then fails.
// The next Read returns the note, one line of at most MaxNoteBytes; give one only if
// the journal is closed.
//
// If some writes could not be made durable, their replies stay failed, as do all
// later ones, until Dismiss.
func (w *Writer) Close(note string) error {
	var badNote error
	if len(note) > MaxNoteBytes || strings.ContainsAny(note, "\r\n\x00") {
		note, badNote = "", fmt.Errorf("the log's note must be one line of at most %d bytes", MaxNoteBytes)
	}
	err := w.do(func(p *pump) error { return p.stop(note) })
	<-w.stopped
	return errors.Join(err, badNote)
}

// Dismiss lets replies go without the log, after a Close that failed. It is for a
// user who turns the log off, not for a shutdown. It reports false, and does nothing,
// if the log may still have an oath, which that would break.
func (w *Writer) Dismiss() bool {
	w.mu.Lock()
	hold, bound := w.orders.hold, w.bound
	w.mu.Unlock()
	if hold != nil && !bound {
		hold.Drop()
	}
	return !bound
}
