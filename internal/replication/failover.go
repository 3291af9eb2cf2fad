package replication

import (
	"context"
	"errors"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/store"
)

const errAlreadyPrimary command.Error = "ERR PSYNC FAILOVER can't be sent to a master."

// Handover is what a FAILOVER asks for.
type Handover struct {
	// To is the replica to take over, or zero for the first that has caught up.
	To Address
	// Timeout is 0 for none. At its end, Force goes ahead, and otherwise it is called off.
	Timeout time.Duration
	Force   bool
}

// failover is a handover under way. Writers wait throughout. Once a replica has the whole
// stream, this server follows it, and its PSYNC asks that one to become the primary.
type failover struct {
	Handover
	cancel context.CancelFunc
	// inDoubt is set once a request has gone unanswered. The replica may have obeyed it, so
	// only an operator can then make this server the primary again.
	inDoubt bool
}

// StartFailover begins a handover. The transaction must be open.
func (m *Manager) StartFailover(tx *store.Tx, h Handover) error {
	return m.changeRole(tx, func() error {
		if err := m.mayHandOver(h); err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(m.ctx)
		f := &failover{Handover: h, cancel: cancel}
		m.failover = f
		m.applySettings()
		m.spawn(func() { m.awaitSuccessor(ctx, f) })
		return nil
	})
}

func (m *Manager) mayHandOver(h Handover) error {
	switch {
	case m.failover != nil:
		return command.Error("ERR FAILOVER already in progress.")
	case m.link != nil:
		return command.Error("ERR FAILOVER is not valid when server is a replica.")
	case len(m.replicas) == 0:
		return command.Error("ERR FAILOVER requires connected replicas.")
	case h.Force && (h.Timeout == 0 || h.To == Address{}):
		return command.Error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.")
	case h.To == Address{}:
		return nil
	}
	for _, r := range m.replicas {
		if r.address().equals(h.To) && r.state == online {
			return nil
		} else if r.address().equals(h.To) {
			return command.Error("ERR FAILOVER target replica is not online.")
		}
	}
	return command.Error("ERR FAILOVER target HOST and PORT is not a replica.")
}

// successor returns a replica that has the whole stream and may take over, or nil.
func (m *Manager) successor(f *failover) *replica {
	for _, r := range m.replicas {
		if r.state == online && r.hasAcked && r.acked == m.offset() && (f.To == Address{} && r.Port != 0 || r.address().equals(f.To)) {
			return r
		}
	}
	return nil
}

func (m *Manager) awaitSuccessor(ctx context.Context, f *failover) {
	inTime := ctx
	if f.Timeout > 0 {
		var cancel context.CancelFunc
		inTime, cancel = context.WithTimeout(ctx, f.Timeout)
		defer cancel()
	}
	for waits := true; waits; {
		late := !m.awaitAcks(inTime, func() bool { return m.successor(f) != nil })
		if ctx.Err() != nil {
			return
		}
		m.inFailover(func() bool { return m.failover == f }, func() {
			switch r := m.successor(f); {
			case r != nil:
				m.demote(&link{address: r.address(), explicit: true})
			case late && f.Force:
				m.demote(&link{address: f.To, explicit: true})
			case late:
				m.abortFailover("no replica caught up in time")
			default:
				return
			}
			waits = false
		})
	}
}

// inFailover makes a change of role, off the loops, if a failover still applies.
func (m *Manager) inFailover(applies func() bool, change func()) {
	m.Engine.Exclusively(func(tx *store.Tx) {
		_ = m.changeRole(tx, func() error { // which returns only this one's error
			if m.failover != nil && applies() {
				change()
			}
			return nil
		})
	})
}

// failoverUnreachable calls a failover off if its target cannot have heard of it.
func (m *Manager) failoverUnreachable(l *link, cause error) {
	m.mu.Lock()
	handsOver := m.failover != nil
	m.mu.Unlock()
	if handsOver {
		m.inFailover(func() bool { return m.link == l && !m.failover.inDoubt }, func() { m.abortFailover(cause.Error()) })
	}
}

// failoverAnswered ends a failover, if the outcome of its PSYNC shows who the primary is.
func (m *Manager) failoverAnswered(l *link, err error) {
	refusal, refused := errors.AsType[remote.Refusal](err)
	m.inFailover(func() bool { return m.link == l }, func() {
		switch f := m.failover; {
		case err == nil, f.inDoubt && string(refusal) == string(errAlreadyPrimary):
			m.log.Info("Failover: done", "primary", l.address)
			m.endFailover()
		case refused && !f.inDoubt:
			m.abortFailover(string(refusal))
		default:
			f.inDoubt = true
		}
	})
}

// AbortFailover calls a handover off. The transaction must be open.
func (m *Manager) AbortFailover(tx *store.Tx) error {
	return m.changeRole(tx, func() error {
		if m.failover == nil {
			return command.Error("ERR No failover in progress.")
		}
		m.abortFailover("a client asked")
		return nil
	})
}

func (m *Manager) abortFailover(cause string) {
	m.log.Warn("Failover: called off", "cause", cause)
	m.promote()
	m.endFailover()
}

func (m *Manager) endFailover() {
	m.failover.cancel()
	m.failover = nil
	m.applySettings()
}
