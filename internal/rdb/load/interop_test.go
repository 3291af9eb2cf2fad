//go:build interop

package load

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/dataset"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// everyForm makes each type in sizes from packed to longer than a batch. It uses only the
// commands of the server that its argument names.
const everyForm = `
for _, n in ipairs{3, 200, 15000} do
	redis.call('SELECT', n % 7)
	for i = 1, n do
		local text = string.sub(redis.sha1hex(i), 1, i % 30) .. i
		redis.call('RPUSH', 'list' .. n, text, i * i)
		redis.call('SADD', 'ints' .. n, i * i - 100)
		redis.call('SADD', 'set' .. n, text)
		redis.call('HSET', 'hash' .. n, text, i)
		redis.call('HSET', 'timed' .. n, text, i)
		redis.call('ZADD', 'zset' .. n, i % 100 / 4, text)
		redis.call('XADD', 'stream' .. n, i .. '-1', 'field' .. i % 2, text)
		if i < 200 and i % 2 == 0 then
			if ARGV[1] ~= 'redis7-server' then redis.call('HPEXPIREAT', 'timed' .. n, 4e12 + i, 'FIELDS', 1, text) end
			redis.call('SET', text, i % 4 == 0 and i ^ 4 or string.rep(text, i), 'PXAT', 4e12 + i)
		end
	end
	redis.call('PEXPIREAT', 'zset' .. n, 4e12)
	redis.call('XGROUP', 'CREATE', 'stream' .. n, 'group', 0)
	redis.call('XREADGROUP', 'GROUP', 'group', 'reader', 'COUNT', 2, 'STREAMS', 'stream' .. n, '>')
	redis.call('XCLAIM', 'stream' .. n, 'group', 'reader', 0, '1-1', '2-1', 'TIME', 1e12)
	redis.call('XDEL', 'stream' .. n, '3-1')
	if ARGV[1] == 'redis-server' then
		redis.call('XNACK', 'stream' .. n, 'group', 'FAIL', 'IDS', 1, '1-1')
		redis.call('XADD', 'stream' .. n, 'IDMP', 'producer', 'token', '*', 'f', 'v')
	end
end
return 1`

const library = "#!lua name=lib\nredis.register_function('f', function() return 1 end)"

func saved(t *testing.T, server *peer.Server, dir string) []byte {
	t.Helper()
	client.Connect(t, server.Addr).Expect("OK", "SAVE")
	dump, err := os.ReadFile(filepath.Join(dir, "dump.rdb"))
	if err != nil {
		t.Fatal(err)
	}
	return dump
}

// restoreAll copies a keyspace to a server.
func restoreAll(t *testing.T, tx *store.Tx, codec rdb.Codec, c *client.Client) {
	t.Helper()
	for db := range tx.Databases() {
		tx.Select(db)
		c.Expect("OK", "SELECT", fmt.Sprint(db))
		var names [][]byte
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			cursor = tx.Scan(cursor, 100, func(name []byte, _ store.Kind) { names = append(names, bytes.Clone(name)) })
		}
		for _, name := range names {
			e := tx.Peek(name)
			form := codec.FormOf(e)
			payload := rdb.SealValue(rdb.AppendValue([]byte{byte(form.Type)}, e, form.Type), form.Version)
			c.Expect("OK", "RESTORE", string(name), fmt.Sprint(e.DeadlineMs()), string(payload), "ABSTTL")
		}
	}
}

func TestDumpsOfPeersOpenWhole(t *testing.T) {
	codec := rdb.Codec{Retention: stream.Retention{Seconds: 100, Tokens: 100}}
	for program, policy := range map[string]string{peer.Redis: "allkeys-lru", peer.Redis7: "allkeys-lfu", peer.Valkey: "noeviction"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			source := peer.StartIn(t, program, dir, "--maxmemory-policy", policy)
			fill := func() {
				c := client.Connect(t, source.Addr)
				c.Expect("(integer) 1", "EVAL", everyForm, "0", program)
				c.Expect(`"lib"`, "FUNCTION", "LOAD", library)
			}
			fill()
			dump := saved(t, source, dir)
			tx, result := mustLoad(t, dump, Options{Codec: codec})
			// The others describe their data differently, so Redis 8.8 is given the same.
			if program != peer.Redis {
				source = peer.StartRedis(t)
				fill()
			}
			copied := client.Connect(t, peer.StartRedis(t).Addr)
			restoreAll(t, tx, codec, copied)
			for _, code := range result.Functions {
				copied.Expect(`"lib"`, "FUNCTION", "LOAD", string(code))
			}
			if err := dataset.Compare(client.Connect(t, source.Addr).Conn, copied.Conn, 0); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestDumpsOfClusterNodes(t *testing.T) {
	for _, program := range []string{peer.Redis, peer.Redis7, peer.Valkey} {
		// Such a node starts from any dump, and saves it without serving a slot.
		dir := t.TempDir()
		path := filepath.Join(dir, "dump.rdb")
		if err := os.WriteFile(path, sealed("REDIS0009", stringKey("a", "1"), stringKey("b", "2")), 0o600); err != nil {
			t.Fatal(err)
		}
		busPort, err := peer.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		node := peer.StartIn(t, program, dir, "--cluster-enabled", "yes", "--cluster-port", busPort)
		tx, result := mustLoad(t, saved(t, node, dir), Options{})
		if expectString(t, tx, "b", "2"); result.Version == 9 {
			t.Errorf("%s did not save", program)
		}
	}
}

func TestRedisOwnModulesAndArraysAreRefusedByName(t *testing.T) {
	server := peer.StartRedis(t)
	c := client.Connect(t, server.Addr)
	for command, want := range map[string]string{
		"VADD k VALUES 2 1 2 e": `key "k": not supported: a value of the module type "vectorset"`,
		"ARSET k 0 x":           `key "k": not supported: a value of the type array`,
	} {
		c.Expect("OK", "FLUSHALL")
		c.Expect("(integer) 1", strings.Fields(command)...)
		if _, _, err := loadFrom(t, bytes.NewReader(saved(t, server, server.Dir)), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", command, err)
		}
	}
}
