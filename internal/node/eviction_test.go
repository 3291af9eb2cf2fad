package node_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/node"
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
	const limitBytes, kept, others = 512 << 10, 125, 1250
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

func usedBytes(t *testing.T, c *client.Client) int64 {
	t.Helper()
	used, err := c.Conn.InfoInt("memory", "used_memory")
	if err != nil {
		t.Fatal(err)
	}
	return used
}

// writeConcurrently has several clients each send batches of commands, none of which may fail.
func writeConcurrently(t *testing.T, addr string, writes int, commands func(key string, n int) [][]string) {
	const writers, batch = 6, 50
	var wg sync.WaitGroup
	for writer := range writers {
		c := client.Connect(t, addr)
		wg.Go(func() {
			var pending [][]string
			for n := range writes {
				if pending = append(pending, commands(fmt.Sprint(writer, ":", n), n)...); n%batch != batch-1 && n != writes-1 {
					continue
				}
				replies, err := c.Conn.Pipeline(pending)
				if text := fmt.Sprint(replies); err != nil || strings.Contains(text, "(error)") {
					t.Errorf("%v, %.300s", err, text[max(strings.Index(text, "(error)"), 0):])
					return
				}
				pending = nil
			}
		})
	}
	wg.Wait()
}

func TestNoWriteIsRefusedWhileKeysCanBeEvicted(t *testing.T) {
	const limitBytes = 1 << 20
	small, large := strings.Repeat("v", 300), strings.Repeat("v", 100_000)
	set := func(key, value string) []string { return []string{"SET", key, value, "EX", "9000"} }
	for name, load := range map[string]struct {
		writes   int
		commands func(key string, n int) [][]string
	}{
		"plain":   {700, func(key string, _ int) [][]string { return [][]string{set(key, small)} }},
		"one tag": {700, func(key string, _ int) [][]string { return [][]string{set("{one}"+key, small)} }},
		"databases": {700, func(key string, n int) [][]string {
			return [][]string{{"SELECT", strconv.Itoa(n % 16)}, set(key, small)}
		}},
		"large values": {10, func(key string, _ int) [][]string { return [][]string{set(key, large)} }},
		"transactions": {350, func(key string, _ int) [][]string {
			return [][]string{{"MULTI"}, set(key, small), set("and"+key, small), {"EXEC"}}
		}},
		"scripts": {350, func(key string, _ int) [][]string {
			const script = "#!lua\nredis.call('DBSIZE') for i = 1, 2 do redis.call('SET', ARGV[1] .. i, ARGV[2], 'EX', 9000) end"
			return [][]string{{"EVAL", script, "0", key, small}}
		}},
	} {
		for _, policy := range []string{"allkeys-lru", "volatile-ttl"} {
			t.Run(name+"/"+policy, func(t *testing.T) {
				addr := embedded.Node(t, node.Options{Loops: 4}, "--save", "", "--maxmemory", "1mb", "--maxmemory-policy", policy).Addrs()[0].String()
				writeConcurrently(t, addr, load.writes, load.commands)
				c := client.Connect(t, addr)
				client.Eventually(t, "the limit to hold", func() bool { return usedBytes(t, c) < limitBytes+4096 })
				// Each loop, and the janitor, may take one key too many.
				if used := usedBytes(t, c); used < int64(limitBytes-20_000-5*len(fmt.Sprint(load.commands("", 0)))) {
					t.Errorf("only %d bytes are left", used)
				}
			})
		}
	}
}

func TestValueLargerThanTheLimitIsTakenAndThenEvicted(t *testing.T) {
	c := client.Connect(t, embedded.With("--maxmemory", "1mb", "--maxmemory-policy", "allkeys-lru")(t).Addr)
	onKeys(t, c, "SETRANGE", "huge:", 3, "3000000", "x")
	c.Expect("OK", "SET", "small", "value")
	c.Expect(`["small"]`, "KEYS", "*")
}

func TestEvictingALargeCollectionSparesOtherKeys(t *testing.T) {
	server := embedded.With("--maxmemory-policy", "allkeys-lru")(t)
	c := client.Connect(t, server.Addr)
	c.Expect("(nil)", "EVAL", "for i = 1, 50000 do redis.call('SADD', 'large', 'member' .. i) end", "0")
	server.Advance(time.Hour)
	onKeys(t, c, "SET", "small:", 1000, "value")
	c.Expect("OK", "CONFIG", "SET", "maxmemory", "500kb")
	client.Eventually(t, "the limit to hold", func() bool { return usedBytes(t, c) < 500<<10 })
	c.Expect("(integer) 1000", "DBSIZE")
}

