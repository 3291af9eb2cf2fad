// Package votes decides a cluster's Map by raft. This is its API; the machine follows.
package votes

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// TickInterval is how often Tick is to be called.
const TickInterval = 50 * time.Millisecond

// ErrSilent ends the wait for a Meet that has had no answer. The attempts go on.
var ErrSilent = errors.New("ERR The node has not answered yet")

// Message passes between nodes.
type Message struct {
	Cluster topology.ClusterID
	From    topology.NodeID
}

// Destination is where a message goes. Addr, if set, is net.JoinHostPort(IP, BusPort) or what
// Meet was given, and is to be used. Node may then be empty.
type Destination struct {
	Node topology.NodeID
	Addr string
}

// Options are a Machine's surroundings.
type Options struct {
	Storage   Storage
	Rand      *rand.Rand
	Log       *slog.Logger
	Send      func(Destination, Message)
	Alive     func(topology.NodeID) bool
	HoldsKeys func() bool
	// Changed is not called by Open: read Map for the first.
	Changed func(*topology.Map)
}

// Machine is one node's part in the vote.
type Machine struct{}

var errUnbuilt = errors.New("votes: only the API has landed")

func Open(Options, time.Duration) (*Machine, error)                 { return nil, errUnbuilt }
func (m *Machine) Self() topology.NodeID                            { return "" }
func (m *Machine) Map() *topology.Map                               { return nil }
func (m *Machine) Err() error                                       { return errUnbuilt }
func (m *Machine) Tick(now time.Duration)                           {}
func (m *Machine) Step(now time.Duration, msg Message)              {}
func (m *Machine) SetAddress(now time.Duration, a topology.Address) {}

// Propose returns a function like a timer's Stop: if it reports true, done will not run.
func (m *Machine) Propose(now time.Duration, c topology.Change, done func(error)) (withdraw func() bool) {
	return nil
}
func (m *Machine) Reachable(now time.Duration) bool                      { return false }
func (m *Machine) Leader() topology.NodeID                               { return "" }
func (m *Machine) Meet(now time.Duration, addr string, done func(error)) {}
func (m *Machine) Reset(now time.Duration, hard bool) error              { return errUnbuilt }
func (m *Machine) Recover(now time.Duration) error                       { return errUnbuilt }
func (m *Machine) Retire(now time.Duration)                              {}
