package streams

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

const (
	errKeyRequired command.Error = "ERR The XGROUP subcommand requires the key to exist. " +
		"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."

	eventCreateConsumer store.Event = "xgroup-createconsumer"
)

// groupOptions is what follows the ID in XGROUP CREATE and SETID.
type groupOptions struct {
	makeStream  bool
	entriesRead int64
}

func parseGroupOptions(c *command.Call, creating bool) (o groupOptions, err error) {
	o.entriesRead = stream.UnknownCount
	for args := c.Args[5:]; err == nil && len(args) > 0; args = args[1:] {
		switch {
		case creating && command.Is(args[0], "mkstream"):
			o.makeStream = true
		case len(args) > 1 && command.Is(args[0], "entriesread"):
			args = args[1:]
			if o.entriesRead, err = command.Int(args[0]); o.entriesRead < stream.UnknownCount {
				err = command.Error("ERR value for ENTRIESREAD must be positive or -1")
			}
		default:
			err = errSubcommandSyntax(c, "XGROUP")
		}
	}
	return o, err
}

// place moves a group to an ID, or to the stream's end.
func (o groupOptions) place(s *stream.Stream, g *stream.Group, id stream.ID, atEnd bool) {
	if atEnd {
		id = s.Totals().LastID
	}
	g.SetPosition(id, min(o.entriesRead, s.Totals().EntriesAdded))
}

func (f *family) createGroup(c *command.Call) error {
	const mostArgs = 8
	o, err := parseGroupOptions(c, true)
	if err != nil {
		return err
	}
	e, s, err := write(c, c.Args[2], "xgroup-create")
	atEnd := string(c.Args[4]) == "$"
	id, idErr := parseID(c.Args[4])
	switch {
	case err != nil:
		return err
	case s == nil && !o.makeStream:
		return errKeyRequired
	case len(c.Args) > mostArgs:
		return errSubcommandSyntax(c, "XGROUP")
	case idErr != nil && !atEnd:
		return idErr
	case s.Group(c.Args[3]) != nil:
		return command.Error("BUSYGROUP Consumer Group name already exists")
	case s == nil:
		s = f.create(e)
	}
	o.place(s, s.AddGroup(c.Args[3]), id, atEnd)
	e.Changed()
	c.Reply.OK()
	return nil
}

// manage opens the key and the group of an XGROUP subcommand. If only the group is
// missing, the target has its stream as well as there being an error.
func manage(c *command.Call, event store.Event) (target, error) {
	e, s, err := write(c, c.Args[2], event)
	t := target{e, s, s.Group(c.Args[3])}
	switch {
	case err != nil:
		return t, err
	case s == nil:
		return t, errKeyRequired
	case t.group == nil:
		return t, errNoGroup(c)
	}
	return t, nil
}

func setGroupID(c *command.Call) error {
	const mostArgs = 7
	o, err := parseGroupOptions(c, false)
	if err != nil {
		return err
	}
	t, err := manage(c, "xgroup-setid")
	atEnd := string(c.Args[4]) == "$"
	id, idErr := parseBound(c.Args[4], 0)
	switch {
	case err != nil:
		return err
	case len(c.Args) > mostArgs:
		return errSubcommandSyntax(c, "XGROUP")
	case idErr != nil && !atEnd:
		return idErr
	}
	o.place(t.stream, t.group, id, atEnd)
	t.entry.Changed()
	c.Reply.OK()
	return nil
}

func destroyGroup(c *command.Call) error {
	t, err := manage(c, "xgroup-destroy")
	if t.stream == nil {
		return err
	}
	if t.group != nil {
		t.stream.RemoveGroup(c.Tx, t.group)
		t.entry.Changed()
	}
	c.Reply.Flag(t.group != nil)
	return nil
}

func createConsumer(c *command.Call) error {
	t, err := manage(c, eventCreateConsumer)
	if err != nil {
		return err
	}
	isNew := t.group.Consumer(c.Args[4]) == nil
	if isNew {
		t.group.AddConsumer(c.Args[4], c.Tx.NowMs())
		t.entry.Changed()
	}
	c.Reply.Flag(isNew)
	return nil
}

func deleteConsumer(c *command.Call) error {
	t, err := manage(c, "xgroup-delconsumer")
	if err != nil {
		return err
	}
	owned := 0
	if consumer := t.group.Consumer(c.Args[4]); consumer != nil {
		owned = consumer.PendingLen()
		t.group.RemoveConsumer(c.Tx, consumer)
		t.entry.Changed()
	}
	c.Reply.Int(owned)
	return nil
}
