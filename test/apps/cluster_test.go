//go:build interop

package apps

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// Each cluster client has a program that takes addresses, between commas, and a task.
// "tour" prints a fact for each feature.
// "write" sets keys in turn, repeats each until it is acknowledged, and then prints its number.
// "write-tuned" does so with the settings that shorten an outage.
type program func(ctx context.Context, stdout, stderr io.Writer) error

const writePause = 10 * time.Millisecond

func writtenKey(name string, i int) string { return name + ":written:" + strconv.Itoa(i) }

func clusterClients() map[string]func(t testing.TB, seeds, task string) program {
	external := func(variable, folder, interpreter, script string) func(testing.TB, string, string) program {
		return func(t testing.TB, seeds, task string) program {
			var env []string
			if variable != "" {
				require(t, folder, "test", "-d", besidePeers(t, folder))
				env = append(env, variable+"="+besidePeers(t, folder))
			}
			return func(ctx context.Context, stdout, stderr io.Writer) error {
				cmd := commandUntil(ctx, interpreter, "testdata/cluster/"+script, seeds, task)
				cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, env...), stdout, stderr
				return cmd.Run()
			}
		}
	}
	return map[string]func(testing.TB, string, string) program{
		"go-redis": goRedis,
		"ioredis":  external("NODE_PATH", "bullmq/node_modules", "node", "ioredis.js"),
		"redis-py": external("PYTHONPATH", "redis-py", "/usr/bin/python3", "redispy.py"),
		"phpredis": external("", "", "php", "phpredis.php"),
	}
}

// run is a program that has been started. Its stdout, stderr and err may be read once it has ended.
type run struct {
	name, task     string
	stdout, stderr bytes.Buffer
	err            error
	cancel         context.CancelFunc
	ended          chan struct{}

	mu sync.Mutex
	// linesAt has when each line was printed.
	linesAt []time.Time
}

func (r *run) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.linesAt = append(r.linesAt, slices.Repeat([]time.Time{time.Now()}, bytes.Count(p, []byte("\n")))...)
	return r.stdout.Write(p)
}

func (r *run) lines() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.linesAt)
}

func (r *run) stop() {
	r.cancel()
	<-r.ended
}

// startClients gives every client a task, and the first primaries to begin with. One would not do,
// since phpredis asks only those for a new slot map.
func startClients(t testing.TB, c *clusters.Cluster, task string) (runs []*run) {
	clients, seeds := clusterClients(), c.Nodes[0].Addr+","+c.Nodes[1].Addr+","+c.Nodes[2].Addr
	for _, name := range slices.Sorted(maps.Keys(clients)) {
		work := clients[name](t, seeds, task)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		r := &run{name: name, task: task, cancel: cancel, ended: make(chan struct{})}
		go func() {
			defer close(r.ended)
			r.err = work(ctx, r, &r.stderr)
		}()
		t.Cleanup(func() {
			if r.stop(); t.Failed() {
				t.Logf("%s %s: %v\n%.2000s", name, task, r.err, &r.stderr)
			}
		})
		runs = append(runs, r)
	}
	return runs
}

// awaitWrites returns when each writer has had a key in some slots acknowledged, that it
// had not begun on before.
func awaitWrites(t testing.TB, writers []*run, slots slot.Set) {
	t.Helper()
	goals := map[*run]int{}
	for _, w := range writers {
		// Its last lines may still be on their way.
		for goals[w] = w.lines() + 10; !slots.Has(slot.Of([]byte(writtenKey(w.name, goals[w])))); {
			goals[w]++
		}
	}
	for _, w := range writers {
		for w.lines() <= goals[w] {
			select {
			case <-w.ended: // at the latest when its patience does
				t.Fatalf("%s has ended after %d writes", w.name, w.lines())
			case <-time.After(writePause):
			}
		}
	}
}

// expectWrites stops the writers, and demands all that they were told is written.
func expectWrites(t testing.TB, c *clusters.Cluster, writers []*run) {
	t.Helper()
	c.Settle()
	m, conns := c.Running()[0].Map(), map[topology.NodeID]*client.Client{}
	for _, s := range m.Shards {
		conns[s.Primary] = c.Node(s.Primary).Connect()
	}
	for _, w := range writers {
		w.stop()
		for i, line := range strings.Fields(w.stdout.String()) {
			key := writtenKey(w.name, i)
			if got := conns[m.Owner(slot.Of([]byte(key))).Primary].Do("GET", key); got.Text != line {
				t.Fatalf("%s was acknowledged as %s, and is %s", key, line, got)
			}
		}
	}
}