func TestLoweringTheLimitRefusesNothing(t *testing.T) {
	const limitBytes = 1 << 20
	c := client.Connect(t, embedded.With("--maxmemory-policy", "allkeys-lfu")(t).Addr)
	onKeys(t, c, "SET", "before:", 50_000, "value")
	c.Expect("OK", "CONFIG", "SET", "maxmemory", strconv.Itoa(limitBytes))
	onKeys(t, c, "SET", "after:", 2000, "value")
	client.Eventually(t, "the limit to hold", func() bool { return usedBytes(t, c) < limitBytes+4096 })
	if used := usedBytes(t, c); used < limitBytes*19/20 {
		t.Errorf("only %d bytes are left", used)
	}
}

func TestLimitAndRoomApplyWithinAPipeline(t *testing.T) {
	c := client.Connect(t, embedded.With("--maxmemory-policy", "volatile-lru")(t).Addr)
	c.Expect("(integer) 2000001", "SETRANGE", "large", "2000000", "x")
	replies, err := c.Conn.Pipeline([][]string{
		{"GET", "a"}, {"CONFIG", "SET", "maxmemory", "1mb"}, {"SET", "a", "1"}, {"GET", "a"}, {"EXPIRE", "large", "100"}, {"SET", "a", "2"},
	})
	if err != nil || !strings.HasPrefix(replies[2].Text, "OOM") || replies[5].String() != "OK" {
		t.Errorf("got %v, %v", replies, err)
	}
}

func TestClientsBuffersEvictNothing(t *testing.T) {
	addr := embedded.With("--maxmemory", "1mb", "--maxmemory-policy", "allkeys-lru")(t).Addr
	c, deaf, queueing := client.Connect(t, addr), client.Connect(t, addr), client.Connect(t, addr)
	value := strings.Repeat("v", 100_000)
	onKeys(t, c, "SET", "key:", 7, value)
	queueing.Expect("OK", "MULTI")
	onKeys(t, queueing, "SET", "queued:", 40, value)
	for range 300 {
		deaf.Send("GET", "key:0")
	}
	client.Eventually(t, "the buffers to swell", func() bool {
		buffered, _ := c.Conn.InfoInt("memory", "mem_clients_normal")
		return buffered > 10<<20
	})
	// The test's reader of the journal is behind by all of these.
	for range 5 {
		onKeys(t, c, "SET", "key:", 7, value)
	}
	c.Expect("(integer) 7", "DBSIZE")
}

func TestPausedWriteIsNotRefused(t *testing.T) {
	addr := embedded.With("--maxmemory-policy", "allkeys-lru")(t).Addr
	c, writer := client.Connect(t, addr), client.Connect(t, addr)
	c.Expect("(integer) 2000001", "SETRANGE", "large", "2000000", "x")
	c.Expect("OK", "CLIENT", "PAUSE", "100000", "WRITE")
	c.Expect("OK", "CONFIG", "SET", "maxmemory", "1mb")
	writer.Send("SET", "a", "1")
	client.Eventually(t, "the write to wait", func() bool { return strings.Contains(c.Do("INFO", "clients").Text, "blocked_clients:1") })
	c.Expect("(integer) 1", "EXISTS", "large")
	c.Expect("OK", "CLIENT", "UNPAUSE")
	if got := writer.Read().String(); got != "OK" {
		t.Errorf("got %s", got)
	}
}

func TestReplicaEvictsOnlyIfToldTo(t *testing.T) {
	const keys = 4000
	primary := embedded.Start(t)
	writer := client.Connect(t, primary.Addr)
	onKeys(t, writer, "SET", "k", keys, strings.Repeat("v", 500))
	host, port, _ := strings.Cut(primary.Addr, ":")
	replica := client.Connect(t, embedded.With("--maxmemory", "1mb", "--maxmemory-policy", "allkeys-lru", "--replicaof", host, port)(t).Addr)
	client.Eventually(t, "the sync", func() bool { return replica.Do("DBSIZE").Int == keys })
	if left := onKeys(t, replica, "EXISTS", "k", keys); left != keys {
		t.Fatalf("%d keys are left", left)
	}
	replica.Expect("OK", "CONFIG", "SET", "replica-ignore-maxmemory", "no")
	client.Eventually(t, "eviction", func() bool { return replica.Do("DBSIZE").Int < keys/2 })
}
