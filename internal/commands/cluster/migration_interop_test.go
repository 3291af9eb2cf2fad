//go:build interop

package cluster_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestMigrationIsRediss(t *testing.T) { redisMigration(startMovers(t, peer.Tool(t, peer.Redis))) }

func TestMigrateSlotsIsValkeys(t *testing.T) {
	valkeyMigration(startMovers(t, peer.Tool(t, peer.Valkey)))
}
