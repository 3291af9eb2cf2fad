// Package replication makes a server a primary that feeds replicas, or a replica that
// follows a primary and may feed its own.
//
// A primary's stream is its journal. A replica's journal is its primary's stream, byte
// for byte, so an offset means the same data on every server that shares a history.
//
// The role changes only under every lock of the keyspace, and so does the history, except by
// the stream itself. A link is cancelled there too, so no byte of an old primary's is applied
// afterwards. The role comes from commands, or once it is governed from duty.Orders.
//
// Lock order: Manager.obeying, the keyspace's, the manager's mutex, then the storage's, the
// journal's or a waiter's. Nobody waits for the disk under the manager's mutex.
package replication

import (
	"context"
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/store"
)

// Storage is the server's own files.
type Storage interface {
	// Ready is closed once the data is loaded, and any log is open.
	Ready() <-chan struct{}
	// Enrol has the files vouch for a member of a shard, and offers a name for it.
	Enrol(name string)
	// Label describes the journal's stream from now on, for the log. It does not wait.
	Label(text string)
	// DiskFailing reports whether the log cannot be written, or has been kept waiting too long.
	DiskFailing() bool
	// Replaced says, under every lock, that the data no longer follows from the log.
	Replaced(tx *store.Tx)
	// Strayed says, under every lock, that the log lacks some changes, and so must be rewritten.
	Strayed()
	// AwaitsLog reports whether, after either, nothing may be acknowledged yet.
	AwaitsLog() bool
	// SyncedOffset returns how much of the journal is on disk, if there is a log.
	SyncedOffset() (offset uint64, logging bool)
}

// Options is what a Manager is built on.
type Options struct {
	Engine    *engine.Engine
	Snapshots *save.Source
	Storage   Storage
	// Incarnation names this process.
	Incarnation string
	// Functions returns the source of each library, in the open transaction.
	Functions func() [][]byte
	// TLS gives the settings for connecting to a primary, or nil for plain TCP.
	TLS func() *tls.Config
	// Port gives the one on which other servers can reach this one, if there is one.
	Port func() string
}

// Manager is one server's replication.
type Manager struct {
	Options
	config  *config.Config
	journal *journal.Journal
	log     *slog.Logger
	counts  counts

	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	// governed does not change after Start.
	governed bool
	obeying  sync.Mutex

	mu sync.Mutex
	// member is the name that other servers are told, and provenName the one that the files vouch for.
	member, provenName string
	history            history
	// orders are those in force, if it is governed.
	orders duty.Orders
	audience
	// link is nil unless it is a replica, and failover unless one is under way.
	link     *link
	failover *failover
	// role and tooFew are what the engine was last told.
	role   engine.Role
	tooFew bool
}

// New returns a primary with no replicas, which does nothing until Start.
func New(options Options) *Manager {
	e := options.Engine
	m := &Manager{Options: options, config: e.Config, journal: e.Journal, log: e.Log, history: newHistory()}
	m.member, m.provenName = options.Incarnation, options.Incarnation
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.init()
	m.config.OnChange(func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.applySettings()
		return nil
	}, "replica-read-only", "replica-ignore-maxmemory", "replica-serve-stale-data", "min-replicas-to-write", "min-replicas-max-lag",
		"replica-acks", "repl-backlog-size")
	return m
}

// Stored is what the files say of the data.
type Stored struct {
	// Exact says that the data has not changed since the Facts were true.
	Facts []rdb.Aux
	Exact bool
	// Member is the name that they vouch for, or empty.
	Member string
}

// Start takes the role that the settings give, once the data is loaded and before it can
// change. The transaction must hold every lock.
func (m *Manager) Start(tx *store.Tx, stored Stored) {
	m.mu.Lock()
	defer m.mu.Unlock()
	primary := m.config.Words("replicaof").Load()
	db := m.restore(stored.Facts, stored.Exact)
	if upstream.IsID(stored.Member) {
		m.member, m.provenName = stored.Member, stored.Member
	}
	m.history.beganEmpty = countKeys(tx) == 0
	switch {
	case m.governed:
		m.journal.StartRelaying(db)
	case len(primary) == 0:
		if m.history.shard = ""; m.history.hasBacklog {
			m.history.fork(m.offset(), NewID())
		}
	default:
		m.journal.StartRelaying(db)
		m.startLink(&link{address: Address{primary[0], primary[1]}})
	}
	m.relabel()
	m.applySettings()
	m.spawn(m.patrol)
}

// Stop ends every link. It comes after the journal has been closed.
func (m *Manager) Stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cancel()
	m.dropReplicas("the server is stopping")
}

// Wait returns when all its goroutines have ended. It comes after the engine's Close,
// since one may be waiting for a script.
func (m *Manager) Wait() { m.goroutines.Wait() }

// spawn starts a goroutine unless the manager is closed. The mutex must be held.
func (m *Manager) spawn(task func()) (started bool) {
	if started = m.ctx.Err() == nil; started {
		m.goroutines.Go(task)
	}
	return started
}

// applySettings tells the engine and the journal what now follows from the settings
// and the state. The mutex must be held.
func (m *Manager) applySettings() {
	role := engine.Role{HoldsWrites: m.holdsWrites()}
	if !m.isPrimary() {
		l := m.shownLink()
		role.Replica, role.ReadOnly = true, m.governed || m.config.Bool("replica-read-only").Load()
		role.Stale = l != nil && l.state != connected && !m.config.Bool("replica-serve-stale-data").Load()
		role.Evicts = !m.governed && !m.config.Bool("replica-ignore-maxmemory").Load()
	}
	if role != m.role {
		m.role = role
		m.Engine.SetRole(role)
	}
	if m.history.hasBacklog {
		m.journal.SetBacklog(uint64(m.backlogBytes()))
	}
	m.countGoodReplicas()
}

// backlogBytes is larger by default in a shard, where a replica that misses the backlog at
// a failover costs a copy of the data.
func (m *Manager) backlogBytes() int64 {
	const shardBacklogBytes = 32 << 20
	if m.governed && !m.config.Stated("repl-backlog-size") {
		return shardBacklogBytes
	}
	return m.config.Int("repl-backlog-size").Load()
}

// now reads a clock that tests do not move, since the other server's would not.
func (m *Manager) now() time.Duration { return m.Engine.Clock.Real() }

func (m *Manager) seconds(setting string) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(m.config.Int(setting).Load(), century)) * time.Second
}

func countKeys(tx *store.Tx) (keys int) {
	for db := range tx.Databases() {
		keys += tx.Stats(db).Keys
	}
	return keys
}

// notify wakes whoever waits on a channel that holds one value.
func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
