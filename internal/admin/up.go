package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/progress"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/supervise"
)

const (
	localHost                 = "127.0.0.1"
	localNodes, localReplicas = 6, 1
	// busOffset is how far above a node's port its bus is.
	busOffset = 10000
	// watchPeriod is how often a cluster that has lost a node is looked at.
	watchPeriod = 200 * time.Millisecond
	// reshapedPatience is short, since such a cluster may be waiting for nodes that only the user can start.
	reshapedPatience = 5 * time.Second
)

// Up runs three primaries and three replicas on this machine, until the context ends. They
// listen from a port upwards, and keep their data in a folder.
func (o *Operator) Up(ctx context.Context, port int, dir string) error {
	dir, err := filepath.Abs(cmp.Or(dir, fmt.Sprint("quoit-cluster-", port)))
	if err != nil {
		return err
	}
	specs, err := localSpecs(port, dir)
	if err != nil {
		return err
	}
	o.say("Starting %d nodes, with their data and logs in %s", localNodes, dir)
	group, err := supervise.Start(specs)
	if err != nil {
		return err
	}
	if err = o.bringUp(ctx, group); err == nil {
		o.attend(ctx, group)
	} else if ctx.Err() != nil {
		err = nil
	}
	if stopErr := group.Stop(); err != nil || stopErr != nil {
		return cmp.Or(err, stopErr)
	}
	o.say("Stopped. The data is kept for the next run; to start afresh, delete %s", dir)
	return nil
}

func localSpecs(first int, dir string) (specs []supervise.Spec, err error) {
	if highest := math.MaxUint16 - busOffset - localNodes + 1; first < 1 || first > highest {
		return nil, fmt.Errorf("--port must be from 1 to %d, since the nodes take %d ports from it, and as many %d higher", highest, localNodes, busOffset)
	}
	addr := func(port int) string { return net.JoinHostPort(localHost, strconv.Itoa(port)) }
	for i := range localNodes {
		port, home := first+i, filepath.Join(dir, fmt.Sprint("node-", i+1))
		if err := cmp.Or(supervise.CheckFree(addr(port)), supervise.CheckFree(addr(port+busOffset))); err != nil {
			return nil, fmt.Errorf("%w. The nodes need ports %d-%d and %d-%d: free them, or choose others with --port",
				err, first, first+localNodes-1, first+busOffset, first+busOffset+localNodes-1)
		}
		specs = append(specs, supervise.Spec{Name: addr(port), Dir: home, Args: []string{
			"serve", "--cluster-enabled", "yes", "--bind", localHost, "--port", strconv.Itoa(port), "--dir", home,
		}})
	}
	return specs, nil
}

// bringUp waits until the nodes are a cluster that serves, and says how to use it.
func (o *Operator) bringUp(ctx context.Context, group *supervise.Group) error {
	var nodes []remote.Endpoint
	for _, c := range group.Children {
		nodes = append(nodes, remote.Endpoint{Addr: c.Name})
	}
	display := o.show(progress.State{})
	err := o.awaitLoading(ctx, nodes, group)
	if err == nil {
		err = o.form(ctx, nodes)
	}
	display.Stop()
	if ctx.Err() != nil || o.latest == nil {
		return cmp.Or(deathIn(group), err, ctx.Err())
	}
	// Nodes that the user has added may be missing. Only a running cluster can be put right.
	if err != nil {
		o.say("\nThe cluster is running, but not whole: %v.\n", err)
	} else {
		o.say("\nThe cluster is ready.\n")
	}
	o.printNodes(o.latest, group)
	return nil
}

func deathIn(group *supervise.Group) error {
	if at := slices.IndexFunc(group.Children, func(c *supervise.Child) bool { return !c.IsRunning() }); at >= 0 {
		return errors.New(group.Children[at].Obituary())
	}
	return nil
}

func (o *Operator) awaitLoading(ctx context.Context, nodes []remote.Endpoint, group *supervise.Group) error {
	return o.await(ctx, unbounded, func() (string, error) {
		for _, at := range nodes {
			if r, err := ask(ctx, at); err != nil || r.Incarnation == "" {
				return at.Addr + " is starting", deathIn(group)
			}
		}
		return "", nil
	})
}

