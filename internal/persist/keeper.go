// Package persist keeps a server's data on disk: it chooses and loads the files at
// start-up, runs the log, and decides when to save and rewrite. The formats belong to
// packages rdb and aof.
//
// One goroutine does all the long work, a job at a time; commands only queue jobs. So
// no loop waits for the disk, and no two snapshots overlap.
//
// Invariants:
//   - Nothing is changed on disk until the data has been loaded.
//   - A log is replaced only by data that descends from it.
//   - A dump that somebody else put in place is never overwritten without a copy.
//
// Lock order: the keyspace's or the settings', then Keeper.closing, folder.mu and
// Keeper.mu. Nobody waits for the disk under Keeper.mu.
package persist

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/persist/aof"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/script"
	"github.com/quoitdb/quoit/internal/store"
)

// Options is what a Keeper is built on.
type Options struct {
	Engine    *engine.Engine
	Snapshots *save.Source
	Libraries *script.Libraries
	// Disk is nil for a server that must use no file. It needs `save ""` and no log.
	Disk disk.FS
	// Fail is told why the data could not be loaded. The server must then stop.
	Fail func(error)
	Hooks
}

// Hooks are replication's part in saving and stopping. Each may be nil.
type Hooks struct {
	// Aux returns more facts for a dump or a log's base. It is called at the cut,
	// under every lock.
	Aux func(tx *store.Tx) []rdb.Aux
	// KeepsExpired says, from a dump's first facts, whether to load its expired keys too.
	KeepsExpired func([]rdb.Aux) bool
	// Loaded is told what the files said, before any client's command has run.
	Loaded func(Loaded)
	// BeforeStop may wait for replicas, while writes are paused, until ctx ends.
	BeforeStop func(ctx context.Context)
	// Note returns a line to end the log with at a clean stop. The journal is closed.
	Note func() string
}

// Keeper looks after one server's files. Unless a method says otherwise, any goroutine
// may call it and it does not wait.
type Keeper struct {
	Options
	config *config.Config
	log    *slog.Logger
	folder folder
	// closing is held to close the log.
	closing sync.Mutex

	// ctx ends with Close.
	ctx    context.Context
	cancel context.CancelFunc
	wake   chan struct{}
	// These are described at their methods.
	claimed, responsive, ready chan struct{}
	respondOnce                sync.Once
	goroutines                 sync.WaitGroup

	mu sync.Mutex
	// queue has at most one job of each kind.
	queue   []*job
	running *job
	// endReplicaWait is set while a stop is waiting for replicas, until the deadline.
	endReplicaWait      context.CancelCauseFunc
	replicaWaitDeadline time.Time
	// forcedPast is why the last save failed, if the server is stopping all the same.
	forcedPast error
	refusals   [2]error
	// loading is nil unless data is being loaded, and lastLoad never is.
	loading, lastLoad *loading
	// wanted is appendonly, and accepted the files' names, as last accepted.
	wanted   bool
	accepted site
	// writer is nil unless a log is open. writerChanged is closed, and replaced, when that
	// changes or the log becomes active.
	writer        *aof.Writer
	writerChanged chan struct{}
	logFailure    error
	// turnStall watches the writer's goroutine, and syncStall its syncs in the background.
	turnStall, syncStall stall
	// startFailure is why the log that is wanted could not be started.
	startFailure error
	// gap is nil unless the log lacks changes that the journal has not seen.
	gap *gap
	// label is the journal's. member is as at memberPath, unless that is empty, but for its Dump.
	label      string
	member     membership
	memberPath string
	// ending is set once the files have all that they will get, and replacedSince if a full
	// sync has come after that.
	ending, replacedSince bool
	// ancestor is a closed log that the data descends from, if there is one.
	ancestor fingerprint
	snapshot *save.Snapshot
	saves    tally
	rewrites tally
	// savedAt and savedElapsed are when the dump was last written, by the two clocks, and
	// savedChanges is the engine's count at its cut.
	savedAt      time.Time
	savedElapsed time.Duration
	savedChanges int64
}

// New returns a Keeper that does nothing until Start. The engine answers LOADING from now on.
func New(options Options) *Keeper {
	e := options.Engine
	k := &Keeper{
		Options: options, config: e.Config, log: e.Log,
		wake: make(chan struct{}, 1), writerChanged: make(chan struct{}),
		claimed: make(chan struct{}), responsive: make(chan struct{}), ready: make(chan struct{}),
		savedAt: e.Clock.Now(), wanted: e.Config.Bool("appendonly").Load(),
	}
	k.accepted, k.folder.fs, k.folder.log = k.site(), options.Disk, e.Log
	k.ctx, k.cancel = context.WithCancel(context.Background())
	k.saves.lastSeconds, k.rewrites.lastSeconds = -1, -1
	k.beginLoading()
	e.SetLoading(true)
	k.followSettings()
	return k
}

// Start loads the files, in the background, and then looks after them. The engine must be running.
func (k *Keeper) Start() {
	k.goroutines.Go(func() {
		defer k.respond()
		if err := k.open(); err != nil {
			if k.ctx.Err() == nil {
				k.Fail(err)
			}
			return
		}
		k.endLoading()
		k.Engine.SetLoading(false)
		close(k.ready)
		k.respond()
		k.work()
	})
}

// Claimed is closed once the files have been chosen and locked, before they are loaded.
func (k *Keeper) Claimed() <-chan struct{} { return k.claimed }

// Ready is closed once the data has been loaded, and the log is open if it is wanted.
func (k *Keeper) Ready() <-chan struct{} { return k.ready }

// Responsive is closed when clients should be let in: at once if there is much to load,
// and otherwise when that has ended, so that a small server never answers LOADING.
func (k *Keeper) Responsive() <-chan struct{} { return k.responsive }

func (k *Keeper) respond() { k.respondOnce.Do(func() { close(k.responsive) }) }

// Close ends the journal and then the log, waiting for the disk but for no lock. It must
// come before the engine's Close, so that a script which that cuts short reaches no file.
func (k *Keeper) Close() error {
	k.cancel()
	k.respond()
	k.setEnding(true)
	k.Engine.Journal.Close()
	note, whole := "", k.currentGap() == nil
	if k.Note != nil && whole {
		note = k.Note()
	}
	writer, err := k.closeLog(note)
	k.recordStop(whole && err == nil && writer != nil && writer.Status().Active)
	return err
}

func (k *Keeper) setEnding(ending bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ending = ending || k.ctx.Err() != nil
	k.replacedSince = k.replacedSince && k.ending
}

// Unsaved returns why the last save failed, if FORCE has stopped the server all the same.
func (k *Keeper) Unsaved() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.forcedPast
}

// Wait returns when the Keeper has let go of everything. It comes after the engine's
// Close, since a job may be waiting for a script.
func (k *Keeper) Wait() {
	k.goroutines.Wait()
	_, _ = k.closeLog("") // one that was opened during Close, and so has had no writes
	k.folder.unlock()
}

// LastSave returns when the dump was last written, or else when the server started.
func (k *Keeper) LastSave() time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.savedAt
}
