package streams

import (
	"math"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// claiming is the options of XCLAIM, some of which XAUTOCLAIM has too.
type claiming struct {
	minIdleMs, atMs int64
	// deliveries is negative if not given.
	deliveries    int64
	force, justID bool
	lastID        stream.ID
}

func (o *claiming) parse(args [][]byte, nowMs int64) (err error) {
	for ; err == nil && len(args) > 0; args = args[1:] {
		switch option, hasValue := args[0], len(args) > 1; {
		case command.Is(option, "force"):
			o.force = true
			continue
		case command.Is(option, "justid"):
			o.justID = true
			continue
		case hasValue && command.Is(option, "idle"):
			o.atMs, err = intOr(args[1], "ERR Invalid IDLE option argument for XCLAIM")
			o.atMs = nowMs - o.atMs
		case hasValue && command.Is(option, "time"):
			o.atMs, err = intOr(args[1], "ERR Invalid TIME option argument for XCLAIM")
		case hasValue && command.Is(option, "retrycount"):
			o.deliveries, err = intOr(args[1], "ERR Invalid RETRYCOUNT option argument for XCLAIM")
		case hasValue && command.Is(option, "lastid"):
			o.lastID, err = parseID(args[1])
		default:
			return command.Errorf("ERR Unrecognized XCLAIM option '%s'", option)
		}
		args = args[1:]
	}
	if o.atMs < 0 || o.atMs > nowMs {
		o.atMs = nowMs
	}
	return err
}

// take claims the pending entry that a cursor has found, and writes it.
func (o *claiming) take(v *visit, p stream.Pending, at *stream.Cursor) {
	switch {
	case o.deliveries >= 0:
		p.Deliveries = o.deliveries
	case !o.justID:
		p.Deliveries = oneMore(p.Deliveries)
	}
	if v.claim(p.ID, o.atMs, p.Deliveries); o.justID {
		writeID(v.call.Reply, p.ID)
	} else {
		v.entries.write(v.call.Reply, at)
	}
}

func xclaim(c *command.Call) error {
	t, err := openGroup(c)
	if err != nil {
		return err
	}
	nowMs := c.Tx.NowMs()
	o := claiming{atMs: nowMs, deliveries: -1}
	if o.minIdleMs, err = intOr(c.Args[4], "ERR Invalid min-idle-time argument for XCLAIM"); err != nil {
		return err
	}
	ids, _ := appendIDs(make([]stream.ID, 0, usualIDs), c.Args[5:]) // the options start where the IDs end
	if err := o.parse(c.Args[5+len(ids):], nowMs); err != nil {
		return err
	}
	var v visit
	v.begin(c, t, c.Args[2], c.Args[3])
	if v.moved = t.group.LastID().Less(o.lastID); v.moved {
		t.group.SetPosition(o.lastID, t.group.EntriesRead())
	}
	list, n := beginArray(c.Reply, len(ids)), 0
	for _, id := range ids {
		var at stream.Cursor
		p, isPending := t.group.Pending(id)
		switch exists := at.Find(t.stream, id); {
		case isPending && !exists:
			v.forget(id)
		case exists && (isPending || o.force) && idleFor(p, o.minIdleMs, nowMs):
			if !isPending {
				p.Deliveries = 1
			}
			o.take(&v, p, &at)
			v.moved = false // the journalled claim carries the last ID
			n++
		}
		c.Tx.Step()
	}
	list.end(c.Reply, n)
	v.end()
	return nil
}

// attemptsPerClaim bounds how many pending entries XAUTOCLAIM looks at.
const attemptsPerClaim = 10

func parseAutoClaim(args [][]byte, o *claiming) (start stream.ID, count int, err error) {
	const mostCount, errCount = math.MaxInt64 / 16, command.Error("ERR COUNT must be > 0")
	if o.minIdleMs, err = intOr(args[0], "ERR Invalid min-idle-time argument for XAUTOCLAIM"); err != nil {
		return start, 0, err
	}
	start, err = parseStart(args[1])
	for count, args = 100, args[2:]; err == nil && len(args) > 0; args = args[1:] {
		switch {
		case command.Is(args[0], "justid"):
			o.justID = true
		case len(args) > 1 && command.Is(args[0], "count"):
			args = args[1:]
			if count, err = command.AtLeast(args[0], 1, errCount); count > mostCount {
				err = errCount
			}
		default:
			err = command.ErrSyntax
		}
	}
	return start, count, err
}

func xautoClaim(c *command.Call) error {
	o := claiming{atMs: c.Tx.NowMs(), deliveries: -1}
	start, count, err := parseAutoClaim(c.Args[4:], &o)
	if err != nil {
		return err
	}
	t, err := openGroup(c)
	if err != nil {
		return err
	}
	var v visit
	v.begin(c, t, c.Args[2], c.Args[3])
	c.Reply.Array(3)
	var next stream.ID
	var gone []stream.ID
	mark, claimed, attempts := c.Reply.Len(), 0, count*attemptsPerClaim
	for p := range t.group.PendingFrom(start, nil) {
		if attempts--; attempts < 0 || claimed+len(gone) == count {
			next = p.ID
			break
		}
		var at stream.Cursor
		if c.Tx.Step(); !at.Find(t.stream, p.ID) {
			v.forget(p.ID)
			gone = append(gone, p.ID)
		} else if idleFor(p, o.minIdleMs, o.atMs) {
			o.take(&v, p, &at)
			claimed++
		}
	}
	c.Reply.Before(mark, func() {
		writeID(c.Reply, next)
		c.Reply.Array(claimed)
	})
	c.Reply.Array(len(gone))
	for _, id := range gone {
		writeID(c.Reply, id)
	}
	v.end()
	return nil
}
