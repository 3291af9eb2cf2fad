//go:build interop

package cluster

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/clusters"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

var record = flag.Bool("record", false, "fill in "+conversationPath+" from Redis")

func TestConversationIsRedis(t *testing.T) {
	t.Parallel()
	redis := clusters.Options{
		Command: []string{peer.Tool(t, peer.Redis)},
		Flags:   []string{"--repl-diskless-sync-delay", "0", "--cluster-ping-interval", "100", "--hz", "100"},
	}
	if *record {
		recordConversation(t, redis)
	}
	checkConversation(t, redis)
}

func recordConversation(t *testing.T, redis clusters.Options) {
	const gossipSettles = 2 * time.Second // there is no reply to poll for yet
	steps := readConversation(t)
	inBothProtocols(t, redis, func(k *talk, version int) {
		k.play(steps, func(s *step, repeats bool, ask func() string) {
			if repeats {
				time.Sleep(gossipSettles)
			}
			s.replies[version] = ask()
		})
	})
	if t.Failed() {
		t.FailNow()
	}
	var text strings.Builder
	for _, s := range steps {
		text.WriteString(s.line + "\n")
		if s.replies[0] != "" {
			text.WriteString(s.replies[0] + "\n")
		}
		if s.replies[1] != s.replies[0] {
			text.WriteString(resp3Prefix + s.replies[1] + "\n")
		}
	}
	if err := os.WriteFile(conversationPath, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}
