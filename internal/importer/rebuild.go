package importer

import (
	"github.com/quoitdb/quoit/internal/rdb/rebuild"
	"github.com/quoitdb/quoit/internal/store"
)

// maxWholeStringBytes is more than for other values, since APPEND leaves spare room in Redis.
const maxWholeStringBytes = 8 << 20

// rebuilder turns values into commands that every family of servers takes.
type rebuilder struct {
	hold    hold
	builder rebuild.Builder
}

func newRebuilder(h hold) rebuilder {
	return rebuilder{h, rebuild.Builder{Codec: codec(), Shift: h.apply}}
}

// value is a key that is to be made.
type value struct {
	*store.Entry
	db         int
	key        []byte
	deadlineMs int64
}

func (v value) portable() rebuild.Value {
	return rebuild.Value{Entry: v.Entry, Key: v.key, DeadlineMs: v.deadlineMs}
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
	return v.Kind() == store.Stream || !v.HasTimedFields() && v.SizeBytes() <= rebuild.MaxWholeBytes
}

// whole adds the command for a value that isWhole. Unless it replaces, a key that is in the
// way gets a null or BUSYKEY.
func (r *rebuilder) whole(b *batch, v value, replace bool) {
	b.add(v.db, v.key, r.builder.Whole(v.portable(), replace)...)
}

// pieces adds the commands for any other value, whose key must not exist. It calls drain
// whenever the batch is full.
func (r *rebuilder) pieces(b *batch, v value, drain func() error) error {
	return r.builder.Pieces(v.portable(), func(args ...[]byte) error {
		if b.add(v.db, v.key, args...); b.isFull() {
			return drain()
		}
		return nil
	})
}

func addFieldDeadline(b *batch, db int, key, field []byte, deadlineMs int64) {
	b.addFor(db, "HPEXPIREAT", key, number(deadlineMs), []byte("FIELDS"), []byte("1"), field)
}
