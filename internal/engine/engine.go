// Package engine runs clients' commands: it parses them in batches, takes their
// locks, calls their handlers and sends their replies.
//
// Each connection belongs to one loop, and a command runs on the loop that read
// it. A loop never waits without bound. A client that cannot go on, because a
// lock is busy or its command blocks, is parked with its input unconsumed; a
// command that runs long keeps its goroutine, and a new one takes over the loop.
//
// Only its loop touches a client, with three exceptions: its profile, which has
// a lock; its waiter, which another loop claims; and a detached client, which the
// long command owns until it posts its reply.
//
// In cluster mode a command is judged by the routes that it finds once it has its locks,
// so whoever replaces them and then takes every lock knows that none runs under the old.
//
// Lock order: the keyspace's, a waiter's, an observer shard's, then an inbox's.
// The client list's and the meters' are held alone.
package engine

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/store"
)

// Options is what an engine is built on.
type Options struct {
	Keyspace *store.Keyspace
	// Table may be filled until Start.
	Table  *command.Table
	Config *config.Config
	Clock  *clock.Clock
	Log    *slog.Logger
	Loops  int
	// Portable makes the loops do without epoll.
	Portable bool
	// SystemBytes is the memory that the process may use.
	SystemBytes int64
}

// settings holds the handles that the engine reads.
type settings struct {
	protectedMode *config.Bool
	maxClients    *config.Int
	idleSeconds   *config.Int
	maxBulkBytes  *config.Int
	maxInputBytes *config.Int
	maxMemory     *config.Int
	clientMemory  *config.Share
	outputLimits  *config.OutputLimits

	readsWhenDown, channelsWhenDown *config.Bool
}

// Engine serves the clients of one keyspace.
type Engine struct {
	Options
	settings settings
	// Journal is the keyspace's.
	Journal   *journal.Journal
	loops     []*loop
	clients   clientList
	observers observers
	janitor   janitor
	// errands runs what the loops could not, one at a time.
	errands struct {
		sync.Mutex
		*worker
	}
	meters []*meter
	// background is the meter of the workers that belong to no loop.
	background *meter
	conditions conditions
	cluster    cluster
	office     push.Office
	pause      atomic.Pointer[pause]
	// busy is the error that clients get while a script runs too long.
	busy     atomic.Pointer[error]
	stopping atomic.Bool
	// keepsExpired turns active expiry off.
	keepsExpired atomic.Bool

	// freedBytes adds up what has been freed to meet maxmemory.
	freedBytes atomic.Int64
	// bufferedBytes is the memory held on behalf of all clients.
	bufferedBytes atomic.Int64
	blocked       atomic.Int64
	lastWaiter    atomic.Int64
	goroutines    sync.WaitGroup
}

// New builds an engine, which does nothing until Start.
func New(options Options) *Engine {
	cfg := options.Config
	e := &Engine{Options: options, Journal: options.Keyspace.Journal(), settings: settings{
		protectedMode: cfg.Bool("protected-mode"),
		maxClients:    cfg.Int("maxclients"),
		idleSeconds:   cfg.Int("timeout"),
		maxBulkBytes:  cfg.Int("proto-max-bulk-len"),
		maxInputBytes: cfg.Int("client-query-buffer-limit"),
		maxMemory:     cfg.Int("maxmemory"),
		clientMemory:  cfg.Share("maxmemory-clients"),
		outputLimits:  cfg.OutputLimits(),

		readsWhenDown:    cfg.Bool("cluster-allow-reads-when-down"),
		channelsWhenDown: cfg.Bool("cluster-allow-pubsubshard-when-down"),
	}}
	if cfg.Bool("cluster-enabled").Load() {
		e.swapRouting(unrouted())
		e.cluster.follow(cfg)
	}
	e.observers.keyspace = options.Keyspace
	e.clients.byID = map[int64]*client{}
	e.background = e.newMeter()
	return e
}

// Start runs the loops and the background work.
func (e *Engine) Start() error {
	for id := range e.Loops {
		l, err := e.newLoop(id)
		if err != nil {
			for _, l := range e.loops {
				l.net.Close()
			}
			return fmt.Errorf("starting a loop: %w", err)
		}
		e.loops = append(e.loops, l)
	}
	e.errands.worker = e.newWorker(nil, e.background)
	e.Journal.Gate.OnChange(func() {
		for _, l := range e.loops {
			l.noteRelease()
		}
	})
	e.janitor.start(e, e.newWorker(nil, e.background))
	for _, l := range e.loops {
		e.goroutines.Go(l.run)
	}
	return nil
}

// Exclusively runs a task in the open transaction, with every lock, and waits for
// that. No loop or handler may call it.
func (e *Engine) Exclusively(task func(tx *store.Tx)) {
	w := e.newWorker(nil, e.background)
	w.tx.WaitOpen()
	w.tx.LockAll()
	w.startLap()
	task(w.tx)
	w.tx.EndCommand()
	w.commit()
	w.endLap()
	w.tx.Announce()
}

// Clustered reports whether the engine is in cluster mode.
func (e *Engine) Clustered() bool { return e.cluster.routing.Load() != nil }

// Changes returns how many changes commands have made since the start.
func (e *Engine) Changes() int64 { return e.sum(false).Changes }

// Close ends every connection of a started engine, and waits for its goroutines.
func (e *Engine) Close() {
	e.stopping.Store(true)
	e.janitor.stop()
	for _, l := range e.loops {
		l.net.Post(func() { l.stopping = true })
	}
	e.goroutines.Wait()
}

// ExpireNow removes the keys, and times out the clients, that the clock has
// overtaken. Without it they go within a moment anyway.
func (e *Engine) ExpireNow() {
	for e.expiresActively() {
		var busy *store.Lock
		e.errand(func(w *worker) {
			sweeper := store.Sweeper{Allowed: e.expiresActively}
			for result := (store.SweepResult{}); !result.Done && busy == nil; busy = result.Busy {
				result = sweeper.Step(w.tx)
				w.commit()
			}
		})
		if busy == nil {
			break
		}
		busy.Wait() // outside the errand, since another errand may be what frees it
	}
	for _, l := range e.loops {
		l.net.Post(func() {})
	}
}

// SetActiveExpiry says whether to remove expired keys that nobody asks for.
func (e *Engine) SetActiveExpiry(on bool) { e.keepsExpired.Store(!on) }

func (e *Engine) expiresActively() bool {
	return !e.keepsExpired.Load() && e.currentPause() == nil && !e.conditions.Load().keepsKeys()
}

// errand runs a task, which may wait, on a worker that belongs to no loop.
func (e *Engine) errand(task func(*worker)) {
	e.errands.Lock()
	defer e.errands.Unlock()
	w := e.errands.worker
	w.startLap()
	task(w)
	w.endLap()
	w.tx.Announce()
	w.congested = nil
}
