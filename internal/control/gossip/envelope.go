package gossip

import (
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// purpose says what an envelope is for.
type purpose uint8

const (
	carriesPacket purpose = iota
	// saysHello asks whichever node of the cluster gets it to answer.
	saysHello
	answersHello
)

// envelope is all that gossip posts.
type envelope struct {
	Cluster topology.ClusterID
	From    topology.NodeID
	// To is who the sender takes to be at the address, if anybody.
	To      topology.NodeID
	Purpose purpose
	// Card and Load are the sender's, at StampMs by its clock. Reports are of other nodes.
	Card    card
	Load    Load
	StampMs int64
	Reports []byte `json:",omitempty"`
	// Packet is memberlist's.
	Packet []byte `json:",omitempty"`
}

// send fills in the sender's part. Its caller holds mu.
func (g *Gossip) send(addr string, e envelope) {
	if g.session == nil || addr == "" {
		return
	}
	now := time.Now()
	e.Cluster, e.From, e.Card, e.Load, e.StampMs = g.current.Cluster, g.self, g.ownCard(), g.load, now.UnixMilli()
	if e.Purpose != saysHello {
		e.Reports = g.book.reports(now)
	}
	g.post.Send(addr, e)
}

func (g *Gossip) hello(addr string, to topology.NodeID) {
	g.send(addr, envelope{To: to, Purpose: saysHello})
}

func (g *Gossip) receive(e envelope) {
	if s := g.open(e); s != nil {
		s.deliver(e.Packet)
	}
}

// open learns from an envelope, and returns the session that is to have its packet, if any is.
func (g *Gossip) open(e envelope) *session {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.session == nil || e.Cluster != g.current.Cluster || e.From == g.self {
		return nil
	}
	now := time.Now()
	n := g.book.add(e.From, now)
	n.spoke, n.heard, n.load, n.loadStampMs = now, now, e.Load, e.StampMs
	if e.Card.Addr != "" {
		if e.Card.Addr != n.addr() {
			g.nudge()
		}
		n.card = e.Card
	}
	g.book.takeReports(e.Reports, now)
	switch {
	case e.Purpose == saysHello:
		g.send(n.addr(), envelope{To: n.id, Purpose: answersHello})
	case e.To != g.self:
	case e.Purpose == answersHello:
		g.trust(n, now)
	case e.Purpose == carriesPacket:
		return g.session
	}
	return nil
}

// trust notes that a node has answered this one. Its caller holds mu.
func (g *Gossip) trust(n *node, now time.Time) {
	if !n.doubted.IsZero() {
		g.nudge()
	}
	n.answered, n.doubted = now, time.Time{}
	if !n.member {
		n.doubted, n.excusedUntil = now, now.Add(g.grace())
	}
}
