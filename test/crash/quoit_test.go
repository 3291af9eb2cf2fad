//go:build !interop

package crash

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// quoit is the command under test, which TestMain builds.
var quoit []string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "quoit")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if quoit, err = peer.BuildQuoit(dir, "-pgo=off"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestKillsLoseNothing(t *testing.T) {
	crashRepeatedly(t, testkit.Setting(t, "QUOIT_SEED", 1), testkit.Setting(t, "QUOIT_KILLS", 200), quoit...)
}

// Without a sync, a reply still waits for its write.
func TestKillsLoseNothingWithEverysec(t *testing.T) {
	crashRepeatedly(t, testkit.Setting(t, "QUOIT_SEED", 1), 20, slices.Concat(quoit, []string{"--appendfsync", "everysec"})...)
}

func TestSnapshotsBalance(t *testing.T) { checkSnapshotsBalance(t, quoit...) }

// Each case does to a site what a faulty server would, and must be caught.
func TestFaultsAreCaught(t *testing.T) {
	step := func(s *site, c *client.Client) {
		if err := s.actors[0](s.random, c.Conn); err != nil {
			s.t.Fatal(err)
		}
	}
	for want, fault := range map[string]struct {
		settings []string
		commit   func(*site, *client.Client)
	}{
		"an acknowledged write is lost": {peer.NoPersistence(), step},
		"a write that was read is lost": {peer.NoPersistence(), func(s *site, c *client.Client) {
			c.Expect("(integer) 1", s.tallies[0].nextStep()[1]...)
			client.Eventually(s.t, "a read", func() bool { return s.read(s.random, c.Conn) == nil && s.tallies[0].seen.Load() == 1 })
		}},
		"a write is repeated":      {nil, func(s *site, c *client.Client) { c.Expect("(integer) 1", "INCR", s.tallies[0].key) }},
		"a transaction is partial": {nil, func(s *site, c *client.Client) { c.Expect("(integer) 1", s.groups[0][0].nextStep()[1]...) }},
		"a deadline is lost":       {nil, func(_ *site, c *client.Client) { c.Expect("OK", "SET", "fleeting:0", "v") }},
	} {
		t.Run(want, func(t *testing.T) {
			s := newSite(t, rand.New(rand.NewPCG(1, 1)), slices.Concat(quoit, fault.settings)...)
			fault.commit(s, client.Connect(t, s.server.Addr))
			if err := s.restart(); err == nil || !strings.HasPrefix(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
