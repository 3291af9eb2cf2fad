// Package journal orders the effects of transactions into one stream, in
// Redis's replication format, and says when a reply that depends on them may
// leave. An offset is a count of the stream's bytes.
//
// Lock order: a transaction appends while it holds its partitions, so the
// stream's order agrees with the data's. The journal's mutex comes last.
package journal

import (
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/resp"
)

// Reader consumes the stream.
type Reader interface {
	// Receive is given each transaction, in order, with the offset after it.
	// It must copy the bytes and must not wait.
	Receive(transaction []byte, endOffset uint64)
}

// Journal is the stream's writing end.
type Journal struct {
	// Gate holds replies until the reader declares their offset safe. It is
	// nil if replies need not wait.
	Gate *Gate

	mu     sync.Mutex
	reader Reader
	db     int // the database that the stream has selected
	frame  []byte
	offset atomic.Uint64
}

// New returns an empty journal. The gate may be nil.
func New(reader Reader, gate *Gate) *Journal { return &Journal{Gate: gate, reader: reader, db: -1} }

// Offset returns the length of the stream.
func (j *Journal) Offset() uint64 { return j.offset.Load() }

// Append adds a transaction's effects, empties them, and returns the new offset.
func (j *Journal) Append(e *Effects) uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	frame := j.frame[:0]
	if e.firstDB != j.db {
		frame = appendSelect(frame, e.firstDB)
	}
	if e.count > 1 {
		frame = append(frame, "*1\r\n$5\r\nMULTI\r\n"...)
	}
	frame = append(frame, e.commands...)
	if e.count > 1 {
		frame = append(frame, "*1\r\n$4\r\nEXEC\r\n"...)
	}
	offset := j.offset.Add(uint64(len(frame)))
	j.reader.Receive(frame, offset)
	j.db, j.frame = e.lastDB, reuse(frame)
	e.commands, e.count = reuse(e.commands), 0
	return offset
}

// reuse empties a buffer, and drops one that a large transaction has swollen.
func reuse(buf []byte) []byte {
	if cap(buf) > 1<<20 {
		return nil
	}
	return buf[:0]
}

func appendSelect(dst []byte, db int) []byte {
	var digits [20]byte
	return resp.AppendCommand(dst, []byte("SELECT"), strconv.AppendInt(digits[:0], int64(db), 10))
}

// Effects gathers the commands that repeat one transaction's changes.
type Effects struct {
	commands        []byte
	count           int
	firstDB, lastDB int
}

// Empty reports whether there is nothing to append.
func (e *Effects) Empty() bool { return e.count == 0 }

// Add copies a command that is to run in the given database.
func (e *Effects) Add(db int, args ...[]byte) {
	if e.count == 0 {
		e.firstDB = db
	} else if db != e.lastDB {
		e.commands = appendSelect(e.commands, db)
	}
	e.commands = resp.AppendCommand(e.commands, args...)
	e.count++
	e.lastDB = db
}
