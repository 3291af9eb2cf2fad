package admin

import (
	"cmp"
	"context"
	"fmt"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
)

// Add brings an empty node into another's cluster: as a replica in the shard of the node that
// replicaOf names, or if that is empty as a primary with no slots.
func (o *Operator) Add(ctx context.Context, newcomer, existing remote.Endpoint, replicaOf string) error {
	r, err := o.greet(ctx, newcomer)
	if err != nil {
		return err
	}
	s, err := o.enter(ctx, existing)
	if err != nil {
		return err
	}
	if err := s.checkVote(); err != nil {
		return err
	}
	a := &agenda{title: "Plan to add " + r.Addr}
	switch {
	case s.answers(r.Self) && s.Node(r.Self) != nil:
	case r.isForgotten() || len(r.Map.Nodes) > 1:
		return errTaken(r)
	case r.keys() > 0:
		return errHoldsKeys(r)
	case len(r.shard().Slots) > 0:
		return fmt.Errorf("%s has slots of its own. The new node comes first: quoit cluster add NEW EXISTING. To clear it, send it CLUSTER RESET", r)
	default:
		a.add(func(ctx context.Context) error { return o.introduce(ctx, r, s.source) }, "Join %s to the cluster of %s", r, existing)
	}
	switch own := s.ShardOf(r.Self); {
	case replicaOf != "":
		err = o.planFollowing(ctx, a, s, r, replicaOf)
	case own != nil && (own.Primary != r.Self || len(own.Slots) > 0):
		a.outcome = fmt.Sprintf("%s is in the cluster, as a %s.", r, s.role(r.Self))
	default:
		a.outcome = fmt.Sprintf("%s is a primary with no slots. Give it its share with: quoit cluster rebalance %s", r, existing)
	}
	if err != nil {
		return err
	}
	return o.propose(ctx, a)
}

func (o *Operator) planFollowing(ctx context.Context, a *agenda, s *survey, r *report, replicaOf string) error {
	id, err := o.find(ctx, s, replicaOf)
	if err != nil {
		return fmt.Errorf("--replica-of: %w", err)
	}
	shard, own := s.ShardOf(id), s.ShardOf(r.Self)
	primary := s.name(shard.Primary)
	a.outcome = fmt.Sprintf("%s is a replica of %s, and in sync.", r, primary)
	switch {
	case id == r.Self:
		return fmt.Errorf("%s cannot be a replica of itself", r)
	case shard.Primary == r.Self:
		a.outcome = fmt.Sprintf("%s is in that shard, as its primary.", r)
		return nil
	case own == shard && s.isInSync(r.Self):
		return nil
	case own != nil && own.Primary == r.Self && len(own.Slots) > 0:
		return fmt.Errorf("%s is a primary with slots. First move them away with quoit cluster rebalance %[1]s --weight %[1]s=0", r)
	case !s.isServed(shard):
		return fmt.Errorf("%s is not serving, so there is nothing to copy. See quoit cluster status %s", primary, s.source)
	case own != shard:
		a.add(func(ctx context.Context) error { return order(ctx, r.Endpoint, "REPLICATE", string(shard.Primary)) }, "Make %s a replica of %s", r, primary)
	}
	if own != nil && own != shard && own.Primary != r.Self {
		a.warn("%s drops its copy of the shard of %s.", r, s.name(own.Primary))
	}
	if r.node().Machine == s.Node(shard.Primary).Machine {
		a.warn("%s and %s are on one machine, and may fail together.", r, primary)
	}
	a.add(func(ctx context.Context) error { return o.awaitSync(ctx, r.Self, shard.ID) }, "Wait until %s is in sync", r)
	return nil
}

// awaitSync waits until a replica has copied a shard, for as long as both ends answer.
func (o *Operator) awaitSync(ctx context.Context, id topology.NodeID, in topology.ShardID) error {
	return o.watch(ctx, unbounded, func(s *survey) (string, error) {
		shard := s.Shard(in)
		switch {
		case shard == nil || s.Node(id) == nil:
			return "", errChanged
		case s.ShardOf(id) == shard && s.isInSync(id):
			return "", nil
		}
		return fmt.Sprintf("%s is copying %s from %s. If that does not end, see its log and masterauth",
			s.name(id), count(s.keys(shard.Primary), "key"), s.name(shard.Primary)), cmp.Or(s.failures[id], s.failures[shard.Primary])
	})
}
