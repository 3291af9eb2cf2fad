package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/slot"
)

// Status is what `status --json` prints.
type Status struct {
	Cluster topology.ClusterID `json:"cluster"`
	// Healthy says that there are no Problems.
	Healthy bool `json:"healthy"`
	// Leader is the address of the vote's, or empty.
	Leader   string        `json:"leader"`
	Shards   []ShardStatus `json:"shards"`
	Moves    []MoveStatus  `json:"moves"`
	Problems []string      `json:"problems"`
	Warnings []string      `json:"warnings"`
}

// ShardStatus is a shard's part of it. The primary is the first node.
type ShardStatus struct {
	ID        topology.ShardID `json:"id"`
	Slots     [][2]slot.ID     `json:"slots"`
	SlotCount int              `json:"slot_count"`
	InSync    int              `json:"in_sync"`
	Nodes     []NodeStatus     `json:"nodes"`
}

// NodeStatus is a node's.
type NodeStatus struct {
	ID        topology.NodeID `json:"id"`
	Address   string          `json:"address"`
	Role      string          `json:"role"`
	Reachable bool            `json:"reachable"`
	InSync    bool            `json:"in_sync"`
	Voter     bool            `json:"voter"`
	Keys      int64           `json:"keys"`
	Machine   string          `json:"machine"`
	Zone      string          `json:"zone"`
}

// MoveStatus is a move that is under way, between the primaries at two addresses.
type MoveStatus struct {
	Slots [][2]slot.ID `json:"slots"`
	From  string       `json:"from"`
	To    string       `json:"to"`
}

// Status describes a cluster, and fails if it has a problem.
func (o *Operator) Status(ctx context.Context, at remote.Endpoint, asJSON bool) error {
	s, err := o.enter(ctx, at)
	if err != nil {
		return err
	}
	status := s.status()
	if asJSON {
		encoder := json.NewEncoder(o.Out)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(status)
	} else {
		o.printStatus(s, status)
	}
	if err == nil && !status.Healthy {
		err = fmt.Errorf("the cluster has %s", count(len(status.Problems), "problem"))
	}
	return err
}

func (s *survey) status() Status {
	status := Status{Cluster: s.Cluster, Leader: s.name(s.leader()), Moves: []MoveStatus{}, Problems: s.problems(), Warnings: s.warnings()}
	status.Healthy = len(status.Problems) == 0
	for _, shard := range s.shards() {
		about := ShardStatus{ID: shard.ID, Slots: pairs(shard.Slots), SlotCount: shard.Slots.Len(), InSync: len(s.copies(shard))}
		for _, id := range s.members(shard) {
			voter, seated := s.Voter(id)
			about.Nodes = append(about.Nodes, NodeStatus{
				ID: id, Address: s.name(id), Role: s.role(id), Reachable: s.answers(id), InSync: s.isInSync(id),
				Voter: seated && !voter.Learner, Keys: s.keys(id), Machine: s.Node(id).Machine, Zone: s.Node(id).Zone,
			})
		}
		status.Shards = append(status.Shards, about)
	}
	for _, m := range s.underWay() {
		status.Moves = append(status.Moves, MoveStatus{Slots: pairs(m.Slots), From: s.name(m.SourceNode), To: s.name(m.TargetNode)})
	}
	return status
}

func (s *survey) role(id topology.NodeID) string {
	if s.ShardOf(id).Primary == id {
		return "primary"
	}
	return "replica"
}

func pairs(slots slot.Set) [][2]slot.ID {
	list := make([][2]slot.ID, len(slots))
	for i, r := range slots {
		list[i] = [2]slot.ID{r.First, r.Last}
	}
	return list
}

// spell is "0-5460,7000", cut short to fit in a line.
func spell(slots slot.Set) string {
	const maxRanges = 6
	if len(slots) > maxRanges {
		return fmt.Sprintf("%s and %s", spell(slots[:maxRanges]), count(len(slots)-maxRanges, "more range"))
	}
	return strings.ReplaceAll(slots.String(), " ", ",")
}

// problems are what keeps a node or a slot from being served.
func (s *survey) problems() []string {
	problems := []string{}
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if err := s.checkVote(); err != nil {
		add("%v", err)
	} else if s.leader() == "" {
		add("the vote has no leader. If that lasts, check that the nodes can reach each other's bus ports")
	}
	if free := slot.Every().Without(s.Assigned()); free.Len() == slot.Count {
		add("no slot has an owner. Form a cluster with quoit cluster create")
	} else if len(free) > 0 {
		add("slots %s have no owner. Give them out with quoit cluster rebalance %s", spell(free), s.source)
	}
	for _, shard := range s.shards() {
		if len(shard.Slots) > 0 && !s.isServed(shard) {
			add("slots %s have no primary that serves. %s", spell(shard.Slots), s.wayToServe(shard))
		}
		for _, id := range s.members(shard) {
			if !s.answers(id) {
				add("%v", s.failures[id])
			}
		}
	}
	if len(problems) > 0 {
		return problems
	}
	for _, n := range s.Nodes {
		if !s.reports[n.ID].Up {
			add("%s is not serving", s.name(n.ID))
		}
	}
	slices.Sort(problems)
	return problems
}

