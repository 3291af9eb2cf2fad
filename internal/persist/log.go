package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/quoitdb/quoit/internal/persist/aof"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
)

// LogWanted returns appendonly.
func (k *Keeper) LogWanted() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.wanted
}

func (k *Keeper) openWriter() *aof.Writer {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.writer
}

// closedAncestor returns the log that the data descends from, unless one is open.
func (k *Keeper) closedAncestor() fingerprint {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.writer != nil {
		return ""
	}
	return k.ancestor
}

// logIsActive reports whether a restart would find new writes in the log. The caller holds mu.
func (k *Keeper) logIsActive() bool { return k.writer != nil && k.writer.Status().Active }

// logTrouble returns why the log cannot keep new writes, or nil. The caller holds mu.
func (k *Keeper) logTrouble() error {
	return cmp.Or(k.logFailure, k.startFailure, cmp.Or(k.gap, &gap{}).failure)
}

// setWriter needs mu.
func (k *Keeper) setWriter(writer *aof.Writer) {
	if k.writer = writer; k.logIsActive() {
		k.startFailure = nil
	}
	close(k.writerChanged)
	k.writerChanged = make(chan struct{})
	k.configureWriter()
}

// startWriter needs every lock.
func (k *Keeper) startWriter(writer *aof.Writer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.labelLog(writer)
	writer.Start(k.Engine.Journal)
	k.setWriter(writer)
}

func (k *Keeper) noteLogFailure(failure error) {
	if failure != nil {
		k.log.Warn("cannot write the log, so writes are refused until that works", "error", failure)
	} else {
		k.log.Info("The log can be written again")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.logFailure = failure
	k.updateRefusals()
	k.poke()
}

// rewrite is the job that gives the log a new base, or starts it.
func (k *Keeper) rewrite(ctx context.Context) error {
	k.mu.Lock()
	k.rewrites.count++
	starts := k.wanted && k.writer == nil
	k.mu.Unlock()
	if starts && !k.AwaitsLog() {
		k.log.Warn("starting the log. Until its first snapshot is complete, a crash loses acknowledged writes; WAITAOF 1 0 0 waits for that")
	}
	err := k.writeLog(ctx)
	switch {
	case err == nil && starts:
		k.log.Info("Started the log: its first snapshot is complete")
	case err == nil:
		k.log.Info("Rewrote the log")
	case ctx.Err() != nil:
	case starts:
		k.log.Warn("writes are refused until the log has started, or appendonly is set to no", "error", err)
	default:
		k.log.Warn("cannot rewrite the log", "error", err)
	}
	if !k.LogWanted() {
		k.endLog()
	}
	return err
}

func (k *Keeper) writeLog(ctx context.Context) error {
	if writer := k.openWriter(); writer != nil {
		return k.rebase(ctx, writer, func() {})
	}
	s := k.site()
	if err := k.folder.openLog(s, k.closedAncestor()); err != nil {
		return fmt.Errorf("cannot start the log: %w", err)
	}
	writer, err := s.NewWriter(k.noteLogFailure)
	if err == nil {
		err = k.rebase(ctx, writer, func() { k.startWriter(writer) })
		if err == nil || k.openWriter() == writer && writer.Status().Active {
			return err
		}
		_ = writer.Close("") // it has kept nothing
		_ = writer.Dismiss()
	}
	k.endLog()
	return fmt.Errorf("cannot start the log: %w", err)
}

// rebase rewrites a log from a snapshot, and calls beforeCut under the same locks as the cut.
func (k *Keeper) rebase(ctx context.Context, writer *aof.Writer, beforeCut func()) error {
	rewrite, err := writer.NewRewrite()
	if err != nil {
		return err
	}
	defer rewrite.Abort()
	var covered *gap
	atCut := func() []rdb.Aux {
		beforeCut()
		covered = k.currentGap()
		rewrite.Cut()
		return []rdb.Aux{{Name: "aof-base", Value: "1"}}
	}
	err = k.withSnapshot(ctx, atCut, rewrite.Commit)
	k.mu.Lock()
	if err == nil && k.gap == covered {
		k.closeGap()
		k.labelLog(k.writer)
	}
	k.setWriter(k.writer) // it may have become active
	k.mu.Unlock()
	if err == nil {
		k.folder.rewritten(k.Engine.Journal.Offset)
	}
	return err
}

// closeLog closes the log, if one is open, and waits for the disk. If that fails, the
// writer that it returns still holds back every reply.
func (k *Keeper) closeLog(note string) (writer *aof.Writer, err error) {
	k.closing.Lock()
	defer k.closing.Unlock()
	if writer = k.openWriter(); writer != nil {
		if err = writer.Close(note); errors.Is(err, aof.ErrClosed) {
			err = nil
		} else if err != nil {
			err = fmt.Errorf("the log's last writes may not be on disk: %w", err)
		}
	}
	active := writer != nil && writer.Status().Active
	closed := k.folder.closedLog(k.Engine.Journal.Offset(), active && err == nil)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.setWriter(nil); closed != "" {
		k.ancestor = closed
	}
	return writer, err
}

// endLog closes the log of a server that goes on without it.
func (k *Keeper) endLog() {
	writer, err := k.closeLog("")
	if err != nil {
		k.log.Warn("closing the log failed", "error", err)
	}
	if writer == nil || writer.Dismiss() {
		err = nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.logFailure = err
	k.updateRefusals()
}

// switchOff is the job that follows appendonly no.
func (k *Keeper) switchOff(context.Context) error {
	k.endLog()
	return nil
}

// Replaced is told that the whole dataset has been replaced, unseen by the journal, by a
// caller who still holds every lock. It waits for the disk to end the old log there. A new
// one then starts from the new data, and until it has, a restart finds the old data whole.
func (k *Keeper) Replaced(*store.Tx) {
	k.mu.Lock()
	k.interrupt(rewriteJob)
	k.mu.Unlock()
	k.folder.forgetLevel()
	if k.openWriter() != nil {
		k.endLog()
	}
	k.Strayed()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.replacedSince = k.ending
}

// SyncedOffset returns how much of the journal is on disk, if the log is active.
func (k *Keeper) SyncedOffset() (offset uint64, logging bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.wanted || !k.logIsWhole() {
		return 0, false
	}
	return k.writer.Status().SyncedOffset, true
}

// Count returns 1 if the log is on disk as far as a journal offset, and otherwise 0.
func (k *Keeper) Count(offset uint64) int {
	if synced, logging := k.SyncedOffset(); logging && synced >= offset {
		return 1
	}
	return 0
}

// Watch asks for the log to be synced as far as an offset, whatever appendfsync
// says, and calls changed once it is.
func (k *Keeper) Watch(offset uint64, changed func()) (stop func()) {
	ctx, stop := context.WithCancel(k.ctx)
	go func() {
		for {
			k.mu.Lock()
			writer, active, next := k.writer, k.logIsWhole(), k.writerChanged
			k.mu.Unlock()
			if active && writer.WaitSynced(ctx, offset) == nil {
				changed()
			}
			select {
			case <-next:
			case <-ctx.Done():
				return
			}
		}
	}()
	return stop
}
