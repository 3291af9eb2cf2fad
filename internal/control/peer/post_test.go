package peer_test

import (
	"testing"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/peer/peertest"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestPostCarries(t *testing.T) {
	a, b := peertest.Start(t), peertest.Start(t)
	got := make(chan string, 1000)
	from, to := peer.NewPost(a.Port, peer.Votes, func(string) {}), peer.NewPost(b.Port, peer.Votes, func(s string) { got <- s })
	defer from.Close()
	defer to.Close()
	client.Eventually(t, "a message", func() bool { from.Send(b.Addr, "x"); return len(got) > 0 })
}
