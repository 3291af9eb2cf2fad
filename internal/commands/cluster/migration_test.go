package cluster_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

// movers is two primaries. The first has slots 0-99, and the second 100-16383. The conversations
// with them hold for the real servers too, which the interop tests check.
type movers struct {
	t    *testing.T
	a, b *clusters.Node
}

func startMovers(t *testing.T, command ...string) movers {
	t.Parallel()
	c := clusters.Start(t, 2, clusters.Options{Command: command})
	m := movers{t, c.Nodes[0], c.Nodes[1]}
	m.say(m.a, "ADDSLOTSRANGE 0 99", "OK")
	m.say(m.b, "ADDSLOTSRANGE 100 16383", "OK")
	c.Join(m.b)
	c.Agree()
	m.await(m.a, "INFO", `".*cluster_state:ok.*"`)
	m.a.Expect("OK", "SET", "{06S}", "in slot 0")
	return m
}

// ask sends a subcommand. In it and in the reply, <a> and <b> stand for the nodes' ids.
func (m movers) ask(n *clusters.Node, subcommand string) string {
	reply := n.Do(strings.Fields("CLUSTER " + strings.NewReplacer("<a>", m.a.ID, "<b>", m.b.ID).Replace(subcommand))...)
	return strings.NewReplacer(m.a.ID, "<a>", m.b.ID, "<b>").Replace(reply.String())
}

// fits lets ".*" in a pattern stand for any text.
func fits(pattern, reply string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\.\*`, ".*") + "$").MatchString(reply)
}

func (m movers) say(n *clusters.Node, subcommand, pattern string) string {
	m.t.Helper()
	reply := m.ask(n, subcommand)
	if !fits(pattern, reply) {
		m.t.Fatalf("CLUSTER %s\n got %s\nwant %s", subcommand, reply, pattern)
	}
	return strings.Trim(reply, `"`)
}

func (m movers) await(n *clusters.Node, subcommand, pattern string) {
	m.t.Helper()
	var reply string
	if client.Poll(subcommand, func() (bool, error) { reply = m.ask(n, subcommand); return fits(pattern, reply), nil }) != nil {
		m.t.Fatalf("CLUSTER %s\n got %s\nwant %s", subcommand, reply, pattern)
	}
}

// stall keeps the first node's next snapshots from ending.
func (m movers) stall() {
	m.a.Expect("OK", "CONFIG", "SET", "rdb-key-save-delay", "100000000")
	if m.a.Process != nil {
		m.t.Cleanup(func() { _ = m.a.Process.Shutdown() }) // a kill would leave its child asleep
	}
}

func TestMigration(t *testing.T) { redisMigration(startMovers(t)) }

func redisMigration(m movers) {
	const arity = "wrong number of arguments for 'cluster|migration' command"
	for args, problem := range map[string]string{
		"IMPORT 1 2 3": arity, "STATUS ID": arity, "STATUS ALL x": arity, "CANCEL ID x y": arity,
		"FOO x": "unknown argument", "STATUS x": "unknown argument", "CANCEL x": "unknown argument",
		"IMPORT a b":         "Invalid or out of range slot",
		"IMPORT 1 16384":     "Invalid or out of range slot",
		"IMPORT 5 1":         "start slot number 5 is greater than end slot number 1",
		"IMPORT 1 5 3 7":     "Slot 3 specified multiple times",
		"IMPORT 100 101":     "this node is already the owner of the slot range",
		"IMPORT 1 2 100 101": "slots belong to different source nodes",
	} {
		m.say(m.b, "MIGRATION "+args, "(error) ERR "+problem)
	}
	m.say(m.b, "MIGRATION STATUS ID x", "[]")
	m.say(m.b, "MIGRATION CANCEL ALL", "(integer) 0")
	m.say(m.b, "SETSLOT 20 IMPORTING <a>", "OK")
	m.say(m.b, "MIGRATION IMPORT 20 20", "(error) ERR all slot states must be STABLE to start a slot migration task.")
	m.say(m.b, "SETSLOT 20 STABLE", "OK")

	task := func(id, slots, operation, state, lastError, endMs string) string {
		return `["id", "` + id + `", "slots", "` + slots + `", "source", "<a>", "dest", "<b>", "operation", "` + operation +
			`", "state", "` + state + `", "last_error", "` + lastError + `", "retries", (integer) 0, "create_time", (integer) 1.*, ` +
			`"start_time", (integer) 1.*, "end_time", (integer) ` + endMs + `, "write_pause_ms", (integer) .*]`
	}
	first := m.say(m.b, "MIGRATION IMPORT 1 5 7 7 6 6 10 10", `".*"`)
	m.await(m.b, "MIGRATION STATUS ALL", "["+task(first, "1-7 10-10", "import", "completed", "", "1.*")+"]")
	m.await(m.a, "MIGRATION STATUS ID "+first, "["+task(first, "1-7 10-10", "migrate", "completed", "", "1.*")+"]")

	m.stall()
	second := m.say(m.b, "MIGRATION IMPORT 0 0", `".*"`)
	m.await(m.a, "MIGRATION STATUS ID "+second, "["+task(second, "0-0", "migrate", "send-bulk-and-stream", "", "-1")+"]")
	m.await(m.b, "MIGRATION STATUS ID "+second, "["+task(second, "0-0", "import", "accumulate-buffer", "", "-1")+"]")
	m.say(m.b, "MIGRATION IMPORT 0 0", "(error) ERR overlapping import exists for slot range: 0-0")
	m.say(m.a, "SETSLOT 0 MIGRATING <b>", "(error) ERR Slot 0 is currently in an active atomic slot migration. .* CLUSTER MIGRATION CANCEL")
	m.say(m.b, "MIGRATION CANCEL ID "+second, "(integer) 1")
	m.say(m.b, "MIGRATION STATUS ALL", "["+task(second, "0-0", "import", "canceled", "Cancelled due to user request.*", "1.*")+
		", "+task(first, "1-7 10-10", "import", "completed", "", "1.*")+"]")
}

