package replication

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// expectHandover checks that two servers have changed roles.
func expectHandover(old, heir *server) {
	old.t.Helper()
	old.await("role", "slave")
	old.await("master_failover_state", "no-failover")
	heir.ok("SET heir 1")
	heir.expectCopies(old)
}

// failOverUnderWriters checks that each count is just what its writer was told.
func failOverUnderWriters(old, heir *server, line string) {
	old.t.Helper()
	var writing sync.WaitGroup
	var counts [3]int64
	var endings [3]string
	old.Do("DEL", "n0", "n1", "n2")
	for i := range counts {
		conn := old.connect().Conn
		writing.Go(func() {
			reply, err := conn.Do("INCR", fmt.Sprint("n", i))
			for ; err == nil && !reply.IsError(); reply, err = conn.Do("INCR", fmt.Sprint("n", i)) {
				counts[i] = reply.Int
			}
			endings[i] = fmt.Sprint(reply, err)
		})
	}
	client.Eventually(old.t, "the writers to start", func() bool { return old.Do("EXISTS", "n0", "n1", "n2").Int == 3 })
	old.ok(line)
	writing.Wait()
	expectHandover(old, heir)
	for i, count := range counts {
		if heir.expect(fmt.Sprintf(`"%d"`, count), fmt.Sprint("GET n", i)); !strings.HasPrefix(endings[i], readOnly) {
			old.t.Errorf("a writer ended with %s", endings[i])
		}
	}
}

func TestFailoverLosesNoWrite(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, withLog, withLog)
	for range 3 {
		failOverUnderWriters(a, b, "FAILOVER")
		failOverUnderWriters(b, a, "FAILOVER TO "+hostPort(a.addr)+" TIMEOUT 600000")
	}
	a.expectSyncs(1, 3)
	b.expectSyncs(0, 3)
}

func TestFailoverPicksAReplicaThatHasCaughtUp(t *testing.T) {
	t.Parallel()
	old, lagging, link := pair(t, "", "")
	heir := start(t, replicaOf(old.addr))
	heir.catchUp(old)
	link.stallAfter(0)
	old.ok("SET a 1", "FAILOVER")
	expectHandover(old, heir)
	link.flow()
	heir.expectCopies(lagging)
}

func TestFailoverToALaggingReplica(t *testing.T) {
	lagging := func(t *testing.T) (old, heir *server, link *proxy) {
		t.Parallel()
		old, heir, link = pair(t, "", "")
		link.stallAfter(0)
		old.ok("SET a 1")
		return old, heir, link
	}
	t.Run("times out", func(t *testing.T) {
		old, heir, link := lagging(t)
		old.ok("FAILOVER TIMEOUT 5", "SET b 2")
		link.flow()
		old.expectCopies(heir)
	})
	t.Run("is aborted", func(t *testing.T) {
		old, heir, link := lagging(t)
		old.ok("FAILOVER")
		writer := old.another()
		writer.send("SET b 2")
		old.expect("(nil)", "GET b")
		old.await("master_failover_state", "waiting-for-sync")
		old.expect("(error) ERR FAILOVER already in progress.", "FAILOVER")
		old.expect("(error) ERR REPLICAOF not allowed while failing over.", "REPLICAOF NO ONE")
		old.ok("FAILOVER ABORT")
		writer.reads("OK")
		link.flow()
		old.expectCopies(heir)
	})
	t.Run("is forced", func(t *testing.T) {
		old, heir, _ := lagging(t)
		old.ok("FAILOVER TO " + hostPort(heir.addr) + " TIMEOUT 5 FORCE")
		expectHandover(old, heir)
		old.expect("(nil)", "GET a")
	})
}

func TestFailoverThroughABadLink(t *testing.T) {
	// The replica announces a proxy, through which its primary must reach it.
	behindProxy := func(t *testing.T) (old, heir *server, back *proxy) {
		t.Parallel()
		back = newProxy(t, "")
		_, port, _ := strings.Cut(back.addr, ":")
		old, heir, _ = pair(t, "", "--replica-announce-port "+port)
		old.ok("SET a 1")
		return old, heir, back
	}
	t.Run("no way there", func(t *testing.T) {
		old, heir, _ := behindProxy(t)
		old.ok("FAILOVER", "SET b 2")
		old.expectCopies(heir)
	})
	t.Run("refused", func(t *testing.T) {
		old, heir, back := behindProxy(t)
		back.aim(heir.addr)
		heir.ok("ACL SETUSER default -psync")
		old.ok("FAILOVER", "SET b 2")
		old.expectCopies(heir)
	})
	t.Run("a stranger that is a primary", func(t *testing.T) {
		old, heir, back := behindProxy(t)
		back.aim(start(t, "").addr)
		old.ok("FAILOVER", "SET b 2")
		old.expectCopies(heir)
	})
	t.Run("the answer is lost", func(t *testing.T) {
		old, heir, back := behindProxy(t)
		back.aim(heir.addr)
		back.cutBefore("+CONTINUE", heir.addr)
		old.ok("FAILOVER")
		expectHandover(old, heir)
		heir.expectSyncs(0, 2)
	})
	t.Run("the answer is lost, and the next says nothing of it", func(t *testing.T) {
		old, heir, back := behindProxy(t)
		back.aim(heir.addr)
		back.cutBefore("+CONTINUE", "")
		old.ok("FAILOVER")
		back.awaitCut(t)
		heir.await("role", "master")
		heir.ok("ACL SETUSER default -psync")
		back.aim(heir.addr)
		old.await("master_link_error", "NOPERM")
		old.await("master_failover_state", "failover-in-progress")
		heir.ok("ACL SETUSER default +psync")
		expectHandover(old, heir)
	})
}
