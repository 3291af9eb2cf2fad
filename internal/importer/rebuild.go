package importer

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const (
	// maxWholeBytes keeps a payload under the lowest proto-max-bulk-len, which is a megabyte,
	// and spares the target a long stall.
	maxWholeBytes = 128 << 10
	// maxWholeStringBytes is higher, since APPEND leaves spare room in Redis.
	maxWholeStringBytes = 8 << 20
	pieceBytes          = 64 << 10
	pieceArgs           = 1024
)

// rebuilder turns values into commands that every family of servers takes.
type rebuilder struct {
	hold hold
	// scratch backs the arguments of the command being made.
	scratch []byte
	args    [][]byte
}

// value is a key that is to be made.
type value struct {
	*store.Entry
	db         int
	key        []byte
	deadlineMs int64
}

func (v value) marks() (m marks) {
	if v.deadlineMs != 0 {
		m |= timedKey
	}
	if v.HasTimedFields() {
		m |= timedFields
	}
	return m
}

// isWhole reports whether one command makes the value. No payload for field deadlines
// suits both Redis and Valkey, and only a payload holds all of a stream.
// A string over the target's limit is tried whole, and so refused before any of it is sent.
func (v value) isWhole(target *fleet) bool {
	if v.Kind() == store.String {
		return len(v.Bytes()) <= maxWholeStringBytes || len(v.Bytes()) > target.maxBulkBytes
	}
	return v.Kind() == store.Stream || !v.HasTimedFields() && v.SizeBytes() <= maxWholeBytes
}

// whole adds the command for a value that isWhole. Unless it replaces, a key that is in the
// way gets a null or BUSYKEY.
func (r *rebuilder) whole(b *batch, v value, replace bool) {
	r.scratch = strconv.AppendInt(r.scratch[:0], r.hold.apply(v.deadlineMs), 10)
	deadline := r.scratch
	var room [6][]byte
	args := room[:0]
	if v.Kind() == store.String {
		if args = append(args, []byte("SET"), v.key, v.Bytes()); v.deadlineMs != 0 {
			args = append(args, []byte("PXAT"), deadline)
		}
		if !replace {
			args = append(args, []byte("NX"))
		}
	} else {
		form := codec().FormOf(v.Entry)
		payload := rdb.SealValue(rdb.AppendValue(append(r.scratch[len(deadline):], byte(form.Type)), v.Entry, form.Type), form.Version)
		if args = append(args, []byte("RESTORE"), v.key, deadline, payload, []byte("ABSTTL")); replace {
			args = append(args, []byte("REPLACE"))
		}
		if len(payload) > cap(r.scratch) && len(payload) <= maxWholeBytes {
			r.scratch = payload
		}
	}
	b.add(v.db, v.key, args...)
}

// pieces adds the commands for any other value, whose key must not exist. It calls drain
// whenever the batch is full.
func (r *rebuilder) pieces(b *batch, v value, drain func() error) error {
	w := &pieceWriter{rebuilder: r, batch: b, value: v, drain: drain}
	switch v.Kind() {
	case store.String:
		w.start("APPEND")
		for piece := range slices.Chunk(v.Bytes(), batchBytes) {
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
	default:
		w.start("HSET")
		for field := range hash.Of(v.Entry).Stored() {
			w.add(field.Name, field.Value)
		}
	}
	if w.end(); v.HasTimedFields() {
		for field := range hash.Of(v.Entry).Stored() {
			if field.DeadlineMs != 0 && w.err == nil {
				addFieldDeadline(b, v.db, v.key, field.Name, r.hold.apply(field.DeadlineMs))
				w.makeRoom()
			}
		}
	}
	if v.deadlineMs != 0 {
		b.addFor(v.db, "PEXPIREAT", v.key, number(r.hold.apply(v.deadlineMs)))
	}
	return w.err
}

func addFieldDeadline(b *batch, db int, key, field []byte, deadlineMs int64) {
	b.addFor(db, "HPEXPIREAT", key, number(deadlineMs), []byte("FIELDS"), []byte("1"), field)
}

// pieceWriter cuts a run of elements into commands. After a failure it does nothing.
type pieceWriter struct {
	*rebuilder
	batch *batch
	value value
	drain func() error
	err   error
}

func (w *pieceWriter) start(command string) {
	w.args, w.scratch = append(w.args[:0], []byte(command), w.value.key), w.scratch[:0]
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
		w.batch.add(w.value.db, w.value.key, w.args...)
		w.makeRoom()
	}
	w.args, w.scratch = w.args[:2], w.scratch[:0]
}

func (w *pieceWriter) makeRoom() {
	if w.batch.isFull() {
		w.err = w.drain()
	}
}
