//go:build interop

package dumps_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// element is an integer of any width or a string, now and then at a size where an encoding changes.
func element(r *rand.Rand, long bool) string {
	switch {
	case r.IntN(2) == 0:
		return strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10)
	case long && r.IntN(3) == 0:
		return strings.Repeat("x", []int{63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379}[r.IntN(9)])
	}
	return strings.Repeat("ab\x00", r.IntN(4))
}

// script returns commands that make a value of each type. Only Redis 8.8 knows the modern ones.
func script(r *rand.Rand, size int, long, modern bool) (commands [][]string) {
	add := func(name, key string, args ...string) {
		commands = append(commands, append([]string{name, fmt.Sprint(key, size, long)}, args...))
	}
	group := func(action, key string, args ...string) {
		commands = append(commands, append([]string{"XGROUP", action, fmt.Sprint(key, size, long)}, args...))
	}
	add("SET", "string", strings.Repeat(element(r, long), size%20))
	group("CREATE", "empty", "g", "$", "MKSTREAM")
	for i := range size {
		name, value, id := fmt.Sprint(element(r, false), i), element(r, long), fmt.Sprint(1+i*i*i, "-", r.Uint64()>>r.IntN(64))
		add("RPUSH", "list", value)
		add("SADD", "set", value)
		add("SADD", "ints", fmt.Sprint(r.Int64()>>(63-size%64)-3))
		add("ZADD", "zset", []string{"inf", "-inf", "5e-324", "7", fmt.Sprint(r.NormFloat64())}[r.IntN(5)], value)
		add("HSET", "hash", name, value)
		if add("HSET", "timed", name, value); i%3 != 1 {
			add("HPEXPIREAT", "timed", fmt.Sprint(4e12+r.Int64N(9)), "FIELDS", "1", name)
		}
		for _, key := range []string{"plain", "gaps", "read", "released"} {
			add("XADD", key, append([]string{id, "f", value}, []string{name, "", "7", "8"}[:r.IntN(3)*2]...)...)
		}
		if i%4 == 0 {
			add("XDEL", "gaps", id)
		}
		for _, key := range []string{"read", "released"} {
			if i == 0 {
				group("CREATE", key, "g", "0")
				group("CREATE", key, "idle", "$")
				group("CREATECONSUMER", key, "idle", "c")
			}
			commands = append(commands, []string{"XREADGROUP", "GROUP", "g", fmt.Sprint("c", i%3), "STREAMS", fmt.Sprint(key, size, long), ">"})
		}
		if modern && i%2 == 0 {
			add("XNACK", "released", "g", []string{"SILENT", "FAIL", "FATAL"}[r.IntN(3)], "IDS", "1", id)
			add("XADD", "tokens", "IDMP", fmt.Sprint("p", i%3), name, "*", "f", value)
		}
	}
	return commands
}

func fill(t *testing.T, c *client.Client, modern bool) { fillSizes(t, c, modern, 1, 5, 40, 150, 600) }

func fillSizes(t *testing.T, c *client.Client, modern bool, sizes ...int) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range sizes {
		for _, long := range []bool{false, true} {
			for _, args := range script(r, size, long, modern) {
				if reply := c.Do(args...).String(); strings.HasPrefix(reply, "(error)") {
					t.Fatalf("%.80q: %s", args, reply)
				}
			}
		}
	}
}

func move(t *testing.T, from, to *client.Client) {
	for _, key := range client.Strings(from.Do("KEYS", "*")) {
		if reply := to.Do("RESTORE", key, "0", from.Do("DUMP", key).Text).String(); reply != "OK" {
			t.Fatalf("%s: %s", key, reply)
		}
	}
}

// describe is all that XINFO says of each stream, but for the shape of its index.
func describe(c *client.Client, key string) string {
	var parts []string
	for _, part := range c.Do("XINFO", "STREAM", key, "FULL", "COUNT", "0").Elems[6:] {
		parts = append(parts, part.String())
	}
	return strings.Join(parts, " ")
}

