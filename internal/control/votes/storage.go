package votes

import (
	"slices"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// Storage keeps a node's State. Neither side changes what it has passed to the other.
type Storage interface {
	// Load returns all that has been saved. Its Map is nil if nothing has.
	Load() (State, error)
	// Save is atomic, and returns once the update is durable. One with a Map replaces
	// everything. One without keeps the Map, and the entries before its own first.
	Save(update State) error
}

// State is what a node keeps through restarts.
type State struct {
	Header
	Map *topology.Map
	// Entries follow the Map with no gap.
	Entries []topology.Entry
}

// Header is the small part of a State, which every update replaces.
type Header struct {
	Self topology.NodeID
	// Resets counts the soft resets that Self has been through.
	Resets uint64
	// Term and Vote are raft's. Commit is the index of the last entry known to count.
	Term, Vote, Commit uint64
}

// MemoryStorage is a Storage that outlives only a Machine. Its zero value is empty.
type MemoryStorage struct{ state State }

// Load implements Storage.
func (s *MemoryStorage) Load() (State, error) {
	state := s.state
	state.Entries = slices.Clone(state.Entries)
	return state, nil
}

// Save implements Storage.
func (s *MemoryStorage) Save(update State) error {
	s.state.Header = update.Header
	if update.Map != nil {
		s.state.Map, s.state.Entries = update.Map, nil
	}
	if len(update.Entries) > 0 {
		kept := update.Entries[0].Index - s.state.Map.Index - 1
		s.state.Entries = append(s.state.Entries[:kept], update.Entries...)
	}
	return nil
}
