package replication

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// expectHeld checks that a connection has no reply yet, though the server has done its write.
func (s *server) expectHeld(line string) {
	s.t.Helper()
	observer := s.another()
	before := observer.info("rdb_changes_since_last_save")
	s.send(line)
	client.Eventually(s.t, line+" to run", func() bool { return observer.info("rdb_changes_since_last_save") != before })
	if s.Conn.Readable() {
		s.t.Fatalf("%s answers %s", line, s.Read())
	}
}

func (s *server) incarnation() string {
	_, rest, _ := strings.Cut(s.Do("INFO", "server").Text, "run_id:")
	return rest[:40]
}

func TestWait(t *testing.T) {
	t.Parallel()
	primary, replica, link := pair(t, "", "")
	start(t, "--appendonly yes "+replicaOf(primary.addr)).catchUp(primary)
	link.stallAfter(0)
	primary.ok("SET a 1")
	primary.awaitAcks(1)
	primary.expect("(integer) 1", "WAIT 2 1")
	primary.send("WAIT 2 0")
	primary.another().await("blocked_clients", "1")
	link.flow()
	primary.reads("(integer) 2")
	replica.expect(`"1"`, "GET a")

	// Only the replica that has a log counts.
	primary.expect("[(integer) 0, (integer) 1]", "WAITAOF 0 1 0")
	primary.expect("[(integer) 0, (integer) 1]", "WAITAOF 0 2 1")

	primary.send("WAIT 3 0")
	operator := primary.another()
	operator.await("blocked_clients", "1")
	operator.ok("REPLICAOF " + hostPort(newProxy(t, "").addr))
	primary.reads("UNBLOCKED")
}

func TestWritesNeedGoodReplicas(t *testing.T) {
	t.Parallel()
	const refusal = "(error) NOREPLICAS Not enough good replicas to write."
	primary, _, link := pair(t, "--min-replicas-to-write 1", "--min-replicas-to-write 1")
	primary.ok("SET a 1")
	link.aim("")
	primary.awaitReply(refusal, "SET a 1")
	primary.expect(`"1"`, "GET a")

	// One that is connected counts only while it acknowledges.
	silent := primary.another()
	silent.send("PSYNC ? -1")
	primary.awaitReply("OK", "SET a 1")
	primary.ok("CONFIG SET min-replicas-max-lag 1")
	primary.awaitReply(refusal, "SET a 1")
	silent.send("REPLCONF ACK 0")
	primary.awaitReply("OK", "SET a 1")
}

func TestShutdownWaitsForReplicas(t *testing.T) {
	t.Parallel()
	primary, replica, link := pair(t, "--shutdown-timeout 600", "")
	link.stallAfter(0)
	primary.ok("SET a 1")
	operator := primary.another()
	primary.send("SHUTDOWN")
	operator.awaitReply("OK", "SHUTDOWN ABORT")
	primary.reads("ERR Errors trying to SHUTDOWN")
	primary.fill("k", 200, 100_000) // more than the sockets hold
	primary.send("SHUTDOWN")
	operator.await("blocked_clients", "1")
	link.flow()
	<-primary.node.Done()
	replica.expect("(integer) 201", "DBSIZE")
}

func TestRequiredReplicaGatesReplies(t *testing.T) {
	t.Parallel()
	primary, replica, link := pair(t, "", "")
	primary.ok("SET quiet 1")
	release := primary.node.Replication().Require(replica.incarnation())
	primary.ok("SET a 1")
	replica.expect(`"1"`, "GET a")

	// Another replica's word does not count.
	link.aim("")
	other, writer := start(t, replicaOf(primary.addr)), primary.another()
	writer.expectHeld("SET a 2")
	other.awaitReply(`"2"`, "GET a")
	if primary.expect(`"1"`, "GET quiet"); writer.Conn.Readable() {
		t.Fatal("the reply has left")
	}
	link.aim(primary.addr)
	writer.reads("OK")

	link.aim("")
	writer.expectHeld("SET a 3")
	release()
	writer.reads("OK")

	// A release that has been used is no say over a later requirement.
	primary.node.Replication().Require(replica.incarnation())
	release()
	writer.expectHeld("SET a 4")
}

func TestRequirementHoldsBeforeAnyReplicaHasCome(t *testing.T) {
	t.Parallel()
	primary, replica := start(t, ""), start(t, "")
	primary.node.Replication().Require(replica.incarnation())
	primary.expectHeld("SET a 1")
	replica.ok("REPLICAOF " + hostPort(primary.addr))
	primary.reads("OK")
}

func TestDeposedPrimaryAcknowledgesNothingMore(t *testing.T) {
	for _, releases := range []bool{true, false} {
		t.Run(fmt.Sprint("release ", releases), func(t *testing.T) {
			t.Parallel()
			old, heir, link := pair(t, "", "")
			release, writer, back := old.node.Replication().Require(heir.incarnation()), old.another(), newProxy(t, "")
			link.aim("")
			writer.expectHeld("SET lost 1")
			heir.ok("REPLICAOF NO ONE", "SET kept 1")
			if old.ok("REPLICAOF " + hostPort(back.addr)); releases {
				release()
			}
			writer.reads("no longer the primary")

			back.aim(heir.addr)
			heir.expectCopies(old)
			heir.ok("SET later 1")
			heir.awaitAcks(1)
		})
	}
}

func TestReplicaRefusesAnEarlierEpoch(t *testing.T) {
	t.Parallel()
	logged := inFolder(t) + withLog
	old, replica, link := pair(t, "", logged)
	heir := start(t, replicaOf(old.addr))
	heir.catchUp(old)
	heir.ok("REPLICAOF NO ONE", "SET a 1")
	link.aim(heir.addr)
	heir.expectCopies(replica)
	heir.node.Replication().SetEpoch(7)
	heir.expectCopies(replica)
	heir.await("sync_partial_ok", "2")
	replica.catchUp(heir)

	replica.shutDown()
	old.ok("SET stale 1")
	replica = start(t, logged+replicaOf(old.addr))
	replica.await("master_link_error", "epoch 7")
	replica.expectData(heir.data())

	// One that was told the epoch just before it rose must ask again.
	late := heir.another()
	late.Do("REPLCONF", "quoit", "1", "incarnation", fakeID)
	heir.node.Replication().SetEpoch(8)
	late.send("PSYNC ? -1")
	late.reads("epoch")
}
