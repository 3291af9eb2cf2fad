package votes

import (
	"errors"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	// A hello is repeated at helloInterval for meetPatience, and then slowly until meetFor.
	helloInterval, slowHelloInterval = 100 * time.Millisecond, time.Second
	meetPatience, meetFor            = 5 * time.Second, time.Minute
	maxMeetings                      = 4096
	// keysRememberedFor is how long HoldsKeys may take to learn of keys that a merge has brought.
	keysRememberedFor = 15 * time.Second
)

// Why a Meet has failed, as a reply to a client.
var (
	// ErrSilent ends the wait for a node that does not answer. The attempts go on.
	ErrSilent = errors.New("ERR The node has not answered yet")
	// ErrBothHoldKeys refuses to merge two clusters that have data.
	ErrBothHoldKeys = errors.New("ERR Both clusters hold keys, so they cannot be merged. Empty one of them first.")
	// ErrOtherForgotten refuses to meet a node that has been removed.
	ErrOtherForgotten = errors.New("ERR That node has been removed from its cluster. Use CLUSTER RESET on it first.")
	// ErrStalled ends the attempts to merge with a node that did answer.
	ErrStalled = errors.New("ERR The clusters have not merged. One of them may lack a majority of its voters.")
)

// Greeting is what two nodes that meet say of their groups.
type Greeting struct {
	// Meeting pairs an answer with its hello.
	Meeting uint64
	Weight  uint64
	// Contacts are bus addresses in the group. There are none unless it can take an offer.
	Contacts                     []string `json:",omitempty"`
	HoldsKeys, Frozen, Forgotten bool     `json:",omitempty"`
}

type meetings struct {
	open []*meeting
	// dissolving says that the queue of proposals has a Dissolve.
	dissolving bool
	// keysWeight is the Map's when last looked at. The group is taken to hold keys until keysUntil.
	keysWeight uint64
	keysUntil  time.Duration
}

type meeting struct {
	id   uint64
	addr string
	// done is nil once it has been called.
	done                      func(error)
	begunAt, heardAt, helloAt time.Duration
	// node and cluster are those of the last answer.
	node    topology.NodeID
	cluster topology.ClusterID
}

// Meet merges this node's cluster with that of the node at a bus address. It calls done, which
// may be nil, once this node's Map has both, or with the reason why not.
func (m *Machine) Meet(now time.Duration, addr string, done func(error)) {
	m.begin(now)
	defer m.settle()
	switch {
	case m.isForgotten():
		m.finish(done, ErrForgotten)
		return
	case len(m.meetings.open) == maxMeetings:
		m.finish(done, ErrBusy)
		return
	case slices.ContainsFunc(m.current.Nodes, func(n *topology.Node) bool { return busAddr(n.Address) == addr }):
		// It is still greeted, since it may have been reset.
		m.finish(done, nil)
		done = nil
	}
	e := &meeting{id: m.nonce(), addr: addr, done: done, begunAt: m.now, heardAt: m.now}
	m.meetings.open = append(m.meetings.open, e)
	m.greet(e)
}

func (m *Machine) greet(e *meeting) {
	e.helloAt = m.now + helloInterval
	if m.now-e.begunAt >= meetPatience {
		e.helloAt = m.now + slowHelloInterval
	}
	m.send(Destination{Addr: e.addr}, Message{Kind: KindHello, Greeting: m.greeting(e.id)})
}

func (m *Machine) greetAll() {
	for _, e := range m.meetings.open {
		m.greet(e)
	}
}

func (m *Machine) greeting(id uint64) *Greeting {
	g := &Greeting{Meeting: id, Weight: m.current.Weight, HoldsKeys: m.holdsKeys(), Frozen: m.current.Frozen != nil, Forgotten: m.isForgotten()}
	// A group that dissolves cannot fail over until it is absorbed, so it is not invited in vain.
	if g.Frozen || g.Forgotten || m.busAddr == "" || !m.Reachable(m.now) {
		return g
	}
	g.Contacts = []string{m.busAddr}
	for _, v := range m.current.Voters {
		if n := m.current.Node(v.Node); n != nil && n.ID != m.self && n.IP != "" {
			g.Contacts = append(g.Contacts, busAddr(n.Address))
		}
	}
	return g
}

func (m *Machine) holdsKeys() bool { return m.now < m.meetings.keysUntil || m.options.HoldsKeys() }

func (m *Machine) tickMeetings() {
	m.meetings.open = slices.DeleteFunc(m.meetings.open, func(e *meeting) bool {
		if m.now-e.heardAt >= meetPatience {
			m.finish(e.done, ErrSilent)
			e.done = nil
		}
		if m.now-e.begunAt >= meetFor {
			m.options.Log.Warn("Giving up on meeting a node", "address", e.addr, "answered", e.node != "")
			m.finish(e.done, ErrStalled)
			return true
		}
		if m.now >= e.helloAt {
			m.greet(e)
		}
		return false
	})
}

func (m *Machine) endMeetings(err error, hasEnded func(*meeting) bool) {
	m.meetings.open = slices.DeleteFunc(m.meetings.open, func(e *meeting) bool {
		ended := hasEnded(e)
		if ended {
			m.finish(e.done, err)
		}
		return ended
	})
}

