package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/admin/plan"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/slot"
)

const (
	// keysPerMove bounds the work that a failover can undo, and lets progress show.
	keysPerMove = 250_000
	// maxAttempts is how often a move is begun before its failure is reported.
	maxAttempts = 3
	// A weight is counted in thousandths.
	weightUnit, maxWeight = 1000, 1e6
)

var errChanged = errors.New("somebody else has changed the cluster meanwhile")

// Rebalance gives each shard its share of the slots. A weight reads NODE=NUMBER, and the default is 1.
func (o *Operator) Rebalance(ctx context.Context, at remote.Endpoint, weights []string) error {
	s, err := o.enter(ctx, at)
	if err != nil {
		return err
	}
	if err := s.checkVote(); err != nil {
		return err
	}
	shards := s.shards()
	shares, err := o.weigh(ctx, s, shards, weights)
	if err != nil {
		return err
	}
	a, held := &agenda{title: "Plan to rebalance the cluster"}, s.holdings(shards)
	transfers := plan.Balance(held, shares)
	if err := o.planMoves(a, s, shards, transfers); err != nil {
		return err
	}
	sizes := make([]string, len(shards))
	for i, shard := range shards {
		size := held[i].Len()
		for _, t := range transfers {
			if t.From == i {
				size -= t.Slots.Len()
			} else if t.To == i {
				size += t.Slots.Len()
			}
		}
		sizes[i] = fmt.Sprintf("\n  %s has %s", s.name(shard.Primary), count(size, "slot"))
	}
	a.outcome = "The cluster is balanced:" + strings.Join(sizes, "")
	return o.propose(ctx, a)
}

func (o *Operator) weigh(ctx context.Context, s *survey, shards []*topology.Shard, weights []string) ([]int64, error) {
	shares, given := slices.Repeat([]int64{weightUnit}, len(shards)), map[int]bool{}
	for _, text := range weights {
		cut := strings.LastIndexByte(text, '=')
		weight, err := strconv.ParseFloat(text[cut+1:], 64)
		if inRange := weight == 0 || weight >= 1.0/weightUnit && weight <= maxWeight; cut < 0 || err != nil || !inRange {
			return nil, errors.New("--weight must read NODE=NUMBER, with 0 or a number from 0.001 to 1000000")
		}
		id, err := o.find(ctx, s, text[:cut])
		if err != nil {
			return nil, fmt.Errorf("--weight: %w", err)
		}
		at := slices.Index(shards, s.ShardOf(id))
		if given[at] {
			return nil, fmt.Errorf("--weight: the shard of %s is given two", s.name(id))
		}
		shares[at], given[at] = int64(math.Round(weight*weightUnit)), true
	}
	if slices.Max(shares) == 0 {
		return nil, errors.New("--weight: every shard has the weight 0, so the slots have nowhere to go")
	}
	return shares, nil
}

// underWay returns the moves that have begun.
func (s *survey) underWay() []*topology.Move {
	return slices.DeleteFunc(slices.Clone(s.Moves), func(m *topology.Move) bool { return m.State != topology.Begun })
}

// holdings returns each shard's slots, as they will be once the moves under way have ended.
func (s *survey) holdings(shards []*topology.Shard) []slot.Set {
	held, moves := make([]slot.Set, len(shards)), s.underWay()
	for i, shard := range shards {
		held[i] = shard.Slots
		for _, m := range moves {
			if m.Source == shard.ID {
				held[i] = held[i].Without(m.Slots)
			} else if m.Target == shard.ID {
				held[i] = held[i].Union(m.Slots)
			}
		}
	}
	return held
}

func (s *survey) checkUnmarked(shard *topology.Shard) error {
	if len(shard.Marks) == 0 {
		return nil
	}
	return fmt.Errorf("slot %d is being moved key by key, to or from %s. If that was interrupted, finish it with redis-cli --cluster fix %[2]s",
		shard.Marks[0].Slot, s.name(shard.Primary))
}

// planMoves adopts the moves under way, and then adds the transfers between some shards.
func (o *Operator) planMoves(a *agenda, s *survey, shards []*topology.Shard, transfers []plan.Transfer) error {
	add := func(slots slot.Set, to topology.ShardID, keys int64, text string) {
		take := func(ctx context.Context) error { return o.deliver(ctx, slots, to, keys) }
		a.steps = append(a.steps, step{text: text, take: take, weight: int64(slots.Len())})
	}
	for _, m := range s.underWay() {
		add(m.Slots, m.Target, 0, fmt.Sprintf("Finish the move of slots %s from %s to %s", spell(m.Slots), s.name(m.SourceNode), s.name(m.TargetNode)))
	}
	for _, t := range transfers {
		to, what := shards[t.To], fmt.Sprintf("%s (%s)", count(t.Slots.Len(), "slot"), spell(t.Slots))
		if err := s.checkMovable(to); err != nil {
			return err
		}
		if t.From == plan.Nobody {
			add(t.Slots, to.ID, 0, fmt.Sprintf("Give %s with no owner to %s, empty", what, s.name(to.Primary)))
			continue
		}
		from := shards[t.From]
		if err := s.checkMovable(from); err != nil {
			return err
		}
		keys := s.keys(from.Primary) * int64(t.Slots.Len()) / int64(max(from.Slots.Len(), 1))
		text := fmt.Sprintf("Move %s from %s to %s", what, s.name(from.Primary), s.name(to.Primary))
		if keys > 0 {
			text += ", about " + count(keys, "key")
		}
		add(t.Slots, to.ID, keys, text)
	}
	return nil
}

