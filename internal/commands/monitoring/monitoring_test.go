package monitoring_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

func expectLine(t *testing.T, monitor *client.Client, db, want string) {
	t.Helper()
	line := monitor.Read().Text
	if !regexp.MustCompile(`^\d+\.\d{6} \[` + db + ` 127\.0\.0\.1:\d+\] ` + regexp.QuoteMeta(want) + `$`).MatchString(line) {
		t.Fatalf("the monitor got %s, want %s in database %s", line, want, db)
	}
}

func TestMonitorShowsEachCommandOnceInOrder(t *testing.T) {
	addr := embedded.Start(t).Addr
	a, b, monitor := client.Connect(t, addr), client.Connect(t, addr), client.Connect(t, addr)
	monitor.Expect("OK", "MONITOR")
	b.Send("BLPOP", "l", "0")
	expectLine(t, monitor, "0", `"BLPOP" "l" "0"`)
	a.Do("MULTI")
	a.Do("rpush", "l", "x\x00\n\a\"\\\xff")
	a.Do("CONFIG", "GET", "port")
	a.Do("EXEC")
	b.Read()
	a.Do("SELECT", "2")
	for _, want := range []string{`"MULTI"`, `"rpush" "l" "x\x00\n\a\"\\\xff"`, `"EXEC"`} {
		expectLine(t, monitor, "0", want)
	}
	expectLine(t, monitor, "2", `"SELECT" "2"`)
}

func TestPasswordsAreNeverShown(t *testing.T) {
	addr := embedded.With("--slowlog-log-slower-than", "0")(t).Addr
	c, monitor := client.Connect(t, addr), client.Connect(t, addr)
	monitor.Expect("OK", "MONITOR")
	lines := []string{
		"AUTH secret", "auth user secret", "AUTH a b secret", "HELLO 2 AUTH user secret", "HELLO 9 auth user secret",
		"HELLO 2 BAD AUTH secret", "ACL SETUSER u >secret", "ACL SETUSER u bad >secret", "ACL DRYRUN default AUTH secret",
		"CONFIG SET MasterAuth secret", "CONFIG SET nothing 1 requirepass secret", "CONFIG SET odd requirepass secret",
		"COMMAND GETKEYS MIGRATE h 1 k 0 1 AUTH secret", "COMMAND GETKEYS MIGRATE h 1 k 0 1 AUTH2 user secret",
	}
	for _, line := range slices.Concat(lines, []string{"MULTI"}, lines, []string{"EXEC", "ECHO end"}) {
		c.Do(strings.Fields(line)...)
	}
	var shown string
	for !strings.HasSuffix(shown, `"end"`) {
		shown += "\n" + monitor.Read().Text
	}
	logged := c.Do("SLOWLOG", "GET", "-1").String()
	if strings.Contains(shown+logged, "secret") || !strings.Contains(shown, "(redacted)") || strings.Count(logged, "(redacted)") < 2*len(lines) {
		t.Errorf("MONITOR showed %s\nSLOWLOG showed %s", shown, logged)
	}
}

func TestSlowLogAbridges(t *testing.T) {
	start := embedded.With("--slowlog-log-slower-than", "0", "--slowlog-entry-max-argc", "4", "--slowlog-entry-max-string-len", "5")
	c := client.Connect(t, start(t).Addr)
	c.Do("CLIENT", "SETNAME", "me")
	c.Do("SADD", "12345", "1234567", "a", "b")
	entry := c.Do("SLOWLOG", "GET", "1").Elems[0].Elems
	want := []string{"SADD", "12345", "12345... (2 more bytes)", "... (2 more arguments)"}
	if !slices.Equal(client.Strings(entry[3]), want) || entry[5].Text != "me" {
		t.Errorf("got %v", entry)
	}
}

func TestLatencyKeepsASampleForEachSecond(t *testing.T) {
	server := embedded.With("--latency-monitor-threshold", "1", "--enable-debug-command", "yes")(t)
	c := client.Connect(t, server.Addr)
	c.Do("DEBUG", "SLEEP", "0.002")
	c.Do("DEBUG", "SLEEP", "0.002")
	server.Advance(time.Second)
	c.Do("DEBUG", "SLEEP", "0.002")
	if history := c.Do("LATENCY", "HISTORY", "command"); len(history.Elems) != 2 || history.Elems[1].Elems[1].Int < 2 {
		t.Errorf("the history is %s", history)
	}
	for _, line := range []string{"LATENCY LATEST", "LATENCY GRAPH command", "LATENCY DOCTOR"} {
		if reply := c.Do(strings.Fields(line)...); reply.IsError() || !strings.Contains(reply.String(), "command") {
			t.Errorf("%s gave %s", line, reply)
		}
	}
	c.Expect("(integer) 1", "LATENCY", "RESET", "command")
}

func TestHotKeysFindsALateKeyAmongManyAndStopsInTime(t *testing.T) {
	server := embedded.Start(t)
	c := client.Connect(t, server.Addr)
	c.Expect("OK", "HOTKEYS", "START", "METRICS", "1", "NET", "COUNT", "1", "DURATION", "5")
	var commands [][]string
	for i := range 6000 {
		if commands = append(commands, []string{"GET", "cold" + strconv.Itoa(i)}); i > 4000 && i%100 == 0 {
			commands = append(commands, []string{"GET", "hot"})
		}
	}
	if _, err := c.Conn.Pipeline(commands); err != nil {
		t.Fatal(err)
	}
	server.Advance(5 * time.Second)
	c.Do("GET", strings.Repeat("late", 1000))
	fields := c.Do("HOTKEYS", "GET").Elems[0].Elems
	if top := fields[len(fields)-1]; fields[1].Int != 0 || len(top.Elems) != 2 || top.Elems[0].Text != "hot" {
		t.Errorf("got %v", fields)
	}
}
