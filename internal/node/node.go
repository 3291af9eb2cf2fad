// Package node builds, starts and stops one server. It knows every subsystem,
// holds no command logic, and is never passed down.
package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/dumps"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/disk"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/persist"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/replication"
	"github.com/quoitdb/quoit/internal/script"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
)

// Options says how to build a node. Only Config is required.
type Options struct {
	Config *config.Config
	Clock  *clock.Clock
	Log    *slog.Logger
	// FreePort listens on a port that the system chooses, whatever the settings say.
	FreePort bool
	// Loops is the number of loops unless io-threads is stated. 0 means one for each processor.
	Loops int
	// Portable does without epoll.
	Portable bool
	// Disk is the system's unless it is given.
	Disk disk.FS
	// MemoryOnly uses no file, even if asked to. The settings must be a pure cache's.
	MemoryOnly bool
	// Governed leaves the server's role to whoever calls Replication().Obey.
	Governed bool
	// Preload, unless nil, may apply commands before anything else runs.
	Preload func(*engine.Applier)
}

// Node is a running server.
type Node struct {
	clock       *clock.Clock
	keyspace    *store.Keyspace
	users       *acl.Users
	engine      *engine.Engine
	listeners   *listeners
	links       *dumps.Links
	scripts     *script.Engine
	snapshots   *save.Source
	keeper      *persist.Keeper
	replication *replication.Manager
	// member is nil unless cluster-enabled is set.
	member *member
	// runID names this run of the server.
	runID string

	stopOnce sync.Once
	// running is held to use the keyspace from outside the engine, and to end it.
	running sync.RWMutex
	closed  bool
	done    chan struct{}
	// err is set before done is closed.
	err error
}

// Start returns a node that has loaded its files and is accepting connections.
func Start(options Options) (*Node, error) {
	n, err := Listen(options)
	if err != nil {
		return nil, err
	}
	select {
	case <-n.Ready():
		return n, nil
	case <-n.done:
		return nil, cmp.Or(n.err, errors.New("the server was shut down while it was loading"))
	}
}

// Listen is Start without the wait: the node goes on to be Ready, or else Done.
func Listen(options Options) (*Node, error) {
	cfg := options.Config
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	loops := cmp.Or(options.Loops, runtime.GOMAXPROCS(0))
	if cfg.Stated("io-threads") {
		loops = int(cfg.Int("io-threads").Load())
	}
	users, err := acl.New(cfg)
	if err != nil {
		return nil, err
	}
	n := &Node{users: users, clock: cmp.Or(options.Clock, clock.System()), runID: replication.NewID(), done: make(chan struct{})}
	newKeyspace := store.New
	if cfg.Bool("cluster-enabled").Load() {
		newKeyspace = store.NewSlotted
	}
	n.keyspace = newKeyspace(int(cfg.Int("databases").Load()), loops)
	followLimits(cfg, n.keyspace)

	table, info := command.NewTable(), stats.NewRegistry()
	n.engine = engine.New(engine.Options{
		Keyspace: n.keyspace, Table: table, Config: cfg, Clock: n.clock, Log: log,
		Loops: loops, Portable: options.Portable, SystemBytes: systemMemoryBytes(),
	})
	n.scripts = script.New(table, cfg, n.clock, log)
	n.addKeeper(options)
	n.listeners = newListeners(cfg, log, func(conn net.Conn, user string) {
		<-n.keeper.Responsive()
		n.engine.AcceptAs(conn, user)
	})
	n.addReplication(options.Governed || cfg.Bool("cluster-enabled").Load())
	n.addCluster()
	n.addInfo(info, cfg)
	n.registerCommands(table, cfg, info)
	for _, rename := range cfg.Renames() {
		if err := table.Rename(rename.From, rename.To); err != nil {
			n.discard()
			return nil, fmt.Errorf("%s: rename-command: %w", rename.Origin, err)
		}
	}
	if options.Preload != nil {
		options.Preload(n.engine.NewApplier())
	}
	if err := n.engine.Start(); err != nil {
		n.discard()
		return nil, err
	}
	if err := n.open(options); err != nil {
		n.Close()
		return nil, err
	}
	n.keeper.Start()
	return n, nil
}

// discard releases a node whose engine has not started.
func (n *Node) discard() {
	n.member.close()
	_ = n.member.wait() // it has no file yet
	n.keyspace.Close()
}

// open takes the node's ports, and its place in a cluster.
func (n *Node) open(options Options) error {
	if n.member == nil {
		return n.listeners.start(options.FreePort)
	}
	if err := n.openCluster(options.MemoryOnly); err != nil {
		return err
	}
	if err := n.listeners.start(options.FreePort); err != nil {
		return err
	}
	busPort, err := n.listenForNodes(options.FreePort)
	if err == nil {
		n.member.Start(busPort)
	}
	return err
}

func (n *Node) addKeeper(options Options) {
	n.snapshots = save.NewSource(n.keyspace, options.Config, n.scripts.Libraries.Sources)
	n.snapshots.NowMs = n.clock.NowMs
	files := options.Disk
	if files == nil && !options.MemoryOnly {
		files = disk.OS{}
	}
	n.keeper = persist.New(persist.Options{Engine: n.engine, Snapshots: n.snapshots, Libraries: &n.scripts.Libraries, Disk: files, Fail: n.stop})
}

// Claimed is closed when it is known that no other server has the node's ports or files.
func (n *Node) Claimed() <-chan struct{} { return n.keeper.Claimed() }

// Ready is closed when the node has loaded its files.
func (n *Node) Ready() <-chan struct{} { return n.keeper.Ready() }

// Durability says in a sentence what the settings promise.
func (n *Node) Durability() string { return n.keeper.Durability() }

// Addrs returns the addresses that the node listens on: those of port, then those
// of tls-port, whose Network is "tls", then the Unix socket.
func (n *Node) Addrs() []net.Addr { return n.listeners.addrs() }

// Follow returns a reader of the journal from now on.
func (n *Node) Follow() (reader *journal.Reader) {
	n.engine.Exclusively(func(*store.Tx) { reader = n.engine.Journal.Follow() })
	return reader
}

// Loops returns how many loops serve clients.
func (n *Node) Loops() int { return n.engine.Loops }

// Now reads the node's clock.
func (n *Node) Now() time.Time { return n.clock.Now() }

// Advance moves the node's clock forward, and removes the keys that so expire.
func (n *Node) Advance(d time.Duration) {
	n.clock.Advance(d)
	n.running.RLock()
	defer n.running.RUnlock()
	if !n.closed {
		n.engine.ExpireNow()
	}
}
