package mover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

const patientMs = "3600000"

func (p pair) migrate(want, key, timeoutMs string, options ...string) {
	p.Helper()
	p.source.Expect(want, append([]string{"MIGRATE", clusters.Host, p.target.Port, key, "0", timeoutMs}, options...)...)
}

// divide leaves {b}moved on the target, {b}stays on the source, and {b}both on both, as a
// source does that never learns of a RESTORE.
func (p pair) divide() {
	p.source.Expect("OK", "MSET", "{b}moved", "1", "{b}stays", "2", "{b}both", "3")
	p.target.Expect("OK", "CLUSTER", "SETSLOT", slotB, "IMPORTING", p.source.ID)
	p.source.Expect("OK", "CLUSTER", "SETSLOT", slotB, "MIGRATING", p.target.ID)
	p.migrate("OK", "{b}moved", patientMs)
	p.migrate("OK", "{b}both", patientMs, "COPY")
}

// expectReconciled also ends the move. staleEpoch is the source's when it was cut short.
func (p pair) expectReconciled(staleEpoch uint64) {
	p.Helper()
	p.source.Expect(`"3"`, "GET", "{b}both") // which waits for the hold to end
	p.target.Expect(`["{b}moved"]`, "CLUSTER", "GETKEYSINSLOT", slotB, "10")

	stamp := fmt.Sprintf("%s:%d:0", p.source.Map().ShardOf(topology.NodeID(p.source.ID)).ID, staleEpoch)
	late := p.target.Do("RESTORE-ASKING", "{b}both", "0", p.source.Do("DUMP", "{b}both").Text, "FROM", stamp)
	if !strings.Contains(late.Text, "has since failed over, or given up") {
		p.Errorf("a late RESTORE got %s", late)
	}

	p.migrate("OK", "{b}both", patientMs)
	p.target.Expect("(error) ERR Can't assign hashslot 3300 to a different node while I still hold keys for this hash slot.",
		"CLUSTER", "SETSLOT", slotB, "NODE", p.target.ID)
	p.migrate("OK", "{b}stays", patientMs)
	p.target.Expect("OK", "CLUSTER", "SETSLOT", slotB, "NODE", p.target.ID)
	p.target.Expect(`["1", "2", "3"]`, "MGET", "{b}moved", "{b}stays", "{b}both")
}

func (p pair) sourceEpoch() uint64 { return p.source.Map().ShardOf(topology.NodeID(p.source.ID)).Epoch }

func TestMigrateThatTimesOut(t *testing.T) {
	p := form(t, 0, logged()...)
	p.divide()
	p.target.Expect("OK", "CLIENT", "PAUSE", "1000000", "WRITE")
	p.migrate("(error) IOERR error or timeout reading to target instance", "{b}stays", "20")
	p.target.Expect("OK", "CLIENT", "UNPAUSE")
	p.expectReconciled(p.sourceEpoch())

	p.target.Restart()
	p.Settle()
	p.target.Expect(`["1", "2", "3"]`, "MGET", "{b}moved", "{b}stays", "{b}both")
}

func TestSourceThatRestartsDuringAMigration(t *testing.T) {
	p := form(t, 0, logged()...)
	p.divide()
	epoch := p.sourceEpoch()
	p.source.Restart()
	p.Settle()
	p.expectReconciled(epoch)
}

func TestReconcilingSparesWhatReplacedAnExpiredKey(t *testing.T) {
	p := form(t, 0, "--enable-debug-command", "yes")
	p.divide()
	p.source.Expect("OK", "DEBUG", "SET-ACTIVE-EXPIRE", "0")
	p.source.Expect("(integer) 1", "PEXPIRE", "{b}both", "1")
	p.awaitReply(p.source, "ASK ", "GET", "{b}both")
	p.target.Expect("OK", "CLIENT", "PAUSE", "1000000", "WRITE")
	p.migrate("(error) IOERR error or timeout reading to target instance", "{b}stays", "20")
	p.target.Expect("OK", "CLIENT", "UNPAUSE")
	p.source.Expect(`"2"`, "GET", "{b}stays")
	p.target.Expect("(integer) 2", "CLUSTER", "COUNTKEYSINSLOT", slotB)
}

func TestBadStamp(t *testing.T) {
	p := form(t, 0)
	for _, stamp := range []string{"", "a:1", "a:1:-1", "a:x:1"} {
		p.source.Expect("(error) ERR Invalid FROM value", "RESTORE-ASKING", "b", "0", "payload", "FROM", stamp)
	}
}

// The replies are Redis's, but for those of COUNTKEYSINSLOT and GETKEYSINSLOT, which see nothing there.
func TestKeysOfAnotherShardsSlot(t *testing.T) {
	p := form(t, 0, "--cluster-node-timeout", "120000")
	replica := p.AddReplica(p.target)
	expectUnlisted := func(n *clusters.Node, size string) {
		t.Helper()
		n.Expect("[]", "KEYS", "*")
		n.Expect(`["0", []]`, "SCAN", "0", "MATCH", "{b}*")
		n.Expect("(nil)", "RANDOMKEY")
		n.Expect("(integer) "+size, "DBSIZE")
		p.awaitReply(n, "db0:keys=1,", "INFO", "keyspace")
		n.Expect(`["b"]`, "CLUSTER", "GETKEYSINSLOT", slotB, "10")
	}
	p.source.Expect("OK", "SET", "b", "1")
	p.target.Expect("OK", "CLUSTER", "SETSLOT", slotB, "IMPORTING", p.source.ID)
	p.migrate("OK", "b", patientMs)
	p.Settle()
	p.target.Expect(`["b"]`, "KEYS", "*")
	p.target.Expect(`"b"`, "RANDOMKEY")
	expectUnlisted(replica, "0")

	p.target.Expect("OK", "CLUSTER", "SETSLOT", slotB, "STABLE")
	expectUnlisted(p.target, "1")
	p.target.Expect("(error) ERR CLUSTER RESET can't be called with master nodes containing keys", "CLUSTER", "RESET")

	p.target.Expect("OK", "CLUSTER", "SETSLOT", slotB, "NODE", p.target.ID)
	p.Settle()
	replica.Expect(`["b"]`, "KEYS", "*")
	replica.Expect("(integer) 1", "DBSIZE")
}
