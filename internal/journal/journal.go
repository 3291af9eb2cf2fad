// Package journal orders the effects of transactions into one stream, in
// Redis's replication format, and says when a reply that depends on them may
// leave. An offset is a count of the stream's bytes since the process began.
//
// The stream is one run of chunks in memory. Each Reader is a place in it, and a
// chunk is reused once every reader, and the backlog, has left it behind. The
// stream always ends where a transaction does.
//
// Lock order: a transaction appends while it holds its partitions, so the
// stream's order agrees with the data's. Then come the journal's mutex and the gate's.
package journal

import (
	"math"
	"sync"
	"sync/atomic"
)

const (
	chunkBytes = 128 << 10
	// spareChunks is how many are kept for reuse.
	spareChunks = 16
	// MaxLagBytes is how far a Reader may fall behind before writers must wait.
	MaxLagBytes = 64 << 20
	// never is an offset that the stream does not reach.
	never = math.MaxUint64 - 1
)

// Journal is the stream's writing end. It keeps nothing until it has a Reader.
type Journal struct {
	// These are read by every command, and seldom change.
	writing    atomic.Bool
	replicated atomic.Bool
	full       atomic.Bool
	Gate       Gate

	mu  sync.Mutex
	end Mark
	// length is end.Offset, for those who must not wait while a large transaction is copied.
	length atomic.Uint64
	// chunks are full, and tail follows them. The first of all starts at firstOffset.
	chunks      [][]byte
	tail        []byte
	firstOffset uint64
	spare       [][]byte

	// readers is replaced, never changed.
	readers      []*Reader
	backlogBytes uint64
	awaitingRoom []func()
	relaying     bool
	closed       bool
}

// Mark is a place between two transactions.
type Mark struct {
	Offset uint64
	// DB is the database that is selected there, or -1 if the next command selects one.
	DB int
}

// New returns an empty journal.
func New() *Journal {
	j := &Journal{end: Mark{DB: -1}}
	j.Gate.safe.Store(math.MaxUint64)
	return j
}

// Writing reports whether transactions must journal their effects. It turns true
// only while every partition is locked.
func (j *Journal) Writing() bool { return j.writing.Load() }

// Replicated reports whether there is a backlog, and so may be replicas.
func (j *Journal) Replicated() bool { return j.replicated.Load() }

// Reselect makes the server's own stream name its database again, for a reader that
// cannot be told it.
func (j *Journal) Reselect() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.relaying {
		j.end.DB = -1
	}
}

// Mark returns the stream's end.
func (j *Journal) Mark() Mark {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.end
}

// Offset returns the length of the stream. It never waits.
func (j *Journal) Offset() uint64 { return j.length.Load() }

// HeldBytes returns the memory that the stream takes.
func (j *Journal) HeldBytes() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return int64(len(j.chunks)*chunkBytes + cap(j.tail))
}

// Append adds a transaction's effects, empties them, and returns the new offset.
func (j *Journal) Append(e *Effects) (offset uint64) {
	j.mu.Lock()
	// A message takes no lock, so the server may have become a replica meanwhile.
	if offset = never; !j.closed && !j.relaying {
		if e.firstDB != j.end.DB {
			j.extend(appendSelect(make([]byte, 0, 40), e.firstDB))
		}
		if e.count == 1 {
			j.write(e.commands)
		} else {
			j.extend([]byte("*1\r\n$5\r\nMULTI\r\n"))
			j.extend(e.commands)
			j.write([]byte("*1\r\n$4\r\nEXEC\r\n"))
		}
		j.end.DB, offset = e.lastDB, j.end.Offset
	}
	j.mu.Unlock()
	e.reset()
	return offset
}

// StartRelaying makes the stream a copy of another server's, which has the given
// database selected. Every partition must be locked.
func (j *Journal) StartRelaying(db int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.relaying, j.end.DB = true, db
	j.noteAudience()
}

