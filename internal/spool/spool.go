// Package spool queues bytes for a reader that may be slow. A writer waits for
// neither the reader nor the disk: what passes a limit of memory is moved, in the
// background, to a temporary file that has no name.
//
// The queues of one Spool share its limit and its file, and each costs little, so
// there may be many. If the file fails, so does every queue.
//
// One mutex guards a Spool and its queues. It is never held while the disk is used.
package spool

import (
	"container/list"
	"errors"
	"fmt"
	"os"
	"sync"
)

const (
	chunkBytes = 64 << 10
	// chunkOverheadBytes is about what a chunk takes besides its buffer.
	chunkOverheadBytes = 96
	// spareChunks is how many buffers are kept for reuse.
	spareChunks = 16
	// maxBacklogBytes is how far the disk may fall behind. It has room for the
	// largest value that a client can send.
	maxBacklogBytes = 1 << 30
)

// The ways in which a spool fails, besides those of its file.
var (
	ErrClosed  = errors.New("spool: closed")
	ErrBacklog = errors.New("spool: the disk is not keeping up")
)

// Spool is the memory and the file that some queues share.
type Spool struct {
	dir        string
	limitBytes int
	spiller    sync.WaitGroup
	file       *os.File // set by the spiller before any chunk is in it

	mu  sync.Mutex
	err error
	// chunks holds every *chunk that the spiller has not taken, oldest first.
	chunks      list.List
	memoryBytes int
	spilling    bool
	spare       [][]byte
	space
}

// chunk is a part of one queue that is in memory.
type chunk struct {
	data  []byte
	queue *Queue
	next  *chunk // in its queue
	// listed is nil once the spiller has it, after which data must not change.
	listed *list.Element
}

// extent is a part of one queue that is in the file.
type extent struct {
	offset    int64
	sizeBytes int
}

// New returns a spool that keeps about limitBytes in memory and the rest in dir.
// It must be closed.
func New(dir string, limitBytes int) *Spool { return &Spool{dir: dir, limitBytes: limitBytes} }

// Err returns why the spool has failed, or nil.
func (s *Spool) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// MemoryBytes returns the memory that the queues' contents take.
func (s *Spool) MemoryBytes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memoryBytes
}

// Close fails every queue and releases the file. It waits for a write to the file
// that is under way, so it is not for a holder of locks.
func (s *Spool) Close() {
	s.mu.Lock()
	s.fail(ErrClosed)
	s.mu.Unlock()
	s.spiller.Wait()
	if s.file != nil {
		_ = s.file.Close() // nobody wants its contents
	}
}

func (s *Spool) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// newChunk returns an empty chunk, with a full buffer if it is likely to need one.
func (s *Spool) newChunk(q *Queue, full bool) *chunk {
	c := &chunk{queue: q}
	if last := len(s.spare) - 1; full && last >= 0 {
		c.data, s.spare = s.spare[last], s.spare[:last]
	} else if full {
		c.data = make([]byte, 0, chunkBytes)
	}
	c.listed = s.chunks.PushBack(c)
	s.memoryBytes += chunkOverheadBytes + cap(c.data)
	return c
}

func (s *Spool) recycle(c *chunk) {
	if cap(c.data) >= chunkBytes && len(s.spare) < spareChunks {
		s.spare = append(s.spare, c.data[:0])
	}
	s.memoryBytes -= chunkOverheadBytes + cap(c.data)
}

// spill moves chunks to the file until memory is well within the limit. It takes
// the oldest, so what a queue has in the file always precedes what it has in memory.
func (s *Spool) spill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil && s.memoryBytes > s.limitBytes/2 {
		c := s.chunks.Remove(s.chunks.Front()).(*chunk)
		c.listed = nil
		at := s.reserve(len(c.data))
		s.mu.Unlock()
		err := s.writeFile(c.data, at.offset)
		s.mu.Lock()
		if q := c.queue; q.first == c {
			q.dropFirst()
			q.spilled = append(q.spilled, at)
		} else {
			s.release(at) // the reader has had it meanwhile
		}
		if s.recycle(c); err != nil {
			s.fail(fmt.Errorf("spool: %w", err))
		}
	}
	s.spilling = false
}

func (s *Spool) writeFile(data []byte, offset int64) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "temp-spool-*"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	_, err = s.file.WriteAt(data, offset)
	return err
}

// space hands out parts of the file. Those of full chunks are reused, so a queue
// that never empties keeps a file the size of its backlog.
type space struct {
	end      int64
	reserved int
	vacant   []int64
}

func (s *space) reserve(sizeBytes int) extent {
	s.reserved++
	at := extent{s.end, sizeBytes}
	if last := len(s.vacant) - 1; last >= 0 && sizeBytes == chunkBytes {
		at.offset, s.vacant = s.vacant[last], s.vacant[:last]
	} else {
		s.end += int64(sizeBytes)
	}
	return at
}

func (s *space) release(at extent) {
	if s.reserved--; s.reserved == 0 {
		*s = space{}
	} else if at.sizeBytes == chunkBytes {
		s.vacant = append(s.vacant, at.offset)
	}
}
