package journal

import (
	"slices"
	"sync/atomic"
)

// Reader is a place in the stream. One goroutine at a time may use it.
type Reader struct {
	journal *Journal
	wake    atomic.Pointer[func()]
	// These are guarded by the journal's mutex. The backlog that a reader starts
	// with, up to joinedAt, makes no writer wait.
	offset, joinedAt uint64
}

// Follow returns a Reader of all that is appended from now on. Every partition must
// be locked, unless the journal already has a reader or a backlog.
func (j *Journal) Follow() *Reader {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.follow(j.end.Offset)
}

// FollowFrom is Follow from an earlier offset. It returns nil if the backlog does
// not reach that far.
func (j *Journal) FollowFrom(offset uint64) *Reader {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.backlogBytes == 0 || offset < j.firstOffset || offset > j.end.Offset {
		return nil
	}
	return j.follow(offset)
}

func (j *Journal) follow(offset uint64) *Reader {
	r := &Reader{journal: j, offset: offset, joinedAt: j.end.Offset}
	j.readers = append(slices.Clip(j.readers), r)
	j.noteAudience()
	return r
}

// SetBacklog keeps at least the stream's last sizeBytes for FollowFrom, or with 0
// nothing. To start one, every partition must be locked, as for Follow.
func (j *Journal) SetBacklog(sizeBytes uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.backlogBytes = sizeBytes
	j.replicated.Store(sizeBytes > 0)
	j.noteAudience()
}

// FirstOffset returns the earliest offset that is still held.
func (j *Journal) FirstOffset() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.firstOffset
}

// noteAudience starts or stops the journal, according to whether anyone listens.
func (j *Journal) noteAudience() {
	heard := len(j.readers) > 0 || j.backlogBytes > 0
	if !j.closed {
		j.writing.Store(heard && !j.relaying)
	}
	if j.trim(); !heard {
		j.chunks, j.tail, j.spare, j.firstOffset = nil, nil, nil, j.end.Offset
	}
}

// WakeBy has wake called whenever there may be more to read, even just after Close. It
// runs on the goroutine that has appended, perhaps under its locks, and must not wait.
func (r *Reader) WakeBy(wake func()) { r.wake.Store(&wake) }

// Offset returns how far the reader has come.
func (r *Reader) Offset() uint64 {
	r.journal.mu.Lock()
	defer r.journal.mu.Unlock()
	return r.offset
}

// Peek appends to parts all that is unread. They are valid until Advance passes
// them, or Close.
func (r *Reader) Peek(parts [][]byte) [][]byte {
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	for at := r.offset - j.firstOffset; at < j.end.Offset-j.firstOffset; {
		chunk := j.tail
		if i := at / chunkBytes; i < uint64(len(j.chunks)) {
			chunk = j.chunks[i]
		}
		part := slices.Clip(chunk[at%chunkBytes:])
		parts, at = append(parts, part), at+uint64(len(part))
	}
	return parts
}

// Advance consumes the first sizeBytes of what Peek gave.
func (r *Reader) Advance(sizeBytes int) {
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	r.offset += uint64(sizeBytes)
	j.trim()
}

// Close ends the reader. It may be called again.
func (r *Reader) Close() {
	j := r.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.readers = slices.DeleteFunc(slices.Clone(j.readers), func(other *Reader) bool { return other == r })
	j.noteAudience()
}
