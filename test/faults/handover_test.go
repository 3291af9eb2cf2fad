//go:build linux && interop

package faults

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

// counter is a client that raises a key of its own at full speed, and follows MOVED.
type counter struct {
	key string
	// home is a node that stays.
	home  string
	acked atomic.Int64
}

func (c *counter) run(ctx context.Context) error {
	for addr := c.home; ctx.Err() == nil; {
		conn, err := client.Dial(addr)
		if err != nil {
			return err
		}
		addr, err = c.countAt(ctx, conn)
		if conn.Close(); err != nil {
			return fmt.Errorf("%s, after %d writes: %w", c.key, c.acked.Load(), err)
		}
	}
	return nil
}

func (c *counter) countAt(ctx context.Context, conn *client.Conn) (next string, err error) {
	// A former primary lingers only so long. A client that the machine has starved for longer finds it gone.
	const linger = 300 * time.Millisecond
	for lastStart := time.Now(); ctx.Err() == nil; {
		start := time.Now()
		err := conn.Send("INCR", c.key)
		wasStarved := time.Since(lastStart) >= linger
		lastStart = start
		reply, readErr := conn.Read()
		if err = errors.Join(err, readErr); err != nil && wasStarved {
			return c.home, nil
		} else if err != nil {
			return "", err
		}
		if _, err := fmt.Sscanf(reply.Text, "MOVED %d %s", new(int), &next); err == nil {
			return next, nil
		}
		if want := c.acked.Add(1); reply.Kind != resp.KindInteger || reply.Int != want {
			return "", fmt.Errorf("got %s, want %d", reply, want)
		}
	}
	return "", nil
}

func TestHandOversFailNoWrite(t *testing.T) {
	t.Parallel()
	c := clusters.Form(t, 1, 2, clusters.Options{Command: quoit, Defaults: true, Flags: []string{"--cluster-node-timeout", "20000"}})
	c.AwaitVoters(3)
	first, second := c.Nodes[0], c.Nodes[1]
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	counters := make([]counter, 4)
	for i := range counters {
		counters[i].key, counters[i].home = strconv.Itoa(i), first.Addr
		running.Go(func() {
			if err := counters[i].run(ctx); err != nil {
				t.Error(err)
			}
		})
	}
	awaitWrites := func() {
		for i := range counters {
			goal := counters[i].acked.Load() + 20
			client.Eventually(t, "more writes", func() bool { return counters[i].acked.Load() > goal || t.Failed() })
		}
	}
	awaitWrites()

	second.Expect("OK", "CLUSTER", "FAILOVER")
	client.Eventually(t, "the failover", func() bool { return c.Owner("0") == second })
	awaitWrites()
	c.Settle()

	if err := second.Process.Shutdown(); err != nil {
		t.Fatal(err)
	}
	second.Kill()
	awaitWrites()
	if s := first.Map().Shards[0]; s.Epoch != 3 {
		t.Errorf("after two hand-overs the shard is %+v", *s)
	}
}

func TestSpareReplicaMovesToAPrimaryWithNone(t *testing.T) {
	t.Parallel()
	r := newTrial(t, 1, 2, 3)
	r.AwaitVoters(3)
	m := r.newestMap()
	poor := m.ShardOf(topology.NodeID(r.Nodes[1].ID))
	r.startLoad()
	r.Node(poor.Primary).Kill()
	r.must(client.PollFor(patience, "the shard to have two copies again", func() (bool, error) {
		s := r.newestMap().Shard(poor.ID)
		return len(s.Nodes) == 3 && len(s.InSync) == 2 && s.Primary != poor.Primary, nil
	}))
	r.Node(poor.Primary).Restart()
	r.conclude()
}