func (s *survey) wayToServe(shard *topology.Shard) string {
	switch best := s.bestCopy(shard); {
	case best == "":
		return "No copy of them is within reach: restart " + s.name(shard.Primary)
	case s.isInSync(best):
		return s.name(best) + " is in sync, and takes over if the vote allows"
	default:
		return fmt.Sprintf("If that lasts, restart the nodes that were in sync, or risk the last writes with quoit cluster failover %s --takeover", s.name(best))
	}
}

// warnings are what makes the next failure worse.
func (s *survey) warnings() []string {
	var a agenda
	spansMachines := slices.ContainsFunc(s.Nodes, func(n *topology.Node) bool { return n.Machine != s.Nodes[0].Machine })
	if !spansMachines && len(s.Nodes) > 1 {
		a.warn("every node is on one machine")
	}
	if all, _ := s.voters(); all == 1 && len(s.Nodes) > 1 {
		a.warn("there is one voter, so no failover can happen without it. Three nodes give three voters")
	}
	for _, shard := range s.shards() {
		copies := s.copies(shard)
		isApart := func(id topology.NodeID) bool { return s.Node(id).Machine != s.Node(copies[0]).Machine }
		switch {
		case len(shard.Slots) == 0 && len(s.Assigned()) > 0:
			a.warn("%s has no slots. Give it some with quoit cluster rebalance %s", s.name(shard.Primary), s.source)
		case len(shard.Slots) > 0 && len(copies) == 1:
			a.warn("slots %s have one copy, on %s", spell(shard.Slots), s.name(copies[0]))
		case len(copies) > 1 && spansMachines && !slices.ContainsFunc(copies, isApart):
			a.warn("every copy of slots %s is on one machine", spell(shard.Slots))
		}
		if err := s.checkUnmarked(shard); err != nil {
			a.warn("%v", err)
		}
		for _, id := range s.members(shard) {
			if s.answers(id) && !s.isInSync(id) && id != shard.Primary {
				a.warn("%s is not in sync", s.name(id))
			}
			if s.answers(id) && s.source.Health[id].State != gossip.Up {
				a.warn("%s answers here, but %s does not hear it on the bus", s.name(id), s.source)
			}
		}
	}
	return append([]string{}, a.warnings...)
}

func (o *Operator) printStatus(s *survey, status Status) {
	verdict := "healthy"
	if !status.Healthy {
		verdict = "NOT healthy"
	}
	o.say("The cluster is %s: %s in %s.\n", verdict, count(len(s.Nodes), "node"), count(len(s.Shards), "shard"))
	rows := []string{"NODE\tID\tROLE\tSTATE\tVOTE\tKEYS\tPLACE\tCOPIES\tSLOTS"}
	for _, shard := range status.Shards {
		slots := cmp.Or(spell(s.Shard(shard.ID).Slots), "none")
		ofShard := fmt.Sprintf("%d/%d\t%s (%d)", shard.InSync, len(shard.Nodes), slots, shard.SlotCount)
		for _, n := range shard.Nodes {
			rows, ofShard = append(rows, n.row(status.Leader)+"\t"+ofShard), "\t"
		}
	}
	o.table(rows)
	if len(status.Moves)+len(status.Problems)+len(status.Warnings) > 0 {
		o.say("")
	}
	for _, m := range s.underWay() {
		o.say("Moving: slots %s from %s to %s.", spell(m.Slots), s.name(m.SourceNode), s.name(m.TargetNode))
	}
	for _, problem := range status.Problems {
		o.say("Problem: %s.", problem)
	}
	for _, warning := range status.Warnings {
		o.say("Warning: %s.", warning)
	}
}

func (n NodeStatus) row(leader string) string {
	state, vote, keys := "in sync", "-", fmt.Sprint(n.Keys)
	switch {
	case !n.Reachable:
		state, keys = "DOWN", "-"
	case !n.InSync:
		state = "not in sync"
	case n.Role == "primary":
		state = "up"
	}
	if n.Address == leader {
		vote = "leader"
	} else if n.Voter {
		vote = "voter"
	}
	place := cmp.Or(printable(strings.Trim(n.Zone+"/"+n.Machine, "/")), "-")
	return strings.Join([]string{n.Address, short(n.ID), n.Role, state, vote, keys, place}, "\t")
}

// table prints rows of cells that tabs separate.
func (o *Operator) table(rows []string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(columns, strings.Join(rows, "\n")) // a builder takes all
	_ = columns.Flush()
	for line := range strings.Lines(text.String()) {
		o.say("%s", strings.TrimRight(line, " \n"))
	}
}
