package replication

import (
	"fmt"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/certs"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestStaleReplicaRefusesOnlyWhileItsLinkIsDown(t *testing.T) {
	t.Parallel()
	primary, replica, link := pair(t, "", "--replica-serve-stale-data no")
	primary.ok("SET a 1")
	replica.awaitReply(`"1"`, "GET a")
	replica.expect(readOnly, "SET a 2")
	link.aim("")
	replica.awaitReply("(error) MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.", "GET a")
	link.aim(primary.addr)
	replica.awaitReply(`"1"`, "GET a")
}

func TestWritableReplicaKeepsItsWritesToItself(t *testing.T) {
	t.Parallel()
	primary, replica, _ := pair(t, "", "--replica-read-only no")
	below := start(t, replicaOf(replica.addr))
	below.catchUp(primary)
	replica.ok("SELECT 2", "SET local 1")
	primary.ok("SET a 1")
	primary.expectCopies(below)
	replica.expect(`"1"`, "GET local")
	replica.ok("SELECT 0")
	replica.expect(`"1"`, "GET a")
}

func TestOnlyThePrimaryExpires(t *testing.T) {
	t.Parallel()
	now := time.Now()
	primary := startWith(t, node.Options{Clock: clock.Stopped(now)}, "")
	primary.ok("SET before 1 EX 10")
	replica := startWith(t, node.Options{Clock: clock.Stopped(now.Add(time.Hour))}, replicaOf(primary.addr))
	replica.catchUp(primary)
	primary.ok("SET after 1 EX 10", "SET reprieved 1 EX 10")
	primary.expect("(integer) 1", "HSETEX h EX 10 FIELDS 1 f 1")
	replica.catchUp(primary)
	replica.node.Advance(time.Second)
	replica.expect("[(nil), (nil), (nil)]", "MGET before after reprieved")
	replica.expect("(nil)", "HGET h f")
	replica.expect("[]", "HGETALL h")
	replica.Expect("(integer) 0", "EVAL", "return redis.call('EXISTS', 'before')", "0")
	replica.expect("(integer) 4", "DBSIZE")

	primary.expect("(integer) 2", "INCR reprieved")
	primary.expect("(integer) 1", "PERSIST reprieved")
	primary.node.Advance(time.Minute)
	primary.expectCopies(replica)
	replica.expect("(integer) 1", "DBSIZE")
}

func TestDemotionInATransactionExpiresNothingMore(t *testing.T) {
	t.Parallel()
	s := startWith(t, node.Options{Clock: clock.Stopped(time.Now())}, "--enable-debug-command yes")
	s.ok("DEBUG SET-ACTIVE-EXPIRE 0", "SET a 1 EX 1", "MULTI")
	s.node.Advance(time.Minute)
	for _, line := range []string{"REPLICAOF " + hostPort(newProxy(t, "").addr), "GET a", "SET b 1", "DBSIZE"} {
		s.expect("QUEUED", line)
	}
	s.expect("[OK, (nil), "+readOnly+", (integer) 1]", "EXEC")
}

func TestOnlyThePrimaryEvicts(t *testing.T) {
	t.Parallel()
	primary, replica, _ := pair(t, "--maxmemory 1mb --maxmemory-policy allkeys-random", "--maxmemory 1 --maxmemory-policy allkeys-random")
	primary.fill("k", 150, 10_000)
	primary.ok("CONFIG SET maxmemory 0")
	primary.expectCopies(replica)
	if primary.number("evicted_keys") == 0 || replica.number("evicted_keys") != 0 {
		t.Errorf("the primary evicted %s keys, and the replica %s", primary.info("evicted_keys"), replica.info("evicted_keys"))
	}
}

