package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/clusters"
)

type command func(context.Context, *Operator) error

func at(n *clusters.Node) remote.Endpoint { return remote.Endpoint{Addr: n.Addr} }

func create(replicas int, nodes ...*clusters.Node) command {
	var endpoints []remote.Endpoint
	for _, n := range nodes {
		endpoints = append(endpoints, at(n))
	}
	return func(ctx context.Context, o *Operator) error { return o.Create(ctx, endpoints, replicas) }
}

func add(n, existing *clusters.Node, replicaOf string) command {
	return func(ctx context.Context, o *Operator) error { return o.Add(ctx, at(n), at(existing), replicaOf) }
}

func remove(via *clusters.Node, node string, losesData bool) command {
	return func(ctx context.Context, o *Operator) error { return o.Remove(ctx, at(via), node, losesData) }
}

func rebalance(n *clusters.Node, weights ...string) command {
	return func(ctx context.Context, o *Operator) error { return o.Rebalance(ctx, at(n), weights) }
}

func failover(n *clusters.Node, mode Mode) command {
	return func(ctx context.Context, o *Operator) error { return o.Failover(ctx, at(n), n.Addr, mode) }
}

func recoverAt(n *clusters.Node) command {
	return func(ctx context.Context, o *Operator) error { return o.Recover(ctx, at(n)) }
}

// screen is a command's output. It interrupts the command when a step is done, if it can.
type screen struct {
	bytes.Buffer
	interrupt func()
}

func (s *screen) Write(text []byte) (int, error) {
	if s.interrupt != nil && bytes.Contains(text, []byte("] Done: ")) {
		s.interrupt()
	}
	return s.Buffer.Write(text)
}

func (c command) with(t *testing.T, o *Operator, interrupts bool) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), client.Timeout)
	defer cancel()
	out := &screen{}
	if o.Out = out; interrupts {
		out.interrupt = cancel
	}
	err := c(ctx, o)
	return out.String(), err
}

func expectText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Fatalf("want %q in:\n%s", want, got)
		}
	}
}

func (c command) succeeds(t *testing.T, wants ...string) {
	t.Helper()
	out, err := c.with(t, &Operator{Yes: true}, false)
	if err != nil {
		t.Fatalf("%v, after:\n%s", err, out)
	}
	expectText(t, out, wants...)
}

func (c command) fails(t *testing.T, wants ...string) {
	t.Helper()
	out, err := c.with(t, &Operator{Yes: true}, false)
	if err == nil {
		t.Fatalf("no error, after:\n%s", out)
	}
	expectText(t, out+err.Error(), wants...)
}

// stumbles interrupts a command after each of its steps, and runs it again until it ends.
// It returns all that was printed.
func (c command) stumbles(t *testing.T) (all string) {
	t.Helper()
	for range 20 {
		out, err := c.with(t, &Operator{Yes: true}, true)
		if all += out; err == nil {
			return all
		} else if !errors.Is(err, errInterrupted) {
			t.Fatalf("%v, after:\n%s", err, all)
		}
	}
	t.Fatalf("it never ends:\n%s", all)
	return ""
}

func statusOf(t *testing.T, n *clusters.Node) (status Status) {
	t.Helper()
	out, err := command(func(ctx context.Context, o *Operator) error { return o.Status(ctx, at(n), true) }).with(t, &Operator{}, false)
	if json.Unmarshal([]byte(out), &status) != nil || status.Healthy != (err == nil) {
		t.Fatalf("%v, after:\n%s", err, out)
	}
	return status
}

// expectShards checks each shard's number of slots and of nodes, as "5461x2".
func expectShards(t *testing.T, n *clusters.Node, want string) {
	t.Helper()
	var got []string
	for _, s := range statusOf(t, n).Shards {
		got = append(got, fmt.Sprintf("%dx%d", s.SlotCount, len(s.Nodes)))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("the shards are %v, want %s", got, want)
	}
}

// eachKey visits some keys of all shards, with their owners.
func eachKey(c *clusters.Cluster, visit func(owner *clusters.Node, key string)) {
	m := c.Running()[0].Map()
	for i := range 40 {
		key := strconv.Itoa(i)
		visit(c.Node(m.Owner(slot.Of([]byte(key))).Primary), key)
	}
}

func fill(c *clusters.Cluster) {
	eachKey(c, func(owner *clusters.Node, key string) { owner.Expect("OK", "SET", key, "v") })
}

func expectFilled(c *clusters.Cluster) {
	eachKey(c, func(owner *clusters.Node, key string) { owner.Expect(`"v"`, "GET", key) })
}
