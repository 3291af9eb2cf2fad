package reports

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

func TestWire(t *testing.T) {
	checkWire(t, func(t *testing.T) string { return embedded.Start(t).Addr })
}

func checkWire(t *testing.T, start func(*testing.T) string) {
	for name, check := range map[string]func(t *testing.T, a, b *client.Client){
		"hello": checkHello, "info": checkInfo, "deadlines": checkDeadlineCount, "cursors": checkCursors, "blocking": checkPipelinedBlocking,
	} {
		t.Run(name, func(t *testing.T) {
			addr := start(t)
			check(t, client.Connect(t, addr), client.Connect(t, addr))
		})
	}
}

func match(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("got %q, want a match of %s", got, pattern)
	}
}

// Lettuce casts each of HELLO's fields to its type.
func checkHello(t *testing.T, a, _ *client.Client) {
	for _, protocol := range []string{"3", "2"} {
		reply := a.Do("HELLO", protocol)
		if len(reply.Elems) != 14 || !reply.Elems[13].IsAggregate() {
			t.Fatalf("HELLO %s gave %s", protocol, reply)
		}
		var fields []string
		for _, field := range reply.Elems[:13] {
			fields = append(fields, field.String())
		}
		match(t, strings.Join(fields, " "), `^"server" "redis" "version" "\d+\.\d+\.\d+" "proto" \(integer\) `+protocol+
			` "id" \(integer\) \d+ "mode" "standalone" "role" "master" "modules"$`)
	}
	for _, protocol := range []string{"1", "4"} {
		a.Expect("(error) NOPROTO unsupported protocol version", "HELLO", protocol)
	}
}

// Sidekiq and BullMQ check these fields at start; redis_exporter and New Relic poll them.
func checkInfo(t *testing.T, a, _ *client.Client) {
	a.Do("SET", "k", "v")
	for _, line := range []string{
		`redis_version:\d+\.\d+\.\d+`, `redis_mode:standalone`, `maxmemory_policy:noeviction`, `role:master`, `loading:0`,
		`uptime_in_days:0`, `connected_clients:\d+`, `used_memory_human:[\d.]+[BKM]`, `used_memory_peak_human:[\d.]+[BKM]`,
		`rdb_last_bgsave_status:ok`, `used_cpu_sys:\d+\.\d{6}`, `db0:keys=1,expires=0,avg_ttl=0,subexpiry=0`,
	} {
		match(t, a.Do("INFO").Text, "\r\n"+line+"\r\n")
	}
	match(t, a.Do("INFO", "commandstats").Text, `\ncmdstat_set:calls=1,usec=\d+,usec_per_call=\d+\.\d\d,rejected_calls=0,failed_calls=0`)
	match(t, a.Do("INFO", "latencystats").Text, `\nlatency_percentiles_usec_set:p50=\d+\.\d{3},p99=\d+\.\d{3},p99\.9=\d+\.\d{3}\r`)
	match(t, a.Do("LATENCY", "HISTOGRAM", "set").String(), `^\W*set\W+calls\W+integer\) 1\W+histogram_usec\W+integer\) \d+\W+integer\) 1\W*$`)
}

// The count of keys with a deadline stays true however a deadline goes.
func checkDeadlineCount(t *testing.T, a, _ *client.Client) {
	for line, keys := range map[string]int{
		"DEL a": 1, "UNLINK a": 1, "GETDEL a": 1, "EXPIRE a -1": 1, "RENAME a b": 1, "MOVE a 1": 1, "SUNIONSTORE a none": 1,
		"PERSIST a": 2, "SET a 2": 2, "GETSET a 2": 2, "MSET a 2": 2, "GETEX a PERSIST": 2,
	} {
		a.Do("FLUSHALL")
		a.Do("SET", "a", "1", "EX", "100")
		a.Do("SET", "b", "1", "EX", "100")
		a.Do(strings.Fields(line)...)
		match(t, line+": "+a.Do("INFO", "keyspace").Text, "# Keyspace\r\ndb0:keys="+strconv.Itoa(keys)+",expires=1,")
		a.Expect("OK", "SAVE")
	}
}

// RedisInsight and others parse a cursor as a number; in JavaScript it must fit 53 bits.
func checkCursors(t *testing.T, a, _ *client.Client) {
	const count = 1000
	for i := range count {
		name := "k" + strconv.Itoa(i)
		if _, err := a.Conn.Pipeline([][]string{{"SET", name, "v"}, {"SADD", "s", name}, {"HSET", "h", name, name}, {"ZADD", "z", "1", name}}); err != nil {
			t.Fatal(err)
		}
	}
	for _, scan := range []string{"SCAN", "SSCAN s", "HSCAN h", "ZSCAN z"} {
		seen := map[string]bool{}
		for cursor, more := "0", true; more; more = cursor != "0" {
			reply := a.Do(append(strings.Fields(scan), cursor, "COUNT", "10")...)
			cursor = reply.Elems[0].Text
			if _, err := strconv.ParseUint(cursor, 10, 53); err != nil {
				t.Fatalf("%s: %v", scan, err)
			}
			for _, name := range client.Strings(reply.Elems[1]) {
				if name[0] == 'k' {
					seen[name] = true
				}
			}
		}
		if len(seen) != count {
			t.Errorf("%s gave %d of %d names", scan, len(seen), count)
		}
	}
}

// Bull and n8n write several commands at once, and wait for the replies before one that blocks.
func checkPipelinedBlocking(t *testing.T, a, b *client.Client) {
	for blocking, fill := range map[string]string{
		"BRPOPLPUSH q active 0": "LPUSH q", "BLMOVE q active LEFT LEFT 0": "LPUSH q", "BLPOP q 0": "LPUSH q",
		"BLMPOP 0 1 q LEFT": "LPUSH q", "BZPOPMIN q 0": "ZADD q 1", "BZMPOP 0 1 q MIN": "ZADD q 1",
	} {
		if err := b.Conn.Write([]byte("ECHO first\r\n" + blocking + "\r\n" + blocking + "\r\n")); err != nil {
			t.Fatal(err)
		}
		match(t, b.Read().Text, "^first$")
		for _, job := range []string{"j1", "j2"} {
			a.Expect("(integer) 1", append(strings.Fields(fill), job)...)
			match(t, b.Read().String(), `"`+job+`"`)
		}
	}
}