// form takes whatever steps of a create are left.
func (o *Operator) form(ctx context.Context, nodes []remote.Endpoint) error {
	if err := o.reacquaint(ctx, nodes); err != nil {
		return err
	}
	a, err := o.planCreate(ctx, nodes, localReplicas)
	if err == nil {
		for _, s := range a.steps {
			if err := s.take(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	// The user has reshaped it since.
	if _, err := o.enter(ctx, mainstay(ctx, nodes)); err != nil {
		return err
	}
	return o.settle(ctx, reshapedPatience)
}

// mainstay returns the node with the newest map of a cluster that has slots, or else the first.
func mainstay(ctx context.Context, nodes []remote.Endpoint) remote.Endpoint {
	var best *report
	for _, at := range nodes {
		r, err := ask(ctx, at)
		if err == nil && !r.isForgotten() && len(r.Map.Assigned()) > 0 && (best == nil || isNewer(r.Map, best.Map)) {
			best = r
		}
	}
	if best == nil {
		return nodes[0]
	}
	return best.Endpoint
}

// reacquaint lets the nodes of a cluster find each other after a change of ports.
func (o *Operator) reacquaint(ctx context.Context, nodes []remote.Endpoint) error {
	first, err := o.greet(ctx, nodes[0])
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(first.Addr)
	for _, at := range nodes[1:] {
		r, err := o.greet(ctx, at)
		if err != nil {
			return err
		}
		if n := r.Map.Node(first.Self); n != nil && !r.isForgotten() && strconv.Itoa(n.Port) != port {
			if err := order(ctx, at, "MEET", localHost, port); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *Operator) printNodes(s *survey, group *supervise.Group) {
	rows, first, victim := []string{"  NODE\tPID\tROLE"}, "", 0
	for _, c := range group.Children {
		role := "not in the cluster"
		if at := slices.IndexFunc(s.Nodes, func(n *topology.Node) bool { return s.name(n.ID) == c.Name }); at >= 0 {
			id, shard := s.Nodes[at].ID, s.Shard(s.Nodes[at].Shard)
			first = cmp.Or(first, c.Name)
			if role = "replica of " + s.name(shard.Primary); shard.Primary == id {
				role, victim = "primary of "+slotsOf(shard), cmp.Or(victim, c.PID())
			}
		}
		rows = append(rows, fmt.Sprintf("  %s\t%d\t%s", c.Name, c.PID(), role))
	}
	o.table(rows)
	first = cmp.Or(first, s.source.Addr)
	_, port, _ := net.SplitHostPort(first)
	o.say("")
	o.table([]string{
		"Connect:\tredis-cli -c -p " + port + ", or any cluster client to " + first,
		"Inspect:\tquoit cluster status " + first,
		fmt.Sprint("Watch a failover:\tkill -9 ", cmp.Or(victim, group.Children[0].PID())),
		"Stop:\tCtrl-C",
	})
}

// attend reports deaths and what comes of them, until the context ends or no node is left.
// It sends a whole cluster nothing, so that MONITOR and INFO show only the user's clients.
func (o *Operator) attend(ctx context.Context, group *supervise.Group) {
	tell := func(format string, args ...any) { o.say(time.Now().Format("15:04:05.0 ")+format, args...) }
	var look <-chan time.Time
	for running := len(group.Children); running > 0; {
		select {
		case <-ctx.Done():
			return
		case c := <-group.Exits:
			running, look = running-1, time.After(0)
			tell("%s. To bring it back, start this command again, or run:\n  %s", c.Obituary(), c.CommandLine())
		case <-look:
			before := o.latest
			if s, err := o.resurvey(ctx); err == nil {
				for _, line := range s.newsSince(before) {
					tell("%s", line)
				}
			}
			if look = nil; o.latest == before || o.latest.unsettled() != "" {
				look = time.After(watchPeriod)
			}
		}
	}
}

func (s *survey) newsSince(before *survey) (news []string) {
	for _, shard := range s.shards() {
		if old := before.Shard(shard.ID); old != nil && old.Primary != shard.Primary {
			news = append(news, fmt.Sprintf("%s is now the primary of %s.", s.name(shard.Primary), slotsOf(shard)))
		}
		for _, id := range s.members(shard)[1:] {
			if s.isInSync(id) && !before.isInSync(id) {
				news = append(news, fmt.Sprintf("%s is in sync, as a replica of %s.", s.name(id), s.name(shard.Primary)))
			}
		}
	}
	return news
}
