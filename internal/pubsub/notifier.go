package pubsub

import (
	"bytes"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/store"
)

// Notifier publishes keyspace notifications. Each letter of the setting below
// turns on a channel, where "fields" is "length:name", joined by commas:
//
//	K  __keyspace@db__:key                 event
//	E  __keyevent@db__:event               key
//	S  __subkeyspace@db__:key              event|fields
//	T  __subkeyevent@db__:event            length:key|fields
//	I  __subkeyspaceitem@db__:key\nfield   event
//	V  __subkeyspaceevent@db__:event|key   fields
//
// It observes the keyspace only while somebody could receive one of them.
type Notifier struct {
	broker  *Broker
	observe func(delta int32)
	// active is the chosen classes while it observes, and otherwise 0.
	active atomic.Uint64

	mu     sync.Mutex
	chosen classes
	// topics counts the channels and patterns that could hear an event.
	topics int64
}

// mayHearEvents reports whether a subscription could match a notification's channel.
func mayHearEvents(kind Kind, name []byte) bool {
	isOpenEnded := false
	if at := bytes.IndexAny(name, `*?[\`); kind == Pattern && at >= 0 {
		name, isOpenEnded = name[:at], true
	}
	for _, stem := range [][]byte{[]byte("__key"), []byte("__subkey")} {
		if bytes.HasPrefix(name, stem) || isOpenEnded && bytes.HasPrefix(stem, name) {
			return kind != Shard
		}
	}
	return false
}

// Choose takes a valid value of notify-keyspace-events.
func (n *Notifier) Choose(letters string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.chosen = parseClasses(letters)
	n.refresh()
}

func (n *Notifier) countTopic(delta int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.topics += delta
	n.refresh()
}

func (n *Notifier) refresh() {
	var active classes
	if n.topics > 0 && n.chosen.publishes() {
		active = n.chosen
	}
	switch was := n.active.Swap(uint64(active)); {
	case was == 0 && active != 0:
		n.observe(1)
	case was != 0 && active == 0:
		n.observe(-1)
	}
}

// scratchBytes holds most channels and messages without allocating.
const scratchBytes = 192

// Notify publishes those of the changes whose class is chosen.
func (n *Notifier) Notify(out *push.Outbox, changes []store.Change) {
	active := classes(n.active.Load())
	if active == 0 {
		return
	}
	var channel, message [scratchBytes]byte
	for i := range changes {
		c := &changes[i]
		if c.Event == store.EventSilent || c.Event == store.EventBookkeeping || !active.has(letterOf(c.Event)) {
			continue
		}
		if active.has('K') {
			n.broker.Publish(out, Channel, append(appendStem(channel[:0], "keyspace", c.DB), c.Key.Name...), append(message[:0], c.Event...))
		}
		if active.has('E') {
			n.broker.Publish(out, Channel, append(appendStem(channel[:0], "keyevent", c.DB), c.Event...), c.Key.Name)
		}
		if len(c.Fields) > 0 {
			n.notifyFields(out, active, c)
		}
	}
}

func (n *Notifier) notifyFields(out *push.Outbox, active classes, c *store.Change) {
	var channelRoom, messageRoom [scratchBytes]byte
	channel, message, key := channelRoom[:0], messageRoom[:0], c.Key.Name
	if active.has('S') {
		n.broker.Publish(out, Channel, append(appendStem(channel, "subkeyspace", c.DB), key...),
			appendCounted(append(append(message, c.Event...), '|'), c.Fields...))
	}
	if active.has('T') {
		n.broker.Publish(out, Channel, append(appendStem(channel, "subkeyevent", c.DB), c.Event...),
			appendCounted(append(appendCounted(message, key), '|'), c.Fields...))
	}
	// A line break in the key would make the channel ambiguous.
	if active.has('I') && bytes.IndexByte(key, '\n') < 0 {
		stem := append(append(appendStem(channel, "subkeyspaceitem", c.DB), key...), '\n')
		for _, field := range c.Fields {
			n.broker.Publish(out, Channel, append(stem, field...), append(message, c.Event...))
		}
	}
	if active.has('V') {
		stem := append(append(appendStem(channel, "subkeyspaceevent", c.DB), c.Event...), '|')
		n.broker.Publish(out, Channel, append(stem, key...), appendCounted(message, c.Fields...))
	}
}

func appendStem(dst []byte, family string, db int) []byte {
	dst = append(append(append(dst, "__"...), family...), '@')
	return append(strconv.AppendInt(dst, int64(db), 10), "__:"...)
}

func appendCounted(dst []byte, names ...[]byte) []byte {
	for i, name := range names {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(strconv.AppendInt(dst, int64(len(name)), 10), ':'), name...)
	}
	return dst
}