func buildQuoit(t testing.TB) []string {
	quoit, err := peer.BuildQuoit(t.TempDir(), "-pgo=off")
	if err != nil {
		t.Fatal(err)
	}
	return quoit
}

// killPrimary kills that of the first slot, and returns when every writer has written to its successor.
func killPrimary(t testing.TB, c *clusters.Cluster, writers []*run) {
	t.Helper()
	c.Settle()
	s := c.Nodes[0].Map().Owner(0)
	c.Node(s.Primary).Kill()
	awaitWrites(t, writers, s.Slots)
}

func tour(t *testing.T, c *clusters.Cluster) {
	source, target, open := c.Owner("open"), c.Nodes[0], strconv.Itoa(int(slot.Of([]byte("open"))))
	if source == target {
		target = c.Nodes[1]
	}
	target.Expect("OK", "CLUSTER", "SETSLOT", open, "IMPORTING", source.ID)
	source.Expect("OK", "CLUSTER", "SETSLOT", open, "MIGRATING", target.ID)
	runs := startClients(t, c, "tour")
	for _, r := range runs {
		want := map[string]string{
			"keys": "100", "pipeline": "true", "multi": "1 2", "script": "3", "ask": "followed", "publish": "everywhere", "spublish": "sharded",
		}
		switch r.name {
		case "ioredis": // which does not tell where it subscribes, and so publishes on each primary
			want["publish"] = "everywhere everywhere everywhere"
		case "phpredis":
			delete(want, "pipeline")
			delete(want, "spublish")
		}
		<-r.ended
		if expectFacts(t, r.stdout.String(), want); r.err != nil || t.Failed() {
			t.Fatalf("the tour of %s has failed", r.name)
		}
	}
	target.Expect("(integer) "+strconv.Itoa(len(runs)), "CLUSTER", "COUNTKEYSINSLOT", open)
	target.Expect("OK", "CLUSTER", "SETSLOT", open, "NODE", target.ID)
}

func TestClusterClients(t *testing.T) {
	t.Parallel()
	// The timeout is long enough that a busy machine causes no failover of its own.
	c := clusters.Form(t, 3, 1, clusters.Options{Command: buildQuoit(t), Flags: []string{"--cluster-node-timeout", "4000"}})
	tour(t, c)

	writers := startClients(t, c, "write-tuned")
	moved := slot.NewSet(slot.Range{First: 14000, Last: slot.Count - 1})
	awaitWrites(t, writers, moved)
	if reply := c.Nodes[0].Do("CLUSTER", "MIGRATION", "IMPORT", "14000", "16383"); len(reply.Text) != len(c.Nodes[0].ID) {
		t.Fatalf("the move is refused: %s", reply)
	}
	client.Eventually(t, "the slots to move", func() bool { return len(moved.Without(c.Nodes[0].Map().Owner(0).Slots)) == 0 })
	awaitWrites(t, writers, moved)

	killPrimary(t, c, writers)
	expectWrites(t, c, writers)
}

// BenchmarkOutage kills a primary, in a new cluster on default
// settings each time. It reports each client's longest wait between two acknowledged writes.
func BenchmarkOutage(b *testing.B) {
	quoit, outages := buildQuoit(b), map[string][]time.Duration{}
	for b.Loop() {
		c := clusters.Form(b, 3, 1, clusters.Options{Command: quoit, Defaults: true})
		writers := slices.Concat(startClients(b, c, "write"), startClients(b, c, "write-tuned"))
		awaitWrites(b, writers, slot.Every())
		killedAt := time.Now()
		killPrimary(b, c, writers)
		expectWrites(b, c, writers)
		for _, w := range writers {
			var longest time.Duration
			for i, at := range w.linesAt[1:] {
				if at.After(killedAt) {
					longest = max(longest, at.Sub(w.linesAt[i]))
				}
			}
			name := w.name + strings.TrimPrefix(w.task, "write")
			outages[name] = append(outages[name], longest.Round(10*time.Millisecond))
		}
		for _, n := range c.Nodes {
			n.Kill()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(outages)) {
		slices.Sort(outages[name])
		b.Log(name, outages[name])
		b.ReportMetric(outages[name][len(outages[name])/2].Seconds(), name+"-s")
	}
}
