package quoit_test

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/quoitdb/quoit"
)

func Example() {
	server, err := quoit.Start(quoit.Options{FrozenAt: time.Now()})
	if err != nil {
		panic(err)
	}
	defer server.Close()

	ctx := context.Background()
	db := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer db.Close()

	db.Set(ctx, "session", "ada", time.Hour)
	server.Advance(45 * time.Minute)
	fmt.Println(db.Get(ctx, "session").Val(), db.TTL(ctx, "session").Val())

	server.Advance(time.Hour)
	fmt.Println(db.Get(ctx, "session").Err())
	// Output:
	// ada 15m0s
	// redis: nil
}
