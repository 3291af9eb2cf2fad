package votes

import (
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	renewalInterval = 500 * time.Millisecond
	// voterPatience is how long a silent voter is followed.
	voterPatience = time.Second
	// searchInterval is the least time between two renewals.
	searchInterval = 200 * time.Millisecond
	// reachableFor is how long word of a leader counts, and subscribedFor how long a renewal does.
	reachableFor, subscribedFor = 1500 * time.Millisecond, 1200 * time.Millisecond
	// mapInterval is the least time between two whole Maps for one node.
	mapInterval = 400 * time.Millisecond
	// broadcastsPerTick is how many commits in a tick go out at once. Later ones wait for
	// the next, so that a burst costs each node few messages and syncs.
	broadcastsPerTick = 3
)

// following is how a node keeps up when raft does not tell it.
type following struct {
	// voter is the one that it follows, and turn how many it has given up on.
	voter topology.NodeID
	turn  uint32
	// lastSeat is the Map's when it began its turns.
	lastSeat topology.Seat
	// It gives up on that one at leaveAt.
	leaveAt, renewedAt, renewAt time.Duration
	// catchUpAt is when it may next ask whoever turns out to be ahead.
	catchUpAt time.Duration
}

// audience is the nodes that this one keeps up to date.
type audience struct {
	// subscribers are in the order in which they came, so that runs repeat.
	subscribers []*subscriber
	byNode      map[topology.NodeID]*subscriber
	// index is that of the last broadcast. broadcasts counts those of this tick.
	index      uint64
	broadcasts int
	mapSentAt  map[topology.NodeID]time.Duration
	sweepAt    time.Duration
}

type subscriber struct {
	to Destination
	// sent is the index that it will have, if nothing is lost.
	sent  uint64
	until time.Duration
	// proposes says that it waits for an outcome, and so never for the next tick.
	proposes bool
}

func (m *Machine) noteLeader(leader topology.NodeID) {
	if leader == "" {
		return
	}
	if leader != m.leader {
		m.proposals.sendAt = m.now
	}
	m.leader, m.ledAt = leader, m.now
}

func (m *Machine) tickFollowing() {
	f := &m.following
	// A voter with no leader may have missed a change of seats, without which none can be elected.
	isLed := m.seat != nil && (m.lead != nil || m.now-m.seat.heardAt < voterPatience)
	if isLed || m.now < f.renewAt && m.now < f.leaveAt || m.isForgotten() {
		return
	}
	// The voters change as a cluster grows, and the load must spread to the new ones.
	if seats := m.current.LastSeat; seats != f.lastSeat {
		f.lastSeat, f.turn, f.voter = seats, 0, ""
	}
	if _, seated := m.current.Voter(f.voter); !seated || m.now >= f.leaveAt {
		m.chooseVoter()
	}
	f.renewedAt, f.renewAt = m.now, m.now+renewalInterval
	m.renew(f.voter)
	if f.turn > 2 && !m.Reachable(m.now) { // every voter that it knows may have been replaced
		m.renew(m.current.Nodes[m.options.Rand.IntN(len(m.current.Nodes))].ID)
	}
}

// chooseVoter turns to the next. Unless it is the first, it avoids the recent leader, whose
// death is the likeliest reason for that.
func (m *Machine) chooseVoter() {
	f, voters, avoided := &m.following, m.current.Voters, m.Leader()
	isFirst := f.turn == 0
	for range voters {
		f.turn++
		f.voter = voters[(crc32.ChecksumIEEE([]byte(m.self))+f.turn)%uint32(len(voters))].Node
		if f.voter != "" && f.voter != m.self && (isFirst || f.voter != avoided) {
			break
		}
	}
	f.leaveAt = m.now + voterPatience
}

func (m *Machine) renew(with topology.NodeID) {
	if with != m.self {
		m.send(m.member(with), Message{Kind: KindRenewal})
	}
}

func (m *Machine) takeUpdate(msg *Message) {
	if msg.Map != nil {
		m.install(msg.Map)
	} else if m.seat == nil {
		m.takeEntries(msg.Entries)
	}
	if m.seat != nil {
		return
	}
	m.noteLeader(msg.Leader)
	f := &m.following
	if msg.Index > m.current.Index && m.now >= f.catchUpAt {
		f.catchUpAt = m.now + TickInterval
		m.send(m.sender(msg), Message{Kind: KindRenewal})
	}
	if msg.From == f.voter && msg.Leader != "" {
		f.leaveAt = m.now + voterPatience
	} else if msg.From == f.voter {
		f.leaveAt = min(f.leaveAt, f.renewedAt+searchInterval)
	}
}

