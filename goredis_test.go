package quoit_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/quoitdb/quoit"
)

func TestGoRedis(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("resp", protocol), func(t *testing.T) {
			server := start(t, quoit.Options{Settings: map[string]string{"requirepass": "secret"}})
			connect := func(password string) *redis.Client {
				db := redis.NewClient(&redis.Options{
					Addr: server.Addr(), Protocol: protocol, Password: password, DB: 3, ClientName: "app", ReadTimeout: -1,
				})
				t.Cleanup(func() { _ = db.Close() })
				return db
			}
			for password, want := range map[string]string{"": "NOAUTH", "wrong": "WRONGPASS"} {
				if err := connect(password).Ping(t.Context()).Err(); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("password %q: got %v, want %s", password, err, want)
				}
			}
			db := connect("secret")
			if info, err := db.ClientInfo(t.Context()).Result(); err != nil || info.Resp != protocol || info.DB != 3 || info.Name != "app" {
				t.Errorf("CLIENT INFO: %+v, %v", info, err)
			}
			if commands, err := db.Command(t.Context()).Result(); err != nil || commands["get"].Arity != 2 {
				t.Errorf("COMMAND: %v", err)
			}
			checkPipeline(t, db, db.Pipeline())
			checkPipeline(t, db, db.TxPipeline())
			checkWatch(t, db)
		})
	}
}

func checkPipeline(t *testing.T, db *redis.Client, p redis.Pipeliner) {
	ctx := t.Context()
	db.FlushDB(ctx)
	p.HSet(ctx, "hash", "f", "v")
	p.SAdd(ctx, "set", "a")
	p.RPush(ctx, "list", "a", "b")
	p.ZAdd(ctx, "zset", redis.Z{Score: 1.5, Member: "a"})
	hash, set, list, zset := p.HGetAll(ctx, "hash"), p.SMembers(ctx, "set"), p.LRange(ctx, "list", 0, -1), p.ZRangeWithScores(ctx, "zset", 0, -1)
	if _, err := p.Exec(ctx); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(hash.Val(), set.Val(), list.Val(), zset.Val()); got != "map[f:v] [a] [a b] [{1.5 a}]" {
		t.Errorf("got %s", got)
	}
}

// checkWatch has clients race to increment a counter by reading and writing it.
func checkWatch(t *testing.T, db *redis.Client) {
	const clients, increments = 4, 50
	ctx := t.Context()
	increment := func(tx *redis.Tx) error {
		n, err := tx.Get(ctx, "n").Int()
		if err == nil {
			_, err = tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "n", n+1, 0).Err() })
		}
		return err
	}
	db.Set(ctx, "n", 0, 0)
	var group sync.WaitGroup
	for range clients {
		group.Go(func() {
			for done := 0; done < increments; {
				if err := db.Watch(ctx, increment, "n"); err == nil {
					done++
				} else if !errors.Is(err, redis.TxFailedErr) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	if n, err := db.Get(ctx, "n").Int(); n != clients*increments {
		t.Errorf("counted to %d, %v", n, err)
	}
}
