package scripting_test

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/script"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

func connect(t *testing.T) *client.Client {
	t.Helper()
	return client.Connect(t, embedded.Start(t).Addr)
}

func digest(source string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(source))) }

func expectInfo(t *testing.T, c *client.Client, fields ...string) {
	t.Helper()
	info := c.Do("INFO", "everything").Text
	for _, field := range fields {
		if !strings.Contains(info, "\n"+field) {
			t.Errorf("INFO lacks %s", field)
		}
	}
}

func TestScriptsAreAtomicOnUndeclaredKeys(t *testing.T) {
	const clients, rounds = 8, 300
	const transfer = `
		local from, to = 'account' .. ARGV[1] % 5, 'account' .. ARGV[1] % 3
		redis.call('SET', from, (redis.call('GET', from) or 0) - 1)
		redis.call('SET', to, (redis.call('GET', to) or 0) + 1)
		redis.call('SET', 'count', (redis.call('GET', 'count') or 0) + 1)`
	addr := embedded.Node(t, node.Options{Loops: 4}).Addrs()[0].String()
	var all sync.WaitGroup
	for range clients {
		conn := client.Connect(t, addr).Conn
		all.Go(func() {
			for round := range rounds {
				replies, err := conn.Pipeline([][]string{
					{"MGET", "account0", "account1", "account2", "account3", "account4"},
					{"EVAL", transfer, "0", strconv.Itoa(round)},
					{"INCR", "count"},
				})
				if err != nil {
					t.Error(err)
					return
				}
				total := 0
				for _, balance := range replies[0].Elems {
					n, _ := strconv.Atoi(balance.Text)
					total += n
				}
				if total != 0 {
					t.Errorf("half a transfer is visible: %s", replies[0])
				}
			}
		})
	}
	all.Wait()
	client.Connect(t, addr).Expect(fmt.Sprintf(`"%d"`, 2*clients*rounds), "GET", "count")
}

func TestLimitsEndInAnError(t *testing.T) {
	c := connect(t)
	c.Do("SADD", "set", "member")
	for source, want := range map[string]string{
		"local function f() return 1 + f() end f()":                                 "ERR user_script:1: stack overflow",
		"return string.rep('x', 2^30 + 1)":                                          "ERR Error running script",
		"local t = {} for i = 1, 60 do t = {t, t} end return t":                     "ERR the script's result is too large",
		"return redis.call('SRANDMEMBER', 'set', -1e15)":                            "ERR the reply is too large for a script",
		"error(setmetatable({}, {__index = function(t, k) return t[k] .. '' end}))": "ERR unknown error",
	} {
		c.Send("EVAL", source, "0")
		readError(t, c, want)
		c.Expect("(integer) 1", "EVAL", "return 1", "0")
	}
}

func TestResultThatHoldsItselfIsCut(t *testing.T) {
	// The test client refuses a reply this deep.
	conn, err := net.Dial("tcp", embedded.Start(t).Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if _, err := io.WriteString(conn, "EVAL 'local t = {} t[1] = t return t' 0\r\nQUIT\r\n"); err != nil {
		t.Fatal(err)
	}
	want := strings.Repeat("*1\r\n", script.MaxResultDepth) + "-ERR reached lua stack limit\r\n+OK\r\n"
	if got, err := io.ReadAll(conn); err != nil || string(got) != want {
		t.Errorf("got %d bytes, want %d, and %v", len(got), len(want), err)
	}
}

func TestCacheEvictsTheLeastRecentlyEvaluated(t *testing.T) {
	c := connect(t)
	c.Do("SCRIPT", "LOAD", "return 'loaded'")
	for i := range 501 {
		c.Do("EVAL", fmt.Sprint("return ", i), "0")
		c.Expect("(integer) 0", "EVALSHA", digest("return 0"), "0")
	}
	c.Expect("[(integer) 1, (integer) 0, (integer) 1]", "SCRIPT", "EXISTS", digest("return 'loaded'"), digest("return 1"), digest("return 2"))
	c.Do("FUNCTION", "LOAD", "#!lua name=l\nfor i = 1, 3 do redis.register_function('f' .. i, function() end) end")
	expectInfo(t, c, "evicted_scripts:1\r", "number_of_cached_scripts:501\r", "number_of_functions:3\r", "number_of_libraries:1\r")
	c.Do("SCRIPT", "FLUSH")
	c.Do("FUNCTION", "DELETE", "l")
	c.Do("CONFIG", "RESETSTAT")
	expectInfo(t, c, "evicted_scripts:0\r", "used_memory_scripts:0\r", "used_memory_vm_total:0\r")
}

func TestEachErrorIsCountedOnce(t *testing.T) {
	c := connect(t)
	c.Do("SET", "k", "v")
	c.Do("EVAL", "return redis.call('LPOP', 'k')", "0")
	c.Do("EVAL", "redis.pcall('GET') return redis.error_reply('MINE text')", "0")
	expectInfo(t, c, "errorstat_WRONGTYPE:count=1\r", "errorstat_ERR:count=1\r", "errorstat_MINE:count=1\r", "total_error_replies:3\r")
}

func TestMonitorShowsTheScriptBeforeItsCommands(t *testing.T) {
	addr := embedded.Start(t).Addr
	c, monitor := client.Connect(t, addr), client.Connect(t, addr)
	monitor.Expect("OK", "MONITOR")
	c.Do("EVAL", "redis.call('GET', KEYS[1])", "1", "k")
	c.Do("PING")
	for _, want := range []string{`] "EVAL" "redis.call('GET', KEYS[1])" "1" "k"`, ` [0 lua] "GET" "k"`, `] "PING"`} {
		if got := monitor.Read().Text; !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want it to end %s", got, want)
		}
	}
}

func TestACLLogNamesTheScript(t *testing.T) {
	c := connect(t)
	c.Expect("OK", "ACL", "SETUSER", "default", "-incr")
	c.Do("EVAL", "redis.call('INCR', 'k')", "0")
	if log := c.Do("ACL", "LOG").String(); !strings.Contains(log, `"context", "lua", "object", "incr"`) || !strings.Contains(log, " cmd=eval ") {
		t.Errorf("got %s", log)
	}
}

func TestSlowLogBlamesTheScript(t *testing.T) {
	c := client.Connect(t, embedded.With("--slowlog-log-slower-than", "1000")(t).Addr)
	call := []string{"EVAL", "for i = 1, 50000 do redis.call('SET', 'k', i) redis.call('DBSIZE') end", "0"}
	c.Do(call...)
	if log := c.Do("SLOWLOG", "GET").Elems; len(log) != 1 || !slices.Equal(client.Strings(log[0].Elems[3]), call) {
		t.Errorf("got %.300s", log)
	}
}

func TestLogIsQuoted(t *testing.T) {
	var log bytes.Buffer
	n := embedded.Node(t, node.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	client.Connect(t, n.Addrs()[0].String()).Do("EVAL", `server.log(server.LOG_DEBUG, 'hidden') server.log(server.LOG_WARNING, 'a\nb', 1)`, "0")
	n.Close()
	if got := log.String(); !strings.Contains(got, `level=WARN msg="a script says" text="a\nb 1"`) || strings.Contains(got, "hidden") {
		t.Errorf("got %s", got)
	}
}

func TestDebuggerIsRefused(t *testing.T) {
	connect(t).Expect("(error) ERR the Lua debugger is not supported", "SCRIPT", "DEBUG", "YES")
}
