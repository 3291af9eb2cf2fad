package streams

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// trimming is the options that XADD and XTRIM share.
type trimming struct {
	stream.Trim
	refs              references
	given, limitGiven bool
}

// take reads the option that args start with, and returns how many it used: 0 if
// they start with something else.
func (t *trimming) take(args [][]byte) (used int, err error) {
	switch {
	case t.refs.take(args[0]):
		t.References = t.refs.choice
		return 1, nil
	case len(args) < 2:
		return 0, nil
	case command.Is(args[0], "maxlen"):
		return t.takeThreshold(args, false)
	case command.Is(args[0], "minid"):
		return t.takeThreshold(args, true)
	case command.Is(args[0], "limit"):
		t.limitGiven = true
		if t.Limit, err = command.Int(args[1]); t.Limit < 0 {
			err = command.Error("ERR The LIMIT argument must be >= 0.")
		}
		return 2, err
	}
	return 0, nil
}

func (t *trimming) takeThreshold(args [][]byte, byID bool) (used int, err error) {
	if t.given {
		return 0, command.Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	t.given, t.ByID, used = true, byID, 2
	if len(args) > 2 && (string(args[1]) == "~" || string(args[1]) == "=") {
		t.Rough, used = args[1][0] == '~', 3
	}
	if byID {
		t.MinID, err = parseID(args[used-1])
	} else if t.MaxLen, err = command.Int(args[used-1]); t.MaxLen < 0 {
		err = command.Error("ERR The MAXLEN argument must be >= 0.")
	}
	return used, err
}

// settle checks the options together, and bounds the work of a rough trim.
func (t *trimming) settle(tx *store.Tx, required bool, blockEntries int64) error {
	const usualBlocks, usualBlockEntries, mostEntries = 100, 100, 1_000_000
	switch {
	case t.Limit != 0 && !t.given:
		return command.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case required && !t.given:
		return command.Error("ERR syntax error, XTRIM must be called with a trimming strategy")
	case tx.Replaying(): // Redis logs a rough trim as an exact one, and leaves its LIMIT in.
		t.Limit = 0
	case t.limitGiven && !t.Rough:
		return command.Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case t.Rough && !t.limitGiven:
		if blockEntries == 0 {
			blockEntries = usualBlockEntries
		}
		t.Limit = usualBlocks * min(blockEntries, mostEntries/usualBlocks)
	}
	return nil
}

// run trims, and then changes the options to ones that have the same effect
// however the stream is cut into blocks.
func (t *trimming) run(c *command.Call, s *stream.Stream) (removed int) {
	if !t.given {
		return 0
	}
	removed, reached := s.Trim(c.Tx, &t.Trim)
	switch {
	case !c.Tx.Journaling():
	case t.References == stream.Acked:
		// What ACKED spares leaves no length to aim for. After the greatest ID
		// there is no other, and a length of 0 says the same.
		t.MinID, t.ByID = reached.Next()
		t.MaxLen = 0
	case !t.Rough:
	case !t.ByID:
		t.MaxLen = int64(s.Len())
	case s.Len() == 0:
		t.MinID = stream.MaxID()
	default:
		t.MinID = s.FirstID()
	}
	return removed
}

// isExact reports whether the options may be journalled as they were sent.
func (t *trimming) isExact() bool { return !t.given || !t.Rough && t.References != stream.Acked }

// draft is a command being built for the journal.
type draft struct {
	args [][]byte
	text []byte
}

func (f *family) newDraft(name string, key []byte) *draft {
	d, _ := f.drafts.Get().(*draft)
	d.word(name)
	d.args = append(d.args, key)
	return d
}

// add adds what has been appended to d.text as an argument.
func (d *draft) add(text []byte) { d.args, d.text = append(d.args, text[len(d.text):]), text }

func (d *draft) word(word string) { d.add(append(d.text, word...)) }

func (d *draft) trimming(t *trimming) {
	if t.ByID {
		d.word("MINID")
		d.word("=")
		d.add(t.MinID.Append(d.text))
	} else {
		d.word("MAXLEN")
		d.word("=")
		d.add(strconv.AppendInt(d.text, t.MaxLen, 10))
	}
	if t.References != stream.KeepRef {
		d.word([...]string{stream.DelRef: "DELREF", stream.Acked: "ACKED"}[t.References])
	}
}

// journal ends the draft's use.
func (f *family) journal(c *command.Call, d *draft) {
	c.Rewrite(d.args...)
	clear(d.args)
	d.args, d.text = d.args[:0], d.text[:0]
	f.drafts.Put(d)
}

func (f *family) journalTrim(c *command.Call, t *trimming) {
	d := f.newDraft("XTRIM", c.Args[1])
	d.trimming(t)
	f.journal(c, d)
}

func (f *family) xtrim(c *command.Call) error {
	var t trimming
	for args := c.Args[2:]; len(args) > 0; {
		used, err := t.take(args)
		if err != nil {
			return err
		}
		if used == 0 {
			return command.ErrSyntax
		}
		args = args[used:]
	}
	if err := t.settle(c.Tx, true, f.blockEntries.Load()); err != nil {
		return err
	}
	e, s, err := write(c, c.Args[1], "xtrim")
	if s == nil {
		c.Reply.Int(0)
		return err
	}
	removed := t.run(c, s)
	if removed > 0 {
		if e.Changed(); !t.isExact() && c.Tx.Journaling() {
			f.journalTrim(c, &t)
		}
	}
	c.Reply.Int(removed)
	return nil
}
