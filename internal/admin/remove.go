package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/admin/plan"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/slot"
)

// Remove takes a node out of its cluster, and leaves it empty. With losesData, the node may
// be dead and hold the only copy of its slots, which others then serve empty.
func (o *Operator) Remove(ctx context.Context, via remote.Endpoint, node string, losesData bool) error {
	r, err := o.greet(ctx, via)
	if err != nil {
		return err
	}
	if at, _ := remote.ParseEndpoint(node, remote.Access{}); at.Addr == via.Addr && r.isForgotten() {
		return o.finishRemoval(ctx, r)
	}
	s, err := o.enterBy(ctx, r)
	if err != nil {
		return err
	}
	id, err := o.find(ctx, s, node)
	if errors.Is(err, errNoSuchNode) {
		return o.removeStranger(ctx, s, node, err)
	} else if err != nil {
		return err
	}
	if len(s.Nodes) == 1 {
		return o.removeLast(ctx, s)
	}
	if err := cmp.Or(s.checkDead(id), s.checkVote()); err != nil {
		return err
	}
	a, err := o.planRemoval(s, id, losesData)
	if err != nil {
		return err
	}
	return o.propose(ctx, a)
}

// removeStranger is for a node that the cluster does not list, as after an earlier run.
func (o *Operator) removeStranger(ctx context.Context, s *survey, node string, absence error) error {
	if at, err := remote.ParseEndpoint(node, remote.Access{}); err == nil {
		// It may be the last to hear that it is forgotten.
		if r, err := ask(ctx, o.entry.At(at.Addr)); err == nil && s.Includes(r.Map.Cluster) {
			return o.finishRemoval(ctx, r)
		}
	}
	return o.propose(ctx, &agenda{outcome: absence.Error() + "."})
}

// finishRemoval is for a node that has been forgotten.
func (o *Operator) finishRemoval(ctx context.Context, r *report) error {
	a := &agenda{title: "Plan to finish removing " + r.Addr, outcome: r.Addr + " has left the cluster, and may be stopped."}
	o.planReset(a, r)
	return o.propose(ctx, a)
}

func (o *Operator) removeLast(ctx context.Context, s *survey) error {
	if len(s.Assigned()) > 0 {
		return fmt.Errorf("%s is the only node of its cluster, so its slots have nowhere to go. Add another first, or just stop it", s.source)
	}
	return o.propose(ctx, &agenda{outcome: s.source.Addr + " is in no cluster, and may be stopped."})
}

func (o *Operator) planRemoval(s *survey, id topology.NodeID, losesData bool) (*agenda, error) {
	shard, name := s.ShardOf(id), s.name(id)
	a := &agenda{title: fmt.Sprintf("Plan to remove %s, a %s", name, s.role(id)), outcome: name + " has left the cluster, and may be stopped."}
	forget := func(ctx context.Context) error { return o.forget(ctx, id) }
	switch heir := s.heir(shard); {
	case shard.Primary != id:
		if len(shard.Slots) > 0 && !s.isServed(shard) && s.bestCopy(shard) == id {
			return nil, fmt.Errorf("%s has the best copy of %s, whose primary is down. First promote it with quoit cluster failover %[1]s --%[3]s",
				name, slotsOf(shard), strings.ToLower(string(s.safestMode(id))))
		}
	case heir != "" && s.isServed(shard):
		o.planPromotion(a, s, heir, Planned)
	case heir != "" && (s.isInSync(heir) || len(shard.Slots) == 0):
		o.planPromotion(a, s, heir, s.safestMode(heir))
	case heir != "":
		return nil, fmt.Errorf("%s is down, and no replica is in sync. Restart it, or first accept the loss of its last writes with quoit cluster failover %s --takeover",
			name, s.name(heir))
	case s.answers(id):
		if err := o.planDrain(a, s, shard, false); err != nil {
			return nil, err
		}
	case len(shard.Slots) > 0 && !losesData:
		return nil, fmt.Errorf("%s does not answer, and no other copy of %s does. Restart it; or to give those slots out empty, add --lose-data", name, slotsOf(shard))
	case len(shard.Slots) > 0:
		return a, o.planAbandon(a, s, shard)
	}
	a.add(forget, "Have the cluster forget %s", name)
	if r := s.reports[id]; r != nil {
		o.planReset(a, r)
	} else {
		a.warn("%v, so it cannot be reset. Empty its data folder before using it again.", s.failures[id])
		a.outcome = name + " has left the cluster."
	}
	if copies := s.copies(shard); len(copies) == 2 && slices.Contains(copies, id) && len(shard.Slots) > 0 {
		a.warn("%s will have one copy.", slotsOf(shard))
	}
	return a, nil
}

