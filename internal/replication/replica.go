package replication

import (
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/spool"
)

// Wishes is what a client has said with REPLCONF, before it asks to sync.
type Wishes struct {
	// IP and Port are the address that it announces.
	IP   string
	Port int64
	// MarkedDump says that it can read a dump of no stated size, and NewIDs that it can
	// learn a history's new name.
	MarkedDump, NewIDs bool
	// DumpOnly wants no stream. NoKeys and NoFunctions leave those out of the dump.
	DumpOnly, NoKeys, NoFunctions bool
	// Uncompressed prefers a quick dump to a small one.
	Uncompressed bool
	// Incarnation is set by one that has Quoit's extension.
	Incarnation string
	// RefusesCopy wants an error in place of a full sync.
	RefusesCopy bool
	// toldTerm is the term in which the extension was answered.
	toldTerm uint64
}

// replicaState is spelled as INFO gives it.
type replicaState string

const (
	awaitingDump replicaState = "wait_bgsave"
	takingDump   replicaState = "send_bulk"
	online       replicaState = "online"
)

// replica is a client that has asked to sync.
type replica struct {
	Wishes
	client *command.Client
	feed   command.Feed
	cancel context.CancelFunc
	// silent is set for one that used SYNC, and so never acknowledges.
	silent bool
	// firstAck is closed by that.
	firstAck chan struct{}

	// The rest is guarded by the manager's mutex.
	state replicaState
	// spool and queue are its sender's, once that has started.
	spool *spool.Spool
	queue *spool.Queue
	// acked and synced are in the stream's offsets; synced is -1 while it has no log.
	acked, synced int64
	// wantsStream is set by any acknowledgement, and hasAcked by one that names an offset.
	wantsStream, hasAcked bool
	ackedAt               time.Duration
	// heardAt is when it last showed life, by sending inBytes or by taking a dump.
	heardAt time.Duration
	inBytes int64
}

// address returns the one that it announces, or else seems to have.
func (r *replica) address() Address {
	host, _, _ := net.SplitHostPort(r.client.Addr)
	if r.IP != "" {
		host = r.IP
	}
	return Address{host, strconv.FormatInt(r.Port, 10)}
}

// audience is the part of a Manager that keeps track of its replicas.
type audience struct {
	wishes   map[*command.Client]*Wishes
	replicas []*replica // oldest first
	// aloneSince is when the last one left.
	aloneSince time.Duration
	watchers   map[*func()]struct{}
	// askedAt is the journal's offset after the last request for acknowledgements.
	askedAt uint64
	// required holds the commit gate for each replica that a primary's orders name.
	required map[duty.Incarnation]*journal.Hold
	// term counts the changes of role or epoch that orders have made.
	term uint64
	// markerEnd is the stream's offset after a governed primary's marker.
	markerEnd int64
	// formerLink is the last one, which may not have ended yet.
	formerLink *link
}

func (a *audience) init() {
	a.wishes, a.watchers, a.required = map[*command.Client]*Wishes{}, map[*func()]struct{}{}, map[duty.Incarnation]*journal.Hold{}
}

func (a *audience) replicaOf(client *command.Client) *replica {
	for _, r := range a.replicas {
		if r.client == client {
			return r
		}
	}
	return nil
}

// Wishes returns a client's, for its own commands to edit.
func (m *Manager) Wishes(client *command.Client) *Wishes {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wishes[client] == nil {
		m.wishes[client] = &Wishes{}
	}
	return m.wishes[client]
}

// Extend accepts a client's offer of Quoit's extension, and returns the answer.
func (m *Manager) Extend(w *Wishes, incarnation string) upstream.Description {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := &m.history
	w.Incarnation, w.toldTerm = incarnation, m.term
	return upstream.Description{
		Incarnation: m.member, ID: h.id, FormerID: h.formerID, FormerOffset: h.formerOffset, BeganEmpty: h.beganEmpty,
		Shard: h.shard, Epoch: h.epoch, Leads: m.orders.Role == duty.Primary,
	}
}

// Forget is told of each client that has gone, or has run RESET.
func (m *Manager) Forget(client *command.Client) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.wishes, client)
	if r := m.replicaOf(client); r != nil {
		m.drop(r, "its connection ended")
	}
}

