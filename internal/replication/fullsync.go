package replication

import (
	"context"
	"fmt"
	"io"

	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/spool"
	"github.com/quoitdb/quoit/internal/store"
)

// serve sends a replica a dump, unless it has a reader, and then the stream.
func (m *Manager) serve(ctx context.Context, r *replica, reader *journal.Reader) error {
	s := m.newSender(r, reader)
	defer s.close()
	if reader == nil {
		if err := m.sendDump(ctx, r, s); err != nil {
			return err
		}
	}
	if r.DumpOnly {
		return s.awaitRoom(ctx, 0)
	}
	s.setFlowing(true)
	return s.pump(ctx, nil)
}

// dumper writes a whole dump. It must be called once.
type dumper func(context.Context, io.Writer) error

// sendDump is a full sync. Meanwhile the sender keeps the stream that will follow.
func (m *Manager) sendDump(ctx context.Context, r *replica, s *sender) error {
	dump, err := m.cut(ctx, r, s)
	if err != nil {
		return err
	}
	marked := r.MarkedDump && (r.NoKeys || m.config.Bool("repl-diskless-sync").Load())
	send := m.sendSized
	if marked {
		send = m.sendMarked
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var sendErr error
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		sendErr = send(ctx, &dumpWriter{ctx, s}, dump)
	}()
	if err = s.pump(ctx, sent); err != nil {
		cancel()
	}
	if <-sent; err == nil {
		err = sendErr
	}
	if err != nil || r.DumpOnly {
		return err
	}
	m.setReplicaState(r, online)
	if marked && !r.silent { // it finds the mark by there being nothing after it
		return s.pump(ctx, r.firstAck)
	}
	return nil
}

// cut waits for its turn to take a snapshot, and starts the sender's reader there.
func (m *Manager) cut(ctx context.Context, r *replica, s *sender) (dumper, error) {
	var functions [][]byte
	atCut := func(*store.Tx) []rdb.Aux {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.journal.Closed() {
			m.drop(r, "the server is stopping") // and its data may be past its offset
			return nil
		}
		offset := m.journal.Offset()
		if !r.DumpOnly {
			s.reader = m.journal.Follow()
			offset = s.reader.Offset()
			m.journal.Reselect()
		}
		if !r.silent {
			r.feed.Send(fmt.Appendf(nil, "+FULLRESYNC %s %d\r\n", m.history.id, m.streamOffset(offset)))
		}
		if r.NoKeys && !r.NoFunctions {
			functions = m.Functions()
		}
		return m.facts(offset)
	}
	if r.NoKeys {
		m.Engine.Exclusively(func(tx *store.Tx) { atCut(tx) })
		return func(_ context.Context, w io.Writer) error {
			_, err := w.Write(rdb.FileOfFunctions(functions))
			return err
		}, nil
	}
	var options []save.Option
	if r.Uncompressed || r.client.Local && !r.DumpOnly { // within one machine, packing only costs time
		options = append(options, save.Uncompressed())
	}
	snapshot, err := m.Snapshots.Cut(ctx, atCut, options...)
	if err != nil {
		return nil, err
	}
	return snapshot.Stream, nil
}

func (m *Manager) sendMarked(ctx context.Context, w *dumpWriter, dump dumper) error {
	mark := NewID()
	w.begin("$EOF:" + mark)
	if err := dump(ctx, w); err != nil {
		return err
	}
	_, err := w.Write([]byte(mark))
	return err
}

// sendSized is for a replica that must be told the dump's size before it.
func (m *Manager) sendSized(ctx context.Context, w *dumpWriter, dump dumper) error {
	whole := spool.New(m.config.String("dir").Load(), spoolMemoryBytes)
	defer whole.Close()
	queue := whole.NewQueue()
	err := dump(ctx, &pacedWriter{ctx, whole, queue})
	if err == nil {
		w.begin(fmt.Sprint("$", queue.Len()))
	}
	for piece := []byte(nil); err == nil && queue.Len() > 0; {
		if piece, err = queue.Take(piece[:0]); err == nil {
			_, err = w.Write(piece)
		}
	}
	return err
}

// pacedWriter fills a queue no faster than its spool's disk takes it.
type pacedWriter struct {
	ctx   context.Context
	spool *spool.Spool
	queue *spool.Queue
}

func (w *pacedWriter) Write(b []byte) (int, error) {
	for isCongested(w.spool) {
		if err := sleep(w.ctx, congestionWait); err != nil {
			return 0, err
		}
	}
	return w.queue.Write(b)
}

// dumpWriter passes a dump to a replica, at the replica's pace.
type dumpWriter struct {
	ctx    context.Context
	sender *sender
}

// begin sends the dump's header, which no keep-alive may follow.
func (w *dumpWriter) begin(header string) {
	s := w.sender
	s.manager.setReplicaState(s.replica, takingDump)
	s.send([]byte(header + "\r\n"))
}

func (w *dumpWriter) Write(b []byte) (written int, err error) {
	s := w.sender
	for written < len(b) {
		if err := s.awaitRoom(w.ctx, feedBytes); err != nil {
			return written, err
		}
		piece := b[written:min(len(b), written+feedBytes)]
		s.send(piece)
		written += len(piece)
		s.manager.setReplicaState(s.replica, takingDump)
	}
	return written, nil
}

// setReplicaState also notes that the replica is alive.
func (m *Manager) setReplicaState(r *replica, state replicaState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.state, r.heardAt = state, m.now()
	if state == online {
		r.ackedAt = m.now()
		m.log.Info("A replica has been sent its dump", "replica", r.address())
		m.countGoodReplicas()
	}
}
