package persist

import (
	"context"
	"errors"
	"io"

	"github.com/quoitdb/quoit/internal/persist/aof"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
	"github.com/quoitdb/quoit/internal/store"
)

// ReloadDump replaces the data with the dump's, and calls done as Save does.
func (k *Keeper) ReloadDump(saveFirst bool, done func(error)) error {
	prepare := k.checkDump
	if saveFirst {
		prepare = k.save
	}
	return k.reload(done, prepare, func(ctx context.Context) error {
		k.folder.acceptDump()
		if _, err := k.loadDump(ctx, k.site()); err != nil || !k.LogWanted() {
			return err
		}
		return k.writeLog(ctx)
	})
}

// checkDump loads the dump aside, since a failure of the real load is the server's end.
func (k *Keeper) checkDump(ctx context.Context) error {
	aside := store.New(k.Engine.Keyspace.Databases(), 1)
	defer aside.Close()
	return readDump(k.site(), func(r io.Reader, _ int64) error {
		options := k.loadOptions()
		options.Inspect = func(int, *store.Entry) {}
		_, err := load.Into(ctx, aside, r, options)
		return err
	})
}

// ReloadLog is ReloadDump for the log.
func (k *Keeper) ReloadLog(done func(error)) error {
	prepare := func(context.Context) error {
		if writer := k.openWriter(); writer != nil {
			if err := writer.Flush(); err != nil {
				return err
			}
		}
		log, _, err := k.site().findLog()
		if log == nil && err == nil {
			return errors.New("there is no log")
		}
		return err
	}
	return k.reload(done, prepare, func(ctx context.Context) error {
		return k.resumeLog(ctx, k.site(), func([]rdb.Aux, aof.Report) {})
	})
}

// reload pauses all clients, and unless prepare fails, closes the log, empties the
// keyspace and has fill load it. After that point a failure leaves part of the data
// in memory, so the server stops rather than save it.
func (k *Keeper) reload(done func(error), prepare, fill func(context.Context) error) error {
	return k.submit(reloadJob, func(ctx context.Context) error {
		unpause := k.pause(true)
		if err := prepare(ctx); err != nil {
			k.log.Warn("cannot reload the data", "error", err)
			unpause()
			return err
		}
		k.beginLoading()
		k.endLog()
		err := k.empty()
		if err == nil {
			err = fill(ctx)
		}
		if err != nil {
			if ctx.Err() == nil {
				k.cancel()
				k.Fail(err)
			}
			return err
		}
		k.endLoading()
		unpause()
		return nil
	}, done)
}
