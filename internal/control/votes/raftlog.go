package votes

import (
	"encoding/json"
	"fmt"
	"log/slog"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// raftLog is the ledger as a raft.Storage. Its snapshot is the current Map, which travels
// beside raft's message, not inside it.
type raftLog struct{ m *Machine }

func (r raftLog) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	header := r.m.log.header
	return &raftpb.HardState{Term: new(header.Term), Vote: new(header.Vote), Commit: new(r.m.current.Index)}, confState(r.m.current), nil
}

func (r raftLog) FirstIndex() (uint64, error) { return r.m.log.dropped() + 1, nil }
func (r raftLog) LastIndex() (uint64, error)  { return r.m.log.last(), nil }

func (r raftLog) Term(index uint64) (uint64, error) {
	switch log := &r.m.log; {
	case index < log.dropped():
		return 0, raft.ErrCompacted
	case index > log.last():
		return 0, raft.ErrUnavailable
	default:
		return log.at(index).Term, nil
	}
}

func (r raftLog) Entries(first, end, maxBytes uint64) (entries []*raftpb.Entry, err error) {
	if first <= r.m.log.dropped() {
		return nil, raft.ErrCompacted
	}
	var bytes uint64
	for _, entry := range r.m.log.between(first-1, end-1) {
		encoded := encodeEntry(entry)
		if bytes += uint64(proto.Size(encoded)); bytes > maxBytes && len(entries) > 0 {
			break
		}
		entries = append(entries, encoded)
	}
	return entries[:len(entries):len(entries)], nil
}

func (r raftLog) Snapshot() (*raftpb.Snapshot, error) {
	at := r.m.current
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{Index: new(at.Index), Term: new(at.Term), ConfState: confState(at)}}, nil
}

func confState(m *topology.Map) *raftpb.ConfState {
	state := &raftpb.ConfState{AutoLeave: new(false)}
	for _, v := range m.Voters {
		if v.Learner {
			state.Learners = append(state.Learners, uint64(v.Seat))
		} else {
			state.Voters = append(state.Voters, uint64(v.Seat))
		}
	}
	return state
}

// confChange returns what raft is to make of a Reseat that has led to a Map.
func confChange(c *topology.Reseat, after *topology.Map) *raftpb.ConfChange {
	kind, seat := raftpb.ConfChangeAddLearnerNode, after.LastSeat
	if c.Promote != 0 {
		kind, seat = raftpb.ConfChangeAddNode, c.Promote
	} else if c.Remove != 0 {
		kind, seat = raftpb.ConfChangeRemoveNode, c.Remove
	}
	return &raftpb.ConfChange{Type: kind.Enum(), NodeId: new(uint64(seat))}
}

// encodeEntry marks a Reseat as a change of configuration, so that raft's rules for those apply.
func encodeEntry(entry topology.Entry) *raftpb.Entry {
	encoded := &raftpb.Entry{Index: new(entry.Index), Term: new(entry.Term)}
	if entry.Proposal == nil {
		return encoded
	}
	encoded.Data = must(json.Marshal(entry.Proposal))
	if entry.Proposal.Change.Reseat != nil {
		encoded.Type, encoded.Data = raftpb.EntryConfChange.Enum(), must(proto.Marshal(&raftpb.ConfChange{Context: encoded.Data}))
	}
	return encoded
}

func decodeEntries(encoded []*raftpb.Entry) ([]topology.Entry, error) {
	entries := make([]topology.Entry, len(encoded))
	for i, e := range encoded {
		entries[i] = topology.Entry{Index: e.GetIndex(), Term: e.GetTerm()}
		data := e.GetData()
		if e.GetType() == raftpb.EntryConfChange {
			var change raftpb.ConfChange
			if err := proto.Unmarshal(data, &change); err != nil {
				return nil, err
			}
			data = change.GetContext()
		}
		if len(data) > 0 {
			if err := json.Unmarshal(data, &entries[i].Proposal); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// must is for what only a broken invariant can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// raftLogger drops raft's running commentary, which names seats and not nodes.
type raftLogger struct{ log *slog.Logger }

func (raftLogger) Debug(...any)                     {}
func (raftLogger) Debugf(string, ...any)            {}
func (raftLogger) Info(...any)                      {}
func (raftLogger) Infof(string, ...any)             {}
func (l raftLogger) Warning(v ...any)               { l.log.Debug("raft: " + fmt.Sprint(v...)) }
func (l raftLogger) Warningf(text string, v ...any) { l.Warning(fmt.Sprintf(text, v...)) }
func (l raftLogger) Error(v ...any)                 { l.log.Warn("raft: " + fmt.Sprint(v...)) }
func (l raftLogger) Errorf(text string, v ...any)   { l.Error(fmt.Sprintf(text, v...)) }
func (l raftLogger) Fatal(v ...any)                 { l.Panic(v...) }
func (l raftLogger) Fatalf(text string, v ...any)   { l.Panicf(text, v...) }
func (raftLogger) Panic(v ...any)                   { panic("raft: " + fmt.Sprint(v...)) }
func (l raftLogger) Panicf(text string, v ...any)   { l.Panic(fmt.Sprintf(text, v...)) }
