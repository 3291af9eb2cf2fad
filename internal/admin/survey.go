package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/remote"
)

// maxAsking bounds the connections of a survey.
const maxAsking = 64

// survey is what all the nodes of a cluster say at one time.
type survey struct {
	// Map is the newest that any has, and source the report that has it.
	*topology.Map
	source *report
	// Each node of the map has a way to it, and either a report or the reason for none.
	endpoints map[topology.NodeID]remote.Endpoint
	reports   map[topology.NodeID]*report
	failures  map[topology.NodeID]error
}

// enter surveys the cluster of a node that the user has named.
func (o *Operator) enter(ctx context.Context, at remote.Endpoint) (*survey, error) {
	r, err := o.greet(ctx, at)
	if err != nil {
		return nil, err
	}
	return o.enterBy(ctx, r)
}

func (o *Operator) enterBy(ctx context.Context, r *report) (*survey, error) {
	if r.isForgotten() {
		return nil, fmt.Errorf("%s has been removed from its cluster. Name a node that is still in it", r)
	}
	o.entry = r.Endpoint
	return o.surveyFrom(ctx, r.Map)
}

func (o *Operator) resurvey(ctx context.Context) (*survey, error) {
	return o.surveyFrom(ctx, o.latest.Map)
}

// surveyFrom asks the nodes of a map, and then any others that a newer map has.
func (o *Operator) surveyFrom(ctx context.Context, start *topology.Map) (*survey, error) {
	s := &survey{
		Map: start, endpoints: map[topology.NodeID]remote.Endpoint{},
		reports: map[topology.NodeID]*report{}, failures: map[topology.NodeID]error{},
	}
	for {
		var unasked []topology.NodeID
		for _, n := range s.Nodes {
			if e := o.endpoint(n); s.reports[n.ID] == nil && s.endpoints[n.ID] != e {
				s.endpoints[n.ID], unasked = e, append(unasked, n.ID)
			}
		}
		if len(unasked) == 0 {
			break
		}
		s.askAll(ctx, unasked)
	}
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	if s.source == nil {
		return nil, fmt.Errorf("no node of the cluster is within reach: %w", cmp.Or(s.failures[s.Nodes[0].ID], errChanged))
	}
	o.latest = s
	return s, nil
}

func (s *survey) askAll(ctx context.Context, ids []topology.NodeID) {
	reports, errs := make([]*report, len(ids)), make([]error, len(ids))
	var asking errgroup.Group
	asking.SetLimit(maxAsking)
	for i, id := range ids {
		asking.Go(func() error {
			reports[i], errs[i] = ask(ctx, s.endpoints[id])
			return nil
		})
	}
	_ = asking.Wait() // each error is in errs
	for i, id := range ids {
		switch r := reports[i]; {
		case r == nil:
			s.failures[id] = errs[i]
		case r.Self != id || !s.Includes(r.Map.Cluster) && !r.Map.Includes(s.Cluster):
			s.failures[id] = fmt.Errorf("%s %w (the server there has been reset, or is another)", r, errSilent)
		default:
			s.reports[id] = r
			delete(s.failures, id)
			if !r.isForgotten() && (s.source == nil || isNewer(r.Map, s.source.Map)) {
				s.source = r
			}
			if isNewer(r.Map, s.Map) {
				s.Map = r.Map
			}
		}
	}
}

func isNewer(m, than *topology.Map) bool {
	return m.HasAbsorbed(than.Cluster) || m.Cluster == than.Cluster && m.Index > than.Index
}

// name is what to call a node.
func (s *survey) name(id topology.NodeID) string {
	return cmp.Or(s.endpoints[id].Addr, short(id))
}

func short(id topology.NodeID) string { return printable(fmt.Sprintf("%.8s", id)) }

func (s *survey) answers(id topology.NodeID) bool { return s.reports[id] != nil }

// isInSync reports whether the process that answers for a node is in its shard's in-sync set.
func (s *survey) isInSync(id topology.NodeID) bool {
	shard, r := s.ShardOf(id), s.reports[id]
	return shard != nil && r != nil && slices.Contains(shard.InSync, topology.Member{Node: id, Incarnation: r.Incarnation})
}

// isServed reports whether the process that a shard has promoted still answers.
func (s *survey) isServed(shard *topology.Shard) bool { return s.isInSync(shard.Primary) }

