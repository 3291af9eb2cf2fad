package node_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// onKeys sends a command for each of count keys, and returns the sum of the replies.
func onKeys(t *testing.T, c *client.Client, name, prefix string, count int, rest ...string) (sum int64) {
	t.Helper()
	var commands [][]string
	for i := range count {
		commands = append(commands, append([]string{name, prefix + strconv.Itoa(i)}, rest...))
	}
	replies, err := c.Conn.Pipeline(commands)
	if err != nil {
		t.Fatal(err)
	}
	for _, reply := range replies {
		if strings.HasPrefix(reply.String(), "(error)") {
			t.Fatalf("%s %s: %s", name, prefix, reply)
		}
		sum += reply.Int
	}
	return sum
}

func TestEvictionKeepsWhatThePolicyFavours(t *testing.T) {
	const limitBytes, kept, others = 2 << 20, 500, 5000
	value := strings.Repeat("v", 200)
	for policy, favour := range map[string][]string{
		"allkeys-lru": {"STRLEN"}, "allkeys-lfu": {"STRLEN"}, "allkeys-lrm": {"APPEND", ""},
		"volatile-lru": {"STRLEN"}, "volatile-lfu": {"STRLEN"}, "volatile-lrm": {"APPEND", ""},
		"volatile-ttl": {"EXPIRE", "9000000"}, "volatile-random": {"PERSIST"}, "allkeys-random": nil,
	} {
		for _, tag := range []string{"", "{one}"} {
			t.Run(policy+tag, func(t *testing.T) {
				server := embedded.With("--maxmemory", strconv.Itoa(limitBytes), "--maxmemory-policy", policy)(t)
				c := client.Connect(t, server.Addr)
				onKeys(t, c, "SET", tag+"kept:", kept, value, "EX", "90000")
				for round := range 8 {
					server.Advance(10 * time.Second)
					if favour != nil {
						onKeys(t, c, favour[0], tag+"kept:", kept, favour[1:]...)
					}
					onKeys(t, c, "SET", tag+strconv.Itoa(round)+":", others/2, value, "EX", "90000")
				}
				if left := onKeys(t, c, "EXISTS", tag+"kept:", kept); (favour != nil) != (left > kept*3/4) {
					t.Errorf("%d of the %d first keys are left", left, kept)
				}
				client.Eventually(t, "the limit to hold", func() bool {
					used, _ := c.Conn.InfoInt("memory", "used_memory")
					return used < limitBytes*21/20 && used > limitBytes*4/5
				})
				if evicted, _ := c.Conn.InfoInt("stats", "evicted_keys"); evicted == 0 || !strings.Contains(string(server.Journal()), "\r\nDEL\r\n") {
					t.Errorf("%d evictions were counted, or none was journalled", evicted)
				}
			})
		}
	}
}

func TestWritesAreRefusedOnlyWithNothingLeftToEvict(t *testing.T) {
	c := client.Connect(t, embedded.With("--maxmemory-policy", "volatile-lru")(t).Addr)
	onKeys(t, c, "SET", "{a}lasting:", 5000, "value")
	onKeys(t, c, "SET", "{a}timed:", 3, "value", "EX", "1000")
	c.Expect("OK", "CONFIG", "SET", "maxmemory", "1")
	client.Eventually(t, "a refusal", func() bool { return strings.Contains(c.Do("APPEND", "{a}lasting:0", "").String(), "OOM") })
	c.Expect("(integer) 5000", "DBSIZE")
}

func TestLargeWritesCannotOutrunEviction(t *testing.T) {
	const limitBytes = 8 << 20
	c := client.Connect(t, embedded.With("--maxmemory", strconv.Itoa(limitBytes), "--maxmemory-policy", "volatile-ttl")(t).Addr)
	onKeys(t, c, "SET", "small:", 150_000, "value", "EX", "1000")
	onKeys(t, c, "SETRANGE", "large:", 6, "1000000", "x")
	if used, _ := c.Conn.InfoInt("memory", "used_memory"); used > limitBytes+2<<20 {
		t.Errorf("%d bytes are in use", used)
	}
}