// planDrain gives a shard's slots to the others that have some, or failing those to any.
func (o *Operator) planDrain(a *agenda, s *survey, leaving *topology.Shard, isAbandoned bool) error {
	shards := s.shards()
	held, at := s.holdings(shards), slices.Index(shards, leaving)
	var heirs, empty []int
	for i, shard := range shards {
		switch {
		case i == at || !s.isServed(shard):
		case len(held[i]) > 0:
			heirs = append(heirs, i)
		default:
			empty = append(empty, i)
		}
	}
	if len(heirs) == 0 {
		heirs = empty
	}
	if len(heirs) == 0 && len(held[at]) > 0 {
		return fmt.Errorf("no other primary is up to take %s. First bring one in with quoit cluster add", slotsOf(leaving))
	}
	transfers := plan.Drain(held, at, heirs)
	for i := range transfers {
		if isAbandoned {
			transfers[i].From = plan.Nobody
		}
	}
	return o.planMoves(a, s, shards, transfers)
}

// planAbandon forgets a whole shard that is dead, and gives out its slots.
func (o *Operator) planAbandon(a *agenda, s *survey, shard *topology.Shard) error {
	for _, id := range slices.Backward(s.members(shard)) { // The primary cannot go before its replicas.
		if err := s.checkDead(id); err != nil {
			return err
		}
		a.add(func(ctx context.Context) error { return o.forget(ctx, id) }, "Have the cluster forget %s", s.name(id))
	}
	a.warn("every key in %s is lost.", slotsOf(shard))
	a.warn("if this is interrupted once the node is forgotten, finish with quoit cluster rebalance.")
	a.outcome = fmt.Sprintf("%s has left the cluster, and its slots are served again.", s.name(shard.Primary))
	// Forgetting ends the shard's moves, so there are none to adopt.
	still, m := *s, *s.Map
	still.Map, m.Moves = &m, nil
	return o.planDrain(a, &still, shard, true)
}

func (o *Operator) forget(ctx context.Context, id topology.NodeID) error {
	return o.watch(ctx, patience, func(s *survey) (string, error) {
		own := s.ShardOf(id)
		if own == nil {
			return s.lagging(), nil
		}
		if own.Primary == id && s.answers(id) {
			if len(own.Slots) > 0 { // To forget it would leave them without an owner.
				return "", errChanged
			} else if len(own.Trash) > 0 {
				return s.clearing(slot.Every()), nil
			}
		}
		for _, n := range s.Nodes {
			if r := s.reports[n.ID]; r != nil && n.ID != id && !r.isForgotten() && r.Leader != "" && r.shard().Primary != id {
				return s.name(id) + " is still listed", order(ctx, r.Endpoint, "FORGET", string(id))
			}
		}
		return "no other node is in touch with the vote", nil
	})
}

func (o *Operator) planReset(a *agenda, leaver *report) {
	a.add(func(ctx context.Context) error {
		return o.await(ctx, patience, func() (string, error) {
			if r, err := ask(ctx, leaver.Endpoint); err != nil || !r.isForgotten() {
				return leaver.Addr + " has yet to hear that it is forgotten", err
			}
			return "", order(ctx, leaver.Endpoint, "RESET")
		})
	}, "Reset %s, which leaves it empty and alone", leaver)
}
