package persist

import (
	"context"
	"io"

	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
)

// save is the job that writes the dump.
func (k *Keeper) save(ctx context.Context) error { return k.saveWith(ctx, func() {}) }

// saveWith also calls atCut, under every lock.
func (k *Keeper) saveWith(ctx context.Context, atCut func()) error {
	s := k.site()
	k.mu.Lock()
	k.saves.count++
	k.mu.Unlock()
	changes, err := k.writeDump(ctx, s, atCut)
	if err != nil {
		if ctx.Err() == nil {
			k.log.Warn("cannot save the dump", "path", s.dumpPath(), "error", err)
		}
		return err
	}
	k.log.Info("Saved the dump", "path", s.dumpPath())
	k.mu.Lock()
	defer k.mu.Unlock()
	k.savedAt, k.savedElapsed, k.savedChanges = k.Engine.Clock.Now(), k.Engine.Clock.Elapsed(), changes
	k.saves.failure, k.saves.failuresInARow = nil, 0
	return nil
}

// writeDump returns the engine's count of changes at the cut.
func (k *Keeper) writeDump(ctx context.Context, s site, atCut func()) (changes int64, err error) {
	defer func() { k.folder.endDump(k.hasSaveRules()) }()
	if err := k.folder.beginDump(s); err != nil {
		return 0, err
	}
	var cut level
	var ancestor fingerprint
	describe := func() []rdb.Aux {
		atCut()
		changes, cut.offset = k.Engine.Changes(), k.Engine.Journal.Offset()
		if ancestor = k.closedAncestor(); ancestor != "" {
			return []rdb.Aux{{Name: auxAfterLog, Value: string(ancestor)}}
		}
		return nil
	}
	err = k.withSnapshot(ctx, describe, func(stream func(io.Writer) error) error {
		return disk.Replace(k.Disk, s.dumpPath(), func(w io.Writer) (err error) {
			if err = stream(w); err == nil {
				cut.dump, err = k.folder.admitDump(s)
			}
			return err
		})
	})
	if err == nil {
		k.folder.savedDump(s, cut, ancestor, k.Engine.Journal.Offset)
	}
	return changes, err
}

// withSnapshot cuts a snapshot, calling atCut there, and gives use the means to write
// it. That fails if ctx has ended by its last byte, so a cut that came after a script
// was stopped half-way never makes a whole file.
func (k *Keeper) withSnapshot(ctx context.Context, atCut func() []rdb.Aux, use func(stream func(io.Writer) error) error) error {
	snapshot, err := k.Snapshots.Cut(ctx, func(tx *store.Tx) []rdb.Aux {
		aux := atCut()
		if k.Aux != nil {
			aux = append(aux, k.Aux(tx)...)
		}
		return aux
	})
	if err != nil {
		return err
	}
	k.mu.Lock()
	j, background := k.running, k.runs(backgroundSaveJob) || k.runs(rewriteJob)
	k.snapshot = snapshot
	k.mu.Unlock()
	if background {
		k.tell(j, nil)
	}
	streamed := false
	err = use(func(w io.Writer) error {
		streamed = true
		if err := snapshot.Stream(ctx, w); err != nil {
			return err
		}
		return ctx.Err()
	})
	if !streamed {
		ended, end := context.WithCancel(ctx)
		end()
		_ = snapshot.Stream(ended, io.Discard) // only to end it
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.snapshot = nil
	return err
}
