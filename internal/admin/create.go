package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/admin/plan"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/slot"
)

// Create makes a cluster of empty nodes, with at least so many replicas for each primary.
func (o *Operator) Create(ctx context.Context, nodes []remote.Endpoint, replicas int) error {
	a, err := o.planCreate(ctx, nodes, replicas)
	if err != nil {
		return err
	}
	return o.propose(ctx, a)
}

// founders are the nodes of a cluster that is being created, in the user's order.
type founders []*report

func (o *Operator) planCreate(ctx context.Context, nodes []remote.Endpoint, replicas int) (*agenda, error) {
	if replicas < 0 || replicas >= len(nodes) {
		return nil, fmt.Errorf("with %s, --replicas must be from 0 to %d", count(len(nodes), "node"), len(nodes)-1)
	}
	f, err := o.gather(ctx, nodes)
	if err != nil {
		return nil, err
	}
	shards := min(len(nodes)/(1+replicas), slot.Count)
	a := &agenda{
		title:   fmt.Sprintf("Plan for a cluster of %s and %s", count(shards, "primary"), count(len(nodes)-shards, "replica")),
		outcome: fmt.Sprintf("The cluster is serving. Connect any cluster client to %s.", nodes[0]),
	}
	primaries, err := f.planSlots(a, shards)
	if err != nil {
		return nil, err
	}
	for _, r := range f[1:] {
		if f[0].Map.Node(r.Self) == nil || r.Map.Node(f[0].Self) == nil {
			a.add(func(ctx context.Context) error { return o.introduce(ctx, r, f[0]) }, "Join %s to the cluster", r)
		}
	}
	if err := f.planReplicas(a, primaries); err != nil {
		return nil, err
	}
	if replicas == 0 {
		a.warn("a shard with no replica is down whenever its primary is. See --replicas.")
	}
	if len(nodes) == 2 {
		a.warn("two nodes have one voter, so no failover can happen without it. Three nodes give three voters.")
	}
	if s, err := o.enter(ctx, nodes[0]); err != nil {
		return nil, err
	} else if len(a.steps) > 0 || s.unsettled() != "" {
		a.add(func(ctx context.Context) error { return o.settle(ctx, patience) }, "Wait until every node is serving and in sync")
	}
	return a, nil
}

// gather asks each node, and checks that none is in another cluster.
func (o *Operator) gather(ctx context.Context, nodes []remote.Endpoint) (f founders, err error) {
	for _, at := range nodes {
		r, err := o.greet(ctx, at)
		if err != nil {
			return nil, err
		}
		if twin := f.find(r.Self); twin != nil {
			return nil, fmt.Errorf("%s and %s are the same node. Name each once; if a data folder was copied, empty the copy", twin, r)
		}
		f = append(f, r)
	}
	for _, r := range f {
		if r.isForgotten() || slices.ContainsFunc(r.Map.Nodes, func(n *topology.Node) bool { return f.find(n.ID) == nil }) {
			return nil, errTaken(r)
		}
		if r.keys() > 0 && r.Map.Assigned().Len() < slot.Count {
			return nil, errHoldsKeys(r)
		}
	}
	return f, nil
}

func errTaken(r *report) error {
	return fmt.Errorf("%s belongs to a cluster with other nodes. Grow that one with quoit cluster add, or take the node out with quoit cluster remove %[1]s", r)
}

func errHoldsKeys(r *report) error {
	return fmt.Errorf("%s holds keys, and must be empty. Use another node and bring the keys in with quoit import, or delete them with FLUSHALL", r)
}

func (f founders) find(id topology.NodeID) *report {
	if at := slices.IndexFunc(f, func(r *report) bool { return r.Self == id }); at >= 0 {
		return f[at]
	}
	return nil
}

// shard returns a node's, by its own map.
func (r *report) shard() *topology.Shard { return r.Map.ShardOf(r.Self) }

func (r *report) isPrimary() bool { return r.shard().Primary == r.Self }

func (f founders) sites() (sites []plan.Site) {
	for _, r := range f {
		sites = append(sites, siteOf(r.node()))
	}
	return sites
}

