//go:build interop

package reports

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// TestWireOnRedis shows that the expectations are Redis's.
func TestWireOnRedis(t *testing.T) {
	checkWire(t, func(t *testing.T) string { return peer.StartRedis(t).Addr })
}
