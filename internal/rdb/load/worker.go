package load

import (
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
)

// worker decodes batches and inserts their keys.
type worker struct {
	*Options
	ks      *store.Keyspace
	loader  *store.Loader
	decoder *rdb.Decoder
	// kept counts the keys that Progress has yet to hear of.
	kept int64
	// err is the first fault that it met.
	err *rdb.FileError
}

func newWorker(ks *store.Keyspace, number int, o *Options) *worker {
	loader := ks.NewLoader(number, o.NowMs)
	return &worker{Options: o, ks: ks, loader: loader, decoder: o.Codec.NewDecoder(loader.Tx())}
}

// run takes batches until there are no more. After a fault it calls stop, and only
// releases them.
func (w *worker) run(batches <-chan *rdb.Batch, stop func()) {
	for b := range batches {
		if w.err != nil {
			b.Release()
			continue
		}
		err := w.load(b)
		if whole := b.Release(); whole && err != nil {
			w.err = err
			stop()
		}
		// Values that were dropped must not pile up.
		for reaping := true; reaping; {
			reaping = w.ks.Reap()
		}
	}
}

func (w *worker) load(b *rdb.Batch) (err *rdb.FileError) {
	for i := 0; i < len(b.Records) && err == nil; {
		db := b.Records[i].Database
		for ; i < len(b.Records) && b.Records[i].Database == db && err == nil; i++ {
			err = w.keep(b, i)
			w.loader.Tx().EndCommand()
		}
		if duplicate := w.loader.Flush(db.ID, db.Keys); duplicate != nil {
			err = b.Error(duplicate.Label, duplicate.Name, ErrDuplicate)
		}
	}
	w.Progress.Keys.Add(w.kept)
	w.kept = 0
	return err
}

// keep decodes a record and, unless it is to be left out, gives it to the loader.
func (w *worker) keep(b *rdb.Batch, i int) *rdb.FileError {
	e, err := w.decoder.Record(b, i)
	switch r := &b.Records[i]; {
	case err != nil:
		return err
	case !e.Exists():
		w.Progress.Empty.Add(1)
	case w.DropExpired && r.DeadlineMs != 0 && r.DeadlineMs < w.NowMs:
		w.Progress.Expired.Add(1)
	default:
		if w.Inspect != nil {
			w.Inspect(r.Database.ID, e)
			e.SetString(nil, 0)
		}
		if r.IdleSeconds >= 0 {
			e.SetIdleSeconds(int64(r.IdleSeconds))
		}
		if r.Frequency >= 0 {
			e.SetFrequency(uint8(r.Frequency))
		}
		w.loader.Keep(e, i)
		w.kept++
	}
	return nil
}
