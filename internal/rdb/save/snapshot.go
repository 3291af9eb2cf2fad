package save

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spool"
	"github.com/quoitdb/quoit/internal/store"
)

// writeBytes is how much is gathered for each Write.
const writeBytes = 128 << 10

// Snapshot is a dump that has been cut and is yet to be written.
type Snapshot struct {
	source    *Source
	cut       *store.Snapshot
	facts     []rdb.Aux
	functions [][]byte
	totalKeys int64
	savedKeys atomic.Int64

	slots     slot.Set
	codec     rdb.Codec
	encoder   rdb.Encoder
	withUsage bool

	spool *spool.Spool
	// early holds, by database, the keys that clients have saved.
	early   []*spool.Queue
	buffers sync.Pool // of *[]byte, for clients to encode in

	// The rest is the walk's own.
	tx  *store.Tx
	w   io.Writer
	out []byte
	// sum is the checksum of what has left out, and stays 0 unless summed is set.
	sum    uint64
	summed bool
	// walkedKeys is what the last step has to add to savedKeys.
	walkedKeys int64
	// value is the large value that the last step was in, or nil, and piece is what it saved.
	value *largeValue
	piece []byte
}

// Progress returns how many keys have been saved, and how many there are.
func (s *Snapshot) Progress() (keys, totalKeys int64) { return s.savedKeys.Load(), s.totalKeys }

// Save implements store.Saver.
func (s *Snapshot) Save(db int, e *store.Entry) (sizeBytes int, rest store.Capture) {
	t := s.codec.FileType(e)
	switch {
	case rdb.IsLarge(e):
		return largeValueCostBytes, s.capture(e, t)
	case e.Tx() == s.tx:
		before := len(s.out)
		s.out = s.appendWhole(s.out, e, t)
		s.walkedKeys++
		return len(s.out) - before, nil
	}
	buffer := s.borrow()
	*buffer = s.appendWhole(*buffer, e, t)
	s.savedKeys.Add(1)
	return s.enqueue(s.early[db], buffer), nil
}

func (s *Snapshot) appendWhole(dst []byte, e *store.Entry, t rdb.Type) []byte {
	return s.encoder.AppendValue(s.encoder.AppendKey(dst, e, t, s.withUsage), e, t)
}

func (s *Snapshot) borrow() *[]byte { return s.buffers.Get().(*[]byte) }

// enqueue moves what a borrowed buffer holds to a queue, and gives the buffer back.
func (s *Snapshot) enqueue(q *spool.Queue, buffer *[]byte) (sizeBytes int) {
	// The walk will meet the same error, perhaps only when its reader wakes.
	sizeBytes, err := q.Write(*buffer)
	if err != nil {
		s.cut.Abandon()
	}
	if *buffer = (*buffer)[:0]; cap(*buffer) <= writeBytes {
		s.buffers.Put(buffer)
	}
	return sizeBytes
}

// Stream writes the dump, and must be called exactly once. If it fails or is
// cancelled, it still ends the snapshot. To cancel a Write that is waiting is the
// business of w's owner.
func (s *Snapshot) Stream(ctx context.Context, w io.Writer) (err error) {
	defer func() {
		s.cut.End(s.tx)
		s.spool.Close()
		s.out, s.piece = nil, nil
		<-s.source.turn
	}()
	s.begin(w)
	pace := newPacer(s.source.cfg)
	for _, db := range s.cut.Contents() {
		s.out = rdb.AppendDatabaseHeader(s.out, db)
		for step := (store.WalkResult{}); !step.Done; {
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				s.cut.Abandon()
			}
			if step = s.cut.Walk(s.tx); err == nil {
				err = s.gather(ctx, db.ID)
			}
			s.savedKeys.Add(s.walkedKeys)
			if s.walkedKeys = 0; err == nil {
				pace.delay(ctx, s.savedKeys.Load())
			}
			if pace.yield(step.InTheWay) {
				s.tx.SetClock(s.source.NowMs())
			}
		}
	}
	if err != nil {
		return err
	}
	return s.finish(ctx)
}

func (s *Snapshot) begin(w io.Writer) {
	s.w = w
	version := s.codec.FileVersion(s.cut.Contents(), len(s.functions) > 0)
	s.out = rdb.AppendFileHeader(make([]byte, 0, 2*writeBytes), version, s.facts)
	for _, library := range s.functions {
		s.out = s.encoder.AppendBytes(append(s.out, rdb.OpFunction), library)
	}
}

// gather follows a step with all that may come next in the dump.
func (s *Snapshot) gather(ctx context.Context, db int) error {
	if v := s.value; v != nil {
		s.value = nil
		if err := v.gather(ctx); err != nil || !v.done {
			return err
		}
		s.walkedKeys++
	}
	return s.drain(ctx, s.early[db])
}

// drain adds to the dump all that a queue holds. Since it ends with the queue
// empty, it ends between two writes to it.
func (s *Snapshot) drain(ctx context.Context, q *spool.Queue) (err error) {
	for {
		if err := s.flushIfFull(ctx); err != nil {
			return err
		}
		before := len(s.out)
		if s.out, err = q.Take(s.out); err != nil || len(s.out) == before {
			return err
		}
	}
}

func (s *Snapshot) flushIfFull(ctx context.Context) error {
	if len(s.out) < writeBytes {
		return nil
	}
	s.addToSum()
	return s.write(ctx)
}

func (s *Snapshot) addToSum() {
	if s.summed {
		s.sum = rdb.Checksum(s.sum, s.out)
	}
}

func (s *Snapshot) write(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := s.w.Write(s.out)
	s.out = s.out[:0]
	return err
}

func (s *Snapshot) finish(ctx context.Context) error {
	// A client that met this error has cut the walk short.
	if err := s.spool.Err(); err != nil {
		return err
	}
	s.out = append(s.out, rdb.OpEnd)
	s.addToSum()
	s.out = binary.LittleEndian.AppendUint64(s.out, s.sum)
	return s.write(ctx)
}
