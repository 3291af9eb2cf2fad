package replication

import (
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
