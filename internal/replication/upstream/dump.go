package upstream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spool"
)

// Loader reads one dump, whose size is -1 if the primary did not say. It must not wait
// for bytes beyond the dump's end, and returns any that it has read.
type Loader func(dump io.Reader, sizeBytes int64) (rest []byte, err error)

// ReadDump passes a full sync's dump to load. It comes in one of two frames:
//
//	$<size>\r\n <dump>
//	$EOF:<mark of 40 bytes>\r\n <dump> <mark>
func (l *Link) ReadDump(load Loader) error {
	header, err := readLine(l.dump)
	if err != nil {
		return err
	}
	if l.dump != l.conn {
		defer l.dump.Close()
	}
	if mark, found := strings.CutPrefix(header, "$EOF:"); found && len(mark) == IDBytes {
		return l.readMarked(load, mark)
	}
	size, err := strconv.ParseUint(strings.TrimPrefix(header, "$"), 10, 62)
	if err != nil || header[0] != '$' {
		return fmt.Errorf("%w: got %.100q in place of a dump", resp.ErrMalformedReply, header)
	}
	dump := &io.LimitedReader{R: l.dump.Reader, N: int64(size)}
	rest, err := load(dump, dump.N)
	if err == nil && (len(rest) > 0 || dump.N > 0) {
		err = errors.New("the dump is shorter than the primary said")
	}
	return err
}

func (l *Link) readMarked(load Loader, mark string) error {
	rest, err := load(l.dump.Reader, -1)
	if err != nil {
		return err
	}
	after := io.MultiReader(bytes.NewReader(rest), l.dump.Reader)
	end := make([]byte, len(mark))
	if _, err := io.ReadFull(after, end); err != nil {
		return fmt.Errorf("reading the dump's end: %w", err)
	}
	if string(end) != mark {
		return errors.New("the dump does not end where the primary said")
	}
	if l.dump == l.conn {
		l.stream = after
	}
	return nil
}

const (
	readAheadMemoryBytes = 16 << 20
	readAheadStepBytes   = 64 << 10
)

// readAhead takes in a stream as fast as it comes, until its own reader has caught up.
// It then ends, and the rest is to be read from the source.
type readAhead struct {
	spool    *spool.Spool
	queue    *spool.Queue
	caughtUp atomic.Bool
	// peakBytes is the most that has been queued.
	peakBytes atomic.Int64
	// done is closed once nothing more will be queued, and err has been set.
	done chan struct{}
	err  error

	buffer, unread []byte
}

func startReadAhead(source io.Reader, dir string) *readAhead {
	r := &readAhead{spool: spool.New(dir, readAheadMemoryBytes), done: make(chan struct{})}
	r.queue = r.spool.NewQueue()
	go func() {
		defer close(r.done)
		room := make([]byte, readAheadStepBytes)
		for r.err == nil && !r.caughtUp.Load() {
			n, readErr := source.Read(room)
			_, writeErr := r.queue.Write(room[:n])
			r.err = errors.Join(readErr, writeErr)
			r.peakBytes.Store(max(r.peakBytes.Load(), r.queue.Len()))
		}
	}()
	return r
}

func (r *readAhead) Read(room []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if r.queue.Len() == 0 {
			r.caughtUp.Store(true)
			<-r.done
		}
		if r.buffer, err = r.queue.Take(r.buffer[:0]); err != nil {
			return 0, err
		}
		if r.unread = r.buffer; len(r.unread) == 0 {
			if r.spool.Close(); r.err != nil {
				return 0, r.err
			}
			return 0, io.EOF
		}
	}
	n = copy(room, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// close waits for the source, which must have been closed.
func (r *readAhead) close() {
	<-r.done
	r.spool.Close()
}

// BufferedBytes returns how much of the stream has arrived ahead of its turn. Any
// goroutine may call it once Sync has returned.
func (l *Link) BufferedBytes() int64 {
	if l.ahead == nil {
		return 0
	}
	return l.ahead.queue.Len()
}

// PeakBufferedBytes returns the most that BufferedBytes has been.
func (l *Link) PeakBufferedBytes() int64 {
	if l.ahead == nil {
		return 0
	}
	return l.ahead.peakBytes.Load()
}
