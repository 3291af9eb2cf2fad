package replication

import (
	"strings"
	"testing"
)

// Only Linux has all of 127.0.0.0/8.
func TestReplicaDialsFromItsSourceAddress(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{"127.0.0.2": "127.0.0.2", "::1": "127.0.0.1"} {
		primary := start(t, "")
		start(t, replicaOf(primary.addr)+"--bind-source-addr "+source).await("master_link_status", "up")
		if got := primary.info("slave0"); !strings.HasPrefix(got, "ip="+want+",") {
			t.Errorf("with bind-source-addr %s, the replica is %s", source, got)
		}
	}
}
