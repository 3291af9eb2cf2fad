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
