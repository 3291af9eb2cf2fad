package fanout

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/quoitdb/quoit/internal/acl"
	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/commands/acls"
	"github.com/quoitdb/quoit/internal/commands/connection"
	pubsubcmd "github.com/quoitdb/quoit/internal/commands/pubsub"
	stringcmd "github.com/quoitdb/quoit/internal/commands/strings"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/peer/peertest"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// node is an engine that serves every slot, with a fanout.
type node struct {
	*engine.Engine
	t       testing.TB
	id      topology.NodeID
	addr    string
	port    *peertest.Port
	current atomic.Pointer[topology.Map]
}

// cluster has the shards {a, b} and {c}.
type cluster struct {
	a, b, c *node
	addrs   sync.Map
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mapOf(id topology.ClusterID) *topology.Map {
	return &topology.Map{
		Cluster: id,
		Nodes:   []*topology.Node{{ID: "a", Shard: "1"}, {ID: "b", Shard: "1"}, {ID: "c", Shard: "2"}},
		Shards:  []*topology.Shard{{ID: "1", Nodes: []topology.NodeID{"a", "b"}}, {ID: "2", Nodes: []topology.NodeID{"c"}}},
	}
}

func startCluster(t testing.TB) *cluster {
	k := &cluster{}
	k.a, k.b, k.c = k.start(t, "a"), k.start(t, "b"), k.start(t, "c")
	return k
}

func (k *cluster) start(t testing.TB, id topology.NodeID) *node {
	cfg, ks, table := config.New(), store.New(1, 2), command.NewTable()
	must(t, cfg.Set([2]string{"cluster-enabled", "yes"}))
	n := &node{t: t, id: id, port: peertest.Start(t), Engine: engine.New(engine.Options{
		Config: cfg, Table: table, Clock: clock.System(), Keyspace: ks, Loops: 2, Log: slog.New(slog.DiscardHandler), SystemBytes: 1 << 32,
	})}
	users, err := acl.New(cfg)
	must(t, err)
	guard := acls.NewGuard(users, cfg, n.Engine, n.Clock, n.Log)
	table.Access = guard
	connection.Register(table, guard, n.Engine)
	stringcmd.Register(table)
	routes := &command.Routes{}
	routes.Assign(slot.NewSet(slot.Range{Last: slot.Count - 1}), &command.Route{Mode: command.Mine})
	n.SetRoutes(routes)
	n.SetLease(1<<63 - 1)
	n.current.Store(mapOf("one"))
	k.addrs.Store(id, n.port.Addr)
	f := Start(Options{
		Port: n.port.Port, Broker: pubsubcmd.Register(table, cfg, stats.NewRegistry(), ks.ObserveAll), Office: n.Office(),
		Journal: n.Journal, LimitBytes: cfg.Int("cluster-link-sendbuf-limit"),
		Self: func() topology.NodeID { return id }, Map: n.current.Load,
		BusAddr: func(id topology.NodeID) string {
			addr, _ := k.addrs.Load(id)
			return addr.(string)
		},
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, n.Start())
	n.addr = l.Addr().String()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			n.Accept(conn)
		}
	}()
	t.Cleanup(func() {
		_ = l.Close()
		f.Close()
		n.Close()
		ks.Close()
	})
	return n
}

func (n *node) connect() *client.Client { return client.Connect(n.t, n.addr) }

func (n *node) listen(verb, name string) *client.Client {
	c := n.connect()
	c.Do(verb, name)
	return c
}

func next(c *client.Client) string {
	message := client.Strings(c.Read())
	return message[len(message)-1]
}

func expect(t testing.TB, c *client.Client, messages ...string) {
	t.Helper()
	for _, want := range messages {
		if got := next(c); got != want {
			t.Fatalf("got %.40q, want %.40q", got, want)
		}
	}
}

// gate starts the journal, and returns a hold on it.
func (n *node) gate() *journal.Hold {
	n.Journal.SetBacklog(1 << 20)
	return n.Journal.Hold()
}

func TestWhoHearsWhat(t *testing.T) {
	k := startCluster(t)
	k.b.Journal.SetBacklog(1 << 20)
	var listeners []*client.Client
	for _, n := range []*node{k.a, k.b, k.c} {
		c := n.listen("PSUBSCRIBE", "n*")
		c.Do("SSUBSCRIBE", "news")
		listeners = append(listeners, c)
	}
	large, publisher := strings.Repeat("\x00\r\n", 100<<10), k.b.connect()
	publisher.Expect("(integer) 1", "PUBLISH", "news", "")
	publisher.Expect("(integer) 1", "SPUBLISH", "news", "shard")
	publisher.Expect("(integer) 0", "PUBLISH", "", "unheard")
	publisher.Expect("(integer) 1", "PUBLISH", "news", large)
	expect(t, listeners[0], "", "shard", large)
	expect(t, listeners[1], "", "shard", large)
	expect(t, listeners[2], "", large)
	if offset, sent := k.b.Journal.Offset(), k.a.port.Traffic().SentMessages; offset != 0 || sent != 0 {
		t.Errorf("%d bytes were journalled, and %d messages passed on", offset, sent)
	}
}

func TestEachPublishersOrderIsKept(t *testing.T) {
	k := startCluster(t)
	listener := k.c.listen("SUBSCRIBE", "news")
	const count = 2000
	publishers := []*client.Client{k.a.connect(), k.a.connect(), k.b.connect()}
	for i := range count {
		for who, p := range publishers {
			p.Send("PUBLISH", "news", fmt.Sprint(who, " ", i))
		}
	}
	for _, p := range publishers {
		p.Read()
	}
	heard := map[string]int{}
	for range count * len(publishers) {
		who, number, _ := strings.Cut(next(listener), " ")
		if number != strconv.Itoa(heard[who]) {
			t.Fatalf("publisher %s's message %d is %s", who, heard[who], number)
		}
		heard[who]++
	}
}

