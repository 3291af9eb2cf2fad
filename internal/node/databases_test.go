package node_test

import (
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

func TestAClusterRefusesDataInAnotherDatabase(t *testing.T) {
	for _, logged := range []string{"no", "yes"} {
		t.Run("appendonly="+logged, func(t *testing.T) {
			flags := []string{"--bind", "127.0.0.1", "--dir", t.TempDir(), "--appendonly", logged}
			standalone := embedded.Node(t, node.Options{}, flags...)
			c := client.Connect(t, standalone.Addrs()[0].String())
			c.Expect("OK", "SELECT", "1")
			c.Expect("OK", "SET", "k", "v")
			if logged == "no" {
				c.Expect("OK", "SAVE")
			}
			standalone.Close()

			busPort, err := peer.FreePort()
			if err != nil {
				t.Fatal(err)
			}
			cfg := config.New()
			if err := cfg.LoadArgs(append(flags, "--cluster-enabled", "yes", "--cluster-port", busPort), nil); err != nil {
				t.Fatal(err)
			}
			n, err := node.Start(node.Options{Config: cfg, FreePort: true})
			if err == nil {
				n.Close()
			}
			if err == nil || !strings.Contains(err.Error(), "databases") {
				t.Fatalf("got %v", err)
			}
		})
	}
}
