package tracking

import (
	"fmt"
	"testing"

	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/store"
)

// bed is a table whose clients share one loop and one count of messages.
type bed struct {
	*Table
	office    push.Office
	mailbox   *push.Mailbox
	out       push.Outbox
	received  int
	observers int32
}

func (b *bed) Receive([]byte, uint64) { b.received++ }

func newBed() *bed {
	b := &bed{}
	b.Table = NewTable(func(delta int32) { b.observers += delta })
	b.mailbox = b.office.NewMailbox(func() {})
	return b
}

// reader starts a tracker that has read the keys from first up to end.
func (b *bed) reader(first, end int) *Tracker {
	tracker := NewTracker(NewDestination(1, push.Address{Recipient: b, Mailbox: b.mailbox}, func() (bool, bool) { return true, false }))
	b.Start(tracker, Options{}, nil)
	for i := first; i < end; i++ {
		b.Remember(tracker, fmt.Append(nil, i))
	}
	return tracker
}

func (b *bed) deliver() (messages int) {
	b.received = 0
	b.out.Post(&b.office, 0)
	b.mailbox.Deliver()
	return b.received
}

func TestStoppedTrackersDoNotPileUp(t *testing.T) {
	const kept = 100
	b := newBed()
	lasting := b.reader(0, kept)
	for i := range 500 {
		b.Stop(b.reader(0, kept))
		b.Stop(b.reader(i*kept, (i+1)*kept))
	}
	if items, most := b.Totals().Items, int64(len(b.shards)*minSweepItems); items > most {
		t.Errorf("%d items, want at most %d", items, most)
	}
	for i := range kept {
		b.Invalidate(&b.out, nil, []store.Change{{Key: store.Key{Name: fmt.Append(nil, i)}, Event: "set"}})
	}
	if got := b.deliver(); got != kept {
		t.Errorf("%d invalidations, want %d", got, kept)
	}
	if b.Stop(lasting); b.Totals() != (Totals{}) || b.observers != 0 {
		t.Errorf("%+v and %d observers are left", b.Totals(), b.observers)
	}
}

func TestTrimTellsEveryReader(t *testing.T) {
	b := newBed()
	for range 3 {
		b.reader(0, 1000)
	}
	b.Trim(&b.out, 10, func() {})
	if got, want := b.Totals(), (Totals{Trackers: 3, Keys: 10, Items: 30}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := b.deliver(); got != 3*990 {
		t.Errorf("%d invalidations, want %d", got, 3*990)
	}
}
