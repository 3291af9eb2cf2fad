package pubsub

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/store"
)

// counter is a recipient that counts its messages.
type counter int

func (c *counter) Receive([]byte, uint64) { *c++ }

// bed is a broker with one loop.
type bed struct {
	*Broker
	office    push.Office
	mailbox   *push.Mailbox
	out       push.Outbox
	received  counter
	observers int32
}

func newBed() *bed {
	b := &bed{}
	b.Broker = NewBroker(func(delta int32) { b.observers += delta })
	b.mailbox = b.office.NewMailbox(func() {})
	return b
}

func (b *bed) subscriber() *Subscriber {
	return NewSubscriber(push.Address{Recipient: &b.received, Mailbox: b.mailbox})
}

func (b *bed) deliver() {
	b.out.Post(&b.office, 0)
	b.mailbox.Deliver()
}

func TestAgainstAModel(t *testing.T) {
	type subscription struct {
		who  int
		kind Kind
		name string
	}
	b, model, r := newBed(), map[subscription]bool{}, rand.New(rand.NewPCG(1, 2))
	subscribers := []*Subscriber{b.subscriber(), b.subscriber(), b.subscriber()}
	for range 5000 {
		// A pattern with no wildcard matches only itself.
		s := subscription{r.IntN(len(subscribers)), Kind(r.IntN(int(kinds))), fmt.Sprint(r.IntN(20))}
		if model[s] = r.IntN(2) == 0; model[s] {
			b.Subscribe(subscribers[s.who], s.kind, []byte(s.name))
		} else {
			b.Unsubscribe(subscribers[s.who], s.kind, []byte(s.name))
		}
		want := 0
		for other, isOn := range model {
			if isOn && other.name == s.name && other.kind != Shard {
				want++
			}
		}
		b.received = 0
		reached := b.Publish(&b.out, Channel, []byte(s.name), nil)
		if b.deliver(); reached != want || int(b.received) != want {
			t.Fatalf("reached %d and delivered %d, want %d", reached, b.received, want)
		}
	}
	for _, s := range subscribers {
		b.Drop(s)
	}
	if left := b.Subscribers() + b.Topics(Channel) + b.Topics(Pattern) + b.Topics(Shard); left != 0 {
		t.Errorf("%d subscribers and topics are left", left)
	}
}

func TestPublishingAllocatesNothing(t *testing.T) {
	for _, subscribers := range []int{1, 100} {
		b, channel := newBed(), []byte("__keyspace@0__:k")
		for range subscribers {
			b.Subscribe(b.subscriber(), Channel, channel)
		}
		b.Subscribe(b.subscriber(), Pattern, []byte("other*"))
		b.Notifier.Choose("KEA")
		changes := []store.Change{{Key: store.Key{Name: []byte("k")}, Event: "set"}}
		const runs = 100
		allocs := testing.AllocsPerRun(runs, func() {
			b.Publish(&b.out, Channel, channel, channel)
			b.Notifier.Notify(&b.out, changes)
			b.deliver()
		})
		if want := 2 * (runs + 1) * subscribers; allocs != 0 || int(b.received) != want {
			t.Errorf("%v allocations for each run and %d messages, want 0 and %d", allocs, b.received, want)
		}
	}
}

func TestObservesOnlyWhileSomebodyCouldHear(t *testing.T) {
	for _, tc := range []struct {
		setting string
		kind    Kind
		name    string
		want    int32
	}{
		{"KEA", Channel, "__keyevent@0__:set", 1}, {"hS", Channel, "__subkeyspace@0__:h", 1},
		{"KEA", Pattern, "*", 1}, {"KEA", Pattern, "_[_]key*", 1}, {"KEA", Pattern, `__\key*`, 1},
		{"KEA", Channel, "*", 0}, {"KEA", Pattern, "news*", 0}, {"KEA", Pattern, "__", 0},
		{"KEA", Channel, "__redis__:invalidate", 0}, {"KEA", Shard, "__keyevent@0__:set", 0},
		{"KE", Pattern, "*", 0}, {"A", Pattern, "*", 0},
	} {
		b := newBed()
		s := b.subscriber()
		b.Notifier.Choose(tc.setting)
		if b.Subscribe(s, tc.kind, []byte(tc.name)); b.observers != tc.want {
			t.Errorf("%+v: %d observers", tc, b.observers)
		}
		if b.Drop(s); b.observers != 0 {
			t.Errorf("%+v: %d observers are left", tc, b.observers)
		}
	}
}
