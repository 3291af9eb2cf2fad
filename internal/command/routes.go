package command

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/slot"
)

// Mode is what a node of a cluster does with the commands for a slot.
type Mode uint8

// The modes.
const (
	// Unassigned slots have no owner.
	Unassigned Mode = iota
	// Elsewhere is for another shard's slots.
	Elsewhere
	// Copied is for those of the primary that this node follows.
	Copied
	// Mine is for those that this node serves.
	Mine
	// Held slots are changing hands. Nothing changes their data, and their clients wait
	// for the next Routes, except for those that say ASKING if the slot is Importing.
	Held
)

// Endpoint is where a client is redirected to, as "host:port", by its kind of connection.
type Endpoint struct{ Plain, TLS string }

// For returns the address that suits a client.
func (e Endpoint) For(client *Client) string {
	if client.TLS {
		return e.TLS
	}
	return e.Plain
}

// Route is how a node treats a slot. Slots may share one.
type Route struct {
	Mode Mode
	// Owner is where MOVED points.
	Owner Endpoint
	// AskAt is set while a slot that is Mine is migrating key by key.
	AskAt Endpoint
	// Importing is set while the slot is arriving key by key.
	Importing bool
	// Overdue says that a slot has been Held for so long that its clients are to be refused.
	Overdue bool
}

// Migrating reports whether missing keys are to be asked for elsewhere.
func (r *Route) Migrating() bool { return r.Mode == Mine && r.AskAt != Endpoint{} }

// Serves reports whether the node takes the slot's writes, or may yet.
func (r *Route) Serves() bool { return r.Mode == Mine || r.Mode == Held || r.Importing }

// Reads reports whether the node has a copy of the slot that is kept up to date.
func (r *Route) Reads() bool { return r.Serves() || r.Mode == Copied }

// Leaves reports whether a change of route takes a slot's clients elsewhere.
func Leaves(was, is *Route) bool { return was.Serves() && !is.Serves() || was.Reads() && !is.Reads() }

// Routes is how a node treats every slot. It must not change once the engine has it.
type Routes struct {
	// Slots has nil for one that is Unassigned.
	Slots [slot.Count]*Route
	// Down says that the cluster lacks the coverage that it requires.
	Down bool
	// Lapsed says that the clients of a primary with no lease have waited long enough,
	// and are to be refused.
	Lapsed bool
	// Primary says that the node is one, even if it has no slots.
	Primary bool

	unassigned Route
}

// Assign gives some slots a route.
func (r *Routes) Assign(slots slot.Set, route *Route) {
	for id := range slots.All() {
		r.Slots[id] = route
	}
}

// In returns the slots that are in one of some modes.
func (r *Routes) In(modes ...Mode) slot.Set {
	var ranges []slot.Range
	for first, id := 0, 1; id <= slot.Count; id++ {
		if id < slot.Count && r.Slots[id] == r.Slots[first] {
			continue
		}
		if slices.Contains(modes, r.Of(slot.ID(first)).Mode) {
			ranges = append(ranges, slot.Range{First: slot.ID(first), Last: slot.ID(id - 1)})
		}
		first = id
	}
	return slot.NewSet(ranges...)
}

// Of returns a slot's route, which must not be changed.
func (r *Routes) Of(id slot.ID) *Route {
	if route := r.Slots[id]; route != nil {
		return route
	}
	return &r.unassigned
}

// Misrouted is the error of a command that the routes rule out.
type Misrouted string

func (e Misrouted) Error() string { return string(e) }

// The errors of routing that point nowhere.
const (
	ErrCrossSlot       Misrouted = "CROSSSLOT Keys in request don't hash to the same slot"
	ErrTryAgain        Misrouted = "TRYAGAIN Multiple keys request during rehashing of slot"
	ErrUnassigned      Misrouted = "CLUSTERDOWN Hash slot not served"
	ErrClusterDown     Misrouted = "CLUSTERDOWN The cluster is down"
	ErrClusterReadOnly Misrouted = "CLUSTERDOWN The cluster is down and only accepts read commands"
	// ErrHeld is for a slot that is Overdue, and for a script's command where a client's would wait.
	ErrHeld Misrouted = "TRYAGAIN A slot is changing hands"
)

// Moved sends a client to a slot's owner.
func Moved(id slot.ID, addr string) error {
	return Misrouted("MOVED " + strconv.Itoa(int(id)) + " " + addr)
}

// Ask sends a client, for one command, to the node that is importing a slot.
func Ask(id slot.ID, addr string) error {
	return Misrouted("ASK " + strconv.Itoa(int(id)) + " " + addr)
}