// drop disconnects a replica, unless it has gone. The mutex must be held.
func (m *Manager) drop(r *replica, cause string) {
	at := slices.Index(m.replicas, r)
	if at < 0 {
		return
	}
	m.log.Info("A replica has left", "replica", r.address(), "cause", cause)
	m.replicas, m.aloneSince = slices.Delete(m.replicas, at, at+1), m.now()
	r.cancel()
	r.feed.Close()
	m.countGoodReplicas()
}

func (m *Manager) dropReplicas(cause string) {
	for len(m.replicas) > 0 {
		m.drop(m.replicas[0], cause)
	}
}

// Request is a client's PSYNC, or with no ID its SYNC.
type Request struct {
	From upstream.Place
	// Failover asks a replica to become the primary first.
	Failover bool
}

// Attach makes the calling client a replica. It writes no reply; the transaction must be open.
func (m *Manager) Attach(c *command.Call, request Request) error {
	return m.changeRole(c.Tx, func() error {
		if m.replicaOf(c.Client) != nil {
			return nil
		}
		wishes := Wishes{}
		if stated := m.wishes[c.Client]; stated != nil {
			wishes = *stated
		}
		if err := m.mayAttach(request, wishes); err != nil {
			return err
		}
		if request.Failover {
			m.promote()
		}
		r := &replica{
			Wishes: wishes, client: c.Client, feed: c.Session.Feed(), silent: request.From.ID == "",
			firstAck: make(chan struct{}), state: awaitingDump, synced: upstream.NotSynced, ackedAt: m.now(), heardAt: m.now(),
		}
		m.supersede(r.Incarnation)
		m.welcome(r, request.From)
		return nil
	})
}

func (m *Manager) mayAttach(request Request, wishes Wishes) error {
	switch {
	case request.Failover && m.governed:
		return ErrFailoverInCluster
	case m.governed && m.orders.Role == duty.Idle:
		return command.Error("NOMASTERLINK Can't SYNC until my part in the shard is decided")
	case request.Failover && m.link == nil:
		return errAlreadyPrimary
	case request.Failover && !m.history.includes(upstream.Place{ID: request.From.ID, Offset: m.offset() + 1}):
		return command.Error("ERR PSYNC FAILOVER replid must match my replid.")
	case m.failover != nil:
		return command.Error("NOMASTERLINK Can't SYNC while failing over")
	case m.link != nil && m.link.state != connected && !request.Failover:
		return command.Error("NOMASTERLINK Can't SYNC while not connected with my master")
	case wishes.Incarnation != "" && wishes.toldTerm != m.term:
		return command.Error("NOMASTERLINK Can't SYNC since the epoch has changed")
	case wishes.NoKeys && !wishes.MarkedDump:
		return command.Error("ERR Filtered replica requires EOF capability")
	case m.ctx.Err() != nil:
		return command.Error("NOMASTERLINK Can't SYNC while shutting down")
	case wishes.RefusesCopy && !m.canContinue(request.From):
		return command.Error(upstream.ErrNeedsCopy)
	}
	return nil
}

func (m *Manager) canContinue(from upstream.Place) bool {
	return m.history.hasBacklog && m.history.includes(from) && from.Offset >= m.backlogStart() && from.Offset <= m.offset()
}

// welcome lists a new replica, and starts to send it all that it lacks.
func (m *Manager) welcome(r *replica, from upstream.Place) {
	var reader *journal.Reader
	if !r.DumpOnly && m.canContinue(from) {
		reader = m.journal.FollowFrom(uint64(from.Offset - m.history.shift))
	}
	if reader != nil {
		m.counts.continued.Add(1)
		greeting := "+CONTINUE"
		if r.NewIDs {
			greeting += " " + m.history.id
		}
		r.feed.Send([]byte(greeting + "\r\n"))
		r.state = online
	} else if m.counts.copied.Add(1); from.ID != "" && from.ID != "?" {
		m.counts.notContinued.Add(1)
	}
	if !r.DumpOnly {
		m.ensureBacklog()
	}
	m.log.Info("A replica asks to sync", "replica", r.address(), "partial", reader != nil)
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(m.ctx)
	m.replicas = append(m.replicas, r)
	m.countGoodReplicas()
	m.spawn(func() {
		cause := "it has its dump"
		if err := m.serve(ctx, r, reader); err != nil {
			cause = err.Error()
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.drop(r, cause)
	})
}
