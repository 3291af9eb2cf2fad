package engine

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
	wire "github.com/quoitdb/quoit/internal/testkit/client"
)

// Keys tagged {b} are in slot 3300, and those tagged {c} in another.
const movedB = "(error) MOVED 3300 other:1"

var (
	other     = command.Endpoint{Plain: "other:1", TLS: "other:2"}
	mine      = &command.Route{Mode: command.Mine}
	held      = &command.Route{Mode: command.Held}
	elsewhere = &command.Route{Mode: command.Elsewhere, Owner: other}
	copied    = &command.Route{Mode: command.Copied, Owner: other}
	migrating = &command.Route{Mode: command.Mine, AskAt: other}
)

// newNode returns an engine in cluster mode, with a long lease and no routes.
func newNode(t testing.TB, loops int) *harness {
	h := newHarness(t, Options{Loops: loops}, "--cluster-enabled", "yes")
	h.SetLease(clock.Boot() + time.Hour)
	return h
}

func routesWith(forB, forRest *command.Route) *command.Routes {
	routes := &command.Routes{}
	routes.Assign(slot.Every(), forRest)
	routes.Assign(slot.Only(slot.Of([]byte("b"))), forB)
	return routes
}

// route gives {b} a route and the node all other slots, and passes the barrier.
func (h *harness) route(forB *command.Route) {
	h.SetRoutes(routesWith(forB, mine))
	h.Exclusively(func(*store.Tx) {})
}

// park sends inline commands on a new connection, and returns once it is parked.
func (h *harness) park(commands string) *wire.Client {
	h.t.Helper()
	conn := h.connect()
	c := h.findClient(conn.Do("CLIENT", "ID").Int)
	h.pipeline(conn, commands+"\r\n")
	wire.Eventually(h.t, commands+" to be parked", func() bool {
		isParked := make(chan bool)
		c.loop.net.Post(func() { isParked <- c.state == parked })
		return <-isParked
	})
	return conn
}

func (h *harness) block(args ...string) *wire.Client {
	c, before := h.connect(), h.blocked.Load()
	c.Send(args...)
	h.awaitBlocked(before + 1)
	return c
}

func (h *harness) configure(name, value string) {
	if err := h.Config.Set([2]string{name, value}); err != nil {
		h.t.Fatal(err)
	}
}

func TestKeysWaitForTheFirstRoutes(t *testing.T) {
	h := newNode(t, 2)
	here, there := h.park("SET c 1"), h.park("GET b")
	h.expectSilence(here)
	h.route(elsewhere)
	h.expect(here, "OK")
	h.expect(there, movedB)
}

func TestDataNeedsALease(t *testing.T) {
	h := newNode(t, 2)
	h.route(&command.Route{Mode: command.Elsewhere, Owner: other, Importing: true})
	c := h.connect()
	c.Expect("OK", "SET", "c", "1")
	// This has ended, though not before the loop last read the clock.
	h.SetLease(clock.Boot())
	waiting := map[*wire.Client][]string{
		h.park("GET c"):                 {`"1"`},
		h.park("DBSIZE"):                {"(integer) 1"},
		h.park(`EVAL "return 7" 0`):     {"(integer) 7"},
		h.park("ASKING\r\nGET b"):       {"OK", "(nil)"},
		h.park("MULTI\nSTRLEN c\nEXEC"): {"OK", "QUEUED", "[(integer) 1]"},
	}
	c.Expect(movedB, "GET", "b")
	c.Expect("(integer) 0", "SPUBLISH", "c", "x")
	h.SetLease(math.MaxInt64)
	for c, replies := range waiting {
		h.expect(c, replies...)
	}
}

func TestALeaseIsCheckedInEveryTurn(t *testing.T) {
	h := newNode(t, 1)
	h.route(mine)
	c := h.connect()
	c.Expect("(nil)", "GET", "b")
	h.SetLease(clock.Boot())
	c.Send("GET", "b")
	wire.Eventually(t, "the client to wait", h.loops[0].hasUnrouted.Load)
}

func TestALapsedLeaseEndsTheWaitForReplicas(t *testing.T) {
	h := newNode(t, 1)
	h.route(mine)
	h.Exclusively(func(*store.Tx) { h.Journal.Follow() })
	h.Journal.Hold()
	writer, idle := h.connect(), h.connect()
	writer.Send("SET", "b", "1")
	wire.Eventually(t, "the write", func() bool { return h.Journal.Offset() > 0 })
	h.SetLease(0)
	routes := routesWith(mine, mine)
	routes.Lapsed = true
	h.SetRoutes(routes)
	expectEnd(t, writer)
	idle.Expect("PONG", "PING")
}

