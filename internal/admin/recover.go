package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/slot"
)

// leaderMemory is longer than a node goes on naming a leader that has lost its majority.
const leaderMemory = 5 * time.Second

// Recover restarts the vote of a cluster that has lost a majority of its voters for good, and
// promotes the best copy of each shard that has no primary. It fails if slots have no copy left.
func (o *Operator) Recover(ctx context.Context, at remote.Endpoint) error {
	s, err := o.enter(ctx, at)
	if err != nil {
		return err
	}
	a := &agenda{title: "Plan to recover the cluster", outcome: "The cluster has recovered. Remove each dead node with: quoit cluster remove NODE --via " + at.Addr}
	if s.checkVote() != nil {
		if s, err = o.planNewVote(ctx, a); err != nil {
			return err
		}
	} else if !s.WasRecovered() {
		all, alive := s.voters()
		return fmt.Errorf("the vote is alive, with %d of its %s, so there is nothing to recover. See quoit cluster status %s", alive, count(all, "voter"), at)
	}
	var lost slot.Set
	var last *topology.Shard
	for _, shard := range s.shards() {
		switch best := s.bestCopy(shard); {
		case len(shard.Slots) == 0 || s.isServed(shard):
		case best == "":
			lost, last = lost.Union(shard.Slots), shard
			a.warn("%s have no copy left.", slotsOf(shard))
		default:
			a.add(func(ctx context.Context) error { return o.revive(ctx, shard.ID) }, "Promote %s to primary of %s", s.name(best), slotsOf(shard))
			if !s.isInSync(best) {
				a.warn("%s is not in sync, so the last writes to %s may be lost.", s.name(best), slotsOf(shard))
			}
		}
	}
	if last != nil {
		a.outcome = "The vote works again."
	}
	if err := o.propose(ctx, a); err != nil || last == nil || o.DryRun {
		return err
	}
	way := fmt.Sprintf("quoit cluster remove %s --via %s --lose-data", s.name(last.Primary), at)
	if empty := s.ranked(last); len(empty) > 0 {
		way = fmt.Sprintf("quoit cluster failover %s --takeover", s.name(empty[0]))
	}
	return fmt.Errorf("slots %s have no copy left. Restart a node that held them, or serve them empty, a shard at a time: %s", spell(lost), way)
}

// planNewVote returns the survey on which its steps rest.
func (o *Operator) planNewVote(ctx context.Context, a *agenda) (*survey, error) {
	if err := o.watch(ctx, leaderMemory, (*survey).stillVotes); err != nil {
		return nil, fmt.Errorf("the cluster cannot be recovered: %w", err)
	}
	s := o.latest
	all, alive := s.voters()
	a.add(o.restartVote, "Start a new vote from the newest map, that of %s, since only %d of the %s can be reached", s.source, alive, count(all, "voter"))
	a.add(func(ctx context.Context) error {
		return o.watch(ctx, patience, func(s *survey) (string, error) { return s.outsider(), nil })
	}, "Wait until the surviving nodes have joined it")
	a.warn("whatever the lost voters decided after that map is undone. If that was a failover or a slot move, the writes that followed it may be lost.")
	a.warn("if the silent nodes are only cut off, and not dead, there will be two clusters that both take writes. Make sure that they are stopped.")
	return s, nil
}

// stillVotes returns a sign that a majority of the voters lives, or "".
func (s *survey) stillVotes() (string, error) {
	for _, n := range s.Nodes {
		if err := s.checkDead(n.ID); err != nil {
			return "", err
		}
	}
	if s.checkVote() == nil {
		return "", errors.New("a majority of the voters is alive")
	}
	if leader := s.leader(); leader != "" {
		return fmt.Sprintf("the nodes still hear %s lead the vote, so a majority is alive, though out of reach from here", s.name(leader)), nil
	}
	return "", nil
}

// restartVote looks again, since the user may have taken a while to agree.
func (o *Operator) restartVote(ctx context.Context) error {
	if err := o.watch(ctx, leaderMemory, (*survey).stillVotes); err != nil {
		return err
	}
	return order(ctx, o.latest.source.Endpoint, "RECOVER")
}

// outsider names a node that answers but is not in touch with the vote, or is "".
func (s *survey) outsider() string {
	at := slices.IndexFunc(s.Nodes, func(n *topology.Node) bool {
		r := s.reports[n.ID]
		return r != nil && (r.Map.Cluster != s.Cluster || r.Leader == "")
	})
	if at < 0 {
		return ""
	}
	return s.name(s.Nodes[at].ID) + " has not joined the new vote"
}

// revive promotes a shard's best copy, unless one has taken over by itself.
func (o *Operator) revive(ctx context.Context, id topology.ShardID) error {
	s, err := o.resurvey(ctx)
	if err != nil {
		return err
	}
	switch shard := s.Shard(id); {
	case shard != nil && s.isServed(shard):
		return nil
	case shard == nil || s.bestCopy(shard) == "":
		return errChanged
	default:
		return o.promote(ctx, s.bestCopy(shard), s.safestMode(s.bestCopy(shard)))
	}
}

// safestMode is for promoting a node whose primary is down.
func (s *survey) safestMode(id topology.NodeID) Mode {
	if s.isInSync(id) {
		return Force
	}
	return Takeover
}
