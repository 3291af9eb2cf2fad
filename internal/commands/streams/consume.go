package streams

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// serveConsumer writes the array that XREADGROUP gives for a key, and reports
// whether it belongs in the reply.
func (r *reading) serveConsumer(c *command.Call, src *source) bool {
	var v visit
	v.begin(c, src.target, r.member[0], r.member[1])
	list, n := beginArray(c.Reply, min(r.count, src.stream.Len())), 0
	start, isHistory := src.after.Next()
	if isHistory {
		n = r.redeliver(&v, start)
	} else {
		if r.minIdleMs >= 0 {
			n = r.claimIdle(&v)
		}
		n += r.deliverNew(&v, r.count-n)
	}
	list.end(c.Reply, n)
	v.end()
	return isHistory || n > 0
}

// redeliver writes the consumer's own pending entries.
func (r *reading) redeliver(v *visit, start stream.ID) (n int) {
	c := v.call
	for p := range v.group.PendingFrom(start, v.consumer) {
		var at stream.Cursor
		if c.Tx.Step(); at.Find(v.stream, p.ID) {
			v.entries.write(c.Reply, &at)
			v.deliver(p.ID, c.Tx.NowMs(), oneMore(p.Deliveries))
		} else {
			c.Reply.Array(2)
			writeID(c.Reply, p.ID)
			c.Reply.NullArray()
		}
		if n++; n == r.count {
			break
		}
	}
	return n
}

// claimIdle takes over the entries that have been pending for long enough.
func (r *reading) claimIdle(v *visit) (n int) {
	nowMs := v.call.Tx.NowMs()
	for p := range v.group.PendingByAge(v.call.Tx) {
		idleMs := max(nowMs-p.DeliveredMs, 0)
		if inMs := r.minIdleMs - idleMs; inMs > 0 {
			if r.retryInMs == 0 || inMs < r.retryInMs {
				r.retryInMs = inMs
			}
			break
		}
		var at stream.Cursor
		if !at.Find(v.stream, p.ID) {
			continue
		}
		writeWithHistory(v, &at, idleMs, p.Deliveries)
		v.claim(p.ID, nowMs, oneMore(p.Deliveries))
		if n++; n == r.count {
			break
		}
	}
	return n
}

// writeWithHistory writes an entry as it appears under the option CLAIM.
func writeWithHistory(v *visit, at *stream.Cursor, idleMs, deliveries int64) {
	w := v.call.Reply
	w.Array(4)
	v.entries.writeParts(w, at)
	w.Int64(idleMs)
	w.Int64(deliveries)
}

// deliverNew writes the entries that the group has not seen.
func (r *reading) deliverNew(v *visit, count int) (n int) {
	c := v.call
	var at stream.Cursor
	for v.group.SeekNew(&at); n < count && at.Next(); n++ {
		if r.minIdleMs >= 0 {
			writeWithHistory(v, &at, 0, 0)
		} else {
			v.entries.write(c.Reply, &at)
		}
		if !r.noAck {
			v.claim(at.ID(), c.Tx.NowMs(), 1)
		}
		v.group.Advance(&at)
		c.Tx.Step()
	}
	v.moved = n > 0
	return n
}