func TestALapsedLeaseRefuses(t *testing.T) {
	const down = "(error) CLUSTERDOWN The cluster is down"
	h := newNode(t, 2)
	h.route(mine)
	popper := h.block("BLPOP", "b", "0")
	h.SetLease(0)
	reader, flusher := h.park("GET b"), h.park("FLUSHALL")
	routes := routesWith(mine, mine)
	routes.Lapsed = true
	h.SetRoutes(routes)
	for _, c := range []*wire.Client{reader, flusher, popper} {
		h.expect(c, down)
	}
	h.configure("cluster-allow-reads-when-down", "yes")
	reader.Expect("(nil)", "GET", "b")
	reader.Expect(down+" and only accepts read commands", "SET", "b", "1")
}

func TestAParkedClientThatLeavesIsFreed(t *testing.T) {
	h := newNode(t, 1)
	h.park("SET b 1").Conn.Close()
	wire.Eventually(t, "the client to go", func() bool { return len(h.Clients()) == 0 })
}

func TestDemotionRedirects(t *testing.T) {
	role := func(h *harness, role Role) { h.Exclusively(func(*store.Tx) { h.SetRole(role) }) }
	for name, roleFirst := range map[string]bool{"role first": true, "routes first": false} {
		t.Run(name, func(t *testing.T) {
			h := newNode(t, 2)
			h.route(mine)
			clients := []*wire.Client{h.block("BLPOP", "b", "0")}
			role(h, Role{HoldsWrites: true})
			clients = append(clients, h.park("SET b 1"), h.park(`EVAL "return 1" 1 b`))
			if roleFirst {
				role(h, Role{Replica: true, ReadOnly: true})
				clients = append(clients, h.park("SET b 2"), h.park("GET b"))
			}
			h.SetRoutes(routesWith(copied, copied))
			role(h, Role{Replica: true, ReadOnly: true})
			for _, c := range clients {
				h.expect(c, movedB)
				c.Expect("PONG", "PING")
			}
		})
	}
}

func TestADeposedPrimaryDoesNotFlush(t *testing.T) {
	h := newNode(t, 1)
	h.SetRoutes(routesWith(copied, copied))
	c := h.park("FLUSHALL")
	h.Exclusively(func(*store.Tx) { h.SetRole(Role{Replica: true, ReadOnly: true}) })
	h.expect(c, "(error) "+string(errReadOnly))
}

func TestNothingChangesAHeldSlot(t *testing.T) {
	h := newNode(t, 2)
	limits := store.DefaultLimits()
	limits.Choice, limits.Samples = store.AtRandom, 5
	h.Keyspace.SetLimits(limits)
	h.route(mine)
	c := h.connect()
	h.pipeline(c, "SET {b}brief 1 EX 100\nHSET {b}h f 1 g 2\nHEXPIRE {b}h 100 FIELDS 1 f\nSET c 1\n"+
		"XADD {b}s 1-1 f v\nXGROUP CREATE {b}s g 0\nXREADGROUP GROUP g first STREAMS {b}s >\n")
	for range 7 {
		c.Read()
	}
	claimer := h.block("XREADGROUP", "GROUP", "g", "second", "BLOCK", "0", "CLAIM", "100000", "STREAMS", "{b}s", ">")
	h.route(held)
	h.Exclusively(func(*store.Tx) { h.Journal.SetBacklog(1 << 20) })
	h.Clock.Advance(time.Hour)
	h.ExpireNow()
	writer, flusher, queue := h.park("SET b 1"), h.park("FLUSHALL"), h.park("MULTI\nGET c\nFLUSHALL\nEXEC")
	c.Do("KEYS", "*")
	c.Do("RANDOMKEY")
	for _, code := range []string{"return redis.call('set','b',1)", "return redis.call('flushall')"} {
		if reply := c.Do("EVAL", code, "1", "c").String(); !strings.HasPrefix(reply, "(error) ERR") {
			t.Fatalf("%s gave %s", code, reply)
		}
	}
	h.retry(h.findWaiter())
	h.expectSilence(claimer)
	if h.Journal.Offset() != 0 {
		t.Fatalf("%d bytes were journalled", h.Journal.Offset())
	}
	h.configure("maxmemory", "1")
	wire.Eventually(t, "the other slot's key to go", func() bool { return h.sum(false).Evicted > 0 })
	h.connect().Expect("PONG", "PING") // which looks for more to evict
	if sum := h.sum(false); sum.Evicted != 1 || sum.Expired+sum.ExpiredFields != 0 {
		t.Fatalf("the held slot lost keys: %+v", sum.Counters)
	}
	h.configure("maxmemory", "0")
	h.route(elsewhere)
	h.expect(writer, movedB)
	h.expect(claimer, movedB)
	h.expect(flusher, "OK")
	h.expect(queue, "OK", "QUEUED", "QUEUED", "[(nil), OK]")
}

