package votes

import (
	"net"
	"strconv"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// Kind says what a Message is, and so which of its fields count.
type Kind uint8

// The kinds. Their numbers are part of the protocol.
const (
	// KindRaft has Raft, and Map if that is a snapshot.
	KindRaft Kind = iota + 1
	// KindRenewal asks for what has been committed after Index, now and for a while.
	KindRenewal
	// KindUpdate has the sender's Leader, and either Map or any number of Entries.
	KindUpdate
	// KindProposal has Proposal.
	KindProposal
	// KindHello asks to be in one cluster with its receiver. It has Greeting.
	KindHello
	// KindAnswer has Greeting if it answers a hello, and nothing if a roll call.
	KindAnswer
	// KindRollCall seeks out the nodes that a recovery has left in the old cluster.
	KindRollCall
	// KindOffer has Offer.
	KindOffer
	// KindDeclined has the Rank of an offer that will never be absorbed.
	KindDeclined
)

// Message passes between nodes. It may be lost, repeated or delayed.
type Message struct {
	Kind    Kind
	Cluster topology.ClusterID
	From    topology.NodeID
	// Addr is the sender's bus address, Index that of its Map, and Seat its own in that Map.
	Addr  string `json:",omitempty"`
	Index uint64
	Seat  topology.Seat `json:",omitempty"`

	Raft     []byte             `json:",omitempty"`
	Leader   topology.NodeID    `json:",omitempty"`
	Map      *topology.Map      `json:",omitempty"`
	Entries  []topology.Entry   `json:",omitempty"`
	Proposal *topology.Proposal `json:",omitempty"`
	Greeting *Greeting          `json:",omitempty"`
	Offer    *topology.Offer    `json:",omitempty"`
	Rank     *topology.Rank     `json:",omitempty"`
}

// Destination is where a message goes. Addr, if set, is net.JoinHostPort(IP, BusPort) or what
// Meet was given, and is to be used. Node may then be empty.
type Destination struct {
	Node topology.NodeID
	Addr string
}

type envelope struct {
	to  Destination
	msg Message
}

func busAddr(a topology.Address) string {
	if a.IP == "" {
		return ""
	}
	return net.JoinHostPort(a.IP, strconv.Itoa(a.BusPort))
}

func (m *Machine) send(to Destination, msg Message) {
	if to == (Destination{}) {
		return
	}
	msg.Cluster, msg.From, msg.Addr, msg.Index = m.current.Cluster, m.self, m.busAddr, m.current.Index
	if m.seat != nil {
		msg.Seat = m.seat.id
	}
	m.outbox = append(m.outbox, envelope{to, msg})
}

// member returns the way to a node of the current Map, which the host may have yet to see.
func (m *Machine) member(id topology.NodeID) Destination {
	if m.shown != m.current && m.shown.Node(id) == nil {
		if n := m.current.Node(id); n != nil {
			return Destination{id, busAddr(n.Address)}
		}
	}
	return Destination{Node: id}
}

// sender returns the way back, which is none if a stranger does not know its own address yet.
func (m *Machine) sender(msg *Message) Destination {
	switch known := m.current.Node(msg.From) != nil; {
	case known && msg.Cluster == m.current.Cluster:
		return Destination{Node: msg.From}
	case known || msg.Addr != "":
		return Destination{msg.From, msg.Addr}
	}
	return Destination{}
}
