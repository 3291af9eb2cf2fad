// Package rebuild turns values into the ordinary commands that make them again, so that
// they can go wherever commands do: to another server, a log or a replica. A large value
// becomes many commands, each of bounded size unless one element is itself large.
//
// Nothing here is safe for concurrent use.
package rebuild

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const (
	// MaxWholeBytes keeps a payload under the lowest proto-max-bulk-len, which is a megabyte,
	// and spares the target a long stall.
	MaxWholeBytes = 128 << 10

	stringPieceBytes = 1 << 20
	pieceBytes       = 64 << 10
	pieceArgs        = 1024
)

// Value is a key that is to be made.
type Value struct {
	*store.Entry
	Key        []byte
	DeadlineMs int64
}

// Builder makes the commands. Their arguments are valid until it makes another.
type Builder struct {
	Codec rdb.Codec
	// Shift, unless nil, is applied to every deadline, of a key or a field, and to 0 for none.
	Shift func(deadlineMs int64) int64

	// scratch backs args.
	scratch []byte
	args    [][]byte
}

func (b *Builder) appendDeadline(dst []byte, deadlineMs int64) []byte {
	if b.Shift != nil {
		deadlineMs = b.Shift(deadlineMs)
	}
	return strconv.AppendInt(dst, deadlineMs, 10)
}

var (
	wordSet, wordPXAt, wordNX            = []byte("SET"), []byte("PXAT"), []byte("NX")
	wordRestore, wordAbsTTL, wordReplace = []byte("RESTORE"), []byte("ABSTTL"), []byte("REPLACE")
)

// Whole returns one command that makes a value. Unless it replaces, a key that is in the way
// gets a null or BUSYKEY.
func (b *Builder) Whole(v Value, replace bool) [][]byte {
	b.scratch = b.appendDeadline(b.scratch[:0], v.DeadlineMs)
	deadline := b.scratch
	if v.Kind() == store.String {
		if b.args = append(b.args[:0], wordSet, v.Key, v.Bytes()); v.DeadlineMs != 0 {
			b.args = append(b.args, wordPXAt, deadline)
		}
		if !replace {
			b.args = append(b.args, wordNX)
		}
		return b.args
	}
	form := b.Codec.FormOf(v.Entry)
	payload := rdb.SealValue(rdb.AppendValue(append(b.scratch[len(deadline):], byte(form.Type)), v.Entry, form.Type), form.Version)
	if b.args = append(b.args[:0], wordRestore, v.Key, deadline, payload, wordAbsTTL); replace {
		b.args = append(b.args, wordReplace)
	}
	if len(payload) > cap(b.scratch) && len(payload) <= MaxWholeBytes {
		b.scratch = payload
	}
	return b.args
}

// Pieces emits the commands that make a value whose key does not exist, up to the first error.
// Those for a stream suit only Quoit, and its groups come in one piece.
func (b *Builder) Pieces(v Value, emit func(args ...[]byte) error) error {
	w := &pieceWriter{Builder: b, key: v.Key, emit: emit}
	switch v.Kind() {
	case store.String:
		w.start("APPEND")
		for piece := range slices.Chunk(v.Bytes(), stringPieceBytes) {
			w.add(piece)
		}
	case store.List:
		w.start("RPUSH")
		for element := range list.Of(v.Entry).All() {
			w.add(element)
		}
	case store.Set:
		w.start("SADD")
		for member := range set.Of(v.Entry).All() {
			w.add(member)
		}
	case store.ZSet:
		w.start("ZADD")
		var room [32]byte
		for member, score := range zset.Of(v.Entry).All() {
			w.add(strconv.AppendFloat(room[:0], score, 'g', -1, 64), member)
		}
	case store.Stream:
		w.stream(v.Entry)
	default:
		w.hash(v.Entry)
	}
	if w.end(); v.DeadlineMs != 0 {
		w.send("PEXPIREAT", b.appendDeadline(nil, v.DeadlineMs))
	}
	return w.err
}

// pieceWriter cuts a run of elements into commands. After a failure it emits nothing.
type pieceWriter struct {
	*Builder
	key  []byte
	emit func(args ...[]byte) error
	err  error
}

func (w *pieceWriter) start(command string) {
	w.args, w.scratch = append(w.args[:0], []byte(command), w.key), w.scratch[:0]
}

// add copies the parts of one element, which an iterator only lends.
func (w *pieceWriter) add(parts ...[]byte) {
	for _, part := range parts {
		w.scratch = append(w.scratch, part...)
		w.args = append(w.args, w.scratch[len(w.scratch)-len(part):])
	}
	if len(w.args) >= pieceArgs || len(w.scratch) >= pieceBytes {
		w.end()
	}
}

func (w *pieceWriter) end() {
	if len(w.args) > 2 && w.err == nil {
		w.err = w.emit(w.args...)
	}
	w.args, w.scratch = w.args[:2], w.scratch[:0]
}

// send emits a command of its own, between runs.
func (w *pieceWriter) send(command string, rest ...[]byte) {
	w.start(command)
	w.args = append(w.args, rest...)
	w.end()
}

func (w *pieceWriter) hash(e *store.Entry) {
	w.start("HSET")
	for field := range hash.Of(e).Stored() {
		w.add(field.Name, field.Value)
	}
	if w.end(); !e.HasTimedFields() {
		return
	}
	for field := range hash.Of(e).Stored() {
		if field.DeadlineMs != 0 {
			w.send("HPEXPIREAT", w.appendDeadline(nil, field.DeadlineMs), []byte("FIELDS"), []byte("1"), field.Name)
		}
	}
}

func (w *pieceWriter) stream(e *store.Entry) {
	s := stream.Of(e)
	w.send("RESTORE", []byte("0"), w.Codec.StreamOutline(e))
	var entries stream.Cursor
	var fields stream.Fields
	var args [][]byte
	var id []byte
	for entries.Seek(s, stream.ID{}); w.err == nil && entries.Next(); {
		id = entries.ID().Append(id[:0])
		args = append(args[:0], id)
		for range entries.Fields(&fields) {
			name, value := fields.Next()
			args = append(args, name, value)
		}
		w.send("XADD", args...)
	}
	totals := s.Totals()
	w.send("XSETID", totals.LastID.Append(nil), []byte("ENTRIESADDED"), strconv.AppendInt(nil, totals.EntriesAdded, 10),
		[]byte("MAXDELETEDID"), totals.MaxDeletedID.Append(nil))
}