func (m *Machine) reviewMeetings() {
	if weight := m.current.KeysWeight; weight != m.meetings.keysWeight {
		m.meetings.keysWeight, m.meetings.keysUntil = weight, m.now+keysRememberedFor
		if weight == 0 {
			m.meetings.keysUntil = 0
		}
	}
	m.endMeetings(ErrForgotten, func(*meeting) bool { return m.isForgotten() })
	m.endMeetings(nil, func(e *meeting) bool { return m.current.Includes(e.cluster) && m.current.Node(e.node) != nil })
}

// stepMeeting takes the only messages that may come from another cluster.
func (m *Machine) stepMeeting(msg *Message) {
	switch {
	case msg.Kind == KindHello && msg.Greeting != nil:
		m.send(m.sender(msg), Message{Kind: KindAnswer, Greeting: m.greeting(msg.Greeting.Meeting)})
		_ = m.weigh(msg) // its sender reaches the same verdict from the answer
	case msg.Kind == KindAnswer && msg.Greeting != nil:
		m.takeAnswer(msg)
	case msg.Kind == KindRollCall && msg.Cluster != m.current.Cluster:
		m.send(m.sender(msg), Message{Kind: KindAnswer})
	case msg.Kind == KindOffer && msg.Offer != nil && msg.Offer.Map != nil:
		m.takeOffer(msg)
	case msg.Kind == KindDeclined && msg.Rank != nil && m.lead != nil && m.current.Frozen != nil && *msg.Rank == m.current.Rank():
		m.options.Log.Warn("Not joining the other cluster, since both hold keys")
		m.lead.thaw = &topology.Thaw{Rank: *msg.Rank}
	}
}

func (m *Machine) takeAnswer(msg *Message) {
	at := slices.IndexFunc(m.meetings.open, func(e *meeting) bool { return e.id == msg.Greeting.Meeting })
	if at < 0 {
		return
	}
	e := m.meetings.open[at]
	e.heardAt, e.node, e.cluster = m.now, msg.From, msg.Cluster
	if err := m.weigh(msg); err != nil {
		m.options.Log.Warn("Cannot meet a node", "address", e.addr, "error", err)
		m.endMeetings(err, func(other *meeting) bool { return other == e })
	}
	m.reviewMeetings()
}

// weigh dissolves this group into a greeter's, if that is for this side to do and it can. It
// returns why the two will never merge, or nil.
func (m *Machine) weigh(msg *Message) error {
	g, own := msg.Greeting, m.current
	other := topology.Rank{Weight: g.Weight, Cluster: msg.Cluster}
	switch {
	case g.Forgotten:
		return ErrOtherForgotten
	case own.Includes(msg.Cluster) || own.Frozen != nil || g.Frozen:
		return nil
	case g.HoldsKeys && m.holdsKeys():
		return ErrBothHoldKeys
	case !own.Rank().Below(other) || len(g.Contacts) == 0 || m.meetings.dissolving:
		return nil
	case m.busAddr == "" || !m.isAnnounced() || !m.Reachable(m.now):
		return nil // the others could not reach it by the Map that it would offer
	}
	m.meetings.dissolving = true
	dissolve := &topology.Dissolve{Rank: own.Rank(), Into: other, Contacts: g.Contacts}
	m.enqueue(topology.Change{GroupChange: topology.GroupChange{Dissolve: dissolve}}, func(error) { m.meetings.dissolving = false })
	return nil
}

// sendOffer offers the frozen Map to each contact in turn.
func (m *Machine) sendOffer() {
	l, contacts := m.lead, m.current.Frozen.Contacts
	if m.now < l.offerAt {
		return
	}
	to := Destination{Addr: contacts[l.offersSent%len(contacts)]}
	l.offerAt, l.offersSent = m.now+offerInterval, l.offersSent+1
	if l.offersSent%offersPerWarning == 0 {
		m.options.Log.Warn("This cluster can decide nothing until the one that it has met takes it in. "+
			"If that one is gone for good, use quoit cluster recover.", "contacts", contacts)
	}
	m.send(to, Message{Kind: KindOffer, Offer: &topology.Offer{Map: m.current, HoldsKeys: m.holdsKeys()}})
}

func (m *Machine) takeOffer(msg *Message) {
	offer, isForwarded := *msg.Offer, msg.Cluster == m.current.Cluster
	isRepeat := func(other topology.Offer) bool { return other.Map.Rank() == offer.Map.Rank() }
	switch leader := m.Leader(); {
	case !isForwarded && slices.Contains(m.current.Declined, offer.Map.Rank()):
		m.send(m.sender(msg), Message{Kind: KindDeclined, Rank: new(offer.Map.Rank())})
	case !m.current.Awaits(offer):
	case m.lead != nil:
		if len(m.lead.offers) < maxOffers && !slices.ContainsFunc(m.lead.offers, isRepeat) {
			m.lead.offers = append(m.lead.offers, offer)
		}
	case !isForwarded && leader != m.self:
		m.send(m.member(leader), Message{Kind: KindOffer, Offer: msg.Offer})
	}
}
