package hashes

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict"
	"github.com/quoitdb/quoit/internal/store/hash"
)

// What the commands on deadlines answer for each field.
const (
	noField    = -2
	noDeadline = -1
	refused    = 0
	applied    = 1
	deleted    = 2
)

func decimal(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

// retiming gives fields a deadline, or removes them if it has passed.
type retiming struct {
	deadlineMs int64
	passed     bool
	changed    bool
	// fields are those that it has changed, if the transaction is Journaling.
	fields     [][]byte
	journaling bool
}

// startRetiming names the event of the key's changes from here on.
func startRetiming(c *command.Call, e *store.Entry, deadlineMs int64) retiming {
	r := retiming{deadlineMs: deadlineMs, passed: c.Passed(deadlineMs), journaling: c.Tx.Journaling()}
	if r.passed {
		e.Writable("hdel")
	} else {
		e.Writable("hexpire")
	}
	return r
}

// apply changes a field that was found, and returns HEXPIRE's answer for it.
func (r *retiming) apply(field []byte, place *dict.Place) int {
	if r.changed = true; r.journaling {
		r.fields = append(r.fields, field)
	}
	if r.passed {
		place.Remove()
		return deleted
	}
	place.SetDeadline(r.deadlineMs)
	return applied
}

// journal rewrites the call as the removal of the fields, or as what timed returns.
func (r *retiming) journal(c *command.Call, timed func() [][]byte) {
	switch {
	case !r.changed || !r.journaling:
	case r.passed:
		rewriteAsDel(c, r.fields)
	default:
		c.Rewrite(timed()...)
	}
}

// expire makes HEXPIRE and its kin.
func expire(timing command.Timing, name string) command.Handler {
	return func(c *command.Call) error {
		e, err := c.Tx.Write(c.Args[1], store.Hash, "hexpire")
		if err != nil {
			return err
		}
		deadlineMs, err := parseDeadline(c, timing, c.Args[2], name)
		if err != nil {
			return err
		}
		when, fields, err := parseExpireOptions(c.Args)
		if err != nil {
			return err
		}
		h, r := hash.Of(e), startRetiming(c, e, deadlineMs)
		h.DropExpiredAmong(fields.items, 1)
		c.Reply.Array(len(fields.items))
		for _, field := range fields.items {
			switch place := h.Find(field); {
			case !place.Found:
				c.Reply.Int(noField)
			case !when.allows(place.DeadlineMs, deadlineMs):
				c.Reply.Int(refused)
			default:
				c.Reply.Int(r.apply(field, &place))
			}
			c.Tx.Step()
		}
		r.journal(c, func() [][]byte {
			return slices.Concat([][]byte{[]byte("HPEXPIREAT"), c.Args[1], decimal(deadlineMs)}, c.Args[3:fields.at-1],
				[][]byte{decimal(int64(len(r.fields)))}, r.fields, c.Args[fields.last()+1:])
		})
		return nil
	}
}

// eachField answers a command of the form "key FIELDS numfields field..." with a
// number for each field. answer sees only those that have deadlines.
func eachField(c *command.Call, h hash.Hash, answer func(place dict.Place) int64) error {
	fields, err := parseFields(c.Args[2:])
	if err != nil {
		return err
	}
	h.DropExpiredAmong(fields, 1)
	c.Reply.Array(len(fields))
	for _, field := range fields {
		switch place := h.Find(field); {
		case !place.Found:
			c.Reply.Int(noField)
		case place.DeadlineMs == 0:
			c.Reply.Int(noDeadline)
		default:
			c.Reply.Int64(answer(place))
		}
		c.Tx.Step()
	}
	return nil
}

// timeLeft makes HTTL and its kin, which round seconds up.
func timeLeft(timing command.Timing) command.Handler {
	return func(c *command.Call) error {
		h, err := read(c)
		if err != nil {
			return err
		}
		var fromMs int64
		if timing.IsRelative() {
			fromMs = c.Tx.NowMs()
		}
		return eachField(c, h, func(place dict.Place) int64 {
			return (place.DeadlineMs - fromMs + timing.UnitMs() - 1) / timing.UnitMs()
		})
	}
}

func persist(c *command.Call) error {
	h, err := write(c, "hpersist")
	if err != nil {
		return err
	}
	return eachField(c, h, func(place dict.Place) int64 {
		place.SetDeadline(0)
		return applied
	})
}

func getEx(c *command.Call) error {
	e, err := c.Tx.Write(c.Args[1], store.Hash, "hpersist")
	if err != nil {
		return err
	}
	o, err := exSyntax{name: "hgetex", untimed: "persist", width: 1}.parse(c)
	if err != nil {
		return err
	}
	h, fields, persisted := hash.Of(e), o.fields.items, false
	h.DropExpiredAmong(fields, 1)
	var r retiming
	if o.timingAt != 0 {
		r = startRetiming(c, e, o.deadlineMs)
	}
	c.Reply.Array(len(fields))
	for _, field := range fields {
		place := h.Find(field)
		c.Reply.BulkOrNull(place.Value, place.Found)
		if place.Found && o.timingAt != 0 {
			r.apply(field, &place)
		} else if place.DeadlineMs != 0 && o.untimed {
			place.SetDeadline(0)
			persisted = true
		}
		c.Tx.Step()
	}
	withFields := func(head ...[]byte) [][]byte {
		return slices.Concat(head, [][]byte{[]byte("FIELDS"), c.Args[o.fields.at-1]}, fields)
	}
	if persisted && c.Tx.Journaling() {
		c.Rewrite(withFields([]byte("HPERSIST"), c.Args[1])...)
	}
	r.journal(c, func() [][]byte { return withFields([]byte("HPEXPIREAT"), c.Args[1], decimal(o.deadlineMs)) })
	return nil
}

func setEx(c *command.Call) error {
	o, err := exSyntax{name: "hsetex", untimed: "keepttl", width: 2}.parse(c)
	if err != nil {
		return err
	}
	e, err := c.Tx.Write(c.Args[1], store.Hash, "hset")
	if err != nil {
		return err
	}
	h, pairs := hash.Of(e), o.fields.items
	h.DropExpiredAmong(pairs, 2)
	for i := 0; i < len(pairs) && (o.ifAll || o.ifNone); i += 2 {
		if _, found := h.Get(pairs[i]); found != o.ifAll {
			c.Reply.Int(refused)
			return nil
		}
		c.Tx.Step()
	}
	for pair := range slices.Chunk(pairs, 2) {
		if place := h.Find(pair[0]); o.untimed || o.timingAt != 0 {
			place.Set(pair[1])
		} else {
			place.Overwrite(pair[1])
		}
		c.Tx.Step()
	}
	if o.timingAt != 0 {
		timePairs(c, e, &o)
	}
	c.Reply.Int(applied)
	return nil
}

// timePairs applies HSETEX's deadline to the fields that it has set.
func timePairs(c *command.Call, e *store.Entry, o *exOptions) {
	r := startRetiming(c, e, o.deadlineMs)
	for pair := range slices.Chunk(o.fields.items, 2) {
		if place := hash.Of(e).Find(pair[0]); place.Found {
			r.apply(pair[0], &place)
		} else {
			e.ReportField(pair[0]) // it was named twice, and Redis lists it twice
		}
		c.Tx.Step()
	}
	r.journal(c, func() [][]byte {
		if command.ParseTiming(c.Args[o.timingAt]) == command.PXAT {
			return c.Args
		}
		return slices.Concat(c.Args[:o.timingAt], [][]byte{[]byte("PXAT"), decimal(o.deadlineMs)}, c.Args[o.timingAt+2:])
	})
}
