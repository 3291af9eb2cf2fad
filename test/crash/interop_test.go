//go:build interop

package crash

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestRedisPassesWhenItSyncsAlways(t *testing.T) {
	crashRepeatedly(t, 1, 20, peer.Tool(t, peer.Redis), "--appendonly", "yes", "--appendfsync", "always")
}

func TestSnapshotsOfRedisBalance(t *testing.T) { checkSnapshotsBalance(t, peer.Tool(t, peer.Redis)) }
