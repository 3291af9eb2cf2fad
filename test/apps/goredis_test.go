//go:build interop

package apps

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

func TestMain(m *testing.M) {
	logging.Disable() // or go-redis prints each failure to dial
	m.Run()
}

// goRedis is the program that the other cluster clients have in testdata/cluster.
func goRedis(_ testing.TB, seeds, task string) program {
	options := &redis.ClusterOptions{Addrs: strings.Split(seeds, ",")}
	if task == "write-tuned" {
		options.ClusterStateReloadInterval, options.DialerRetries = 200*time.Millisecond, 1
	}
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		cluster := redis.NewClusterClient(options)
		defer cluster.Close()
		if task == "tour" {
			return tourGoRedis(ctx, cluster, stdout)
		}
		for i := 0; ctx.Err() == nil; time.Sleep(writePause) {
			if err := cluster.Set(ctx, writtenKey("go-redis", i), i, 0).Err(); err != nil {
				fmt.Fprintln(stderr, err)
				continue
			}
			fmt.Fprintln(stdout, i)
			i++
		}
		return ctx.Err()
	}
}

func tourGoRedis(ctx context.Context, cluster *redis.ClusterClient, out io.Writer) error {
	const name, a, b, open = "go-redis", "{go-redis}a", "{go-redis}b", "{open}go-redis"
	found, pipeline, gets := 0, cluster.Pipeline(), map[string]*redis.StringCmd{}
	for i := range 100 {
		key := name + ":" + strconv.Itoa(i)
		if cluster.Set(ctx, key, key, 0); cluster.Get(ctx, key).Val() == key {
			found++
		}
		gets[key] = pipeline.Get(ctx, key)
	}
	fmt.Fprintln(out, "keys", found)
	_, err := pipeline.Exec(ctx)
	same := err == nil
	for key, get := range gets {
		same = same && get.Val() == key
	}
	fmt.Fprintln(out, "pipeline", same)

	multi := cluster.TxPipeline()
	first, second := multi.Incr(ctx, a), multi.IncrBy(ctx, b, 2)
	if _, err := multi.Exec(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "multi", first.Val(), second.Val())
	script := redis.NewScript("return redis.call('incrby', KEYS[1], redis.call('get', KEYS[2]))")
	fmt.Fprintln(out, "script", script.Run(ctx, cluster, []string{a, b}).Val())
	cluster.Set(ctx, open, "followed", 0)
	fmt.Fprintln(out, "ask", cluster.Get(ctx, open).Val())

	other, err := cluster.MasterForKey(ctx, "key") // not the channel's, where the subscriber is
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "publish", hear(ctx, cluster.Subscribe(ctx, name), func() { other.Publish(ctx, name, "everywhere") }))
	fmt.Fprintln(out, "spublish", hear(ctx, cluster.SSubscribe(ctx, name), func() { cluster.SPublish(ctx, name, "sharded") }))
	return nil
}

// hear publishes once a subscription holds, and returns the message or the error.
func hear(ctx context.Context, subscriber *redis.PubSub, publish func()) string {
	defer subscriber.Close()
	if _, err := subscriber.Receive(ctx); err != nil {
		return err.Error()
	}
	publish()
	message, err := subscriber.ReceiveMessage(ctx)
	if err != nil {
		return err.Error()
	}
	return message.Payload
}