func TestMigrateSlots(t *testing.T) { valkeyMigration(startMovers(t)) }

func valkeyMigration(m movers) {
	unknown := strings.Repeat("z", 40)
	for args, problem := range map[string]string{
		"1": "No end slot for final slot range", "1 2": "syntax error", "1 2 NODE": "syntax error", "1 2 NODE <b> x": "syntax error",
		"NODE <b>": "No slot ranges specified", "1 2 3 NODE <b>": "Invalid or out of range slot",
		"5 1 NODE <b>":                         "Start slot number 5 is greater than end slot number 1.",
		"1 5 3 7 NODE <b>":                     "Slot range 3-7 overlaps with previous range 1-5.",
		"100 101 NODE <b>":                     "Slots are not served by this node.",
		"1 2 100 101 NODE <b>":                 "Requested slots span multiple shards",
		"1 2 NODE x":                           "Invalid node name: x",
		"1 2 NODE " + unknown:                  "Unknown node name: " + unknown,
		"1 2 NODE <a>":                         "Target node can not be this node.",
		"1 2 NODE <b> SLOTSRANGE 2 3 NODE <b>": "Slot ranges in migrations overlap",
	} {
		m.say(m.a, "MIGRATESLOTS SLOTSRANGE "+args, "(error) ERR "+problem)
	}
	m.say(m.a, "CANCELSLOTMIGRATIONS", "(error) ERR No migrations ongoing")
	for _, mark := range []struct {
		n             *clusters.Node
		action, doing string
	}{{m.a, "MIGRATING <b>", "migrated"}, {m.b, "IMPORTING <a>", "imported"}} {
		m.say(mark.n, "SETSLOT 20 "+mark.action, "OK")
		m.say(mark.n, "MIGRATESLOTS SLOTSRANGE 20 20 NODE <b>", "(error) ERR Slots are being manually "+mark.doing)
		m.say(mark.n, "SETSLOT 20 STABLE", "OK")
	}

	job := func(operation, slots, state string) string {
		return `["name", ".*", "operation", "` + operation + `", "slot_ranges", "` + slots + `", "target_node", "<b>", "source_node", "<a>", ` +
			`"create_time", (integer) 1.*, "last_update_time", (integer) 1.*, "last_ack_time", (integer) 1.*, "state", "` + state +
			`", "message", "", "cow_size", (integer) .*, "remaining_repl_size", (integer) 0]`
	}
	m.say(m.a, "MIGRATESLOTS SLOTSRANGE\x00 1 5 7 7 NODE <b>", "OK") // as valkey-cli spells it
	m.await(m.b, "GETSLOTMIGRATIONS", "["+job("IMPORT", "1-5 7-7", "success")+"]")
	m.await(m.a, "GETSLOTMIGRATIONS", "["+job("EXPORT", "1-5 7-7", "success")+"]")

	m.stall()
	m.say(m.a, "MIGRATESLOTS SLOTSRANGE 0 0 NODE <b>", "OK")
	m.say(m.a, "MIGRATESLOTS SLOTSRANGE 0 0 NODE <b>", "(error) ERR I am already migrating slot 0.")
	m.await(m.a, "GETSLOTMIGRATIONS", "["+job("EXPORT", "0-0", "snapshotting")+", .*]")
	m.await(m.b, "GETSLOTMIGRATIONS", "["+job("IMPORT", "0-0", "receiving-snapshot")+", .*]")
	m.say(m.b, "CANCELSLOTMIGRATIONS", "(error) ERR No migrations ongoing")
	m.say(m.a, "CANCELSLOTMIGRATIONS", "OK")
	m.say(m.a, "GETSLOTMIGRATIONS", "["+job("EXPORT", "0-0", "cancelled")+", .*]")
}
