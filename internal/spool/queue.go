package spool

import (
	"fmt"
	"slices"
)

// Queue is bytes in the order of their writing. It may have many writers at once,
// and one reader.
type Queue struct {
	spool       *Spool
	spilled     []extent
	first, last *chunk
	sizeBytes   int64
	// flowing is set once it has been read, and so is likely to keep filling and emptying.
	flowing bool
}

// NewQueue returns an empty queue.
func (s *Spool) NewQueue() *Queue { return &Queue{spool: s} }

// Len returns the number of bytes that have been written and not taken.
func (q *Queue) Len() int64 {
	q.spool.mu.Lock()
	defer q.spool.mu.Unlock()
	return q.sizeBytes
}

// Write adds a copy of data, with no other writer's bytes among it. It does not
// wait. Its only error is the spool's, which the reader will get too.
func (q *Queue) Write(data []byte) (int, error) {
	s := q.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memoryBytes-s.limitBytes > maxBacklogBytes {
		s.fail(ErrBacklog)
	}
	if s.err != nil {
		return 0, s.err
	}
	for rest := data; len(rest) > 0; {
		c := q.openChunk()
		n := min(len(rest), chunkBytes-len(c.data))
		s.memoryBytes -= cap(c.data)
		c.data, rest = append(c.data, rest[:n]...), rest[n:]
		s.memoryBytes += cap(c.data)
	}
	q.sizeBytes += int64(len(data))
	if s.memoryBytes > s.limitBytes && !s.spilling {
		s.spilling = true
		s.spiller.Go(s.spill)
	}
	return len(data), nil
}

// openChunk returns the last chunk, which it adds if none has room.
func (q *Queue) openChunk() *chunk {
	switch last := q.last; {
	case last == nil:
		q.last = q.spool.newChunk(q, q.flowing)
		q.first = q.last
	case last.listed == nil || len(last.data) == chunkBytes:
		q.last = q.spool.newChunk(q, q.flowing || len(last.data) == chunkBytes)
		last.next = q.last
	}
	return q.last
}

func (q *Queue) dropFirst() {
	if q.first = q.first.next; q.first == nil {
		q.last = nil
	}
}

// Take removes the oldest bytes, up to 64 KB, and appends them to dst. It appends
// nothing if the queue is empty. It may wait for the disk, but never for a writer.
func (q *Queue) Take(dst []byte) ([]byte, error) {
	s := q.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || q.sizeBytes == 0 {
		return dst, s.err
	}
	if q.flowing = true; len(q.spilled) > 0 {
		return q.takeSpilled(dst)
	}
	c := q.first
	q.dropFirst()
	q.sizeBytes -= int64(len(c.data))
	dst = append(dst, c.data...)
	// The spiller cleans up after a chunk that it is writing.
	if c.listed != nil {
		s.chunks.Remove(c.listed)
		s.recycle(c)
	}
	return dst, nil
}

// takeSpilled lets go of the mutex while it reads.
func (q *Queue) takeSpilled(dst []byte) ([]byte, error) {
	s, at := q.spool, q.spilled[0]
	q.spilled, q.sizeBytes = q.spilled[1:], q.sizeBytes-int64(at.sizeBytes)
	s.mu.Unlock()
	grown := slices.Grow(dst, at.sizeBytes)[:len(dst)+at.sizeBytes]
	_, err := s.file.ReadAt(grown[len(dst):], at.offset)
	s.mu.Lock()
	if s.release(at); err != nil {
		s.fail(fmt.Errorf("spool: %w", err))
		return dst, s.err
	}
	return grown, nil
}
