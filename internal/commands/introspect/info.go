package introspect

import (
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
)

// writeInfo writes one entry of COMMAND INFO.
func writeInfo(w *resp.Writer, registered *command.Command) {
	c := registered.Spec
	keys := c.KeyRange()
	w.Array(10)
	w.BulkString(c.Name)
	w.Int(c.Arity)
	writeNames(w, "", flagNames(c, keys.Movable))
	w.Int(keys.First)
	w.Int(keys.Last)
	w.Int(keys.Step)
	writeNames(w, "@", c.Categories().Names())

	tips := c.Tips.Names()
	w.Set(len(tips))
	for _, tip := range tips {
		w.BulkString(tip)
	}

	w.Set(len(c.Keys))
	for i := range c.Keys {
		writeKeySpec(w, &c.Keys[i])
	}

	if len(registered.Subcommands()) == 0 {
		w.Set(0) // Redis's empty list is a set, and any other an array.
		return
	}
	writeInfos(w, registered.Subcommands())
}

// writeInfos writes an entry for each command, and a null for each nil.
func writeInfos(w *resp.Writer, commands []*command.Command) {
	w.Array(len(commands))
	for _, c := range commands {
		switch {
		case w.Overflowed():
			return
		case c == nil:
			w.Null()
		default:
			writeInfo(w, c)
		}
	}
}

// flagNames puts movablekeys, which follows from the keys, where Redis has it.
func flagNames(c *spec.Command, movable bool) []string {
	names := c.Flags.Names()
	if movable {
		before := len((c.Flags &^ spec.AllowBusy).Names())
		names = slices.Insert(names, before, "movablekeys")
	}
	return names
}

// writeNames writes a set of statuses.
func writeNames(w *resp.Writer, prefix string, names []string) {
	w.Set(len(names))
	for _, name := range names {
		w.Status(prefix + name)
	}
}

func writeKeySpec(w *resp.Writer, k *spec.Key) {
	w.Map(3)
	w.BulkString("flags")
	writeNames(w, "", k.Mode.Names())

	w.BulkString("begin_search")
	switch {
	case k.Index == 0:
		startMethod(w, "unknown", 0)
	case k.Keyword != "":
		startMethod(w, "keyword", 2)
		writeText(w, "keyword", k.Keyword)
		writeNumber(w, "startfrom", k.Index)
	default:
		startMethod(w, "index", 1)
		writeNumber(w, "index", k.Index)
	}

	w.BulkString("find_keys")
	switch {
	case k.Index == 0:
		startMethod(w, "unknown", 0)
	case k.Counted:
		startMethod(w, "keynum", 3)
		writeNumber(w, "keynumidx", 0)
		writeNumber(w, "firstkey", 1)
		writeNumber(w, "keystep", k.Step)
	default:
		startMethod(w, "range", 3)
		writeNumber(w, "lastkey", k.Last)
		writeNumber(w, "keystep", k.Step)
		writeNumber(w, "limit", k.Limit)
	}
}

// startMethod names a way of finding keys, whose fields must follow.
func startMethod(w *resp.Writer, name string, fields int) {
	w.Map(2)
	writeText(w, "type", name)
	w.BulkString("spec")
	w.Map(fields)
}

func writeText(w *resp.Writer, name, text string) {
	w.BulkString(name)
	w.BulkString(text)
}

func writeNumber(w *resp.Writer, name string, n int) {
	w.BulkString(name)
	w.Int(n)
}