// copies returns a shard's nodes that are in sync.
func (s *survey) copies(shard *topology.Shard) []topology.NodeID {
	return slices.DeleteFunc(s.members(shard), func(id topology.NodeID) bool { return !s.isInSync(id) })
}

// members returns a shard's primary, and then its replicas by address.
func (s *survey) members(shard *topology.Shard) []topology.NodeID {
	replicas := slices.DeleteFunc(slices.Clone(shard.Nodes), func(id topology.NodeID) bool { return id == shard.Primary })
	slices.SortFunc(replicas, s.byAddress)
	return slices.Insert(replicas, 0, shard.Primary)
}

func (s *survey) byAddress(a, b topology.NodeID) int {
	first, _ := netip.ParseAddrPort(s.name(a)) // names compare as equal
	second, _ := netip.ParseAddrPort(s.name(b))
	return cmp.Or(first.Compare(second), cmp.Compare(s.name(a), s.name(b)))
}

// shards returns them in the order of their first slots, with the empty ones last.
func (s *survey) shards() []*topology.Shard {
	return slices.SortedFunc(slices.Values(s.Shards), func(a, b *topology.Shard) int {
		if len(a.Slots) > 0 && len(b.Slots) > 0 {
			return cmp.Compare(a.Slots[0].First, b.Slots[0].First)
		}
		return cmp.Or(cmp.Compare(len(b.Slots), len(a.Slots)), s.byAddress(a.Primary, b.Primary))
	})
}

// keys returns roughly how many a node holds, or 0 if it does not answer.
func (s *survey) keys(id topology.NodeID) int64 {
	if r := s.reports[id]; r != nil {
		return r.keys()
	}
	return 0
}

// leader returns the vote's, if any node knows of one.
func (s *survey) leader() topology.NodeID {
	var known topology.NodeID
	for _, n := range s.Nodes {
		if r := s.reports[n.ID]; r != nil && r.Map.Cluster == s.Cluster && r.Leader != "" {
			if known = r.Leader; known == r.Self {
				break
			}
		}
	}
	return known
}

// voters returns how many there are, and how many of them answer.
func (s *survey) voters() (all, alive int) {
	for _, v := range s.Voters {
		if !v.Learner {
			if all++; s.answers(v.Node) {
				alive++
			}
		}
	}
	return all, alive
}

// checkVote refuses a change that could not be voted on.
func (s *survey) checkVote() error {
	if all, alive := s.voters(); 2*alive <= all {
		return fmt.Errorf("the cluster cannot change, since only %d of its %s can be reached. Bring the others back; "+
			"if they are gone for good, see quoit cluster recover %s", alive, count(all, "voter"), s.source)
	}
	return nil
}

// checkDead refuses to take a node for dead that has only turned this client away.
func (s *survey) checkDead(id topology.NodeID) error {
	if err := s.failures[id]; !errors.Is(err, errSilent) {
		return err
	}
	return nil
}

var errNoSuchNode = errors.New("not in the cluster")

// find returns the node that the user means by an address, an id or the start of one.
func (o *Operator) find(ctx context.Context, s *survey, text string) (topology.NodeID, error) {
	const minPrefix = 4
	isID := !strings.ContainsAny(text, ":@")
	if isID && (len(text) < minPrefix || strings.Trim(strings.ToLower(text), "0123456789abcdef") != "") {
		return "", fmt.Errorf("%q is neither host:port nor %d or more digits of a node's id", text, minPrefix)
	} else if !isID {
		at, err := remote.ParseEndpoint(text, remote.Access{})
		if err != nil {
			return "", err
		}
		text = at.Addr
	}
	var found []topology.NodeID
	for _, n := range s.Nodes {
		if s.name(n.ID) == text || isID && strings.HasPrefix(string(n.ID), strings.ToLower(text)) {
			found = append(found, n.ID)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", fmt.Errorf("%s could be any of the nodes %s. Give a whole id", text, printable(fmt.Sprint(found)))
	case !isID: // It may be another name for one.
		if r, err := ask(ctx, o.entry.At(text)); err == nil && s.Node(r.Self) != nil {
			return r.Self, nil
		}
	}
	return "", fmt.Errorf("%s is %w, whose nodes quoit cluster status %s lists", text, errNoSuchNode, s.source)
}
