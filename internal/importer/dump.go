package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/rebuild"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// workersPerDump keep a target busy while each in turn decodes or waits.
const workersPerDump = 3

// dump is a shard's data in a file that has been read through once.
type dump struct {
	rdb.File
	file      *os.File
	keys      int64
	databases map[int]bool
}

// survey checks a dump's framing and checksum, and counts its keys.
func (d *dump) survey(ctx context.Context, r io.Reader, readBytes *atomic.Int64) (err error) {
	d.databases = map[int]bool{}
	batches, counted := make(chan *rdb.Batch, 1), make(chan struct{})
	go func() {
		defer close(counted)
		for b := range batches {
			for i, r := range b.Records {
				if i == 0 || r.Database != b.Records[i-1].Database {
					d.databases[r.Database.ID] = true
				}
			}
			d.keys += int64(len(b.Records))
			b.Release()
		}
	}()
	d.File, err = scanDump(ctx, io.TeeReader(r, counter{readBytes}), batches)
	<-counted
	return err
}

type counter struct{ bytes *atomic.Int64 }

func (c counter) Write(data []byte) (int, error) {
	c.bytes.Add(int64(len(data)))
	return len(data), nil
}

func scanDump(ctx context.Context, r io.Reader, batches chan<- *rdb.Batch) (rdb.File, error) {
	defer close(batches)
	scanner := rdb.NewScanner(r)
	scanner.Databases = math.MaxInt32
	file, err := scanner.Scan(ctx, batches)
	switch {
	case err == nil:
		return file, nil
	case ctx.Err() != nil:
		return file, context.Cause(ctx)
	case errors.Is(err, rdb.ErrUnsupported):
		return file, fmt.Errorf("%w; an import cannot carry it, so remove it from the source first", err)
	}
	return file, err
}

// visitor is shown some of a dump's keys, by one goroutine.
type visitor interface {
	// visit may change the entry, which is valid until it returns.
	visit(db int, e *store.Entry) error
	// finish follows the last key, unless there was a failure.
	finish() error
}

// each shares a dump's keys among visitors, which each have a fork of the target.
func (d *dump) each(ctx context.Context, target *fleet, workers int, newVisitor func(target *fleet) visitor) error {
	// A failure does not cut the other visitors' connections: what they wrote must be known.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	check := func(err error) {
		if err != nil {
			fail(err)
		}
	}
	var running sync.WaitGroup
	batches := make(chan *rdb.Batch, workers)
	for range workers {
		fork := target.fork(target.ctx)
		v, values := newVisitor(fork), newWorkbench()
		running.Go(func() {
			defer fork.close()
			defer values.Close()
			for b := range batches {
				if ctx.Err() == nil {
					check(values.Each(b, v.visit))
				}
				b.Release()
			}
			if ctx.Err() == nil {
				check(v.finish())
			}
		})
	}
	_, err := scanDump(ctx, io.NewSectionReader(d.file, 0, d.SizeBytes), batches)
	check(err)
	running.Wait()
	return context.Cause(ctx)
}

func codec() rdb.Codec { return rdb.Codec{Retention: stream.DefaultRetention()} }

func newWorkbench() *rebuild.Workbench { return rebuild.NewWorkbench(codec()) }
