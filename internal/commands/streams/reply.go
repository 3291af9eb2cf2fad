package streams

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store/stream"
)

func writeID(w *resp.Writer, id stream.ID) {
	var text [stream.MaxIDBytes]byte
	w.Bulk(id.Append(text[:0]))
}

// entryWriter writes entries. It keeps the last one's time as text, since
// neighbours often share it.
type entryWriter struct {
	ms      uint64
	msBytes int // with the dash; 0 at first
	text    [stream.MaxIDBytes]byte
}

// write writes an entry as an array of its ID and its fields.
func (ew *entryWriter) write(w *resp.Writer, at *stream.Cursor) {
	w.Array(2)
	ew.writeParts(w, at)
}

func (ew *entryWriter) writeParts(w *resp.Writer, at *stream.Cursor) {
	id := at.ID()
	if ew.msBytes == 0 || ew.ms != id.Ms {
		ew.ms, ew.msBytes = id.Ms, len(append(strconv.AppendUint(ew.text[:0], id.Ms, 10), '-'))
	}
	w.Bulk(strconv.AppendUint(ew.text[:ew.msBytes], id.Seq, 10))
	var fields stream.Fields
	n := at.Fields(&fields)
	w.Array(2 * n)
	for range n {
		name, value := fields.Next()
		w.Bulk(name)
		w.Bulk(value)
	}
}

// lateArray is an array whose length is known only at its end. It starts with a
// guess, so that its elements seldom have to move.
type lateArray struct {
	mark, start int
}

func beginArray(w *resp.Writer, guess int) lateArray {
	mark := w.Len()
	w.Array(guess)
	return lateArray{mark, w.Len()}
}

func (a lateArray) end(w *resp.Writer, n int) { a.replaceHeader(w, func() { w.Array(n) }) }

func (a lateArray) replaceHeader(w *resp.Writer, write func()) { w.Replace(a.mark, a.start, write) }

// writeRange writes an array of at most count entries from start to end, inclusive.
func writeRange(c *command.Call, s *stream.Stream, start, end stream.ID, count int, reverse bool) {
	var at stream.Cursor
	var ew entryWriter
	list, n := beginArray(c.Reply, min(count, s.Len())), 0
	if reverse {
		for at.SeekAfter(s, end); n < count && at.Prev() && !at.ID().Less(start); n++ {
			ew.write(c.Reply, &at)
			c.Tx.Step()
		}
	} else {
		for at.Seek(s, start); n < count && at.Next() && !end.Less(at.ID()); n++ {
			ew.write(c.Reply, &at)
			c.Tx.Step()
		}
	}
	list.end(c.Reply, n)
}
