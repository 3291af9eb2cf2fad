package streams

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

func xdel(c *command.Call) error {
	e, s, err := write(c, c.Args[1], "xdel")
	if s == nil {
		c.Reply.Int(0)
		return err
	}
	return countChanges(c, e, c.Args[2:], s.Delete)
}

func xack(c *command.Call) error {
	e, s, err := read(c, c.Args[1])
	g := s.Group(c.Args[2])
	if g == nil {
		c.Reply.Int(0)
		return err
	}
	e.Writable(store.EventBookkeeping)
	return countChanges(c, e, c.Args[3:], g.Ack)
}

// countChanges applies a change to each ID, once all are known to be valid, and
// answers with how many it took effect on.
func countChanges(c *command.Call, e *store.Entry, args [][]byte, change func(stream.ID) bool) error {
	ids, err := appendIDs(make([]stream.ID, 0, usualIDs), args)
	if err != nil {
		return err
	}
	n := 0
	for _, id := range ids {
		if c.Tx.Step(); change(id) {
			n++
		}
	}
	if n > 0 {
		e.Changed()
	}
	c.Reply.Int(n)
	return nil
}

// The outcomes of XDELEX and XACKDEL for one ID.
const (
	notFound        = -1
	deleted         = 1
	stillReferenced = 2
)

// deletion is a call of XDELEX or XACKDEL.
type deletion struct {
	refs   references
	idArgs [][]byte
	// group is XACKDEL's.
	group                        *stream.Group
	entriesChanged, groupChanged bool
}

func (d *deletion) parse(args [][]byte) error {
	for len(args) > 0 {
		if d.refs.take(args[0]) {
			args = args[1:]
			continue
		}
		if len(args) < 2 || !command.Is(args[0], "ids") {
			return command.ErrSyntax
		}
		n, err := command.AtLeast(args[1], 1, "ERR Number of IDs must be a positive integer")
		if err != nil {
			return err
		}
		if args = args[2:]; n > len(args) {
			return command.Error("ERR The `numids` parameter must match the number of arguments")
		}
		d.idArgs, args = args[:n], args[n:]
	}
	if d.idArgs == nil {
		return command.Error("ERR IDS option is required")
	}
	return nil
}

func xdelEx(c *command.Call) error {
	e, s, err := write(c, c.Args[1], "xdel")
	if err != nil {
		return err
	}
	var d deletion
	return d.run(c, e, s, c.Args[2:])
}

func xackDel(c *command.Call) error {
	e, s, err := read(c, c.Args[1])
	if err != nil {
		return err
	}
	d := deletion{group: s.Group(c.Args[2])}
	if d.group == nil {
		s = nil
	}
	e.Writable("xdel")
	return d.run(c, e, s, c.Args[3:])
}

// run finds none of the IDs if the stream is nil.
func (d *deletion) run(c *command.Call, e *store.Entry, s *stream.Stream, options [][]byte) error {
	if err := d.parse(options); err != nil {
		return err
	}
	c.Reply.Array(len(d.idArgs))
	if s == nil {
		for range d.idArgs {
			c.Reply.Int(notFound)
		}
		return nil
	}
	ids, err := appendIDs(make([]stream.ID, 0, usualIDs), d.idArgs)
	if err != nil {
		return err
	}
	for _, id := range ids {
		c.Reply.Int(d.remove(s, id))
		c.Tx.Step()
	}
	if d.entriesChanged {
		e.Changed()
	} else if d.groupChanged {
		e.Report(store.EventBookkeeping)
	}
	return nil
}

func (d *deletion) remove(s *stream.Stream, id stream.ID) (outcome int) {
	outcome = notFound
	if d.group != nil {
		if !d.group.Ack(id) {
			return notFound
		}
		outcome, d.groupChanged = deleted, true
	}
	allowed, changed := s.Release(id, d.refs.choice)
	if d.groupChanged = d.groupChanged || changed; !allowed {
		return stillReferenced
	}
	if s.Delete(id) {
		outcome, d.entriesChanged = deleted, true
	}
	return outcome
}