func TestMessagesWaitForTheGate(t *testing.T) {
	for outcome, settle := range map[string]func(*node, *journal.Hold){
		"released": func(n *node, h *journal.Hold) { h.Release(n.Journal.Offset()) },
		"failed":   func(_ *node, h *journal.Hold) { h.Fail(errors.New("ERR the disk is full")) },
		"void":     func(n *node, h *journal.Hold) { n.Journal.Abandon([]*journal.Hold{h}) },
	} {
		t.Run(outcome, func(t *testing.T) {
			k := startCluster(t)
			listener, hold, writer := k.c.listen("SUBSCRIBE", "news"), k.a.gate(), k.a.connect()
			must(t, writer.Conn.Write([]byte("PUBLISH news before\r\nSET key 1\r\nPUBLISH news written\r\nSUBSCRIBE ran\r\n")))
			expect(t, listener, "before")
			asker := k.a.connect()
			client.Eventually(t, "all to have run", func() bool { return len(client.Strings(asker.Do("PUBSUB", "CHANNELS"))) == 1 })
			// Another node's message overtakes.
			k.b.connect().Do("PUBLISH", "news", "meanwhile")
			expect(t, listener, "meanwhile")
			settle(k.a, hold)
			k.a.connect().Do("PUBLISH", "news", "after")
			if outcome == "released" {
				expect(t, listener, "written")
			}
			expect(t, listener, "after")
		})
	}
}

func TestANodeThatIsBehindHoldsUpNobody(t *testing.T) {
	k := startCluster(t)
	stuck := peertest.Start(t)
	stuck.Handle(peer.Publish, func(conn net.Conn) {
		_, _ = conn.Write([]byte{0})
		<-t.Context().Done()
	})
	k.addrs.Store(k.b.id, stuck.Addr)
	const limitBytes = 1 << 20
	must(t, k.a.Config.Set([2]string{"cluster-link-sendbuf-limit", strconv.Itoa(limitBytes)}))
	listener, publisher, message := k.c.listen("SUBSCRIBE", "news"), k.a.connect(), strings.Repeat("x", limitBytes/4)
	client.Eventually(t, "two overflows", func() bool {
		publisher.Do("PUBLISH", "news", message)
		expect(t, listener, message)
		for _, link := range k.a.port.Links() {
			if link.QueuedBytes > limitBytes {
				t.Fatalf("%d bytes are queued", link.QueuedBytes)
			}
		}
		return k.a.port.Traffic().Overflows >= 2
	})
	message = strings.Repeat("y", 2*limitBytes)
	publisher.Do("PUBLISH", "news", message)
	expect(t, listener, message)
}

func TestLinksReachOnlyTheNodeMeant(t *testing.T) {
	k := startCluster(t)
	k.addrs.Store(k.b.id, k.c.port.Addr)
	atB, atC, publisher := k.b.listen("SUBSCRIBE", "news"), k.c.listen("SUBSCRIBE", "news"), k.a.connect()
	publisher.Do("PUBLISH", "news", "once")
	expect(t, atC, "once")
	k.addrs.Store(k.b.id, k.b.port.Addr)
	publisher.Do("PUBLISH", "news", "moved")
	expect(t, atC, "moved")
	if next(atB) == "once" { // unless it had gone stale
		expect(t, atB, "moved")
	}

	k.c.current.Store(mapOf("two"))
	publisher.Do("PUBLISH", "news", "foreign")
	expect(t, atB, "foreign")
	client.Eventually(t, "the link's end", func() bool { return k.c.port.Traffic().ReceivedMessages == 2 && len(k.a.port.Links()) == 1 })
	k.c.connect().Do("PUBLISH", "news", "own")
	expect(t, atC, "own")

	k.a.current.Store(topology.Found("three", "a", "1", topology.Address{}))
	publisher.Do("PUBLISH", "news", "alone")
	client.Eventually(t, "the links to close", func() bool { return len(k.a.port.Links()) == 0 })
}

func TestMalformedMessagesEndTheirLink(t *testing.T) {
	k := startCluster(t)
	listener := k.c.listen("SUBSCRIBE", "n")
	for _, body := range []string{"", "\x00\x00\x00\x00\x02n", "\x09\x00\x00\x00\x01n"} {
		conn, err := k.a.port.DialConn(t.Context(), k.c.port.Addr, peer.Publish)
		must(t, err)
		must(t, introduce(conn, heading{"one", "a", "c"}))
		_, err = conn.Write(peer.AppendFrame(peer.AppendFrame(nil, []byte("\x00\x00\x00\x00\x01ngood")), []byte(body)))
		must(t, err)
		conn.AwaitEnd()
		expect(t, listener, "good")
	}
}

// BenchmarkPublish has two other nodes receive each message. Their work is in the time.
func BenchmarkPublish(b *testing.B) {
	k := startCluster(b)
	const depth = 100
	publisher, batch, sent := k.a.connect(), []byte(strings.Repeat("*3\r\n$7\r\nPUBLISH\r\n$4\r\nnews\r\n$32\r\n"+strings.Repeat("x", 32)+"\r\n", depth)), int64(0)
	for ; sent < int64(b.N); sent += depth {
		must(b, publisher.Conn.Write(batch))
		for range depth {
			publisher.Read()
		}
	}
	client.Eventually(b, "every message", func() bool { return k.c.port.Traffic().ReceivedMessages == sent })
}
