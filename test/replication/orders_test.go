package replication

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

const shard = "a-shard"

// governed starts a node that takes orders.
func governed(t *testing.T, settings string) *server {
	t.Helper()
	return startWith(t, node.Options{Governed: true}, settings)
}

func (s *server) member() duty.Incarnation { return s.node.Replication().Member() }
func (s *server) report() duty.Report      { return s.node.Replication().Report() }

func (s *server) obey(o duty.Orders) {
	s.t.Helper()
	s.node.Replication().Obey(o)
	if got := s.report().Orders; !got.Equal(o) {
		s.t.Fatalf("it reports the orders %+v, want %+v", got, o)
	}
}

// amend changes the orders that are in force.
func (s *server) amend(change func(*duty.Orders)) {
	s.t.Helper()
	o := s.report().Orders
	change(&o)
	s.obey(o)
}

func (s *server) lead(epoch uint64, required ...*server) {
	s.t.Helper()
	o := duty.Orders{Role: duty.Primary, Shard: shard, Epoch: epoch}
	for _, r := range required {
		o.Required = append(o.Required, r.member())
	}
	s.obey(o)
}

// following returns the orders to follow a primary, which is reached at addr.
func following(primary *server, epoch uint64, addr string, keepsData bool) duty.Orders {
	host, port, _ := net.SplitHostPort(addr)
	return duty.Orders{Role: duty.Replica, Shard: shard, Epoch: epoch, Host: host, Port: port, Source: primary.member(), KeepsData: keepsData}
}

// awaitAck waits until a primary reports that a replica vouches for its whole stream.
func (s *server) awaitAck(replica *server) {
	s.t.Helper()
	client.Eventually(s.t, "the replica's acknowledgement", func() bool {
		r := s.report()
		return slices.Contains(r.Acks, duty.Ack{Replica: replica.member(), Offset: r.Position.Offset})
	})
}

// join makes a server an in-sync replica of a primary, through a proxy.
func (s *server) join(primary *server) *proxy {
	s.t.Helper()
	link, epoch := newProxy(s.t, primary.addr), primary.report().Orders.Epoch
	s.obey(following(primary, epoch, link.addr, false))
	primary.awaitAck(s)
	primary.amend(func(o *duty.Orders) { o.Required = append(slices.Clone(o.Required), s.member()) })
	s.amend(func(o *duty.Orders) { o.KeepsData = true })
	return link
}

// inSync returns the primary of epoch 1, and its replica.
func inSync(t *testing.T) (primary, replica *server, link *proxy) {
	t.Helper()
	primary, replica = governed(t, ""), governed(t, "")
	primary.lead(1)
	return primary, replica, replica.join(primary)
}

// sever cuts a replica's link, and waits until the replica knows.
func (s *server) sever(link *proxy) {
	s.t.Helper()
	link.aim("")
	s.await("master_link_status", "down")
}

func (s *server) expectClosed() {
	s.t.Helper()
	if reply, err := s.Conn.Read(); err == nil {
		s.t.Fatalf("got %s, want the connection to be closed", reply)
	}
}

func (s *server) expectPosition(want duty.Position) {
	s.t.Helper()
	if got := s.report().Position; got != want || want.Shard != shard {
		s.t.Fatalf("its position is %+v, want %+v", got, want)
	}
}

func TestIdleServerChangesNothing(t *testing.T) {
	t.Parallel()
	s := governed(t, "--replica-read-only no")
	s.expect(readOnly, "FLUSHALL")
	s.expect("(error) ERR REPLICAOF not allowed in cluster mode.", "REPLICAOF NO ONE")
	s.expect("(error) ERR FAILOVER not allowed in cluster mode.", "FAILOVER")
	s.send("PSYNC ? -1")
	s.reads("NOMASTERLINK")
	s.await("role", "master")

	s.lead(1)
	s.ok("SET a 1 PX 100000")
	s.obey(duty.Orders{Host: "127.0.0.1", Port: "1"})
	position := s.report().Position
	s.node.Advance(time.Hour)
	s.expect("(nil)", "GET a")
	s.expect("(integer) 1", "DBSIZE")
	s.expect(`["slave", "127.0.0.1", (integer) 1, "connect", (integer) -1]`, "ROLE")
	s.expectPosition(position)
}

