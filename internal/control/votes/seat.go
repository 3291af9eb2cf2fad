package votes

import (
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// Raft draws its election timeout from a source that cannot be seeded. So only its leader is
// ever ticked, and these timers stand in for the others'.
const (
	// leaderLease is how long after hearing its leader a voter ignores candidates.
	leaderLease = 250 * time.Millisecond
	// A voter stands after electionMin and a random part of electionSpread, at its next tick.
	electionMin, electionSpread = 300 * time.Millisecond, 250 * time.Millisecond
	// quorumTicks is how often a leader checks that it has heard a majority.
	quorumTicks = 10
	// All those times double, up to maxDoublings times, while terms last less than a calmTerm
	// that doubles with them. Otherwise voters with slow disks would depose each leader in turn.
	calmTerm, maxDoublings = 4 * time.Second, 4
	// retiredFor is how long after Retire a node avoids the lead.
	retiredFor = 5 * time.Second

	maxAppendBytes, maxAppendsInFlight = 1 << 20, 64
)

// seat is this node's place in raft.
type seat struct {
	id   topology.Seat
	node *raft.RawNode
	// leader is whom raft takes for that, or 0. It was last heard at heardAt.
	leader                       topology.Seat
	heardAt, standAt, retiredTil time.Duration
	// shortTerms counts those in a row before the present one, which began at termSince.
	shortTerms int
	termSince  time.Duration
	ticks      int
	// strangers are the seats that have been heard from but are not in the Map yet.
	strangers map[topology.Seat]Destination
	spares    spares
}

// Interval returns how soon Tick must follow the last. Only raft needs TickInterval.
func (m *Machine) Interval() time.Duration {
	if m.seat == nil {
		return 2 * TickInterval
	}
	return TickInterval
}

// takeSeat starts raft afresh from the log, if the Map gives this node a seat.
func (m *Machine) takeSeat() {
	m.seat, m.lead = nil, nil
	voter, seated := m.current.Voter(m.self)
	if !seated {
		if m.log.last() > m.current.Index {
			m.log.restart(m.current, false)
		}
		return
	}
	if header := &m.log.header; header.Term < m.current.Term {
		header.Term, header.Vote = m.current.Term, 0
	}
	m.seat = &seat{id: voter.Seat, heardAt: m.now, strangers: map[topology.Seat]Destination{}, node: must(raft.NewRawNode(&raft.Config{
		ID: uint64(voter.Seat), Storage: raftLog{m}, Applied: m.current.Index, Logger: raftLogger{m.options.Log},
		ElectionTick: quorumTicks, HeartbeatTick: 1, MaxSizePerMsg: maxAppendBytes, MaxInflightMsgs: maxAppendsInFlight,
		PreVote: true, CheckQuorum: true, DisableProposalForwarding: true, StepDownOnRemoval: true,
	}))}
	if !m.votesAlone() {
		m.postponeElection()
	}
}

// keepSeat follows the Map in giving this node a seat, or taking it away.
func (m *Machine) keepSeat() {
	if voter, seated := m.current.Voter(m.self); seated != (m.seat != nil) || seated && voter.Seat != m.seat.id {
		m.takeSeat()
	}
}

func (m *Machine) votesAlone() bool {
	for _, v := range m.current.Voters {
		if v.Learner == (v.Node == m.self) {
			return false
		}
	}
	return true
}

// doublings returns how often the timers are doubled at present. One split vote is no cause.
func (m *Machine) doublings() int {
	if m.isCalm() {
		return 0
	}
	return m.seat.mostDoublings()
}

func (s *seat) mostDoublings() int { return min(max(s.shortTerms-1, 0), maxDoublings) }

func (m *Machine) isCalm() bool { return m.now-m.seat.termSince > calmTerm<<m.seat.mostDoublings() }

func (m *Machine) beginTerm() {
	if m.seat.shortTerms++; m.isCalm() || m.seat.termSince == 0 {
		m.seat.shortTerms = 0
	}
	m.seat.termSince = m.now
}

func (m *Machine) postponeElection() {
	m.seat.standAt = m.now + (electionMin+time.Duration(m.options.Rand.Int64N(int64(electionSpread))))<<m.doublings()
	if m.now < m.seat.retiredTil {
		m.seat.standAt += electionSpread
	}
}

// Retire hands over the vote's leadership, as a node should before it stops.
func (m *Machine) Retire(now time.Duration) {
	if !m.begin(now) || m.seat == nil {
		return
	}
	m.seat.retiredTil = m.now + retiredFor
	if m.lead != nil {
		m.handOver()
	}
	m.settle()
}

func (m *Machine) tickSeat() {
	if m.lead != nil {
		if m.seat.ticks++; m.seat.ticks%(1<<m.doublings()) == 0 {
			m.seat.node.Tick()
		}
		m.noteLeader(m.self)
		m.tickLeadership()
	}
	m.checkLease()
	m.watchReplicas()
}

func (m *Machine) checkLease() {
	if s := m.seat; m.lead == nil && s.leader != 0 && m.now-s.heardAt >= leaderLease<<m.doublings() {
		s.leader = 0
		_ = s.node.ForgetLeader() // a follower never refuses
	}
}

func (m *Machine) stepRaft(msg *Message) {
	var step raftpb.Message
	if proto.Unmarshal(msg.Raft, &step) != nil || step.GetFrom() != uint64(msg.Seat) {
		return
	}
	entries, err := decodeEntries(step.GetEntries())
	if err != nil {
		m.options.Log.Warn("Ignoring an entry of the vote that cannot be read", "from", msg.From, "error", err)
		return
	}
	if !m.suitsRaft(&step, entries) {
		return
	}
	if step.GetType() == raftpb.MsgSnap {
		if msg.Map == nil {
			return
		}
		m.install(msg.Map)
		if step.GetSnapshot().GetMetadata().GetIndex() > m.current.Index {
			return
		}
	}
	_, known := m.current.Seated(msg.Seat)
	if !known && msg.Index < m.current.Index && msg.Seat <= m.current.LastSeat {
		m.sendMap(m.sender(msg)) // it has missed its own removal
		return
	}
	s := m.seat
	if s == nil || step.GetTo() != uint64(s.id) {
		return
	}
	if step.GetType() == raftpb.MsgHeartbeat && step.GetTerm() >= m.log.header.Term && step.GetCommit() > m.log.last() {
		// Raft would panic. The leader's Map has all that is missing.
		m.options.Log.Warn("This voter lacks entries that it once had. Has its state file been put back from a copy?")
		m.send(m.sender(msg), Message{Kind: KindRenewal})
		return
	}
	if !known {
		s.strangers[msg.Seat] = m.sender(msg)
	}
	m.checkLease()
	_ = s.node.Step(&step) // what raft refuses is as good as lost
	m.hear(msg, step.GetType(), step.GetTerm())
}

// hear notes that the sender of a message that raft has taken is alive.
func (m *Machine) hear(msg *Message, kind raftpb.MessageType, term uint64) {
	if m.lead != nil {
		m.lead.heardAt[msg.Seat] = m.now
	}
	isLeaders := kind == raftpb.MsgApp || kind == raftpb.MsgHeartbeat || kind == raftpb.MsgSnap
	if isLeaders && term >= m.log.header.Term {
		m.seat.leader, m.seat.heardAt = msg.Seat, m.now
		m.noteLeader(msg.From)
		m.postponeElection()
	}
}

// driveSeat does one piece of raft's work, and reports whether there was any.
func (m *Machine) driveSeat() bool {
	switch s := m.seat; {
	case s.node.HasReady():
		m.takeReady(s.node.Ready())
		m.keepSeat()
		return true
	case m.lead != nil:
		return m.appendBatch()
	case m.now >= s.standAt:
		m.postponeElection()
		if voter, _ := m.current.Seated(s.id); !voter.Learner {
			_ = s.node.Campaign() // it never fails
		}
		return true
	}
	return false
}

// takeReady tells raft that its work is durable before it is. That is safe, because nothing
// that follows from it leaves until then, and it lets one save serve several rounds.
func (m *Machine) takeReady(ready raft.Ready) {
	if hard := ready.HardState; !raft.IsEmptyHardState(hard) {
		if hard.GetTerm() != m.log.header.Term {
			m.beginTerm()
		}
		if hard.GetVote() != 0 && (hard.GetVote() != m.log.header.Vote || hard.GetTerm() != m.log.header.Term) {
			m.postponeElection()
		}
		m.log.header.Term, m.log.header.Vote = hard.GetTerm(), hard.GetVote()
	}
	if ready.SoftState != nil {
		m.takeRole(ready.SoftState)
	}
	m.log.write(must(decodeEntries(ready.Entries)))
	for _, step := range ready.Messages {
		m.sendRaft(step)
	}
	for _, committed := range ready.CommittedEntries {
		m.apply(m.log.at(committed.GetIndex()))
	}
	m.seat.node.Advance(ready)
	for _, step := range ready.Messages {
		if step.GetType() == raftpb.MsgSnap { // if it is lost, the next probe finds out
			m.seat.node.ReportSnapshot(step.GetTo(), raft.SnapshotFinish)
		}
	}
}

func (m *Machine) takeRole(state *raft.SoftState) {
	m.seat.leader = topology.Seat(state.Lead)
	switch leads := state.RaftState == raft.StateLeader; {
	case leads && m.lead == nil:
		m.startLeading()
	case !leads && m.lead != nil:
		m.lead = nil
		m.postponeElection()
	}
}

func (m *Machine) sendRaft(step *raftpb.Message) {
	msg := Message{Kind: KindRaft, Raft: must(proto.Marshal(step))}
	if step.GetType() == raftpb.MsgSnap {
		msg.Map = m.current
	}
	if voter, known := m.current.Seated(topology.Seat(step.GetTo())); known {
		m.send(m.member(voter.Node), msg)
	} else {
		m.send(m.seat.strangers[topology.Seat(step.GetTo())], msg)
	}
}

// apply takes a committed entry on a voter.
func (m *Machine) apply(entry topology.Entry) {
	before := m.current
	m.current = before.ApplyAll([]topology.Entry{entry})
	if !before.Counts(entry.Proposal) {
		return
	}
	change := entry.Proposal.Change
	if change.Reseat != nil {
		if _, err := before.Try(change); err == nil {
			m.seat.node.ApplyConfChange(confChange(change.Reseat, m.current))
			delete(m.seat.strangers, m.current.LastSeat)
		}
	}
	if m.lead != nil {
		m.followThrough(change, before)
	}
}
