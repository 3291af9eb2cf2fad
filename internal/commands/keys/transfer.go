package keys

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
)

const errSameKey command.Error = "ERR source and destination objects are the same"

func rename(c *command.Call) error {
	_, err := renameKey(c, true)
	c.Reply.OK()
	return err
}

func renameNX(c *command.Call) error {
	renamed, err := renameKey(c, false)
	c.Reply.Flag(renamed)
	return err
}

func renameKey(c *command.Call, replace bool) (renamed bool, err error) {
	src := c.Tx.Overwrite(c.Args[1], "rename_from")
	if !src.Exists() {
		return false, command.ErrNoSuchKey
	}
	if bytes.Equal(c.Args[1], c.Args[2]) {
		return false, nil
	}
	dst := c.Tx.Overwrite(c.Args[2], store.EventSilent)
	if dst.Exists() && !replace {
		return false, nil
	}
	transfer(src, dst, src.MoveTo, "rename_to")
	return true, nil
}

// transfer has give put src's value in dst, which was opened with no event. It
// reports that as Redis does: dst is new even if it existed, and what it lost comes last.
func transfer(src, dst *store.Entry, give func(dst *store.Entry), event store.Event) {
	replaces, changesKind := dst.Exists(), dst.Kind() != src.Kind()
	if replaces {
		dst.Writable(store.EventNew)
	}
	dst.Changed()
	give(dst)
	dst.Report(event)
	if replaces {
		dst.Report(store.EventOverwritten)
		if changesKind {
			dst.Report(store.EventTypeChanged)
		}
	}
}

// overwriteIn opens a key of any database, for transfer.
func overwriteIn(tx *store.Tx, db int, name []byte) *store.Entry {
	selected := tx.DB()
	tx.Select(db)
	e := tx.Overwrite(name, store.EventSilent)
	tx.Select(selected)
	return e
}

func move(c *command.Call) error {
	if c.Clustered {
		return command.ErrNotInCluster("MOVE")
	}
	db, err := c.DB(c.Args[2])
	if err != nil {
		return err
	}
	if db == c.Tx.DB() {
		return errSameKey
	}
	moved := false
	if src := c.Tx.Overwrite(c.Args[1], "move_from"); src.Exists() {
		dst := overwriteIn(c.Tx, db, c.Args[1])
		if moved = !dst.Exists(); moved {
			transfer(src, dst, src.MoveTo, "move_to")
		}
	}
	c.Reply.Flag(moved)
	return nil
}

func parseCopy(c *command.Call) (db int, replace bool, err error) {
	db = c.Tx.DB()
	for i := 3; i < len(c.Args) && err == nil; i++ {
		switch {
		case command.Is(c.Args[i], "replace"):
			replace = true
		case command.Is(c.Args[i], "db") && i+1 < len(c.Args):
			i++
			db, err = c.DB(c.Args[i])
		default:
			err = command.ErrSyntax
		}
	}
	return db, replace, err
}

func copyKey(c *command.Call) error {
	db, replace, err := parseCopy(c)
	if err != nil {
		return err
	}
	if db == c.Tx.DB() && bytes.Equal(c.Args[1], c.Args[2]) {
		return errSameKey
	}
	copied := false
	if src := read(c.Tx, c.Args[1]); src.Exists() {
		dst := overwriteIn(c.Tx, db, c.Args[2])
		if copied = replace || !dst.Exists(); copied {
			transfer(src, dst, src.CopyTo, "copy_to")
		}
	}
	c.Reply.Flag(copied)
	return nil
}