func TestRequiredReplicaGatesReplies(t *testing.T) {
	t.Parallel()
	primary, replica, link := inSync(t)
	primary.ok("SET a 1")
	replica.expect(`"1"`, "GET a")

	// Another replica's word does not count.
	replica.sever(link)
	other, writer := start(t, replicaOf(primary.addr)), primary.another()
	writer.expectHeld("SET a 2")
	if other.awaitReply(`"2"`, "GET a"); writer.Conn.Readable() || primary.report().Settled {
		t.Fatal("the reply has left")
	}
	link.aim(primary.addr)
	writer.reads("OK")
	if !primary.report().Settled {
		t.Error("it is not settled")
	}

	// Dropping it needs none of the locks that a script holds.
	replica.sever(link)
	writer.expectHeld("SET a 3")
	primary.ok("CONFIG SET busy-reply-threshold 1")
	primary.another().Send("EVAL", "while true do end", "0")
	client.Eventually(t, "the script to be busy", func() bool { return primary.Do("PING").IsError() })
	primary.lead(1)
	writer.reads("OK")
	primary.ok("SCRIPT KILL")
}

func TestOnlyAwaitedReplicasAreGood(t *testing.T) {
	t.Parallel()
	primary, replica, _ := inSync(t)
	primary.ok("CONFIG SET min-replicas-to-write 1", "SET a 1")
	primary.lead(1)
	primary.expect("(error) NOREPLICAS Not enough good replicas to write.", "SET a 2")
	primary.lead(1, replica)
	primary.ok("SET a 3", "CONFIG SET replica-acks none")
	primary.lead(1)
	primary.ok("SET a 4")
}

func TestRequirementHoldsBeforeAnyReplicaHasCome(t *testing.T) {
	t.Parallel()
	primary, replica := governed(t, ""), governed(t, "")
	primary.lead(1)
	primary.ok("SET early 1")
	primary.await("repl_backlog_active", "0")
	primary.lead(1, replica)
	primary.expect(`"1"`, "GET early")
	primary.expectHeld("SET a 1")
	replica.obey(following(primary, 1, primary.addr, false))
	primary.reads("OK")
	replica.expectPosition(primary.report().Position)
}

func TestDeposedPrimaryAcknowledgesNothingMore(t *testing.T) {
	for name, depose := range map[string]func(old, heir *server){
		"idle":          func(old, _ *server) { old.obey(duty.Orders{}) },
		"primary again": func(old, _ *server) { old.lead(3) },
		"replica": func(old, heir *server) {
			old.obey(following(heir, 2, heir.addr, false))
			heir.expectCopies(old)
			heir.lead(2, old)
			heir.ok("SET later 1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, heir, link := inSync(t)
			writer := old.another()
			heir.sever(link)
			writer.expectHeld("SET doubtful 1")
			heir.lead(2)
			depose(old, heir)
			writer.expectClosed()
			if reply := old.Do("GET", "doubtful"); reply.IsError() {
				t.Fatal(reply)
			}
			old.lead(4)
			old.ok("SET doubtful 2")
		})
	}
}

func TestReleasedRepliesOutliveTheirPrimary(t *testing.T) {
	t.Parallel()
	old, heir, link := inSync(t)
	const valueBytes = 16 << 20 // more than the sockets hold
	old.expect(fmt.Sprint("(integer) ", valueBytes), fmt.Sprint("SETRANGE large ", valueBytes-1, " x"))
	heir.sever(link)
	observer := old.another()
	before := observer.info("rdb_changes_since_last_save")
	old.send("GET large")
	old.send("SET doubtful 1")
	client.Eventually(t, "the write to run", func() bool { return observer.info("rdb_changes_since_last_save") != before })
	old.obey(duty.Orders{})
	if got := len(old.Read().Text); got != valueBytes {
		t.Fatalf("the reply has %d bytes", got)
	}
	old.expectClosed()
}

