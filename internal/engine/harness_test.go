package engine

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"net"
	"testing"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/acls"
	"github.com/quoitdb/quoit/internal/commands/connection"
	"github.com/quoitdb/quoit/internal/commands/dumps"
	"github.com/quoitdb/quoit/internal/commands/hashes"
	"github.com/quoitdb/quoit/internal/commands/keys"
	"github.com/quoitdb/quoit/internal/commands/lists"
	"github.com/quoitdb/quoit/internal/commands/monitoring"
	pubsubcmd "github.com/quoitdb/quoit/internal/commands/pubsub"
	"github.com/quoitdb/quoit/internal/commands/scripting"
	"github.com/quoitdb/quoit/internal/commands/sets"
	settingscmd "github.com/quoitdb/quoit/internal/commands/settings"
	"github.com/quoitdb/quoit/internal/commands/streams"
	"github.com/quoitdb/quoit/internal/commands/strings"
	"github.com/quoitdb/quoit/internal/commands/transactions"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/script"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
	wire "github.com/quoitdb/quoit/internal/testkit/client"
)

// harness is an engine with some of the families, and commands of its own.
// "HOLD key" is an ordinary transaction and "HOLDOPEN key" the open one. Each
// locks its key, says so on holding, and runs long until it is sent release.
// "HOLDBLPOP key" then blocks for a list.
type harness struct {
	*Engine
	t                testing.TB
	addr             string
	holding, release chan struct{}
	ballots          chan *ballot
}

// newHarness takes settings as on the command line.
func newHarness(t testing.TB, options Options, flags ...string) *harness {
	options.Config, options.Table, options.Clock = config.New(), command.NewTable(), clock.System()
	if err := options.Config.LoadArgs(flags, nil); err != nil {
		t.Fatal(err)
	}
	newKeyspace := store.New
	if options.Config.Bool("cluster-enabled").Load() {
		newKeyspace = store.NewSlotted
	}
	options.Keyspace = newKeyspace(int(options.Config.Int("databases").Load()), options.Loops)
	options.Log, options.SystemBytes = slog.New(slog.DiscardHandler), 1<<32
	h := &harness{Engine: New(options), t: t, holding: make(chan struct{}), release: make(chan struct{}), ballots: make(chan *ballot, 1)}
	for _, register := range []func(*command.Table){strings.Register, keys.Register, lists.Register, sets.Register, transactions.Register} {
		register(h.Table)
	}
	h.registerServices()
	users, err := acl.New(h.Config)
	if err != nil {
		t.Fatal(err)
	}
	guard := acls.NewGuard(users, h.Config, h.Engine, h.Clock, h.Log)
	h.Table.Access = guard
	connection.Register(h.Table, guard, h.Engine)
	h.Table.Add(&spec.Command{Name: "hold", Arity: 2, Keys: spec.Get.Keys}, h.hold)
	h.Table.Add(&spec.Command{Name: "holdopen", Arity: 2}, h.hold).Open()
	h.Table.Add(&spec.Command{Name: "holdblpop", Arity: 2, Keys: spec.Get.Keys, Flags: spec.Blocking}, h.holdThenBlock)
	h.Table.Add(&spec.Command{Name: "vote", Arity: 2}, h.vote)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if err := h.Start(); err != nil {
		t.Fatal(err)
	}
	h.addr = listener.Addr().String()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			h.Accept(conn)
		}
	}()
	t.Cleanup(func() {
		close(h.release)
		_ = listener.Close()
		h.Close()
		h.Keyspace.Close()
	})
	return h
}

func (h *harness) registerServices() {
	info, links := stats.NewRegistry(), dumps.NewLinks(func() *tls.Config { return nil })
	h.t.Cleanup(links.Suspend)
	h.AddInfo(info)
	hashes.Register(h.Table)
	streams.Register(h.Table, h.Config)
	dumps.Register(h.Table, h.Config, info, links, nil)
	pubsubcmd.Register(h.Table, h.Config, info, h.Keyspace.ObserveAll)
	scripting.Register(h.Table, script.New(h.Table, h.Config, h.Clock, h.Log), info)
	monitoring.Register(h.Table, h.Config, info, h.Engine, h.Clock)
	settingscmd.Register(h.Table, h.Config, info.Reset)
}

func (h *harness) hold(c *command.Call) error {
	c.Tx.Peek(c.Args[1])
	h.holding <- struct{}{}
	for {
		select {
		case <-h.release:
			c.Reply.Bulk(c.Args[1]) // which must have outlived the batch
			return nil
		default:
			c.Tx.Step()
		}
	}
}

func (h *harness) holdThenBlock(c *command.Call) error {
	if c.Ready != nil {
		c.Reply.Status("woken")
		return nil
	}
	mark := c.Reply.Len()
	err := h.hold(c)
	c.Reply.Truncate(mark)
	return cmp.Or(err, c.Block(command.Wait{Keys: c.Args[1:], Kind: store.List}))
}

func (h *harness) connect() *wire.Client { return wire.Connect(h.t, h.addr) }

// pipeline sends inline commands in one write.
func (h *harness) pipeline(c *wire.Client, commands string) {
	h.t.Helper()
	if err := c.Conn.Write([]byte(commands)); err != nil {
		h.t.Fatal(err)
	}
}

func (h *harness) expect(c *wire.Client, replies ...string) {
	h.t.Helper()
	for _, want := range replies {
		if got := c.Read().String(); got != want {
			h.t.Fatalf("got %s, want %s", got, want)
		}
	}
}

// expectSilence checks that a client has no reply, after another has had one.
func (h *harness) expectSilence(c *wire.Client) {
	h.t.Helper()
	h.connect().Expect("PONG", "PING")
	if c.Conn.Readable() {
		h.t.Fatalf("got %s too early", c.Read())
	}
}

func (h *harness) awaitBlocked(n int64) {
	h.t.Helper()
	wire.Eventually(h.t, "clients to block", func() bool { return h.blocked.Load() == n })
}

// onBothPaths runs a test over epoll and over the portable path.
func onBothPaths(t *testing.T, loops int, test func(*testing.T, *harness)) {
	for name, portable := range map[string]bool{"native": false, "portable": true} {
		t.Run(name, func(t *testing.T) { test(t, newHarness(t, Options{Loops: loops, Portable: portable})) })
	}
}
