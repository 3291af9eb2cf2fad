package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/quoitdb/quoit/internal/admin"
	"github.com/quoitdb/quoit/internal/progress"
	"github.com/quoitdb/quoit/internal/remote"
)

type clusterCommand struct {
	Up        upCommand        `cmd:"" help:"Run three primaries and three replicas on this machine, until Ctrl-C."`
	Create    createCommand    `cmd:"" help:"Make a cluster of empty nodes."`
	Status    statusCommand    `cmd:"" help:"Show shards, nodes and health. The exit status is 1 if a node or a slot is down."`
	Add       addCommand       `cmd:"" help:"Add an empty node, as a primary with no slots or as a replica."`
	Remove    removeCommand    `cmd:"" help:"Remove a node, alive or dead. A primary first hands over to a replica, or else gives its slots away."`
	Rebalance rebalanceCommand `cmd:"" help:"Give each shard its share of the slots, moving as few as possible."`
	Failover  failoverCommand  `cmd:"" help:"Make a replica the primary of its shard."`
	Recover   recoverCommand   `cmd:"" help:"Restart the vote after a majority of the voters is gone for good. This may lose writes."`
}

// reaching has the flags of a command that talks to nodes.
type reaching struct {
	Access remote.Access `embed:"" envprefix:"QUOIT_" group:"Reaching the nodes"`
}

func (r reaching) parse(texts ...string) (nodes []remote.Endpoint, err error) {
	for _, text := range texts {
		node, err := remote.ParseEndpoint(text, r.Access)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// changing has those of one that changes the cluster.
type changing struct {
	Yes    bool `short:"y" help:"Carry out the plan without asking."`
	DryRun bool `help:"Show the plan, and change nothing."`
	reaching
}

func (c changing) operator() *admin.Operator {
	o := &admin.Operator{Out: os.Stdout, Yes: c.Yes, DryRun: c.DryRun}
	if progress.IsTerminal(os.Stdin) {
		o.Terminal = os.Stdin
	}
	return o
}

// targeting has those of one that changes a node.
type targeting struct {
	Node string `arg:"" help:"The node: its address, or with --via its id or the start of that."`
	Via  string `placeholder:"ADDR" help:"Another node to ask, if this one is dead or is named by its id."`
	changing
}

func (t targeting) run(command func(o *admin.Operator, via remote.Endpoint) error) error {
	via, err := remote.ParseEndpoint(cmp.Or(t.Via, t.Node), t.Access)
	if err == nil {
		err = command(t.operator(), via)
	}
	if t.Via == "" && (errors.Is(err, remote.ErrNoAddress) || errors.Is(err, admin.ErrNoEntry)) {
		return fmt.Errorf("%w. For a node that is dead or is named by its id, add --via and the address of a live one", err)
	}
	return err
}

type upCommand struct {
	Port int    `default:"7000" help:"The first of six ports. The nodes also take those 10000 higher."`
	Dir  string `placeholder:"DIR" help:"Where to keep data and logs. The default is quoit-cluster-PORT in the working folder."`
}

func (c *upCommand) Run(ctx context.Context) error {
	// The program ignores SIGHUP for a server's sake, but this cluster ends with its terminal.
	if progress.IsTerminal(os.Stdout) { // which under nohup it is not
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	return (&admin.Operator{Out: os.Stdout}).Up(ctx, c.Port, c.Dir)
}

type createCommand struct {
	Nodes    []string `arg:"" name:"addr" sep:"none" help:"Each node, as host:port or redis[s]://[user:password@]host[:port]."`
	Replicas int      `placeholder:"N" help:"How many replicas each primary gets. The default is none."`
	changing
}

func (c *createCommand) Run(ctx context.Context) error {
	nodes, err := c.parse(c.Nodes...)
	if err != nil {
		return err
	}
	return c.operator().Create(ctx, nodes, c.Replicas)
}

type statusCommand struct {
	Addr string `arg:"" help:"Any node, as host:port or a URL."`
	JSON bool   `help:"Print JSON."`
	reaching
}

func (c *statusCommand) Run(ctx context.Context) error {
	nodes, err := c.parse(c.Addr)
	if err != nil {
		return err
	}
	return (&admin.Operator{Out: os.Stdout}).Status(ctx, nodes[0], c.JSON)
}

type addCommand struct {
	New       string `arg:"" help:"The empty node, as host:port or a URL."`
	Existing  string `arg:"" help:"Any node of the cluster."`
	ReplicaOf string `placeholder:"ID|ADDR" help:"The primary that it is to copy."`
	changing
}

func (c *addCommand) Run(ctx context.Context) error {
	nodes, err := c.parse(c.New, c.Existing)
	if err != nil {
		return err
	}
	return c.operator().Add(ctx, nodes[0], nodes[1], c.ReplicaOf)
}

type removeCommand struct {
	targeting
	LoseData bool `help:"If it is dead and its slots have no other copy, give them out empty."`
}

func (c *removeCommand) Run(ctx context.Context) error {
	return c.run(func(o *admin.Operator, via remote.Endpoint) error { return o.Remove(ctx, via, c.Node, c.LoseData) })
}

type rebalanceCommand struct {
	Addr   string   `arg:"" help:"Any node, as host:port or a URL."`
	Weight []string `placeholder:"NODE=NUMBER" help:"The share of a node's shard, by address or id. The default is 1, and 0 empties it."`
	changing
}

func (c *rebalanceCommand) Run(ctx context.Context) error {
	nodes, err := c.parse(c.Addr)
	if err != nil {
		return err
	}
	return c.operator().Rebalance(ctx, nodes[0], c.Weight)
}

type failoverCommand struct {
	targeting
	Force    bool `xor:"mode" help:"Do without the primary. The replica must be in sync, so nothing is lost."`
	Takeover bool `xor:"mode" help:"Promote it even if it is not in sync. This may lose acknowledged writes."`
}

func (c *failoverCommand) Run(ctx context.Context) error {
	mode := admin.Planned
	if c.Force {
		mode = admin.Force
	} else if c.Takeover {
		mode = admin.Takeover
	}
	return c.run(func(o *admin.Operator, via remote.Endpoint) error { return o.Failover(ctx, via, c.Node, mode) })
}

type recoverCommand struct {
	Addr string `arg:"" help:"Any surviving node, as host:port or a URL."`
	changing
}

func (c *recoverCommand) Run(ctx context.Context) error {
	nodes, err := c.parse(c.Addr)
	if err != nil {
		return err
	}
	return c.operator().Recover(ctx, nodes[0])
}
