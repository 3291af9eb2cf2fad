package spool

import (
	"fmt"
	"slices"
)

// Queue is bytes in the order of their writing. It may have many writers at once,
// and one reader.
type Queue struct {
	spool       *Spool
	first, last *chunk
	sizeBytes   int64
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
		n := min(len(rest), chunkBytes-c.sizeBytes)
		s.memoryBytes -= cap(c.data)
		c.data, rest = append(c.data, rest[:n]...), rest[n:]
		s.memoryBytes += cap(c.data)
		c.sizeBytes += n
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
		q.last = q.spool.newChunk(false)
		q.first = q.last
	case last.sealed || last.sizeBytes == chunkBytes:
		q.last = q.spool.newChunk(last.sizeBytes == chunkBytes)
		last.next = q.last
	}
	return q.last
}

// Take removes the oldest bytes, up to 64 KB, and appends them to dst. It appends
// nothing if the queue is empty. It may wait for the disk, but never for a writer.
func (q *Queue) Take(dst []byte) ([]byte, error) {
	s := q.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	c := q.first
	if s.err != nil || c == nil {
		return dst, s.err
	}
	if q.first = c.next; q.first == nil {
		q.last = nil
	}
	q.sizeBytes -= int64(c.sizeBytes)
	if c.data == nil {
		return s.readFile(dst, c)
	}
	dst = append(dst, c.data...)
	// The spiller cleans up after a chunk that it is writing.
	if c.taken = true; !c.sealed {
		s.unlist(c)
		s.recycle(c)
	}
	return dst, nil
}

// readFile lets go of the mutex while it reads.
func (s *Spool) readFile(dst []byte, c *chunk) ([]byte, error) {
	s.mu.Unlock()
	grown := slices.Grow(dst, c.sizeBytes)[:len(dst)+c.sizeBytes]
	_, err := s.file.ReadAt(grown[len(dst):], c.offset)
	s.mu.Lock()
	if s.release(c.offset, c.sizeBytes); err != nil {
		s.fail(fmt.Errorf("spool: %w", err))
		return dst, s.err
	}
	return grown, nil
}