// Lead makes the stream this server's own again, beginning with a command that concerns no
// data, or with nil. Every read then depends on that. Every partition must be locked.
func (j *Journal) Lead(command []byte) {
	defer j.Announce()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.relaying, j.end.DB = false, -1
	if j.noteAudience(); j.writing.Load() && !j.closed {
		j.write(command)
	}
	j.Gate.MarkAll(j.end.Offset) // what was relayed has left no marks
}

// Relay adds a whole transaction of that other server's, after which db is selected.
// The partitions that it changed must still be locked.
func (j *Journal) Relay(transaction []byte, db int) {
	j.mu.Lock()
	if !j.closed {
		j.write(transaction)
		j.end.DB = db
	}
	j.mu.Unlock()
}

// Interject adds a command that concerns no data, such as PING, to the server's own
// stream, and announces it. It returns the new offset.
func (j *Journal) Interject(command []byte) uint64 {
	defer j.Announce()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.writing.Load() && !j.closed {
		j.write(command)
	}
	return j.end.Offset
}

// Close ends the stream. Readers can still take what it has, but a reply that
// depends on a later write never leaves.
func (j *Journal) Close() {
	defer j.Announce()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	j.Gate.add(j.end.Offset)
}

// Closed reports whether the data may have changes that the stream lacks.
func (j *Journal) Closed() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.closed
}

// write ends a transaction.
func (j *Journal) write(b []byte) {
	j.extend(b)
	j.length.Store(j.end.Offset)
}

func (j *Journal) extend(b []byte) {
	for len(b) > cap(j.tail)-len(j.tail) {
		room := cap(j.tail) - len(j.tail)
		j.tail, b = append(j.tail, b[:room]...), b[room:]
		j.end.Offset += uint64(room)
		j.addChunk()
	}
	j.tail = append(j.tail, b...)
	j.end.Offset += uint64(len(b))
}

func (j *Journal) addChunk() {
	if j.tail != nil {
		j.chunks = append(j.chunks, j.tail)
	}
	j.trim()
	if last := len(j.spare) - 1; last >= 0 {
		j.tail, j.spare = j.spare[last], j.spare[:last]
	} else {
		j.tail = make([]byte, 0, chunkBytes)
	}
}

// trim drops the chunks that nobody needs, and decides whether writers must wait.
func (j *Journal) trim() {
	neededFrom, full := j.end.Offset-min(j.backlogBytes, j.end.Offset), false
	for _, r := range j.readers {
		neededFrom = min(neededFrom, r.offset)
		full = full || j.end.Offset-max(r.offset, r.joinedAt) > MaxLagBytes
	}
	for len(j.chunks) > 0 && j.firstOffset+chunkBytes <= neededFrom {
		if len(j.spare) < spareChunks {
			j.spare = append(j.spare, j.chunks[0][:0])
		}
		j.chunks[0], j.chunks = nil, j.chunks[1:]
		j.firstOffset += chunkBytes
	}
	if full != j.full.Load() {
		j.full.Store(full)
		for _, wake := range j.awaitingRoom {
			wake()
		}
		j.awaitingRoom = nil
	}
}

// Full reports whether a Reader is so far behind that no write should start.
func (j *Journal) Full() bool { return j.full.Load() }

// OnceRoom calls wake when the journal is no longer Full, or at once if it is not.
// wake may run on any goroutine, and must neither wait nor use the journal.
func (j *Journal) OnceRoom(wake func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.full.Load() {
		j.awaitingRoom = append(j.awaitingRoom, wake)
	} else {
		wake()
	}
}

// Announce wakes the readers. Whoever appends must call it before it rests; doing
// so once for many transactions is what lets them share a write and a sync.
func (j *Journal) Announce() {
	j.mu.Lock()
	readers := j.readers
	j.mu.Unlock()
	for _, r := range readers {
		if wake := r.wake.Load(); wake != nil {
			(*wake)()
		}
	}
}
