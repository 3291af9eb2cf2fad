package crash

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

const (
	// Each account has a string, a field of one large hash, a member of one large
	// sorted set, and a coin that is in one of two large lists.
	accounts = 5000

	openAccounts = `
for i = 1, ARGV[1] do
  redis.call('SET', 'account:' .. i, 0)
  redis.call('HSET', 'hash', i, 0)
  redis.call('ZADD', 'zset', 0, i)
  redis.call('RPUSH', 'purse:' .. i % 2, i)
end`

	// audit returns the sum of the balances, the number of balances, the number of
	// coins, and the number of transfers.
	audit = `
local sum, count = 0, 0
local function add(balance) sum, count = sum + balance, count + 1 end
for _, key in ipairs(redis.call('KEYS', 'account:*')) do add(redis.call('GET', key)) end
for _, balance in ipairs(redis.call('HVALS', 'hash')) do add(balance) end
local scores = redis.call('ZRANGE', 'zset', 0, -1, 'WITHSCORES')
for i = 2, #scores, 2 do add(scores[i]) end
return {sum, count / 3, redis.call('LLEN', 'purse:0') + redis.call('LLEN', 'purse:1'), redis.call('GET', 'transfers')}`
)

func transfer(r *rand.Rand) [][]string {
	pay := func(amount int) []string {
		account, sum := fmt.Sprint(1+r.IntN(accounts)), fmt.Sprint(amount)
		return [][]string{{"INCRBY", "account:" + account, sum}, {"HINCRBY", "hash", account, sum}, {"ZINCRBY", "zset", sum, account}}[r.IntN(3)]
	}
	amount, purse := 1+r.IntN(1000), r.IntN(2)
	commands := [][]string{
		pay(-amount), pay(amount), {"INCR", "transfers"},
		{"LMOVE", fmt.Sprint("purse:", purse), fmt.Sprint("purse:", 1-purse), "LEFT", "RIGHT"},
	}
	if r.IntN(2) == 0 {
		return inScript(commands)
	}
	return inMulti(commands)
}

// keepTransferring runs clients until the test ends.
func keepTransferring(t *testing.T, addr string) {
	const clients, depth = 3, 8
	var running sync.WaitGroup
	for i := range uint64(clients) {
		conn, r := client.Connect(t, addr).Conn, rand.New(rand.NewPCG(1, i))
		running.Go(func() {
			for t.Context().Err() == nil {
				var commands [][]string
				for range depth {
					commands = append(commands, transfer(r)...)
				}
				if _, err := exchange(conn, commands); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	t.Cleanup(running.Wait)
}

func checkSnapshotsBalance(t *testing.T, command ...string) {
	const snapshots = 12
	server, err := peer.Launch(command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	c := client.Connect(t, server.Addr)
	c.Expect("(nil)", "EVAL", openAccounts, "0", fmt.Sprint(accounts))
	keepTransferring(t, server.Addr)
	last := "(nil)"
	for range snapshots {
		client.Eventually(t, "more transfers", func() bool { return c.Do("GET", "transfers").String() != last })
		c.Expect("Background saving started", "BGSAVE")
		if err := c.Conn.AwaitFiles(); err != nil {
			t.Fatal(err)
		}
		totals := auditDump(t, filepath.Join(server.Dir, "dump.rdb"), command)
		if totals[0].Int != 0 || totals[1].Int != accounts || totals[2].Int != accounts {
			t.Fatalf("a dump does not balance: %s", totals)
		}
		if totals[3].String() == last {
			t.Fatalf("the dump is the last one again, of %s transfers", last)
		}
		last = totals[3].String()
	}
}

func auditDump(t *testing.T, path string, command []string) []resp.Value {
	t.Helper()
	dir := t.TempDir()
	if err := os.Rename(path, filepath.Join(dir, "dump.rdb")); err != nil {
		t.Fatal(err)
	}
	auditor, err := peer.LaunchIn(dir, command, peer.NoPersistence()...)
	if err != nil {
		t.Fatal(err)
	}
	defer auditor.Stop()
	totals := client.Connect(t, auditor.Addr).Do("EVAL", audit, "0")
	if len(totals.Elems) != 4 {
		t.Fatalf("the audit gives %s", totals)
	}
	return totals.Elems
}
