package mover

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/spool"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	// spoolBytes of a backlog are kept in memory, and the rest in a file.
	spoolBytes = 32 << 20
	// A move fails once its backlog is larger than the node's data by spareBacklogBytes.
	spareBacklogBytes = 4 << 30
)

var errBacklog = errors.New("the target node is too far behind")

// backlog is the changes to a move's slots that have yet to be sent. It keeps up with the
// journal by itself, so that a slow target holds up no writer.
type backlog struct {
	keyspace *store.Keyspace
	spool    *spool.Spool
	queue    *spool.Queue
	stop     context.CancelFunc
	stopped  chan struct{}
	// piece is the sender's.
	piece []byte

	mu     sync.Mutex
	reader *journal.Reader
	parts  [][]byte
	filter *filter
	err    error
}

// startBacklog needs every lock of the keyspace.
func (j *job) startBacklog() *backlog {
	e := j.options.Engine
	ctx, stop := context.WithCancel(j.ctx)
	b := &backlog{keyspace: e.Keyspace, spool: j.newSpool(), stop: stop, stopped: make(chan struct{}), reader: e.Journal.Follow()}
	b.queue = b.spool.NewQueue()
	b.filter = newFilter(e.Table, j.Slots, b.queue)
	more := make(chan struct{}, 1)
	b.reader.WakeBy(func() { notify(more) })
	go func() {
		defer close(b.stopped)
		for {
			select {
			case <-ctx.Done():
				b.leaveJournal(context.Cause(ctx))
				return
			case <-more:
			}
			if _, err := b.gather(); err != nil {
				j.cancel(err)
			}
		}
	}()
	return b
}

func (m *Mover) newSpool() *spool.Spool {
	return spool.New(m.options.Engine.Config.String("dir").Load(), spoolBytes)
}

// leaveJournal need not wait for the sender, whom writers might otherwise be waiting for.
func (b *backlog) leaveJournal(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = cause
	b.reader.Close()
}

// gather takes in all that the journal has, and returns how much there is to send.
func (b *backlog) gather() (sizeBytes int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return 0, b.err
	}
	b.parts = b.reader.Peek(b.parts[:0])
	for _, part := range b.parts {
		if b.err = b.filter.take(part); b.err != nil {
			return 0, b.err
		}
		b.reader.Advance(len(part))
	}
	clear(b.parts)
	if sizeBytes = b.queue.Len(); sizeBytes > b.keyspace.LiveBytes()+spareBacklogBytes {
		b.err = errBacklog
	}
	return sizeBytes, b.err
}

// writeTo writes at least all the changes so far, and no more than a piece beyond them.
func (b *backlog) writeTo(w io.Writer) error {
	sizeBytes, err := b.gather()
	if err != nil {
		return err
	}
	b.piece, err = drain(w, b.queue, sizeBytes, b.piece)
	return err
}

// drain moves at least sizeBytes from a queue to w, through a buffer that it returns.
func drain(w io.Writer, q *spool.Queue, sizeBytes int64, buffer []byte) (_ []byte, err error) {
	for ; sizeBytes > 0 && err == nil; sizeBytes -= int64(len(buffer)) {
		if buffer, err = q.Take(buffer[:0]); err == nil {
			_, err = w.Write(buffer)
		}
	}
	return buffer, err
}

func (b *backlog) close() {
	b.stop()
	<-b.stopped
	b.spool.Close()
}
