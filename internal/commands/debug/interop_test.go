//go:build interop

package debug_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestSubcommandsOnRedis(t *testing.T) {
	checkSubcommands(t, peer.StartRedis(t, "--enable-debug-command", "local").Addr)
}

func TestDigestsOnRedis(t *testing.T) {
	checkDigests(t, peer.StartRedis(t, "--enable-debug-command", "local").Addr)
}
