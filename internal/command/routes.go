package command

import "github.com/quoitdb/quoit/internal/slot"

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

// Route is how a node treats a slot. Slots may share one.
type Route struct {
	Mode Mode
	// Owner is where MOVED points.
	Owner Endpoint
	// AskAt is set while a slot that is Mine is migrating key by key.
	AskAt Endpoint
	// Importing is set while the slot is arriving key by key.
	Importing bool
}

// Routes is how a node treats every slot. It must not change once the engine has it.
type Routes struct {
	// Slots has nil for one that is Unassigned.
	Slots [slot.Count]*Route
	// Down says that the cluster lacks the coverage that it requires.
	Down bool
	// Lapsed says that the clients of a primary with no lease have waited long enough,
	// and are to be refused.
	Lapsed bool
}

// Assign gives some slots a route.
func (r *Routes) Assign(slots slot.Set, route *Route) {
	for id := range slots.All() {
		r.Slots[id] = route
	}
}

// Of returns a slot's route.
func (r *Routes) Of(id slot.ID) Route {
	if route := r.Slots[id]; route != nil {
		return *route
	}
	return Route{}
}
