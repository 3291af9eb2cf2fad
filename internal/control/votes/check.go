package votes

import (
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// A node that knows the secret is believed. What is here only keeps a malformed message from
// crashing its receiver, or from being stored and crashing every start.

func (msg *Message) isWhole() bool {
	p := msg.Proposal
	return (msg.Map == nil || msg.Map.IsWhole()) && (msg.Offer == nil || msg.Offer.Map.IsWhole()) && areWhole(msg.Entries) &&
		(p == nil || p.Change.IsWhole() && p.Change.Reseat == nil) // only the leader changes seats
}

func areWhole(entries []topology.Entry) bool {
	for i, e := range entries {
		if e.Index != entries[0].Index+uint64(i) || e.Proposal != nil && !e.Proposal.Change.IsWhole() {
			return false
		}
	}
	return true
}

// suitsRaft reports whether a message is one that a seat could have sent. Raft panics at some others.
func (m *Machine) suitsRaft(step *raftpb.Message, entries []topology.Entry) bool {
	if step.GetTerm() == 0 || step.GetFrom() == 0 || !areWhole(entries) {
		return false
	}
	switch step.GetType() {
	case raftpb.MsgApp:
		return len(entries) == 0 || entries[0].Index == step.GetIndex()+1
	case raftpb.MsgAppResp:
		return step.GetTerm() != m.log.header.Term || step.GetIndex() <= m.log.last()
	case raftpb.MsgHeartbeatResp:
		return len(step.GetContext()) == 0
	case raftpb.MsgHeartbeat, raftpb.MsgSnap, raftpb.MsgTimeoutNow,
		raftpb.MsgVote, raftpb.MsgVoteResp, raftpb.MsgPreVote, raftpb.MsgPreVoteResp:
		return true
	default:
		return false
	}
}