func (s *survey) checkMovable(shard *topology.Shard) error {
	if err := s.failures[shard.Primary]; err != nil {
		return fmt.Errorf("slots cannot move to or from a primary that is down: %w. Restart it, fail it over, or remove it", err)
	}
	return s.checkUnmarked(shard)
}

// deliver gives a shard some slots, in pieces if they hold many keys.
func (o *Operator) deliver(ctx context.Context, slots slot.Set, to topology.ShardID, keys int64) error {
	all, done := slices.Collect(slots.All()), 0
	for ids := range slices.Chunk(all, 1+len(all)/int(1+keys/keysPerMove)) {
		piece := make([]slot.Range, len(ids))
		for i, id := range ids {
			piece[i] = slot.Range{First: id, Last: id}
		}
		d := delivery{slots: slot.NewSet(piece...), to: to, doing: fmt.Sprintf("slots are moving, with %d of %d done", done, len(all))}
		if err := o.watch(ctx, unbounded, func(s *survey) (string, error) { return d.push(ctx, s) }); err != nil {
			return err
		}
		done += len(ids)
		o.advance(int64(len(ids)), "")
	}
	return nil
}

// delivery is slots on their way to a shard.
type delivery struct {
	slots slot.Set
	to    topology.ShardID
	doing string
	// attempts counts the moves begun since any slot arrived, when left were missing.
	attempts, left int
	// stalledSince is when an end of the move was first found unable to go on.
	stalledSince time.Time
}

// push begins a move unless one is under way. It returns "" once the slots have arrived, and
// their old owner has deleted its keys.
func (d *delivery) push(ctx context.Context, s *survey) (obstacle string, err error) {
	target := s.Shard(d.to)
	if target == nil {
		return "", errChanged
	}
	rest := d.slots.Without(target.Slots)
	if len(rest) == 0 {
		return d.stall(cmp.Or(s.clearing(d.slots), s.lagging()))
	}
	source := s.Owner(rest[0].First)
	for _, end := range []*topology.Shard{target, cmp.Or(source, target)} {
		if !s.isServed(end) { // A failover may put that right.
			return d.stall(s.name(end.Primary) + " is not serving")
		}
	}
	d.stalledSince = time.Time{}
	if slices.ContainsFunc(s.underWay(), func(m *topology.Move) bool { return len(m.Slots.Intersect(rest)) > 0 }) {
		return d.doing, s.checkVote()
	}
	if d.attempts++; rest.Len() != d.left {
		d.attempts, d.left = 1, rest.Len()
	}
	if d.attempts > maxAttempts {
		return "", fmt.Errorf("the move has failed %d times: %s", maxAttempts, s.lastFailure(rest))
	}
	if source == nil {
		return d.doing, claim(ctx, s.endpoints[target.Primary], rest.Without(s.Assigned()))
	}
	return d.doing, order(ctx, s.endpoints[target.Primary], withRanges(rest.Intersect(source.Slots), "MIGRATION", "IMPORT")...)
}

// stall passes on an obstacle that should not last, until it has.
func (d *delivery) stall(obstacle string) (string, error) {
	if d.stalledSince.IsZero() {
		d.stalledSince = time.Now()
	} else if obstacle != "" && time.Since(d.stalledSince) > patience {
		return "", fmt.Errorf("after %v, %s", patience, obstacle)
	}
	return obstacle, nil
}

// clearing names a primary that has yet to delete the keys of some slots that it has lost, or is "".
func (s *survey) clearing(slots slot.Set) string {
	for _, shard := range s.Shards {
		if len(shard.Trash.Intersect(slots)) > 0 && s.isServed(shard) {
			return s.name(shard.Primary) + " is deleting the keys that have moved"
		}
	}
	return ""
}

func (s *survey) lastFailure(slots slot.Set) string {
	for _, m := range slices.Backward(s.Moves) {
		if m.State == topology.Aborted && len(m.Slots.Intersect(slots)) > 0 {
			return printable(m.Reason)
		}
	}
	return errChanged.Error()
}
