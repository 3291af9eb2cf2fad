package rebuild

import (
	"context"
	"io"
	"strconv"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

// writeBytes is how much is gathered for each Write.
const writeBytes = 128 << 10

// Dump writes a dump's keys, as they arrive, as a stream of commands like the journal's. That
// begins with a SELECT and has no MULTI, and each Write is of whole commands. It is meant for
// an applier that finds nothing expired and has none of the keys; a Write that waits sets the pace.
//
// It holds one value at a time, and never waits for bytes beyond the dump's end. ctx does not
// interrupt a Read. The checksum comes last, so after an error what was written must be dropped.
func Dump(ctx context.Context, w io.Writer, dump io.Reader, codec rdb.Codec, databases int) (rdb.File, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	out, batches, written := newStream(w, codec), make(chan *rdb.Batch, 1), make(chan error)
	go func() {
		values := NewWorkbench(codec)
		var first error
		for b := range batches {
			var err error
			if first == nil {
				err = values.Each(b, out.add)
			}
			// Where a batch is not whole, the scanner knows the cause.
			if whole := b.Release(); whole && err != nil {
				first = err
				stop()
			}
		}
		values.Close()
		written <- first
	}()
	scanner := rdb.NewScanner(dump)
	scanner.Databases = databases
	file, damage := scanner.Scan(ctx, batches)
	close(batches)
	switch err := <-written; {
	case err != nil:
		return rdb.File{}, err
	case damage != nil:
		return rdb.File{}, damage
	}
	return file, out.flush()
}

// Staged is Dump for the keys of a staged keyspace, which the caller must still discard.
func Staged(w io.Writer, staged *store.Keyspace, codec rdb.Codec) (err error) {
	out, tx := newStream(w, codec), staged.NewTx(store.Unobserved{})
	tx.Replay()
	tx.WaitOpen()
	defer tx.Commit()
	for db := 0; db < staged.Databases() && err == nil; db++ {
		if tx.Select(db); tx.Stats(db).Keys > 0 {
			tx.EachKey(func(e *store.Entry) { err = out.add(db, e) })
		}
	}
	return out.flush()
}

// commandStream gathers commands for a Writer. After a failure it does nothing.
type commandStream struct {
	builder Builder
	w       io.Writer
	buffer  []byte
	db      int
	err     error
}

func newStream(w io.Writer, codec rdb.Codec) *commandStream {
	return &commandStream{builder: Builder{Codec: codec}, w: w, db: -1}
}

func (s *commandStream) add(db int, e *store.Entry) error {
	if s.err != nil {
		return s.err
	}
	if db != s.db {
		s.db, s.buffer = db, resp.AppendCommand(s.buffer, []byte("SELECT"), strconv.AppendInt(nil, int64(db), 10))
	}
	v := Value{e, e.Name(), e.DeadlineMs()}
	if box := e.Box(); len(e.Bytes()) > MaxWholeBytes || box != nil && box.SizeBytes() > MaxWholeBytes {
		return s.builder.Pieces(v, s.emit)
	}
	return s.emit(s.builder.Whole(v, true)...)
}

func (s *commandStream) emit(args ...[]byte) error {
	if s.buffer = resp.AppendCommand(s.buffer, args...); len(s.buffer) < writeBytes {
		return nil
	}
	return s.flush()
}

func (s *commandStream) flush() error {
	if len(s.buffer) > 0 && s.err == nil {
		_, s.err = s.w.Write(s.buffer)
	}
	s.buffer = s.buffer[:0]
	return s.err
}
