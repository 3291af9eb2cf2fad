package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
)

// Mode is how hard a failover tries, as CLUSTER FAILOVER's argument.
type Mode string

// The modes.
const (
	// Planned has the primary hand over.
	Planned Mode = ""
	// Force does without the primary, but needs a replica that is in sync.
	Force Mode = "FORCE"
	// Takeover needs neither, and may lose writes.
	Takeover Mode = "TAKEOVER"
)

// Failover makes a replica the primary of its shard.
func (o *Operator) Failover(ctx context.Context, via remote.Endpoint, node string, mode Mode) error {
	s, err := o.enter(ctx, via)
	if err != nil {
		return err
	}
	id, err := o.find(ctx, s, node)
	if err != nil {
		return err
	}
	shard, name := s.ShardOf(id), s.name(id)
	a := &agenda{title: "Plan for a failover", outcome: fmt.Sprintf("%s is the primary of %s.", name, slotsOf(shard))}
	if shard.Primary == id && s.isServed(shard) {
		if heir := s.heir(shard); heir != "" {
			a.outcome += " To replace it, name a replica: quoit cluster failover " + s.name(heir)
		}
		return o.propose(ctx, a)
	}
	if err := cmp.Or(s.failures[id], s.checkVote(), s.checkMode(id, mode)); err != nil {
		return err
	}
	o.planPromotion(a, s, id, mode)
	if mode == Takeover && !s.isInSync(id) {
		a.warn("%s is not in sync, and holds %s. Writes that it lacks are lost for good, though they were acknowledged.", name, count(s.keys(id), "key"))
	}
	return o.propose(ctx, a)
}

func slotsOf(shard *topology.Shard) string {
	if len(shard.Slots) == 0 {
		return "a shard with no slots"
	}
	return "slots " + spell(shard.Slots)
}

func (s *survey) checkMode(id topology.NodeID, mode Mode) error {
	shard := s.ShardOf(id)
	switch isServed := s.isServed(shard); {
	case mode != Takeover && !s.isInSync(id) && !isServed:
		return fmt.Errorf("%s is not in sync and the primary is down, so acknowledged writes could be lost. Restart %s, or accept that with --takeover",
			s.name(id), s.name(shard.Primary))
	case mode == Planned && !isServed:
		return fmt.Errorf("the primary %s is down, and cannot hand over. Use --force, which loses nothing", s.name(shard.Primary))
	}
	return nil
}

func (o *Operator) planPromotion(a *agenda, s *survey, id topology.NodeID, mode Mode) {
	shard := s.ShardOf(id)
	if mode != Takeover && !s.isInSync(id) {
		a.add(func(ctx context.Context) error { return o.awaitSync(ctx, id, shard.ID) }, "Wait until %s is in sync", s.name(id))
	}
	text := fmt.Sprintf("Promote %s to primary of %s", s.name(id), slotsOf(shard))
	if mode == Planned {
		text = fmt.Sprintf("Hand %s over from %s to %s", slotsOf(shard), s.name(shard.Primary), s.name(id))
	}
	a.add(func(ctx context.Context) error { return o.promote(ctx, id, mode) }, "%s", text)
}

// promote asks a node to take over, and waits until it has and the others know.
func (o *Operator) promote(ctx context.Context, id topology.NodeID, mode Mode) error {
	args := []string{"FAILOVER"}
	if mode != Planned {
		args = append(args, string(mode))
	}
	var askedAt uint64 // the shard's version, after a change to which the request has lapsed
	return o.watch(ctx, patience, func(s *survey) (string, error) {
		shard, r := s.ShardOf(id), s.reports[id]
		switch {
		case shard == nil:
			return "", errChanged
		case r == nil:
			return "", s.failures[id]
		case shard.Primary == id && s.isServed(shard):
			return s.lagging(), nil
		case askedAt != shard.Version+1 && !isNewer(s.Map, r.Map):
			// A refusal passes if the vote is electing, or if the node has just taken over by itself.
			err := order(ctx, r.Endpoint, args...)
			if refusal, _ := errors.AsType[remote.Refusal](err); strings.HasPrefix(string(refusal), "NOPERM") {
				return "", err
			} else if err != nil {
				return err.Error(), nil
			}
			askedAt = shard.Version + 1
		}
		return r.Addr + " has not become the primary; its log says why", nil
	})
}

// ranked returns a shard's nodes that answer, the one with the most of its data first.
func (s *survey) ranked(shard *topology.Shard) []topology.NodeID {
	nodes := slices.DeleteFunc(s.members(shard), func(id topology.NodeID) bool { return !s.answers(id) })
	// One that is in sync holds all that was acknowledged. A longer copy has only what was not.
	class := func(id topology.NodeID) int {
		if s.isInSync(id) {
			return 2
		} else if s.hasCopy(id) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(nodes, func(a, b topology.NodeID) int {
		return cmp.Or(cmp.Compare(class(b), class(a)), s.reports[b].Position.Compare(s.reports[a].Position))
	})
	return nodes
}

func (s *survey) hasCopy(id topology.NodeID) bool {
	return s.isInSync(id) || s.reports[id].Position.Shard == string(s.Node(id).Shard)
}

// bestCopy returns the node with the most of a shard's data, or "" if none that answers has any.
func (s *survey) bestCopy(shard *topology.Shard) topology.NodeID {
	if nodes := s.ranked(shard); len(nodes) > 0 && s.hasCopy(nodes[0]) {
		return nodes[0]
	}
	return ""
}

// heir returns a shard's best replica that answers, or "".
func (s *survey) heir(shard *topology.Shard) topology.NodeID {
	for _, id := range s.ranked(shard) {
		if id != shard.Primary {
			return id
		}
	}
	return ""
}
