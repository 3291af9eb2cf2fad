// Package votes decides a cluster's Map. It is a pure state machine over etcd's raft: time,
// randomness, the disk and the network are passed in, and one goroutine makes every call.
//
// A few nodes hold seats in raft (seat.go), and their leader chooses them (placement.go).
// The others follow a voter's committed entries (follow.go). Any node may propose
// (propose.go). Each starts as a cluster of its own, and clusters merge when they meet (meet.go).
//
// Invariants:
//   - Nothing leaves, whether message, Map or outcome, until all that came before it is
//     durable. A call does its work in memory, saves once, and then lets it out.
//   - The leader appends only when its whole log is applied. So it knows the very Map that
//     its next entry will meet, and the proposals that arrive meanwhile share one sync.
//   - A node takes a seat only from a Map that gives it one, and gives up its raft state only
//     with that seat. No seat is given out twice, so none forgets a vote.
package votes

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// TickInterval is how often Tick is to be called.
const TickInterval = 50 * time.Millisecond

// Why a request has failed, as a reply to a client.
var (
	// ErrForgotten is the outcome of whatever a node asks once it has been removed.
	ErrForgotten = errors.New("ERR This node has been removed from its cluster. Use CLUSTER RESET first.")
	// ErrReset is the outcome of what was pending at a Reset.
	ErrReset = errors.New("ERR This node has been reset")
	// ErrBusy refuses a request for which the queue has no room.
	ErrBusy = errors.New("ERR Too many cluster changes are waiting")
)

// Options are a Machine's surroundings. Changed and each done may call the Machine; the
// other functions may only read Self and Map.
type Options struct {
	Storage Storage
	// Rand also mints ids.
	Rand *rand.Rand
	Log  *slog.Logger
	// Send never waits, and may lose the message.
	Send func(Destination, Message)
	// Alive is gossip's opinion of a node. Safety never depends on it.
	Alive func(topology.NodeID) bool
	// HoldsKeys reports whether any node of this cluster does.
	HoldsKeys func() bool
	// Changed is given each new Map once it is durable here, and may skip some. Open does
	// not call it: read Map for the first.
	Changed func(*topology.Map)
}

// Machine is one node's part in the vote.
type Machine struct {
	options Options
	now     time.Duration
	err     error

	self topology.NodeID
	// current is the Map after every entry known to be committed. shown is the last that is
	// durable, and reviewed the last that review has seen.
	current, shown, reviewed *topology.Map
	log                      ledger

	// address is nil until SetAddress. busAddr is empty until it has an IP.
	address *topology.Address
	busAddr string

	// seat is nil unless this node has one. lead is nil unless it is the leader.
	seat *seat
	lead *leadership
	// leader was last known to lead at ledAt.
	leader topology.NodeID
	ledAt  time.Duration

	following following
	audience  audience
	proposals proposals
	meetings  meetings

	// outbox and outcomes wait for the next save.
	outbox   []envelope
	outcomes []outcome
	settling bool
}

type outcome struct {
	done func(error)
	err  error
}