func TestAnOverdueHoldRefuses(t *testing.T) {
	h := newNode(t, 1)
	h.route(held)
	reader, flusher := h.park("GET b"), h.park("FLUSHALL")
	h.route(&command.Route{Mode: command.Held, Overdue: true})
	h.expect(reader, "(error) TRYAGAIN A slot is changing hands")
	h.expect(flusher, "(error) TRYAGAIN A slot is changing hands")
	reader.Expect("OK", "SET", "c", "1")
}

// A slot is frozen at once, even under a command that has been judged already.
func TestAWriteThatMissesAnExpiredKeyJournalsItsEnd(t *testing.T) {
	h := newNode(t, 1)
	h.route(mine)
	c := h.connect()
	c.Expect("(integer) 1", "SADD", "{b}from", "x")
	c.Expect("(integer) 1", "SADD", "{b}more", "y")
	c.Expect("(integer) 1", "EXPIRE", "{b}from", "100")
	h.Keyspace.Freeze(slot.Every())
	h.Clock.Advance(time.Hour)
	c.Expect("(integer) 1", "SUNIONSTORE", "{b}to", "{b}from", "{b}more")
	if h.sum(false).Expired != 1 {
		t.Error("the key has stayed, so a replica would find it")
	}
}

func (h *harness) findWaiter() *waiter {
	for _, c := range h.allClients() {
		if wt := c.waiter.Load(); wt != nil {
			return wt
		}
	}
	h.t.Fatal("no client is blocked")
	return nil
}

func TestAWaiterIsServedAfterAHold(t *testing.T) {
	h := newNode(t, 1)
	h.route(mine)
	c := h.block("BLPOP", "b", "0")
	h.route(held)
	if _, err := h.NewApplier().Apply([]byte("*3\r\n$5\r\nRPUSH\r\n$1\r\nb\r\n$1\r\nx\r\n")); err != nil {
		t.Fatal(err)
	}
	if h.blocked.Load() != 1 {
		t.Fatal("it popped from a held slot")
	}
	h.route(mine)
	h.expect(c, `["b", "x"]`)
}

func TestTheBarrierStopsWriters(t *testing.T) {
	h := newNode(t, 2)
	h.route(mine)
	var writers sync.WaitGroup
	for _, args := range [][]string{{"INCR", "b"}, {"MSET", "{b}1", "x", "{b}2", "y"}, {"EVAL", "return redis.call('incr','b')", "1", "b"}} {
		conn := h.connect().Conn
		writers.Go(func() {
			for conn.Send(args...) == nil {
				if reply, err := conn.Read(); err != nil || reply.String() == movedB {
					return
				}
			}
		})
	}
	h.Exclusively(func(*store.Tx) { h.Journal.SetBacklog(1 << 20) })
	for range 30 {
		h.route(held)
		before := h.Journal.Offset()
		if h.Exclusively(func(*store.Tx) {}); h.Journal.Offset() != before {
			t.Fatal("a write passed the barrier")
		}
		h.route(mine)
		wire.Eventually(t, "writes to resume", func() bool { return h.Journal.Offset() > before })
	}
	h.route(elsewhere)
	writers.Wait()
}

