package votes

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	resendInterval = 100 * time.Millisecond
	maxProposals   = 1 << 16
)

// proposals are this node's. Only the first is in flight.
type proposals struct {
	queue  []*proposal
	sendAt time.Duration
	// announcing says that the queue has an Announce of this node's address.
	announcing bool
}

// proposal has no number of its own: it is always sent as the one after the Map's receipt.
// It cannot count twice, since no later number is used before that receipt shows another nonce.
type proposal struct {
	change topology.Change
	nonce  uint64
	done   func(error)
}

// Propose asks for a change, after those already asked for, and tries until the Map shows
// the outcome. Then it calls done, which may be nil, after Changed. With one voter, that can
// be before it returns.
//
// withdraw is like a timer's Stop: it reports whether done was still to run, and now will not.
// A change that has been withdrawn may yet commit.
func (m *Machine) Propose(now time.Duration, change topology.Change, done func(error)) (withdraw func() bool) {
	m.begin(now)
	p := m.enqueue(change, done)
	m.settle()
	return func() bool {
		at := slices.Index(m.proposals.queue, p)
		if at < 0 {
			return false
		}
		m.proposals.queue = slices.Delete(m.proposals.queue, at, at+1)
		return true
	}
}

func (m *Machine) enqueue(change topology.Change, done func(error)) *proposal {
	q, p := &m.proposals, &proposal{change: change, nonce: m.nonce(), done: done}
	switch len(q.queue) {
	case maxProposals:
		m.finish(done, ErrBusy)
		return p
	case 0:
		q.sendAt = m.now
	}
	q.queue = append(q.queue, p)
	if m.isForgotten() {
		m.resolveProposals()
	}
	return p
}

// nonce is never 0, which is that of a node that has proposed nothing.
func (m *Machine) nonce() uint64 { return m.options.Rand.Uint64() | 1 }

func (m *Machine) resolveProposals() {
	q, self := &m.proposals, m.current.Node(m.self)
	for len(q.queue) > 0 {
		p := q.queue[0]
		switch {
		case self == nil:
			m.finish(p.done, m.outcomeOnceForgotten(p.change))
		case self.Receipt.Nonce != p.nonce:
			return
		case self.Receipt.Refusal == topology.ErrVoting: // it was given a seat at the last moment
			p.nonce = m.nonce()
			return
		case self.Receipt.Refusal != "":
			m.finish(p.done, self.Receipt.Refusal)
		default:
			m.finish(p.done, nil)
		}
		q.queue[0] = nil
		q.queue, q.sendAt = q.queue[1:], m.now
	}
}

// outcomeOnceForgotten lets a Forget succeed if its nodes are gone, this one among them or not.
func (m *Machine) outcomeOnceForgotten(change topology.Change) error {
	nodes := change.Forgets()
	if len(nodes) == 0 || slices.ContainsFunc(nodes, func(id topology.NodeID) bool { return m.current.Node(id) != nil }) {
		return ErrForgotten
	}
	return nil
}

func (m *Machine) sendProposal() {
	q := &m.proposals
	if len(q.queue) == 0 || m.now < q.sendAt || m.current.Frozen != nil {
		return
	}
	// Ticks come a little early or late, and this must not miss the second.
	q.sendAt = m.now + resendInterval - TickInterval/2
	p := &topology.Proposal{From: m.self, Seq: m.current.Node(m.self).Receipt.Seq + 1, Nonce: q.queue[0].nonce, Change: q.queue[0].change}
	if m.lead != nil {
		m.takeProposal(p)
		return
	}
	for _, v := range m.current.Voters {
		if v.Node != m.self {
			m.send(m.member(v.Node), Message{Kind: KindProposal, Proposal: p})
		}
	}
}

// isAnnounced reports whether the Map has this node's address.
func (m *Machine) isAnnounced() bool {
	self := m.current.Node(m.self)
	return self != nil && m.address != nil && self.Address == *m.address
}

func (m *Machine) announce() {
	if m.address == nil || m.proposals.announcing || m.isAnnounced() || m.isForgotten() {
		return
	}
	m.proposals.announcing = true
	m.enqueue(topology.Change{Announce: &topology.Announce{Node: m.self, Address: *m.address}}, func(err error) {
		m.proposals.announcing = false
		if err == nil {
			m.reviewed = nil // the address may have changed again
		}
	})
}
