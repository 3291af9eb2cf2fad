package votes

import (
	"fmt"
	"slices"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// keptEntries is how many are applied between saves of the whole Map. As many again stay in
// memory for nodes that lag.
const keptEntries = 256

// ledger is a node's log, and what of it has yet to be saved. An entry is never overwritten
// in place, so messages and the storage may share them.
type ledger struct {
	// entries[0] has only the index and term of the last that has been dropped.
	entries       []topology.Entry
	header, saved Header
	// base is the index of the saved Map, or 0 if that must be replaced.
	base uint64
	// unsaved is the index of the first entry that differs from the storage's, or 0.
	unsaved uint64
}

// resume returns the Map after the stored entries that are committed.
func (l *ledger) resume(state State) (*topology.Map, error) {
	l.restart(state.Map, false)
	l.entries = append(l.entries, state.Entries...)
	l.header, l.saved, l.base = state.Header, state.Header, state.Map.Index
	if state.Commit < l.base || state.Commit > l.last() {
		return nil, fmt.Errorf("the stored cluster state has entries %d to %d, but has committed %d", l.base, l.last(), state.Commit)
	}
	return state.Map.ApplyAll(l.between(l.base, state.Commit)), nil
}

// restart begins the log at a Map. It can keep the entries that follow from it.
func (l *ledger) restart(at *topology.Map, keepTail bool) {
	entries := []topology.Entry{{Index: at.Index, Term: at.Term}}
	if keepTail && l.has(at.Index) && l.at(at.Index).Term == at.Term {
		entries = append(entries, l.between(at.Index, l.last())...)
	}
	l.entries, l.base, l.unsaved = entries, 0, 0
}

func (l *ledger) dropped() uint64                { return l.entries[0].Index }
func (l *ledger) last() uint64                   { return l.entries[len(l.entries)-1].Index }
func (l *ledger) at(index uint64) topology.Entry { return l.entries[index-l.dropped()] }

// has reports whether the entries after an index are all here.
func (l *ledger) has(index uint64) bool { return l.dropped() <= index && index <= l.last() }

// between returns the entries after one index, up to and including another.
func (l *ledger) between(after, last uint64) []topology.Entry {
	return slices.Clip(l.entries[after+1-l.dropped() : last+1-l.dropped()])
}

// write replaces the entries from the first of these on.
func (l *ledger) write(entries []topology.Entry) {
	if len(entries) == 0 {
		return
	}
	first := entries[0].Index
	if first <= l.last() {
		l.entries = slices.Clip(l.entries[:first-l.dropped()])
	}
	l.entries = append(l.entries, entries...)
	if l.unsaved == 0 || first < l.unsaved {
		l.unsaved = first
	}
}

// save makes the log and the Map after its committed entries durable, unless they are.
func (l *ledger) save(storage Storage, current *topology.Map) error {
	l.header.Commit = current.Index
	update := State{Header: l.header}
	switch {
	case l.base == 0 || current.Index-l.base >= keptEntries:
		update.Map, update.Entries = current, l.between(current.Index, l.last())
		l.base = current.Index
		if l.base > l.dropped()+keptEntries {
			l.entries = slices.Clone(l.entries[l.base-keptEntries-l.dropped():])
			l.entries[0].Proposal = nil
		}
	case l.unsaved != 0:
		update.Entries = l.between(l.unsaved-1, l.last())
	case l.header == l.saved:
		return nil
	}
	l.saved, l.unsaved = l.header, 0
	return storage.Save(update)
}