func TestAskWaitsAtTheGate(t *testing.T) {
	h := newNode(t, 2)
	h.route(mine)
	h.connect().Expect("OK", "MSET", "{b}gone", "1", "{b}here", "1")
	h.route(migrating)
	h.Exclusively(func(*store.Tx) { h.Journal.Follow() })
	gate, deleter, single, several := h.Journal.Hold(), h.connect(), h.connect(), h.connect()
	deleter.Send("DEL", "{b}gone")
	wire.Eventually(t, "the delete", func() bool { return h.Journal.Offset() > 0 })
	single.Send("GET", "{b}gone")
	several.Send("MGET", "{b}here", "{b}gone")
	wire.Eventually(t, "the verdicts", func() bool { return h.sum(false).errors == 2 })
	h.expectSilence(single)
	h.expectSilence(several)
	gate.Release(h.Journal.Offset())
	h.expect(single, "(error) ASK 3300 other:1")
	h.expect(several, "(error) "+string(command.ErrTryAgain))
	sum := h.sum(true)
	if get := sum.byCommand[h.Table.Find([]byte("get")).ID]; get.rejected != 1 || get.failed != 0 || sum.byErrorCode["ASK"] != 1 {
		t.Errorf("counted %+v and %v", get, sum.byErrorCode)
	}
}

func TestAScriptOnABusyMigratingSlotLeavesItsLoopFree(t *testing.T) {
	h := newNode(t, 1)
	h.route(mine)
	holder := h.connect()
	holder.Expect("OK", "SET", "b", "1")
	h.route(migrating)
	holder.Send("HOLD", "b")
	<-h.holding
	c := h.park(`EVAL "return 1" 1 b`)
	h.release <- struct{}{}
	h.expect(c, "(integer) 1")
}

func TestAClientThatWasDetachedIsRedirected(t *testing.T) {
	h := newNode(t, 1)
	h.route(mine)
	c := h.connect()
	c.Send("HOLDBLPOP", "b")
	<-h.holding
	h.SetRoutes(routesWith(elsewhere, mine))
	h.expectSilence(c)
	h.release <- struct{}{}
	h.expect(c, movedB)
}

func TestAWatchBreaksWhenItsSlotLeaves(t *testing.T) {
	h := newNode(t, 1)
	h.route(mine)
	c := h.connect()
	c.Expect("OK", "WATCH", "b")
	h.route(elsewhere)
	h.pipeline(c, "MULTI\nSET c 1\nEXEC\n")
	h.expect(c, "OK", "QUEUED", "(nil array)")
}

func TestRedirectsSuitTheConnection(t *testing.T) {
	h := newNode(t, 1)
	h.route(elsewhere)
	var reply string
	h.drive(func(d *driver) {
		d.client.TLS, d.client.conn.Input = true, []byte("GET b\r\n")
		d.worker.gather(d.client)
		d.worker.runGroup()
		reply = string(d.worker.reply.Bytes())
	})()
	if reply != "-MOVED 3300 other:2\r\n" {
		t.Errorf("got %q", reply)
	}
}

func TestSlotStats(t *testing.T) {
	h, id := newNode(t, 2), slot.Of([]byte("b"))
	h.route(mine)
	c := h.connect()
	expect := func(inBytes, outBytes int, timed bool) {
		t.Helper()
		m := h.SlotMeter()
		if m.BytesIn(id) != int64(inBytes) || m.BytesOut(id) != int64(outBytes) || m.Micros(id) > 0 != timed {
			t.Fatalf("got %d bytes in, %d out and %d µs; want %d, %d and timed=%v", m.BytesIn(id), m.BytesOut(id), m.Micros(id), inBytes, outBytes, timed)
		}
	}
	c.Expect("OK", "SET", "b", "12345")
	expect(0, 0, false)
	h.configure("cluster-slot-stats-enabled", "net")
	h.pipeline(c, "GET b\r\nGET c\r\nPING\r\n")
	h.expect(c, `"12345"`, "(nil)", "PONG")
	expect(len("GET b\r\n"), len("$5\r\n12345\r\n"), false)
	c.Expect("OK", "CONFIG", "RESETSTAT")
	h.configure("cluster-slot-stats-enabled", "yes")
	const queued = 1000 // enough for any clock to see
	h.pipeline(c, "MULTI\r\n"+strings.Repeat("GET b\r\n", queued)+"EXEC\r\n")
	for range queued + 2 {
		c.Read()
	}
	expect(multiBytes+queued*len("GET b\r\n")+len("EXEC\r\n"), len("*"+strconv.Itoa(queued)+"\r\n")+queued*len("$5\r\n12345\r\n"), true)
	h.route(elsewhere)
	expect(0, 0, false)
}
