package gossip

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// session is one run of memberlist, under one cluster's id and one node's. It is also that run's
// transport and delegate. memberlist may call it after its end, which then changes nothing.
type session struct {
	gossip  *Gossip
	cluster topology.ClusterID
	self    topology.NodeID
	transport

	// Only gossip's goroutine uses these.
	list       *memberlist.Memberlist
	advertised card
	synced     time.Time

	syncing atomic.Bool
	syncs   sync.WaitGroup
}

// newSession's caller holds the gossip's lock.
func newSession(ctx context.Context, g *Gossip) *session {
	return &session{gossip: g, cluster: g.current.Cluster, self: g.self, transport: newTransport(ctx)}
}

func (s *session) start() {
	beat := s.gossip.beat
	c := memberlist.DefaultLANConfig()
	c.Name, c.Label, c.RequireNodeNames = string(s.self), string(s.cluster), true
	c.Transport, c.Delegate, c.Events, c.Ping, c.LogOutput = s, s, s, s, io.Discard
	c.ProbeInterval, c.ProbeTimeout, c.GossipInterval = beat, beat/2, beat/2
	// A node that is itself starved slows its probes, and a suspicion that nobody confirms lasts long.
	c.SuspicionMult, c.SuspicionMaxTimeoutMult, c.AwarenessMaxMultiplier = 3, 6, 8
	c.PushPullInterval, c.GossipToTheDeadTime = 30*beat, 30*beat
	// Packets go by TCP, so they may be large. Compressing would cost more than all the rest.
	c.UDPBufferSize, c.EnableCompression = 8<<10, false
	// This is asked just when a direct probe has gone unanswered, which memberlist tells in no other way.
	c.DisableTcpPingsForNode = func(name string) bool {
		s.edit(name, func(n *node, now time.Time) { n.doubt(now.Add(-c.ProbeTimeout)) })
		return true
	}
	var err error
	if s.list, err = memberlist.Create(c); err != nil {
		panic("gossip: " + err.Error()) // only a wrong configuration fails, given a transport
	}
}

// close does nothing for nil.
func (s *session) close() {
	if s != nil {
		_ = s.list.Shutdown() // it never fails
		s.syncs.Wait()
	}
}

// advertise spreads this node's card, if that has changed.
func (s *session) advertise() {
	if current := s.ownCard(); current != s.advertised {
		s.advertised = current
		_ = s.list.UpdateNode(time.Nanosecond) // the error says only that it did not wait
	}
}

// sync exchanges lists of members with a node, unless that was done or begun just now.
func (s *session) sync(id topology.NodeID) {
	if time.Since(s.synced) < s.gossip.beat/roundsPerBeat || s.syncing.Swap(true) {
		return
	}
	s.synced = time.Now()
	s.syncs.Go(func() {
		defer s.syncing.Store(false)
		if _, err := s.list.Join([]string{string(id) + "/" + nowhere}); err != nil {
			s.gossip.options.Log.Debug("cannot exchange lists of members", "node", id, "error", err)
		}
	})
}

func (s *session) ownCard() card {
	s.gossip.mu.Lock()
	defer s.gossip.mu.Unlock()
	return s.gossip.ownCard()
}

// edit works on another node under the gossip's lock, unless the session is over.
func (s *session) edit(name string, change func(n *node, now time.Time)) {
	g := s.gossip
	g.mu.Lock()
	defer g.mu.Unlock()
	if id, now := topology.NodeID(name), time.Now(); g.session == s && id != s.self {
		change(g.book.add(id, now), now)
	}
}

func (s *session) NodeMeta(limitBytes int) []byte {
	meta, err := json.Marshal(s.ownCard())
	if err != nil || len(meta) > limitBytes {
		return nil // no host has so long a name
	}
	return meta
}

func (s *session) NotifyJoin(member *memberlist.Node) { s.NotifyUpdate(member) }

// NotifyUpdate, like NotifyJoin, means that the node has lately said that it is alive.
func (s *session) NotifyUpdate(member *memberlist.Node) {
	s.edit(member.Name, func(n *node, now time.Time) {
		// An older stamp may mean a clock that was set back, so it is worth a try if the newer has failed.
		var c card
		silent := !n.doubted.IsZero() && now.Sub(n.spoke) > s.gossip.grace()
		if json.Unmarshal(member.Meta, &c) == nil && c.Addr != "" && (c.StampMs > n.card.StampMs || silent) {
			n.card = c
		}
		n.member, n.doubted = true, time.Time{}
		s.gossip.nudge()
	})
}

func (s *session) NotifyLeave(member *memberlist.Node) {
	s.edit(member.Name, func(n *node, now time.Time) {
		n.member, n.missed, n.excusedUntil = false, now, n.answered.Add(s.gossip.beat)
		n.doubt(now)
		s.gossip.nudge()
	})
}

func (s *session) NotifyPingComplete(member *memberlist.Node, _ time.Duration, _ []byte) {
	s.edit(member.Name, s.gossip.trust)
}

// The rest of what memberlist's delegates may carry goes in envelopes instead.

func (*session) AckPayload() []byte              { return nil }
func (*session) NotifyMsg([]byte)                {}
func (*session) GetBroadcasts(int, int) [][]byte { return nil }
func (*session) LocalState(bool) []byte          { return nil }
func (*session) MergeRemoteState([]byte, bool)   {}
