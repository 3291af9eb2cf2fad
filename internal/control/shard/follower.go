package shard

import (
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// follower is the state of a process that has not won the shard's epoch: a replica, or a
// primary that has restarted.
type follower struct {
	// promisedUntil is when the last lease that it granted has surely ended. Nothing but the
	// primary's own word shortens that.
	promisedUntil time.Duration
	// heardAt is the awake time of the last heartbeat, or of the epoch's start.
	heardAt time.Duration
	// rivals are the other nodes that hear no primary at this version.
	rivals    []rival
	candidacy *candidacy
	request   *request
	// stuck is the reason for not taking over that was last logged.
	stuck string
}

// Mode is how an operator wants a replica to take over.
type Mode uint8

// The modes.
const (
	// Planned needs the primary's help, and fails no write.
	Planned Mode = iota
	// Force does without the primary.
	Force
	// Takeover also does without being in sync, and so may lose writes.
	Takeover
)

// request is an operator's.
type request struct {
	mode Mode
	// until is in awake time.
	until time.Duration
}

const (
	errIsPrimary topology.Refusal = "ERR You should send CLUSTER FAILOVER to a replica"
	errNoPrimary topology.Refusal = "ERR Master is down or failed, please use CLUSTER FAILOVER FORCE"
	errNotInSync topology.Refusal = "ERR This replica is not in sync, so acknowledged writes could be lost. Wait, or use CLUSTER FAILOVER TAKEOVER."
	errNoQuorum  topology.Refusal = "ERR A failover needs a majority of the voters. If they are gone for good, use `quoit cluster recover`."
)

// Failover starts to make this node its shard's primary, and gives up after a while.
func (m *Machine) Failover(now time.Duration, mode Mode) error {
	m.begin(now)
	switch {
	case m.shard == nil || m.lead != nil || m.shard.Primary == m.Self.Node && mode == Planned:
		return errIsPrimary
	case !m.VoteReachable():
		return errNoQuorum
	case mode == Planned && m.isSilentFor(m.settings.Timeout):
		return errNoPrimary
	case mode == Force && !m.isMember():
		return errNotInSync
	}
	m.request = &request{mode, m.awake + m.settings.Timeout + handoverPatience}
	m.decide()
	return nil
}

// AwaitsAdmission reports whether this is a replica that hears its primary, but is not in sync.
func (m *Machine) AwaitsAdmission() bool {
	return m.shard != nil && m.lead == nil && !m.isMember() && !m.isSilentFor(m.settings.Timeout)
}

// follow starts an epoch, or life in another shard.
func (m *Machine) follow() {
	if m.lead != nil {
		m.Log.Warn("No longer the shard's primary")
	}
	m.lead, m.sentAt = nil, 0
	m.follower = follower{promisedUntil: m.promisedUntil, heardAt: m.awake}
}

func (m *Machine) isSilentFor(d time.Duration) bool { return m.awake-m.heardAt >= d }

func (m *Machine) isForced() bool { return m.request != nil && m.request.mode != Planned }

// priority is the setting, or 0 if the node would make a bad primary.
func (m *Machine) priority() int {
	switch {
	case m.leaving || m.report.DiskFailing:
		return 0
	case m.shard.Primary == m.Self.Node:
		return 1
	}
	return m.settings.Priority
}

func (m *Machine) takeHeartbeat(message Message) {
	beat := message.Heartbeat
	m.heardAt, m.stuck = m.awake, ""
	if m.candidacy != nil && (m.candidacy.proposed || m.candidacy.successors != nil) {
		return
	}
	if len(beat.Successors) > 0 && beat.Successors[0] == m.Self && message.Version == m.shard.Version {
		m.candidacy = &candidacy{successors: beat.Successors}
		return
	}
	grant := &Grant{SentAt: beat.SentAt, Priority: m.priority(), Asks: m.request != nil, Resigns: m.leaving || m.report.NeedsCopy}
	if !m.isForced() {
		m.candidacy = nil
		grant.Promise = m.settings.Timeout
		m.promisedUntil = max(m.promisedUntil, m.now+grant.Promise)
	}
	m.send(message.From.Node, Message{Grant: grant})
}

func (m *Machine) decideAsFollower() State {
	if m.request != nil && m.awake > m.request.until {
		m.Log.Warn("Failover: timed out")
		m.request = nil
	}
	if m.isSilentFor(m.settings.Timeout / 3) {
		m.broadcast(m.settings.beat(), func() Message { return Message{Standing: new(m.standing())} })
	}
	m.campaign()
	source, promoted := m.shard.Member(m.shard.Primary)
	if m.candidacy != nil || !promoted || source.Node == m.Self.Node {
		return State{Orders: m.orders(duty.Idle), Changing: m.candidacy != nil}
	}
	orders := m.orders(duty.Replica)
	orders.Source, orders.KeepsData = source.Incarnation, m.isMember()
	return State{Orders: orders}
}