func TestReplicasClientsHearOfChanges(t *testing.T) {
	t.Parallel()
	primary, replica, _ := pair(t, "", "--notify-keyspace-events E$")
	subscriber, tracker, watcher, reader := replica.another(), replica.another(), replica.another(), replica.another()
	subscriber.expect(`["psubscribe", "*", (integer) 1]`, "PSUBSCRIBE *")
	tracker.Do("HELLO", "3")
	tracker.ok("CLIENT TRACKING ON")
	tracker.Do("GET", "a")
	watcher.ok("WATCH a", "MULTI")
	reader.send("XREAD BLOCK 0 STREAMS s $")
	replica.await("blocked_clients", "1")

	primary.expect("(integer) 0", "PUBLISH news hello")
	primary.ok("SET a 1")
	primary.expect(`"1-1"`, "XADD s 1-1 f v")
	subscriber.reads(`"news", "hello"`)
	subscriber.reads(`"__keyevent@0__:set", "a"`)
	tracker.reads(`"invalidate", ["a"]`)
	watcher.expect("(nil array)", "EXEC")
	reader.reads(`"1-1"`)

	// A full sync changes every key.
	other := start(t, "")
	other.expect(`"2-2"`, "XADD s 2-2 f v")
	tracker.Do("GET", "b")
	watcher.ok("WATCH a", "MULTI")
	reader.send("XREAD BLOCK 0 STREAMS s $")
	replica.await("blocked_clients", "1")
	replica.ok("REPLICAOF " + hostPort(other.addr))
	tracker.reads(`"invalidate", (null)`)
	reader.reads(`"2-2"`)
	watcher.expect("(nil array)", "EXEC")
}

func TestReplicaLogsIn(t *testing.T) {
	t.Parallel()
	primary := start(t, "")
	primary.ok("ACL SETUSER follower on >secret +psync +replconf +ping", "SET a 1", "CONFIG SET requirepass other")
	replica := start(t, replicaOf(primary.addr))
	replica.await("master_link_error", "NOAUTH")
	replica.ok("CONFIG SET masterauth secret")
	replica.await("master_link_error", "WRONGPASS")
	replica.ok("CONFIG SET masteruser follower")
	primary.expectCopies(replica, start(t, "--masterauth other "+replicaOf(primary.addr)))
}

func TestReplicationOverTLS(t *testing.T) {
	t.Parallel()
	secure := func(set *certs.Set) string { return strings.Join(set.Flags(), " ") + " --tls-replication yes " }
	set := certs.ForTest(t)
	primary := start(t, secure(set))
	addr, err := certs.OpenPort(primary.Conn)
	if err != nil {
		t.Fatal(err)
	}
	primary.fill("dump", 10, 30_000)
	replica := start(t, secure(set)+replicaOf(addr))
	replica.catchUp(primary)
	primary.fill("stream", 10, 30_000)
	primary.expectCopies(replica)
	start(t, secure(certs.ForTest(t))+replicaOf(addr)).await("master_link_error", "certificate")
}

func TestAnnouncedAddress(t *testing.T) {
	t.Parallel()
	primary, replica, link := pair(t, "", "--replica-announce-ip replica.invalid --replica-announce-port 7777")
	primary.await("slave0", "ip=replica.invalid,port=7777,state=online")
	primary.expect(`["master", (integer) 0, [["replica.invalid", "7777", "0"]]]`, "ROLE")
	_, port, _ := strings.Cut(link.addr, ":")
	replica.expect(fmt.Sprintf(`["slave", "127.0.0.1", (integer) %s, "connected", (integer) 0]`, port), "ROLE")
}

// It is not parallel, so that it sees only its own goroutines.
func TestCloseLeavesNoGoroutine(t *testing.T) {
	before := runtime.NumGoroutine()
	t.Run("servers in every state", func(t *testing.T) {
		primary, replica, link := pair(t, withLog, withLog)
		primary.fill("k", 100, 100_000)
		start(t, replicaOf(replica.addr)).catchUp(primary)
		slow := newProxy(t, primary.addr)
		slow.stallAfter(5000)
		copying := start(t, replicaOf(slow.addr))
		copying.await("master_sync_in_progress", "1")
		start(t, replicaOf(newProxy(t, "").addr))
		link.stallAfter(0)
		primary.ok("SET a 1", "FAILOVER")
		primary.send("WAIT 5 0")
		replica.node.Close()
		primary.node.Close()
	})
	if err := client.Poll("goroutines to end", func() (bool, error) { return runtime.NumGoroutine() <= before, nil }); err != nil {
		_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
		t.Fatal(err)
	}
}
