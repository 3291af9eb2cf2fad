package streams

import (
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// intBytes is the length of the longest integer as text.
const intBytes = 20

// visit is one command's work for a consumer. It journals each change, and its
// end must be called.
type visit struct {
	target
	call                    *command.Call
	consumer                *stream.Consumer
	groupName, consumerName []byte
	entries                 entryWriter
	// These are changes that the journal does not yet imply.
	isNew, moved bool
}

// begin finds or creates the consumer.
func (v *visit) begin(c *command.Call, t target, groupName, consumerName []byte) {
	t.entry.Writable(store.EventBookkeeping)
	c.Rewritten = true
	v.target, v.call, v.groupName, v.consumerName = t, c, groupName, consumerName
	if v.consumer = t.group.Consumer(consumerName); v.consumer == nil {
		v.consumer, v.isNew = t.group.AddConsumer(consumerName, 0), true
		t.entry.Report(eventCreateConsumer)
	}
	v.group.SetTimes(v.consumer, c.Tx.NowMs(), v.consumer.ActiveMs())
}

// deliver makes an entry that the stream has pending with the consumer.
func (v *visit) deliver(id stream.ID, atMs, deliveries int64) {
	v.group.SetPending(stream.Pending{ID: id, Owner: v.consumer, DeliveredMs: atMs, Deliveries: deliveries})
	v.entry.Changed()
	if v.isNew = false; !v.call.Tx.Journaling() {
		return
	}
	var idText, lastID [stream.MaxIDBytes]byte
	var at, count [intBytes]byte
	v.call.Rewrite([]byte("XCLAIM"), v.entry.Name(), v.groupName, v.consumerName, []byte("0"), id.Append(idText[:0]),
		[]byte("TIME"), strconv.AppendInt(at[:0], atMs, 10), []byte("RETRYCOUNT"), strconv.AppendInt(count[:0], deliveries, 10),
		[]byte("FORCE"), []byte("JUSTID"), []byte("LASTID"), v.group.LastID().Append(lastID[:0]))
}

// claim is deliver for an entry that counts as the consumer's activity.
func (v *visit) claim(id stream.ID, atMs, deliveries int64) {
	v.group.SetTimes(v.consumer, v.consumer.SeenMs(), v.consumer.SeenMs())
	v.deliver(id, atMs, deliveries)
}

// forget drops a pending entry that the stream no longer has.
func (v *visit) forget(id stream.ID) {
	var text [stream.MaxIDBytes]byte
	v.group.Ack(id)
	v.entry.Changed()
	v.call.Rewrite([]byte("XACK"), v.entry.Name(), v.groupName, id.Append(text[:0]))
}

func (v *visit) end() {
	if v.moved {
		if v.entry.Changed(); v.call.Tx.Journaling() {
			var lastID [stream.MaxIDBytes]byte
			var count [intBytes]byte
			v.call.Rewrite([]byte("XGROUP"), []byte("SETID"), v.entry.Name(), v.groupName, v.group.LastID().Append(lastID[:0]),
				[]byte("ENTRIESREAD"), strconv.AppendInt(count[:0], v.group.EntriesRead(), 10))
		}
	}
	if v.isNew {
		v.call.Rewrite([]byte("XGROUP"), []byte("CREATECONSUMER"), v.entry.Name(), v.groupName, v.consumerName)
	}
}

// oneMore counts a delivery. The greatest count marks a fatal failure, and stays.
func oneMore(deliveries int64) int64 { return min(deliveries, math.MaxInt64-1) + 1 }

// idleFor reports whether a pending entry has waited long enough to be claimed.
func idleFor(p stream.Pending, minIdleMs, nowMs int64) bool {
	return p.Owner == nil || max(nowMs-p.DeliveredMs, 0) >= minIdleMs
}
