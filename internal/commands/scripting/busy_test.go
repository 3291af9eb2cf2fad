package scripting_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

const (
	busyScript   = "(error) BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
	busyFunction = "(error) BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE."
	killed       = "ERR Script killed by user with SCRIPT KILL..."
)

// oneCore starts a server with one loop and one processor, and connects twice.
func oneCore(t *testing.T) (runner, other *client.Client) {
	t.Helper()
	before := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
	addr := embedded.Node(t, node.Options{Loops: 1}, "--busy-reply-threshold", "10").Addrs()[0].String()
	return client.Connect(t, addr), client.Connect(t, addr)
}

func awaitBusy(t *testing.T, c *client.Client, want string) {
	t.Helper()
	client.Eventually(t, "BUSY", func() bool { return c.Do("PING").String() == want })
}

func readError(t *testing.T, c *client.Client, prefix string) {
	t.Helper()
	if got := c.Read(); !got.IsError() || !strings.HasPrefix(got.Text, prefix) {
		t.Errorf("got %.200s, want an error that starts %q", got, prefix)
	}
}

func TestKillEndsAnyEndlessScript(t *testing.T) {
	for name, source := range map[string]string{
		"loop":        "while true do end",
		"pcall":       "while true do pcall(function() while true do end end) end",
		"coroutine":   "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
		"commands":    "while true do redis.call('GET', 'k') redis.call('PING') end",
		"refusals":    "while true do redis.pcall('NOPE') end",
		"long number": "local s = ('1'):rep(1e7) while true do pcall(redis.setresp, s) end",
		"long error":  "local s = ('\\n'):rep(1e7) while true do redis.error_reply(s) end",
		"tail calls":  "local function f() return f() end f()",
	} {
		t.Run(name, func(t *testing.T) {
			runner, other := oneCore(t)
			runner.Send("EVAL", source, "0")
			awaitBusy(t, other, busyScript)
			other.Expect(busyScript, "GET", "unrelated")
			other.Expect(busyScript, "FUNCTION", "KILL")
			other.Expect(busyScript, "FUNCTION", "STATS")
			other.Expect("OK", "SCRIPT", "KILL")
			readError(t, runner, killed)
			other.Expect("(integer) 1", "EVAL", "return 1", "0")
		})
	}
}

func TestKillWaitsUntilTheScriptIsOverdue(t *testing.T) {
	runner, other := oneCore(t)
	runner.Send("EVAL", "while true do end", "0")
	client.Eventually(t, "a kill", func() bool { return !other.Do("SCRIPT", "KILL").IsError() })
	readError(t, runner, killed)
}

func TestFunctionIsDescribedAndKilled(t *testing.T) {
	runner, other := oneCore(t)
	runner.Expect(`"l"`, "FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('spin', function() while true do end end)")
	runner.Send("FCALL", "spin", "1", "k", "a")
	awaitBusy(t, other, busyFunction)
	const want = `["running_script", ["name", "spin", "command", ["FCALL", "spin", "1", "k", "a"], "duration_ms", `
	if got := other.Do("FUNCTION", "STATS").String(); !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want it to start %s", got, want)
	}
	other.Expect(busyFunction, "SCRIPT", "KILL")
	other.Expect("OK", "FUNCTION", "KILL")
	readError(t, runner, killed)
}

func TestOnlyShutdownEndsAScriptThatHasWritten(t *testing.T) {
	runner, other := oneCore(t)
	runner.Send("EVAL", "redis.call('SET', 'k', 1) while true do end", "0")
	awaitBusy(t, other, busyScript)
	other.Send("SCRIPT", "KILL")
	readError(t, other, "UNKILLABLE")
	other.Expect(busyScript, "SHUTDOWN")
	other.Send("SHUTDOWN", "NOSAVE")
	if reply, err := other.Conn.Read(); err == nil {
		t.Errorf("got %s, want the connection closed", reply)
	}
	// The server's cleanup returns only if the script has ended.
}
