package streams

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// pendingQuery is the arguments of XPENDING's long form.
type pendingQuery struct {
	minIdleMs, count int64
	start, end       stream.ID
	// rest starts with the consumer's name, unless it is empty.
	rest [][]byte
}

func (q *pendingQuery) parse(args [][]byte) (err error) {
	if len(args) < 3 || len(args) > 6 {
		return command.ErrSyntax
	}
	if command.Is(args[0], "idle") {
		if q.minIdleMs, err = command.Int(args[1]); err != nil {
			return err
		}
		if args = args[2:]; len(args) < 3 {
			return command.ErrSyntax
		}
	}
	if q.count, err = command.Int(args[2]); err == nil {
		q.start, q.end, err = parseInterval(args[0], args[1])
	}
	q.rest = args[3:]
	return err
}

func xpending(c *command.Call) error {
	var q pendingQuery
	isSummary := len(c.Args) == 3
	if !isSummary {
		if err := q.parse(c.Args[3:]); err != nil {
			return err
		}
	}
	t, err := openGroup(c)
	switch {
	case err != nil:
		return err
	case isSummary:
		writePendingSummary(c.Reply, t.group)
	default:
		q.answer(c, t.group)
	}
	return nil
}

func (q *pendingQuery) answer(c *command.Call, g *stream.Group) {
	var owner *stream.Consumer
	if len(q.rest) > 0 {
		if owner = g.Consumer(q.rest[0]); owner == nil {
			c.Reply.Array(0)
			return
		}
	}
	list, n, nowMs := beginArray(c.Reply, 0), 0, c.Tx.NowMs()
	for p := range g.PendingFrom(q.start, owner) {
		if c.Tx.Step(); int64(n) >= q.count || q.end.Less(p.ID) {
			break
		}
		if idleFor(p, q.minIdleMs, nowMs) {
			idleMs := max(nowMs-p.DeliveredMs, 0)
			if p.Owner == nil {
				idleMs = -1
			}
			writePending(c.Reply, p, idleMs)
			n++
		}
	}
	list.end(c.Reply, n)
}

func writePending(w *resp.Writer, p stream.Pending, timeMs int64) {
	w.Array(4)
	writeID(w, p.ID)
	if p.Owner == nil {
		w.BulkString("")
	} else {
		w.BulkString(p.Owner.Name())
	}
	w.Int64(timeMs)
	w.Int64(p.Deliveries)
}

func writePendingSummary(w *resp.Writer, g *stream.Group) {
	w.Array(4)
	w.Int(g.PendingLen())
	if g.PendingLen() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	first, last := g.PendingSpan()
	writeID(w, first)
	writeID(w, last)
	list, n := beginArray(w, 0), 0
	for _, consumer := range g.Consumers() {
		if consumer.PendingLen() > 0 {
			w.Array(2)
			w.BulkString(consumer.Name())
			w.BulkInt(int64(consumer.PendingLen()))
			n++
		}
	}
	list.end(w, n)
}