// planSlots returns the primaries. Those of a cluster that has all of its slots stay as they are.
func (f founders) planSlots(a *agenda, shards int) (primaries founders, err error) {
	owners := slices.DeleteFunc(slices.Clone(f), func(r *report) bool { return !r.isPrimary() || len(r.shard().Slots) == 0 })
	isWhole := func(r *report) bool {
		return r.Map.Cluster == owners[0].Map.Cluster && r.Map.Assigned().Len() == slot.Count
	}
	if len(owners) == shards && !slices.ContainsFunc(owners, func(r *report) bool { return !isWhole(r) }) {
		return owners, nil
	}
	split := plan.Split(shards)
	for i, at := range plan.Primaries(f.sites(), shards) {
		r := f[at]
		if primaries = append(primaries, r); len(r.shard().Slots) == 0 && r.isPrimary() {
			a.add(func(ctx context.Context) error { return claim(ctx, r.Endpoint, split[i]) }, "Make %s the primary of slots %s", r, split[i])
		} else if !r.isPrimary() || !slices.Equal(r.shard().Slots, split[i]) {
			return nil, errOtherRole(r)
		}
	}
	if at := slices.IndexFunc(owners, func(r *report) bool { return primaries.find(r.Self) == nil }); at >= 0 {
		return nil, errOtherRole(owners[at])
	}
	return primaries, nil
}

func errOtherRole(r *report) error {
	return fmt.Errorf("%s already has a role that does not fit this cluster. To finish an earlier create, repeat its arguments; "+
		"to grow a cluster, use quoit cluster add; to start afresh, send each node CLUSTER RESET", r)
}

func (f founders) planReplicas(a *agenda, primaries founders) error {
	shards := make([][]plan.Site, len(primaries))
	var spares founders
	for _, r := range f {
		if at := slices.IndexFunc(primaries, func(p *report) bool { return p.shard().ID == r.shard().ID }); at >= 0 {
			shards[at] = append(shards[at], siteOf(r.node()))
		} else if len(r.shard().Nodes) > 1 {
			return errOtherRole(r)
		} else {
			spares = append(spares, r)
		}
	}
	for i, at := range plan.Replicas(shards, spares.sites()) {
		r, primary := spares[i], primaries[at]
		a.add(func(ctx context.Context) error { return order(ctx, r.Endpoint, "REPLICATE", string(primary.Self)) }, "Make %s a replica of %s", r, primary)
	}
	return nil
}

// claim gives a primary slots that have no owner.
func claim(ctx context.Context, primary remote.Endpoint, slots slot.Set) error {
	return order(ctx, primary, withRanges(slots, "ADDSLOTSRANGE")...)
}

func withRanges(slots slot.Set, args ...string) []string {
	for _, r := range slots {
		args = append(args, strconv.Itoa(int(r.First)), strconv.Itoa(int(r.Last)))
	}
	return args
}

func (o *Operator) settle(ctx context.Context, limit time.Duration) error {
	return o.watch(ctx, limit, func(s *survey) (string, error) { return cmp.Or(s.unsettled(), s.lagging()), nil })
}

// unsettled returns why a cluster would not yet survive the loss of a node as well as it can, or "".
func (s *survey) unsettled() string {
	const quorate = 3
	if problems := s.problems(); len(problems) > 0 {
		reason, _, _ := strings.Cut(problems[0], ". ") // the advice is not for a cluster that is starting
		return reason
	}
	for _, n := range s.Nodes {
		if !s.isInSync(n.ID) {
			return s.name(n.ID) + " is not in sync"
		}
	}
	if all, _ := s.voters(); all < quorate && len(s.Nodes) >= quorate {
		return "the voters are being chosen"
	}
	return ""
}

// lagging names a node that answers with an older map, or is "".
func (s *survey) lagging() string {
	for _, n := range s.Nodes {
		if r := s.reports[n.ID]; r != nil && r.Leader != "" && isNewer(s.Map, r.Map) {
			return r.Addr + " has yet to hear of the last change"
		}
	}
	return ""
}
