package move

import (
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

// Step is what a job is to do next. Each says when it is Done.
type Step uint8

// The steps.
const (
	// Copy sends the Peer a snapshot of the slots, and then their changes for as long as the
	// step lasts. It is Done whenever the Peer is close behind, which may be many times.
	Copy Step = iota + 1
	// Finish follows Copy. It sends the remaining changes and the stream's end, and is Done
	// when the Peer has confirmed.
	Finish

	// Receive deletes the keys of the slots, and applies one stream from the Peer. It is Done
	// at the stream's end.
	Receive
	// Confirm follows Receive. It waits for the commit gate, tells the Peer, and is Done.
	Confirm

	// Seal is Done if the slot of a handoff is empty, once the commit gate has released
	// whatever emptied it. If not, it fails with ReasonNotEmpty.
	Seal
	// Clear deletes the keys of the slots, and is Done when the commit gate has released that.
	Clear
	// Reconcile has the Peer durably delete each key that this node has in the slot, and
	// refuse any that an earlier MIGRATE has yet to deliver.
	Reconcile
)

// Job is work for the host.
type Job struct {
	// ID stays the same from step to step, and is never used again.
	ID    uint64
	Step  Step
	Slots slot.Set
	// Move is empty for Clear and Reconcile, and Peer for Clear.
	Move topology.MoveID
	Peer topology.NodeID
}

// State is all that the host is to be doing. Each replaces the last.
//
// No command may run in the Held slots by the time that a job starts a step that is listed
// with them. A job that is no longer listed must change no data after a later one has.
type State struct {
	Held slot.Set
	Jobs []Job
}