// Open resumes from the storage. If that is empty, it founds a lone cluster with a new node id.
func Open(options Options, now time.Duration) (*Machine, error) {
	state, err := options.Storage.Load()
	if err != nil {
		return nil, err
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	m := &Machine{options: options, now: now, self: state.Self}
	if state.Map == nil {
		m.self = topology.NodeID(m.mint())
		m.adopt(m.found())
	} else {
		if m.current, err = m.log.resume(state); err != nil {
			return nil, err
		}
		m.takeSeat()
	}
	if err := m.log.save(options.Storage, m.current); err != nil {
		return nil, err
	}
	m.shown, m.meetings.keysWeight = m.current, m.current.KeysWeight
	return m, nil
}

// Self returns this node's id, which only a hard Reset changes.
func (m *Machine) Self() topology.NodeID { return m.self }

// Map returns the latest that is durable here. A node that has been forgotten is not in it.
func (m *Machine) Map() *topology.Map { return m.shown }

// Err returns why the storage failed, or nil. The Machine has done nothing since.
func (m *Machine) Err() error { return m.err }

// Reachable reports whether a leader was known lately, here or at this node's voter.
func (m *Machine) Reachable(now time.Duration) bool {
	return m.err == nil && m.leader != "" && now-m.ledAt < reachableFor
}

// Leader returns the vote's leader, or "" if it is not Reachable.
func (m *Machine) Leader() topology.NodeID {
	if !m.Reachable(m.now) {
		return ""
	}
	return m.leader
}

// Tick lets time pass.
func (m *Machine) Tick(now time.Duration) {
	if !m.begin(now) {
		return
	}
	if m.seat != nil {
		m.tickSeat()
	}
	m.tickFollowing()
	m.tickAudience()
	m.tickMeetings()
	m.settle()
}

// Step takes a message, which it never changes.
func (m *Machine) Step(now time.Duration, msg Message) {
	if !m.begin(now) {
		return
	}
	switch {
	case !msg.isWhole():
		m.options.Log.Warn("Ignoring a malformed message of the vote", "from", msg.From)
	case msg.Cluster == m.current.Cluster:
		m.stepWithin(&msg)
	default:
		m.stepForeign(&msg)
	}
	m.settle()
}

func (m *Machine) stepWithin(msg *Message) {
	switch msg.Kind {
	case KindRaft:
		m.stepRaft(msg)
	case KindRenewal:
		m.serve(msg)
	case KindUpdate:
		m.takeUpdate(msg)
	case KindProposal:
		if m.lead != nil && msg.Proposal != nil {
			m.subscribe(msg)
			m.takeProposal(msg.Proposal)
		}
	default:
		m.stepMeeting(msg)
	}
}

func (m *Machine) stepForeign(msg *Message) {
	switch next := msg.Map; {
	case msg.Kind == KindUpdate && next != nil && next.HasAbsorbed(m.current.Cluster) && next.Node(m.self) != nil:
		m.options.Log.Info("Joined a cluster", "cluster", next.Cluster, "nodes", len(next.Nodes))
		m.adopt(next)
		m.noteLeader(msg.Leader)
	case msg.Kind == KindUpdate && next != nil && next.HasAbsorbed(m.current.Cluster):
		m.adopt(next) // it was forgotten before it heard that it had joined, and would wait for ever
	case m.current.HasAbsorbed(msg.Cluster):
		m.sendMap(m.sender(msg))
		if msg.Kind == KindAnswer {
			m.stepMeeting(msg)
		}
	default:
		m.stepMeeting(msg)
	}
}

// SetAddress has the Map say how this node is reached. An empty IP leaves the known one.
func (m *Machine) SetAddress(now time.Duration, address topology.Address) {
	if !m.begin(now) {
		return
	}
	if n := m.current.Node(m.self); address.IP == "" && n != nil {
		address.IP = n.IP
	}
	m.address, m.reviewed = &address, nil
	if addr := busAddr(address); addr != m.busAddr {
		m.busAddr = addr
		m.greetAll()
	}
	m.settle()
}

// Reset makes this node a new lone cluster with no slots. A hard one also gives it a new id,
// and zeroes its epochs.
func (m *Machine) Reset(now time.Duration, hard bool) error {
	if !m.begin(now) {
		return m.err
	}
	m.failAll(ErrReset)
	m.log.header.Resets++
	if hard {
		m.self, m.log.header.Resets = topology.NodeID(m.mint()), 0
	}
	next := m.found()
	if !hard {
		next.Epoch = m.current.Epoch
		if s := m.current.ShardOf(m.self); s != nil {
			next.Shards[0].ConfigEpoch = s.ConfigEpoch
		}
	}
	m.adopt(next)
	m.settle()
	return m.err
}

// Recover starts a new cluster from this node's Map, with this node as its only voter. The
// others join it on contact, and whatever was decided after that Map is lost.
func (m *Machine) Recover(now time.Duration) error {
	if !m.begin(now) {
		return m.err
	}
	if m.isForgotten() {
		return ErrForgotten
	}
	m.options.Log.Warn("Recovering the cluster from this node's map", "index", m.current.Index)
	m.adopt(m.current.Recovered(topology.ClusterID(m.mint()), m.self))
	m.welcome(m.current.Nodes)
	m.settle()
	return m.err
}

func (m *Machine) mint() string {
	r := m.options.Rand
	return fmt.Sprintf("%016x%016x%08x", r.Uint64(), r.Uint64(), r.Uint32())
}

// found returns the Map of a new cluster of this node alone.
func (m *Machine) found() *topology.Map {
	lone := topology.Found(topology.ClusterID(m.mint()), m.self, topology.ShardID(m.mint()), topology.Address{})
	lone.Index, lone.Group, lone.Nodes[0].Resets = 1, topology.LoneGroup(m.self), m.log.header.Resets
	if m.address != nil {
		lone.Nodes[0].Address = *m.address
	}
	return lone
}

// adopt moves this node to another cluster. Only its proposals and meetings go with it.
func (m *Machine) adopt(next *topology.Map) {
	m.log.header = Header{Self: m.self, Resets: m.log.header.Resets}
	m.log.restart(next, false)
	m.current, m.leader, m.following, m.audience = next, "", following{}, audience{}
	m.proposals.sendAt = m.now
	m.takeSeat()
}

// install leaps to a later Map of this cluster, as raft does to a snapshot.
func (m *Machine) install(next *topology.Map) {
	if next.Cluster != m.current.Cluster || next.Index <= m.current.Index {
		return
	}
	_, seated := next.Voter(m.self)
	m.log.restart(next, seated)
	m.current = next
	m.takeSeat()
}

func (m *Machine) isForgotten() bool { return m.current.Node(m.self) == nil }

func (m *Machine) begin(now time.Duration) (works bool) {
	m.now = max(m.now, now)
	return m.err == nil
}

// settle does all the work that an event has made, saves it, and lets out what follows.
// What a callback asks for meanwhile is left to the loop that called it.
func (m *Machine) settle() {
	if m.settling {
		return
	}
	m.settling = true
	for calledBack := true; calledBack; {
		for m.err == nil && m.work() {
		}
		calledBack = m.release()
	}
	m.settling = false
}

// work reports whether there may be more.
func (m *Machine) work() bool {
	if m.reviewed != m.current {
		m.review()
	}
	m.sendProposal()
	if m.seat != nil && m.driveSeat() {
		return true
	}
	m.broadcast()
	return false
}

// review acts on a new Map or address.
func (m *Machine) review() {
	m.reviewed = m.current
	m.resolveProposals()
	m.announce()
	m.reviewMeetings()
}

func (m *Machine) release() (calledBack bool) {
	if m.err == nil {
		m.err = m.log.save(m.options.Storage, m.current)
	}
	if m.err != nil {
		m.outbox, m.current = nil, m.shown
		m.failAll(m.err)
	}
	for _, e := range m.outbox {
		m.options.Send(e.to, e.msg)
	}
	clear(m.outbox)
	outcomes, changed, failure := m.outcomes, m.shown != m.current, m.err
	m.outbox, m.outcomes, m.shown = m.outbox[:0], nil, m.current
	if changed {
		m.options.Changed(m.shown)
	}
	for _, o := range outcomes {
		if failure != nil {
			o.err = failure
		}
		o.done(o.err)
	}
	return changed || len(outcomes) > 0
}

// finish calls done, which may be nil, after the next save.
func (m *Machine) finish(done func(error), err error) {
	if done != nil {
		m.outcomes = append(m.outcomes, outcome{done, err})
	}
}

func (m *Machine) failAll(err error) {
	for _, p := range m.proposals.queue {
		m.finish(p.done, err)
	}
	for _, meeting := range m.meetings.open {
		m.finish(meeting.done, err)
	}
	m.proposals, m.meetings = proposals{}, meetings{}
}
