//go:build interop

package node_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestRedisHasTheSameExchanges(t *testing.T) {
	redis := peer.StartRedis(t)
	checkExchanges(t, "tcp", redis.Addr, openExchanges())
	client.Connect(t, redis.Addr).Expect("OK", "CONFIG", "SET", "requirepass", password)
	checkExchanges(t, "tcp", redis.Addr, guardedExchanges())
}
