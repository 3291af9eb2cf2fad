// Package pubsub knows who subscribes to what, and turns what is published, and
// what happens to keys, into messages in a push.Outbox.
//
// A topic exists only while it has a listener. No lock is held while another is
// taken, except that the Notifier's is taken under a topic's.
package pubsub

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/resp"
)

// Broker holds a server's subscriptions. Any goroutine may use it.
type Broker struct {
	// Notifier publishes the keyspace's events.
	Notifier Notifier
	// Spread, in a cluster, sends what a client publishes to the other nodes, replicas included.
	// It is set before any client is served.
	Spread func(out *push.Outbox, kind Kind, channel, message []byte)

	seed maphash.Seed
	// Channels are spread over many shelves. Patterns, which are all tried at
	// once, share one.
	channels, shardChannels [64]shelf
	patterns                shelf

	topics      [kinds]atomic.Int64
	subscribers atomic.Int64
}

// shelf holds topics of one kind.
type shelf struct {
	mu     sync.RWMutex
	byName map[string]*topic
	all    []*topic
	_      [8]byte // fills a cache line
}

type topic struct {
	name     []byte
	at       int // in its shelf's list
	audience push.Audience
}

// NewBroker returns a broker with no subscriptions. It calls observe with 1 when
// its Notifier starts to need every change, and with -1 when that ends.
func NewBroker(observe func(delta int32)) *Broker {
	b := &Broker{seed: maphash.MakeSeed()}
	b.Notifier.broker, b.Notifier.observe = b, observe
	return b
}

func (b *Broker) shelfOf(kind Kind, name []byte) *shelf {
	if kind == Pattern {
		return &b.patterns
	}
	shelves := b.shelves(kind)
	return &shelves[maphash.Bytes(b.seed, name)%uint64(len(shelves))]
}

func (b *Broker) shelves(kind Kind) *[64]shelf {
	if kind == Shard {
		return &b.shardChannels
	}
	return &b.channels
}

// Subscribe adds a subscription, unless the subscriber has it.
func (b *Broker) Subscribe(s *Subscriber, kind Kind, name []byte) {
	if s.names[kind][string(name)] != nil {
		return
	}
	if s.Total() == 0 {
		b.subscribers.Add(1)
	}
	key, listener := string(name), &push.Listener{Address: s.address}
	s.put(kind, key, listener)

	sh := b.shelfOf(kind, name)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	t := sh.byName[key]
	if t == nil {
		if sh.byName == nil {
			sh.byName = map[string]*topic{}
		}
		t = &topic{name: slices.Clone(name), at: len(sh.all)}
		sh.byName[key], sh.all = t, append(sh.all, t)
		b.countTopic(kind, name, 1)
	}
	t.audience.Add(listener)
}

// Unsubscribe ends a subscription, if the subscriber has it.
func (b *Broker) Unsubscribe(s *Subscriber, kind Kind, name []byte) {
	listener := s.take(kind, name)
	if listener == nil {
		return
	}
	if s.Total() == 0 {
		b.subscribers.Add(-1)
	}
	sh := b.shelfOf(kind, name)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	t := sh.byName[string(name)]
	if t.audience.Remove(listener); t.audience.Len() == 0 {
		sh.remove(t)
		b.countTopic(kind, name, -1)
	}
}

func (sh *shelf) remove(t *topic) {
	last := len(sh.all) - 1
	if last == 0 {
		sh.byName, sh.all = nil, nil
		return
	}
	delete(sh.byName, string(t.name))
	sh.all[t.at] = sh.all[last]
	sh.all[t.at].at = t.at
	sh.all[last], sh.all = nil, sh.all[:last]
}

func (b *Broker) countTopic(kind Kind, name []byte, delta int64) {
	b.topics[kind].Add(delta)
	if mayHearEvents(kind, name) {
		b.Notifier.countTopic(delta)
	}
}

// Drop ends all of a subscriber's subscriptions.
func (b *Broker) Drop(s *Subscriber) {
	for kind := range kinds {
		for _, name := range s.Names(kind) {
			b.Unsubscribe(s, kind, []byte(name))
		}
	}
}

// Publish sends a message to a Channel, and the patterns that match it, or to a
// Shard channel. It returns the number of subscriptions that it reached.
func (b *Broker) Publish(out *push.Outbox, kind Kind, channel, message []byte) (reached int) {
	if b.topics[kind].Load() > 0 {
		heading := ">3\r\n$7\r\nmessage\r\n"
		if kind == Shard {
			heading = ">3\r\n$8\r\nsmessage\r\n"
		}
		sh := b.shelfOf(kind, channel)
		sh.mu.RLock()
		if t := sh.byName[string(channel)]; t != nil {
			w := out.To(&t.audience)
			w.Raw([]byte(heading))
			w.Bulk(channel)
			w.Bulk(message)
			reached = t.audience.Len()
		}
		sh.mu.RUnlock()
	}
	if kind == Channel && b.topics[Pattern].Load() > 0 {
		reached += b.publishToPatterns(out, channel, message)
	}
	return reached
}

func (b *Broker) publishToPatterns(out *push.Outbox, channel, message []byte) (reached int) {
	b.patterns.mu.RLock()
	defer b.patterns.mu.RUnlock()
	// Past this size, all patterns share one copy of the channel and the message.
	const copiedBytes = 512
	var shared resp.Writer
	for _, t := range b.patterns.all {
		if !glob.Match(t.name, channel, false) {
			continue
		}
		reached += t.audience.Len()
		w := out.To(&t.audience)
		w.Raw([]byte(">4\r\n$8\r\npmessage\r\n"))
		w.Bulk(t.name)
		if len(channel)+len(message) <= copiedBytes {
			w.Bulk(channel)
			w.Bulk(message)
			continue
		}
		if shared.Len() == 0 {
			shared.Bulk(channel)
			shared.Bulk(message)
		}
		out.EndWith(shared.Bytes())
	}
	return reached
}

// Listeners returns how many clients subscribe to exactly this name.
func (b *Broker) Listeners(kind Kind, name []byte) int {
	sh := b.shelfOf(kind, name)
	sh.mu.RLock()
	defer sh.mu.RUnlock()
	if t := sh.byName[string(name)]; t != nil {
		return t.audience.Len()
	}
	return 0
}

// EachChannel visits, with no lock held, each Channel or Shard channel that has
// a subscriber. The name must not be changed.
func (b *Broker) EachChannel(kind Kind, visit func(name []byte)) {
	var topics []*topic
	for i := range b.shelves(kind) {
		sh := &b.shelves(kind)[i]
		sh.mu.RLock()
		topics = append(topics[:0], sh.all...)
		sh.mu.RUnlock()
		for _, t := range topics {
			visit(t.name)
		}
	}
}

// Topics returns how many names of a kind have a subscriber.
func (b *Broker) Topics(kind Kind) int64 { return b.topics[kind].Load() }

// Subscribers returns how many clients have a subscription.
func (b *Broker) Subscribers() int64 { return b.subscribers.Load() }
