package votes

import (
	"errors"
	"maps"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	// leavingFor is how long a request to forget a voter counts. Its proposer repeats it.
	leavingFor = time.Second
	// settlingFor is how long a new leader listens, for voters and for such requests, before
	// it changes any seat.
	settlingFor      = 250 * time.Millisecond
	rollCallInterval = 500 * time.Millisecond
	offerInterval    = 200 * time.Millisecond
	// offersPerWarning is about half a minute's.
	offersPerWarning = 150
	maxOffers        = 1024
)

// leadership is what only the leader knows. A new one learns it all again.
type leadership struct {
	since time.Duration
	// heardAt is when each seat last answered, or was added.
	heardAt map[topology.Seat]time.Duration
	// leaving and shunned say until when a node is not to have a seat: it is to be forgotten,
	// or has failed to catch up.
	leaving, shunned map[topology.NodeID]time.Duration

	// waiting has the proposals for the next batch, one for each node at most.
	waiting []*topology.Proposal
	offers  []topology.Offer
	thaw    *topology.Thaw

	// When each chore is next due.
	reseatAt, spreadAt, absorbAt, sparesAt, offerAt, rollCallAt time.Duration
	offersSent, rollCalls                                       int
}

func (m *Machine) startLeading() {
	m.lead = &leadership{
		since: m.now, reseatAt: m.now + settlingFor, heardAt: map[topology.Seat]time.Duration{},
		leaving: map[topology.NodeID]time.Duration{}, shunned: map[topology.NodeID]time.Duration{},
	}
	m.noteLeader(m.self)
	m.proposals.sendAt = m.now
	if len(m.current.Nodes) > 1 {
		m.options.Log.Info("Now leading the vote", "term", m.log.header.Term)
	}
}

func (m *Machine) tickLeadership() {
	l := m.lead
	hasLapsed := func(_ topology.NodeID, until time.Duration) bool { return m.now >= until }
	maps.DeleteFunc(l.leaving, hasLapsed)
	maps.DeleteFunc(l.shunned, hasLapsed)
	if m.now < m.seat.retiredTil {
		m.handOver()
	}
	if m.now >= l.rollCallAt {
		l.rollCallAt, l.rollCalls = m.now+rollCallInterval, l.rollCalls+1
		if n := m.current.Nodes[l.rollCalls%len(m.current.Nodes)]; n.ID != m.self {
			m.send(m.member(n.ID), Message{Kind: KindRollCall})
		}
	}
}

func (m *Machine) takeProposal(p *topology.Proposal) {
	l := m.lead
	if p.From == "" || !m.current.Counts(p) {
		return
	}
	if nodes := p.Change.Forgets(); len(nodes) > 0 {
		_, err := m.current.Try(p.Change)
		mustWait := errors.Is(err, topology.ErrVoting)
		for _, id := range nodes {
			if m.current.Node(id) != nil && (err == nil || mustWait) {
				l.leaving[id] = m.now + leavingFor
			}
		}
		if mustWait {
			return
		}
	}
	l.waiting = slices.DeleteFunc(l.waiting, func(other *topology.Proposal) bool { return other.From == p.From })
	l.waiting = append(l.waiting, p)
}

// appendBatch gives raft whatever waits, once all before it is applied. It reports whether
// raft may have work.
func (m *Machine) appendBatch() bool {
	l := m.lead
	if m.log.last() != m.current.Index {
		return false
	}
	var entries []*raftpb.Entry
	if chore := m.chore(); chore != nil {
		entries = append(entries, encodeEntry(topology.Entry{Proposal: &topology.Proposal{Change: *chore}}))
	}
	for _, p := range l.waiting {
		if m.current.Counts(p) {
			entries = append(entries, encodeEntry(topology.Entry{Proposal: p}))
		}
	}
	l.waiting = nil
	if len(entries) > 0 {
		// Raft drops them while the lead is being handed over. They will come again.
		_ = m.seat.node.Step(&raftpb.Message{Type: raftpb.MsgProp.Enum(), From: new(uint64(m.seat.id)), Entries: entries})
	}
	return m.seat.node.HasReady()
}

// chore returns the leader's own next change, or nil. It goes first in its batch, so it
// needs no compare-and-set.
func (m *Machine) chore() *topology.Change {
	l := m.lead
	var group topology.GroupChange
	switch {
	case m.current.Frozen != nil:
		m.sendOffer()
		group.Thaw, l.thaw = l.thaw, nil
	case len(l.offers) > 0 && m.now >= l.absorbAt:
		// Every node applies each of these, so a crowd is let in together.
		group.Absorb = &topology.Absorb{Offers: l.offers, HoldsKeys: m.holdsKeys()}
		l.offers, l.absorbAt = nil, m.now+TickInterval
	case m.now >= l.reseatAt:
		l.reseatAt = m.now + TickInterval
		group.Reseat = m.reseat()
	}
	if group != (topology.GroupChange{}) {
		return &topology.Change{GroupChange: group}
	}
	if m.current.Frozen == nil && m.now >= l.sparesAt {
		l.sparesAt = m.now + sparesInterval
		return m.moveSpares()
	}
	return nil
}

// followThrough tells those whom raft and their voters would not tell of a committed change.
func (m *Machine) followThrough(change topology.Change, before *topology.Map) {
	switch {
	case change.Absorb != nil:
		for _, offer := range change.Absorb.Offers {
			if m.current.HasAbsorbed(offer.Map.Cluster) {
				m.welcome(offer.Map.Nodes)
			}
		}
	case change.Promote != nil:
		// The new primary waits for these, and their voter may have died with the old.
		for _, member := range change.Promote.InSync[min(1, len(change.Promote.InSync)):] {
			if _, seated := m.current.Voter(member.Node); !seated {
				m.send(m.member(member.Node), Message{Kind: KindUpdate, Leader: m.self})
			}
		}
	case change.Reseat != nil:
		m.lead.reseatAt = m.now
		if m.current.LastSeat != before.LastSeat {
			m.lead.heardAt[m.current.LastSeat] = m.now
		}
		if old, found := before.Seated(change.Reseat.Remove); found && old.Node != m.self {
			delete(m.lead.heardAt, old.Seat)
			m.sendMap(m.member(old.Node))
		}
		m.options.Log.Info("The voters have changed", "voters", m.current.Voters)
	}
}