func (m *Machine) takeEntries(entries []topology.Entry) {
	next := m.current.Index + 1
	if len(entries) == 0 || entries[0].Index > next || next-entries[0].Index >= uint64(len(entries)) {
		return
	}
	entries = entries[next-entries[0].Index:]
	m.log.write(entries)
	m.current = m.current.ApplyAll(entries)
	m.keepSeat()
}

// knownLeader returns the leader, if this node is a voter that hears it.
func (m *Machine) knownLeader() topology.NodeID {
	if m.seat == nil || m.seat.leader == 0 {
		return ""
	}
	return m.leader
}

// serve answers a renewal. Any node does so once, if it can help; a voter goes on.
func (m *Machine) serve(msg *Message) {
	switch isBehind := msg.Index < m.current.Index; {
	case msg.Seat != 0:
		if isBehind {
			m.sendMap(m.sender(msg))
		}
	case m.seat != nil:
		s := m.subscriber(msg)
		s.sent, s.proposes = msg.Index, false
		m.push(s)
	case isBehind:
		m.push(&subscriber{to: m.sender(msg), sent: msg.Index})
	}
}

// subscribe keeps a proposer up to date, since its own voter may have died.
func (m *Machine) subscribe(msg *Message) {
	if msg.Seat == 0 {
		s := m.subscriber(msg)
		s.sent, s.proposes = msg.Index, true
		m.push(s)
	} else if _, seated := m.current.Seated(msg.Seat); !seated {
		m.sendMap(m.sender(msg))
	}
}

func (m *Machine) subscriber(msg *Message) *subscriber {
	a := &m.audience
	s := a.byNode[msg.From]
	if s == nil {
		if a.byNode == nil {
			a.byNode = map[topology.NodeID]*subscriber{}
		}
		s = &subscriber{}
		a.byNode[msg.From], a.subscribers = s, append(a.subscribers, s)
	}
	s.to, s.until = m.sender(msg), m.now+subscribedFor
	return s
}

func (m *Machine) push(s *subscriber) {
	update := Message{Kind: KindUpdate, Leader: m.knownLeader()}
	switch {
	case s.sent >= m.current.Index:
	case m.log.has(s.sent):
		update.Entries = m.log.between(s.sent, m.current.Index)
	default:
		if m.sendMap(s.to) {
			s.sent = m.current.Index
		}
		return
	}
	s.sent = max(s.sent, m.current.Index)
	m.send(s.to, update)
}

// sendMap sends the whole Map, unless the last is likely to be still on its way.
func (m *Machine) sendMap(to Destination) (sent bool) {
	a := &m.audience
	if at, found := a.mapSentAt[to.Node]; found && m.now-at < mapInterval {
		return false
	}
	if a.mapSentAt == nil {
		a.mapSentAt = map[topology.NodeID]time.Duration{}
	}
	a.mapSentAt[to.Node] = m.now
	m.send(to, Message{Kind: KindUpdate, Leader: m.knownLeader(), Map: m.current})
	return true
}

// welcome sends the Map to nodes that have yet to learn that they are in this cluster.
func (m *Machine) welcome(nodes []*topology.Node) {
	for _, n := range nodes {
		if n.ID != m.self {
			m.sendMap(m.member(n.ID))
		}
	}
}

// broadcast pushes what has been committed since the last.
func (m *Machine) broadcast() {
	a := &m.audience
	if a.index == m.current.Index {
		return
	}
	a.index = m.current.Index
	a.broadcasts++
	for _, s := range a.subscribers {
		if s.sent < a.index && (s.proposes || a.broadcasts <= broadcastsPerTick) {
			m.push(s)
		}
	}
}

func (m *Machine) tickAudience() {
	a := &m.audience
	if a.broadcasts > broadcastsPerTick {
		a.index = 0 // some have been left out
	}
	a.broadcasts = 0
	if m.now < a.sweepAt {
		return
	}
	a.sweepAt = m.now + renewalInterval
	hasLapsed := func(s *subscriber) bool { return m.now >= s.until }
	a.subscribers = slices.DeleteFunc(a.subscribers, hasLapsed)
	maps.DeleteFunc(a.byNode, func(_ topology.NodeID, s *subscriber) bool { return hasLapsed(s) })
	maps.DeleteFunc(a.mapSentAt, func(_ topology.NodeID, at time.Duration) bool { return m.now-at >= mapInterval })
}
