package replication

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// expectGuard checks that a replica of a proxy keeps its one key from a primary that is
// new there, until an operator says otherwise.
func expectGuard(replica *server, link *proxy, primary *server) {
	replica.t.Helper()
	link.aim(primary.addr)
	replica.await("master_link_error", "would wipe 1 keys")
	replica.expect(`"1"`, "GET precious")
	replica.ok("REPLICAOF " + hostPort(link.addr))
	primary.expectCopies(replica)
}

func TestReplicaKeepsItsDataFromAnEmptyPrimary(t *testing.T) {
	for name, fresh := range map[string][]string{"empty": nil, "with fresh writes": {"SET fresh 1"}} {
		for how, restart := range map[string][]string{"": nil, ", both restarted": {"NOW"}} {
			t.Run(name+how, func(t *testing.T) {
				t.Parallel()
				logged := inFolder(t) + withLog
				primary, replica, link := pair(t, "", logged)
				primary.ok("SET precious 1")
				primary.shutDown()
				if link.aim(""); restart != nil {
					replica.shutDown(restart...)
					replica = start(t, logged+replicaOf(link.addr))
				}
				primary = start(t, "")
				primary.ok(fresh...)
				expectGuard(replica, link, primary)
			})
		}
		t.Run(name+", from a dump of its first moments", func(t *testing.T) {
			t.Parallel()
			files := inFolder(t) + withDump
			primary, replica, link := pair(t, files, "")
			primary.ok("SAVE", "SET precious 1")
			primary.shutDown("NOSAVE")
			primary = start(t, files)
			primary.ok(fresh...)
			expectGuard(replica, link, primary)
		})
	}
}

func TestGuardLetsAnHonestPrimaryThrough(t *testing.T) {
	// Each case is given a pair whose link is down, and returns the primary to follow.
	for name, meanwhile := range map[string]func(primary *server, files string) *server{
		"FLUSHALL": func(primary *server, _ string) *server {
			primary.ok("FLUSHALL")
			return primary
		},
		"FLUSHALL past the backlog": func(primary *server, _ string) *server {
			primary.fill("k", 10, 50_000)
			primary.ok("FLUSHALL")
			return primary
		},
		"FLUSHALL and an expired backlog": func(primary *server, _ string) *server {
			primary.ok("FLUSHALL", "CONFIG SET repl-backlog-ttl 1")
			primary.await("repl_backlog_active", "0")
			return primary
		},
		"FLUSHALL and a restart": func(primary *server, files string) *server {
			primary.ok("FLUSHALL")
			primary.shutDown()
			return start(primary.t, files)
		},
		"two restarts with data": func(primary *server, files string) *server {
			primary.ok("SET more 1")
			primary.shutDown()
			start(primary.t, files).shutDown()
			return start(primary.t, files)
		},
		"a failover, and FLUSHALL past the backlog": func(primary *server, _ string) *server {
			heir := start(primary.t, "--repl-backlog-size 16kb "+replicaOf(primary.addr))
			heir.catchUp(primary)
			heir.ok("REPLICAOF NO ONE")
			heir.fill("k", 10, 50_000)
			heir.ok("FLUSHALL")
			return heir
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := inFolder(t) + withLog
			primary, replica, link := pair(t, files+"--repl-backlog-size 16kb", "")
			primary.ok("SET precious 1")
			replica.catchUp(primary)
			link.aim("")
			client.Eventually(t, "the replica to leave", func() bool { return primary.number("connected_slaves") == 0 })
			primary = meanwhile(primary, files)
			link.aim(primary.addr)
			primary.expectCopies(replica)
		})
	}
}
