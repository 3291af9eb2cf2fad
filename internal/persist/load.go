package persist

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/persist/aof"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/script"
	"github.com/quoitdb/quoit/internal/store"
)

// quietLoadBytes is the most that is loaded before clients are let in to be told LOADING.
const quietLoadBytes = 1 << 20

// loading is the progress of one load.
type loading struct {
	beganAt      time.Time
	beganElapsed time.Duration
	dump         load.Progress
	// logBytes is how far a log has been read, base and all.
	totalBytes, logBytes atomic.Int64
}

func (k *Keeper) beginLoading() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.loading = &loading{beganAt: k.Engine.Clock.Now(), beganElapsed: k.Engine.Clock.Real()}
	k.lastLoad = k.loading
}

func (k *Keeper) endLoading() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.loading = nil
	if k.writer != nil && !k.wanted {
		k.enqueue(closeLogJob, k.switchOff, nil)
	}
}

// expect sets the size of the load. Only the Keeper's goroutine changes lastLoad, so it may read it freely.
func (k *Keeper) expect(sizeBytes int64) {
	if k.lastLoad.totalBytes.Store(sizeBytes); sizeBytes > quietLoadBytes {
		k.respond()
	}
}

func (k *Keeper) loadOptions() load.Options {
	return load.Options{
		Codec: rdb.CodecFor(k.config), NowMs: k.Engine.Clock.NowMs(), IgnoreChecksum: !k.config.Bool("rdbchecksum").Load(),
	}
}

// loadSnapshot fills the empty keyspace, and installs the functions.
func (k *Keeper) loadSnapshot(ctx context.Context, r io.Reader, dropExpired bool) (load.Result, error) {
	options := k.loadOptions()
	options.DropExpired, options.Progress = dropExpired, &k.lastLoad.dump
	result, err := load.Into(ctx, k.Engine.Keyspace, r, options)
	if err != nil {
		return result, err
	}
	return result, InstallFunctions(k.Engine, k.Libraries, result.Functions)
}

// InstallFunctions loads a dump's libraries into an engine that has none.
func InstallFunctions(e *engine.Engine, libraries *script.Libraries, sources [][]byte) error {
	applier := e.NewApplier()
	for i, source := range sources {
		if _, err := applier.Apply(resp.AppendCommand(nil, []byte("FUNCTION"), []byte("LOAD"), source)); err != nil {
			return err
		}
		if libraries.Usage().Libraries <= int64(i) {
			return fmt.Errorf("the library of functions that starts %.60q cannot be loaded", source)
		}
	}
	return nil
}

func (k *Keeper) loadDump(ctx context.Context, s site) (aux []rdb.Aux, err error) {
	err = readDump(s, func(r io.Reader, sizeBytes int64) error {
		k.expect(sizeBytes)
		var start bytes.Buffer
		header, _ := load.Header(io.TeeReader(r, &start)) // loading finds any fault again
		result, err := k.loadSnapshot(ctx, io.MultiReader(&start, r), k.KeepsExpired == nil || !k.KeepsExpired(header.Aux))
		aux = result.Aux
		return err
	})
	if err == nil {
		k.log.Info("Loaded the dump", "path", s.dumpPath(), "keys", k.lastLoad.dump.Keys.Load(), "took", k.loadTime())
	}
	return aux, err
}

func (k *Keeper) loadTime() time.Duration {
	return (k.Engine.Clock.Real() - k.lastLoad.beganElapsed).Round(time.Millisecond)
}

func readDump(s site, read func(r io.Reader, sizeBytes int64) error) error {
	f, err := s.FS.Open(s.dumpPath())
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	sizeBytes, err := f.Size()
	if err == nil {
		err = read(f, sizeBytes)
	}
	if err != nil {
		return fmt.Errorf("cannot load %s: %w", s.dumpPath(), err)
	}
	return nil
}

// resumeLog loads the log, tells loaded of it, and then goes on writing it if it is wanted.
func (k *Keeper) resumeLog(ctx context.Context, s site, loaded func([]rdb.Aux, aof.Report)) error {
	log, found, err := s.findLog()
	if err != nil {
		return err
	}
	aux, report, err := k.readLog(ctx, log)
	if _, damaged := errors.AsType[*aof.Fault](err); damaged {
		return fmt.Errorf("cannot load the log: %w. No file was changed; see quoit check --help for how to repair a copy", err)
	} else if err != nil {
		return fmt.Errorf("cannot load the log: %w", err)
	}
	k.log.Info("Loaded the log", "folder", s.logFolder(), "took", k.loadTime())
	for _, path := range report.Edited {
		k.log.Warn("the log has been edited, and was loaded as it stands", "path", path)
	}
	loaded(aux, report)
	var writer *aof.Writer
	if err = k.folder.openLog(s, found); err == nil {
		writer, err = log.Resume(report, k.noteLogFailure)
	}
	if err != nil {
		return fmt.Errorf("cannot open the log for writing: %w", err)
	}
	if tail := log.TailPath(); tail != "" {
		k.log.Warn("the log's unfinished end was left out", "cause", report.Fault, "copy", tail)
	}
	k.Engine.Exclusively(func(*store.Tx) { k.startWriter(writer) })
	k.folder.rewritten(k.Engine.Journal.Offset)
	if report.Altered && k.member.Name != "" {
		return k.StartRewrite(nil) // until then, no restart could tell its place in the shard
	}
	return nil
}

func (k *Keeper) readLog(ctx context.Context, log *aof.Log) (aux []rdb.Aux, report aof.Report, err error) {
	sizeBytes, err := log.SizeBytes()
	if err != nil {
		return nil, report, err
	}
	k.expect(sizeBytes)
	report, err = log.Read(ctx, aof.ReadOptions{
		Dump: func(r io.Reader) (int64, error) {
			result, err := k.loadSnapshot(ctx, r, false)
			aux = result.Aux
			return result.SizeBytes, err
		},
		Applier:             k.Engine.NewApplier(),
		RefuseTorn:          !k.config.Bool("aof-load-truncated").Load(),
		MaxCorruptTailBytes: k.config.Int("aof-load-corrupt-tail-max-size").Load(),
		ProgressBytes:       &k.lastLoad.logBytes,
	})
	return aux, report, err
}

// empty drops every key and function, unseen by the journal.
func (k *Keeper) empty() error {
	commands := resp.AppendCommand(nil, []byte("FLUSHALL"))
	_, err := k.Engine.NewApplier().Apply(resp.AppendCommand(commands, []byte("FUNCTION"), []byte("FLUSH")))
	return err
}