func compare(t *testing.T, want, got *client.Client) {
	t.Helper()
	for _, key := range client.Strings(want.Do("KEYS", "*")) {
		if want.Do("TYPE", key).Text != "stream" {
			continue
		}
		if a, b := describe(want, key), describe(got, key); a != b {
			t.Errorf("%s: %s", key, dataset.Contrast(a, b))
		}
	}
	if err := dataset.Compare(want.Conn, got.Conn, 0); err != nil {
		t.Error(err)
	}
}

func startRedis(t *testing.T) *client.Client {
	return client.Connect(t, peer.StartRedis(t, "--sanitize-dump-payload", "yes").Addr)
}

func startQuoit(t *testing.T) *client.Client { return client.Connect(t, embedded.Start(t).Addr) }

func TestFromRedis(t *testing.T) {
	redis, quoit := startRedis(t), startQuoit(t)
	fill(t, redis, true)
	move(t, redis, quoit)
	compare(t, redis, quoit)
}

func TestFromQuoit(t *testing.T) {
	for _, to := range []*client.Client{startRedis(t), startQuoit(t)} {
		quoit := startQuoit(t)
		fill(t, quoit, true)
		move(t, quoit, to)
		compare(t, quoit, to)
	}
}

func TestFromValkey(t *testing.T) {
	valkey, quoit := client.Connect(t, peer.StartValkey(t).Addr), startQuoit(t)
	fill(t, valkey, false)
	move(t, valkey, quoit)
	// Valkey's XINFO has fewer fields, so streams are compared by their entries and pending IDs.
	for _, key := range client.Strings(valkey.Do("KEYS", "*")) {
		if valkey.Do("TYPE", key).Text != "stream" {
			continue
		}
		for _, args := range [][]string{{"XRANGE", key, "-", "+"}, {"XPENDING", key, "g"}, {"DEL", key}} {
			quoit.Expect(valkey.Do(args...).String(), args...)
		}
	}
	compare(t, valkey, quoit)
}

func launchRedis(t *testing.T, settings ...string) *client.Client {
	return client.Connect(t, peer.StartRedis(t, settings...).Addr)
}

func TestMigrateWithRedis(t *testing.T) {
	t.Run("from", func(t *testing.T) {
		converse(t, peer.StandIn, embedded.Start)
		migrateOverTLS(t, launchRedis, launchQuoit)
	})
	t.Run("to", func(t *testing.T) {
		converse(t, embedded.Start, peer.StandIn)
		migrateOverTLS(t, launchQuoit, launchRedis)
	})
}

// Each value goes to a peer and comes back.
func TestMigrateEveryType(t *testing.T) {
	for _, program := range peer.Servers() {
		t.Run(program, func(t *testing.T) {
			other, quoit := peer.StartIn(t, program, t.TempDir()), embedded.Start(t)
			there, here := client.Connect(t, other.Addr), client.Connect(t, quoit.Addr)
			fillSizes(t, here, program == peer.Redis, 5, 130)
			keys := slices.DeleteFunc(client.Strings(here.Do("KEYS", "*")), func(key string) bool { return !understands(program, key) })
			here.Expect("OK", append(migrate(other.Addr, "", "0", patientMs, "COPY", "KEYS"), keys...)...)
			back := embedded.Start(t)
			there.Expect("OK", append(migrate(back.Addr, "", "0", patientMs, "KEYS"), keys...)...)
			for _, key := range client.Strings(here.Do("KEYS", "*")) {
				if !understands(program, key) {
					here.Do("DEL", key)
				}
			}
			if err := dataset.Compare(here.Conn, client.Connect(t, back.Addr).Conn, 0); err != nil {
				t.Error(err)
			}
		})
	}
}

// understands reports whether a server can read the form in which one of fill's keys is written.
func understands(program, key string) bool {
	tooNew := map[string][]string{peer.Valkey: {"timed"}, peer.Redis7: {"timed", "read", "released"}}[program]
	return !slices.ContainsFunc(tooNew, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
