package debug_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

func TestSubcommands(t *testing.T) {
	checkSubcommands(t, embedded.With("--enable-debug-command", "local")(t).Addr)
}

func checkSubcommands(t *testing.T, addr string) {
	c := client.Connect(t, addr)
	for _, step := range [][2]string{
		{"SET p:1 kept", "^OK$"},
		{"DEBUG POPULATE 3 p 9", "^OK$"},
		{"MGET p:0 p:1 p:3", `"value:0\\x00\\x00".*"kept".*nil`},
		{"DEBUG POPULATE -1", "must be positive"},
		{"DEBUG OBJECT p:1", `^Value at:0x\w+ refcount:1 encoding:embstr serializedlength:\d+ lru:\d+ lru_seconds_idle:\d+$`},
		{"DEBUG OBJECT none", "ERR no such key"},
		{"DEBUG sleep 0", "^OK$"},
		{"DEBUG sleep", "wrong number of arguments for 'sleep'. Try DEBUG HELP."},
		{"DEBUG ERROR custom", `^\(error\) custom$`},
		{"DEBUG LOG text", "^OK$"},
		{"DEBUG QUICKLIST-PACKED-THRESHOLD 100", "^OK$"},
		{"DEBUG HELP", "SET-ACTIVE-EXPIRE"},
		{"DEBUG PROTOCOL bignum", `^"1234567999999999999999999999999999999"$`},
		{"DEBUG PROTOCOL push", "RESP2 is not supported"},
		{"DEBUG PROTOCOL other", "Wrong protocol type name"},
		{"HELLO 3", "proto"},
		{"DEBUG PROTOCOL map", "0.*false.*1.*true.*2.*false"},
		{"DEBUG PROTOCOL attrib", "Some real reply following the attribute"},
	} {
		if got := c.Do(strings.Fields(step[0])...).String(); !regexp.MustCompile(step[1]).MatchString(got) {
			t.Errorf("%s gave %s, want a match of %s", step[0], got, step[1])
		}
	}
}

func TestDigests(t *testing.T) {
	checkDigests(t, embedded.With("--enable-debug-command", "yes")(t).Addr)
}

// checkDigests expects the sums that Redis gives.
func checkDigests(t *testing.T, addr string) {
	c, nothing := client.Connect(t, addr), strings.Repeat("0", 40)
	c.Expect(nothing, "DEBUG", "DIGEST")
	for _, line := range []string{
		"SET timed 1 EX 1000", "RPUSH list a 2 a", "SADD set a 1 b", "ZADD zset 0.1 a 1e30 b -inf c", "SELECT 3",
		"HSET hash a 1 b 2", "HEXPIRE hash 1000 FIELDS 1 a", "XADD stream 1-2 a 1 b 2", "XADD stream 3-0 c 3", "SET timed 1",
	} {
		if reply := c.Do(strings.Fields(line)...); reply.IsError() {
			t.Fatalf("%s: %s", line, reply)
		}
	}
	c.Expect("3d0a9411ad3a472645a61fccc9c00e68775acde2", "DEBUG", "DIGEST")
	c.Expect("[c07db73128914a41e685572f9d83e5ec946f598d, "+nothing+"]", "DEBUG", "DIGEST-VALUE", "hash", "list")
	c.Expect("[]", "DEBUG", "DIGEST-VALUE")
}

func TestActiveExpiryCanBeTurnedOff(t *testing.T) {
	server := embedded.With("--enable-debug-command", "yes")(t)
	c := client.Connect(t, server.Addr)
	c.Expect("OK", "DEBUG", "SET-ACTIVE-EXPIRE", "0")
	c.Do("SET", "k", "v", "PX", "1")
	server.Advance(time.Second)
	c.Expect("(integer) 1", "DBSIZE")
	c.Expect("OK", "DEBUG", "SET-ACTIVE-EXPIRE", "1")
	server.Advance(time.Second)
	c.Expect("(integer) 0", "DBSIZE")
}