func TestReplicasContinueThroughFailovers(t *testing.T) {
	t.Parallel()
	first, second, _ := inSync(t)
	third := governed(t, "")
	link := third.join(first)
	first.ok("SELECT 1", "SET a 1")
	third.sever(link)
	first.lead(1, second)
	first.ok("SET b 1")

	// A handover: the writer waits, and the stream stands still.
	first.amend(func(o *duty.Orders) { o.HoldsWrites = true })
	writer := first.another()
	writer.send("SET refused 1")
	second.obey(duty.Orders{})
	second.expectPosition(first.report().Position)
	second.lead(2, first)
	first.obey(following(second, 2, second.addr, true))
	writer.reads("READONLY")
	second.ok("SET c 1")

	// The third is two epochs behind when it comes back.
	second.obey(duty.Orders{})
	first.lead(3, second, third)
	first.send("GET a")
	second.obey(following(first, 3, first.addr, true))
	if first.awaitAck(second); first.Conn.Readable() || third.report().Position.Epoch != 1 {
		t.Fatal("the epoch has begun without one of its replicas")
	}
	third.obey(following(first, 3, first.addr, true))
	first.reads(`"1"`)
	first.expectCopies(second, third)
	third.expectPosition(first.report().Position)
	second.expectSyncs(0, 1)
}

func TestReplicaFollowsOnlyItsSource(t *testing.T) {
	t.Parallel()
	primary, other, replica := governed(t, ""), governed(t, ""), governed(t, "")
	other.lead(2)
	replica.obey(following(primary, 2, other.addr, false))
	replica.await("master_link_error", "not the process")
	primary.lead(1)
	replica.obey(following(primary, 2, primary.addr, false))
	replica.await("master_link_error", "epoch 2")
	primary.obey(duty.Orders{})
	replica.obey(following(primary, 1, primary.addr, false))
	replica.await("master_link_error", "epoch 1")

	// One that was answered just before a change must ask again.
	primary.lead(2)
	late := primary.another()
	late.Do("REPLCONF", "quoit", "1", "incarnation", fakeID)
	primary.lead(3)
	late.send("PSYNC ? -1")
	late.reads("epoch")
	primary.expectSyncs(0, 0)
	other.expectSyncs(0, 0)
}

func TestReplicaKeepsItsDataUntilItMayCopy(t *testing.T) {
	t.Parallel()
	old, replica, _ := inSync(t)
	old.ok("SET a 1")
	old.expectSyncs(1, 0) // KeepsData has not cut the link
	position, empty := replica.report().Position, governed(t, "")
	empty.lead(2)
	replica.obey(following(empty, 2, empty.addr, true))
	client.Eventually(t, "NeedsCopy", func() bool { return replica.report().NeedsCopy })
	replica.expect(`"1"`, "GET a")
	replica.expectPosition(position)
	empty.expectSyncs(0, 0)

	replica.amend(func(o *duty.Orders) { o.KeepsData = false })
	empty.awaitAck(replica)
	replica.expect("(integer) 0", "DBSIZE")
	replica.expectPosition(empty.report().Position)
}

func TestKeepingTheDataEndsACopy(t *testing.T) {
	t.Parallel()
	old, replica, _ := inSync(t)
	old.ok("SET a 1")
	position, other := replica.report().Position, governed(t, "")
	other.lead(2)
	other.fill("other", 1000, 100)
	link := newProxy(t, other.addr)
	link.stallAfter(2000)
	replica.obey(following(other, 2, link.addr, false))
	replica.await("master_sync_in_progress", "1")
	replica.amend(func(o *duty.Orders) { o.KeepsData = true })
	link.flow()
	replica.await("master_link_error", "full sync")
	replica.expect("(integer) 1", "DBSIZE")
	if replica.expectPosition(position); !replica.report().NeedsCopy {
		t.Error("it does not report that it needs a copy")
	}
}

func TestPlainReplicaRefusesAnEarlierEpoch(t *testing.T) {
	t.Parallel()
	logged, primary, stale := inFolder(t)+withLog, governed(t, ""), start(t, "")
	primary.lead(6)
	replica := start(t, logged+replicaOf(primary.addr))
	primary.ok("SET a 1")
	primary.expectCopies(replica)
	primary.lead(7)
	primary.expectCopies(replica)
	primary.expectSyncs(1, 1)

	replica.shutDown()
	stale.ok("SET stale 1")
	replica = start(t, logged+replicaOf(stale.addr))
	replica.await("master_link_error", "epoch 7")
	replica.expectData(primary.data())
}
