package streams

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// addition is XADD's arguments.
type addition struct {
	trimming
	idempotence
	noCreate bool
	id       stream.ID
	// With neither part given, the ID was "*".
	msGiven, seqGiven bool
	// idAt is the ID's position among the arguments.
	idAt   int
	fields [][]byte
}

func (a *addition) parse(c *command.Call, blockEntries int64) error {
	args := c.Args
	for a.idAt = 2; a.idAt < len(args) && string(args[a.idAt]) != "*"; {
		used, err := a.takeOption(args[a.idAt:])
		if err == nil && used == 0 {
			err = a.parseID(args[a.idAt])
		}
		if err != nil {
			return err
		}
		if a.idAt += used; used == 0 {
			break
		}
	}
	if err := a.settle(c.Tx, false, blockEntries); err != nil {
		return err
	}
	if a.fields = args[min(a.idAt+1, len(args)):]; len(a.fields) == 0 || len(a.fields)%2 != 0 {
		return command.ErrArity("xadd")
	}
	if a.seqGiven && a.id == (stream.ID{}) {
		return command.Error("ERR The ID specified in XADD must be greater than 0-0")
	}
	return nil
}

func (a *addition) takeOption(args [][]byte) (used int, err error) {
	if command.Is(args[0], "nomkstream") {
		a.noCreate = true
		return 1, nil
	}
	if used, err = a.trimming.take(args); used > 0 || err != nil {
		return used, err
	}
	return a.idempotence.take(args)
}

func (a *addition) parseID(arg []byte) (err error) {
	ms, seqOpen := bytes.CutSuffix(arg, []byte("-*"))
	if seqOpen && bytes.IndexByte(ms, '-') >= 0 {
		return errInvalidID
	}
	a.msGiven, a.seqGiven = true, !seqOpen
	if a.id, err = parseID(ms); err == nil && a.producer != nil {
		return command.Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
	}
	return err
}

// chooseID fills in what the ID left open.
func (a *addition) chooseID(last stream.ID, nowMs int64) error {
	next, ok := last.Next()
	switch {
	case !ok:
		return command.Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	case !a.msGiven:
		if a.id.Ms = uint64(nowMs); a.id.Less(next) {
			a.id = next
		}
	case !a.seqGiven && a.id.Ms == next.Ms:
		a.id = next
	}
	if !last.Less(a.id) {
		return command.Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	}
	return nil
}

func (f *family) xadd(c *command.Call) error {
	var a addition
	limits := stream.BlockLimits{Entries: f.blockEntries.Load(), Bytes: f.blockBytes.Load()}
	if err := a.parse(c, limits.Entries); err != nil {
		return err
	}
	e, s, err := write(c, c.Args[1], "xadd")
	if err != nil || s == nil && a.noCreate {
		c.Reply.Null()
		return err
	}
	if a.producer != nil && a.repeats(c, s, a.fields) {
		return nil
	}
	var last stream.ID
	if s != nil {
		last = s.Totals().LastID
	}
	if err := a.chooseID(last, c.Tx.NowMs()); err != nil {
		return err
	}
	if stream.EntryBytes(a.fields) > stream.MaxEntryBytes {
		return command.Error("ERR Elements are too large to be stored")
	}
	if s == nil {
		s = f.create(e)
	}
	s.Append(a.id, a.fields, limits)
	if e.Changed(); a.producer != nil {
		s.EnsureProducers().Record(a.producer, a.token, a.id, uint64(c.Tx.NowMs()))
	}
	if a.run(c, s) > 0 {
		e.Report("xtrim")
	}
	if c.Tx.Journaling() && (!a.seqGiven || !a.isExact()) {
		f.journalAddition(c, &a)
	}
	writeID(c.Reply, a.id)
	return nil
}

func (f *family) journalAddition(c *command.Call, a *addition) {
	d := f.newDraft("XADD", c.Args[1])
	switch {
	case a.producer != nil:
	case a.isExact():
		d.args = append(d.args, c.Args[2:a.idAt]...)
	default:
		d.trimming(&a.trimming)
	}
	d.add(a.id.Append(d.text))
	d.args = append(d.args, a.fields...)
	f.journal(c, d)
	if a.producer == nil {
		return
	}
	// IDMP refuses an explicit ID, and XIDMPRECORD an entry that has been trimmed.
	var id [stream.MaxIDBytes]byte
	c.Rewrite([]byte("XIDMPRECORD"), c.Args[1], a.producer, a.token, a.id.Append(id[:0]))
	if a.given {
		f.journalTrim(c, &a.trimming)
	}
}

// parseTotals reads XSETID's arguments. EntriesAdded is negative, and MaxDeletedID
// zero, if not given.
func parseTotals(args [][]byte) (t stream.Totals, err error) {
	t.EntriesAdded = -1
	t.LastID, err = parseID(args[0])
	for args = args[1:]; err == nil && len(args) > 0; args = args[2:] {
		switch {
		case len(args) > 1 && command.Is(args[0], "entriesadded"):
			if t.EntriesAdded, err = command.Int(args[1]); t.EntriesAdded < 0 {
				err = command.Error("ERR entries_added must be positive")
			}
		case len(args) > 1 && command.Is(args[0], "maxdeletedid"):
			if t.MaxDeletedID, err = parseID(args[1]); err == nil && t.LastID.Less(t.MaxDeletedID) {
				err = command.Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			return t, command.ErrSyntax
		}
	}
	return t, err
}

func xsetID(c *command.Call) error {
	t, err := parseTotals(c.Args[2:])
	if err != nil {
		return err
	}
	e, s, err := writeExisting(c, "xsetid")
	if err != nil {
		return err
	}
	old := s.Totals()
	switch {
	case t.LastID.Less(old.MaxDeletedID):
		return command.Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case t.LastID.Less(s.TopID()):
		return command.Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	case t.EntriesAdded < 0:
		t.EntriesAdded = old.EntriesAdded
	case t.EntriesAdded < int64(s.Len()):
		return command.Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	if t.MaxDeletedID == (stream.ID{}) {
		t.MaxDeletedID = old.MaxDeletedID
	}
	s.SetTotals(t)
	e.Changed()
	c.Reply.OK()
	return nil
}
