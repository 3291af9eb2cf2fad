//go:build linux && interop

package faults

import (
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
	"github.com/quoitdb/quoit/internal/testkit/peer"
	"github.com/quoitdb/quoit/internal/testkit/relay"
	"github.com/quoitdb/quoit/test/faults/workload"
)

// patience is long because a replica that has often been dropped is kept out for half a minute.
const patience = 90 * time.Second

var quoit []string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "quoit-faults-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if quoit, err = peer.BuildQuoit(dir); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// trial is a cluster under a workload.
type trial struct {
	*clusters.Cluster
	t       *testing.T
	random  *rand.Rand
	network *relay.Network
	load    *workload.Workload
}

func newTrial(t *testing.T, seed uint64, primaries, replicas int, flags ...string) *trial {
	r := &trial{t: t, random: rand.New(rand.NewPCG(seed, 0)), network: relay.New(t)}
	r.Cluster = clusters.Form(t, primaries, 0, clusters.Options{Command: quoit, Defaults: true, Network: r.network, Patience: patience, Flags: flags})
	for i := range replicas {
		r.AddReplica(r.Nodes[i%primaries])
	}
	r.Settle()
	return r
}

func (r *trial) startLoad() {
	options := workload.Options{Seed: r.random.Uint64N(1e6), Patience: patience}
	for _, n := range r.Nodes {
		options.Servers = append(options.Servers, n.Addr)
	}
	r.load = workload.Start(options)
	r.t.Cleanup(r.load.Stop)
	r.must(r.load.AwaitWrites())
}

func (r *trial) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// note stamps a line with the time, as the nodes' logs and the history are.
func (r *trial) note(format string, args ...any) {
	r.t.Helper()
	r.t.Logf("%s %s", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (r *trial) awaitHealing() {
	r.t.Helper()
	r.Settle()
	r.must(r.load.AwaitWrites())
}

func (r *trial) conclude() {
	r.t.Helper()
	r.awaitHealing()
	r.must(r.load.Finish())
	r.compareCopies()
	r.note("judging")
	r.must(r.load.Check())
}

// TestFaults deals its faults from a shuffled deck, so that a long run has them all equally often.
// The seed fixes the choices, but not the timing that they meet.
func TestFaults(t *testing.T) {
	t.Parallel()
	seed, count := testkit.Setting(t, "QUOIT_SEED", 1), int(testkit.Setting(t, "QUOIT_FAULTS", sampledFaults))
	r := newTrial(t, seed, 3, 5)
	r.startLoad()
	dealer := rand.New(rand.NewPCG(seed, 1))
	var deck []fault
	for i := range count {
		if len(deck) == 0 {
			deck = faults()
			deck = deck[:min(count, len(deck))]
			dealer.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		r.note("fault %d: %s", i+1, deck[0].name)
		deck[0].inflict(r)
		// The other faults strike while the cluster is still recovering.
		if deck = deck[1:]; dealer.IntN(3) > 0 {
			r.awaitHealing()
		}
	}
	r.conclude()
	var epochs uint64
	for _, s := range r.Nodes[0].Map().Shards {
		epochs += s.Epoch - 1
	}
	r.note("seed %d, %d faults, %d promotions: %+v", seed, count, epochs, r.load.Tally())
}

// With asynchronous replicas, a primary that is cut off acknowledges writes until its lease ends.
func TestTheCheckCatchesAsynchronousReplicas(t *testing.T) {
	t.Parallel()
	r := newTrial(t, 1, 1, 2, "--replica-acks", "none")
	r.AwaitVoters(3)
	const attempts = 20
	for range attempts {
		r.Settle()
		r.startLoad()
		r.strike(r.primary(), (*trial).isolate, untilReplaced)
		r.must(r.load.Finish())
		if err := r.load.Check(); err != nil {
			if !errors.Is(err, workload.ErrNotLinearizable) {
				t.Fatal(err)
			}
			return
		}
	}
	t.Fatalf("%d failovers have lost nothing that the check could find", attempts)
}

// compareCopies demands that each replica comes to hold what its primary does.
func (r *trial) compareCopies() {
	var difference string
	err := client.PollFor(patience, "the copies to be the same", func() (bool, error) {
		for _, s := range r.Nodes[0].Map().Shards {
			if difference = r.differenceIn(s); difference != "" {
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		r.t.Fatalf("%v: %s", err, difference)
	}
}

func (r *trial) differenceIn(s *topology.Shard) string {
	want, err := contents(r.Node(s.Primary))
	if err != nil {
		return err.Error()
	}
	for _, id := range s.Nodes {
		got, err := contents(r.Node(id))
		if err != nil {
			return err.Error()
		}
		for _, key := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
			if got[key] != want[key] {
				return fmt.Sprintf("%s has %q in %s, and its primary %q", r.Node(id).Addr, got[key], key, want[key])
			}
		}
	}
	return ""
}

// contents fails if a node has a key that its shard does not serve.
func contents(n *clusters.Node) (map[string]string, error) {
	conn, err := n.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	keys, err := conn.Call(resp.KindArray, "KEYS", "*")
	if err == nil {
		_, err = conn.Call(resp.KindStatus, "READONLY")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.Addr, err)
	}
	values := map[string]string{}
	for _, key := range client.Strings(keys) {
		value, err := conn.Call(resp.KindBulk, "GET", key)
		if err != nil {
			return nil, fmt.Errorf("%s: GET %s: %w", n.Addr, key, err)
		}
		values[key] = value.Text
	}
	return values, nil
}
