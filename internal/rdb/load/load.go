// Package load reads a dump into a keyspace, on every core.
//
// The calling goroutine reads the input, sums it and cuts it into batches of keys.
// Workers decode the batches and insert their keys. A value too long for a batch
// flows to one worker in pieces, so the input is never held for long. Of several
// faults, the one that is first in the dump is reported.
//
// A worker holds at most one partition's lock, and only to insert.
package load

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
)

// ErrDuplicate is the cause of an rdb.FileError for a key that a database has twice.
var ErrDuplicate = errors.New("duplicate key")

// maxWorkers is more than one reader can keep busy.
const maxWorkers = 16

// Progress is how far a load has come. Loads add to it, and never reset it.
type Progress struct {
	// Bytes have been read from the input.
	Bytes atomic.Int64
	// Keys have been loaded. Expired keys and Empty collections were left out.
	Keys, Expired, Empty atomic.Int64
}

// Options says how to load.
type Options struct {
	Codec rdb.Codec
	NowMs int64
	// DropExpired leaves out keys whose deadlines are before NowMs. That is wrong for a
	// replica, and for a dump that commands follow.
	DropExpired bool
	// IgnoreChecksum is `rdbchecksum no`.
	IgnoreChecksum bool
	// Progress may be nil.
	Progress *Progress
	// Inspect, unless nil, is shown each key, by several goroutines at once. Its value
	// is then dropped, and the key loaded as an empty string.
	Inspect func(db int, e *store.Entry)
}

// Result is what a dump holds beside its keys.
type Result = rdb.File

// Header reads only a dump's version and its leading aux fields.
func Header(r io.Reader) (Result, error) {
	result, err := rdb.NewScanner(r).Header()
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

// Into loads a dump into a keyspace that is empty and has no journal or snapshot,
// and of which the caller holds no lock. It never waits for bytes beyond the dump's
// end. ctx does not interrupt a Read.
//
// An error is an *rdb.FileError. Some keys have then been loaded, for the caller to flush.
func Into(ctx context.Context, ks *store.Keyspace, r io.Reader, o Options) (Result, error) {
	if o.Progress == nil {
		o.Progress = &Progress{}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	workers := make([]*worker, min(runtime.GOMAXPROCS(0), runtime.NumCPU(), ks.MaxLoaders(), maxWorkers))
	batches := make(chan *rdb.Batch, len(workers))
	var running sync.WaitGroup
	for i := range workers {
		workers[i] = newWorker(ks, i, &o)
		running.Go(func() { workers[i].run(batches, stop) })
	}

	scanner := rdb.NewScanner(countingReader{r, &o.Progress.Bytes})
	scanner.Databases, scanner.IgnoreChecksum = ks.Databases(), o.IgnoreChecksum
	result, first := scanner.Scan(ctx, batches)
	close(batches)
	running.Wait()
	for _, w := range workers {
		if w.err != nil && (first == nil || w.err.OffsetBytes <= first.OffsetBytes) {
			first = w.err
		}
	}
	if first != nil {
		return Result{}, first
	}
	workers[0].loader.Trim()
	return result, nil
}

type countingReader struct {
	source io.Reader
	bytes  *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.bytes.Add(int64(n))
	return n, err
}
