// Package fanout carries PUBLISH to every other node of a cluster, and SPUBLISH to the other
// nodes of a shard. A message arrives at most once, and in the order of its node's others.
//
// Fanout has a mailbox, as a loop does, so a message reaches it when the transaction commits and
// with its gate offset. Publishers wait only if that mailbox is congested, never for another node:
// one that falls too far behind loses messages. The nodes' queues share their bytes.
//
// A link opens with a frame that holds its heading as JSON, which the receiver accepts with one
// byte. Each later frame is a message:
//
//	pubsub.Kind (1) | length of the channel (4, big-endian) | channel | message
//
// No lock is held while another is taken.
package fanout

import (
	"context"
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/pubsub"
	"github.com/quoitdb/quoit/internal/push"
)

const (
	prefixBytes     = 1 + 4
	maxMessageBytes = math.MaxInt32
	batchBytes      = 64 << 10
	// maxHeldBytes may wait for the gate before the mailbox is left to fill.
	maxHeldBytes = 8 << 20
	// reviewInterval is how soon the link to a node that has left is closed, if nothing is published.
	reviewInterval = 5 * time.Second
)

// Options configures a Fanout. Its functions are called from several goroutines.
type Options struct {
	Port *peer.Port
	// Broker is what pubsubcmd.Register returns, and Office is the engine's.
	Broker  *pubsub.Broker
	Office  *push.Office
	Journal *journal.Journal
	// LimitBytes is cluster-link-sendbuf-limit.
	LimitBytes *config.Int
	// Self and Map, which is never nil, are the present ones. BusAddr may return "".
	Self    func() topology.NodeID
	Map     func() *topology.Map
	BusAddr func(topology.NodeID) string
}

// Fanout is one node's end.
type Fanout struct {
	options Options
	meter   *peer.Meter
	mailbox *push.Mailbox
	ear     push.Listener
	wake    chan struct{}
	// gated is set while any message may be waiting for the gate.
	gated atomic.Bool

	closing       context.Context //nolint:containedctx // it is the lifetime of the fanout
	cancel        context.CancelFunc
	stopWatching  func()
	stopReceiving func()
	goroutines    sync.WaitGroup

	// Only the goroutine of run uses these. The links are to the nodes of linked.
	held      []*batch
	heldBytes int
	self      topology.NodeID
	linked    *topology.Map
	links     map[topology.NodeID]*link

	mu      sync.Mutex
	senders map[topology.NodeID]*sender
}

// batch is messages for the same nodes. It does not change once it is queued.
type batch struct {
	frames      []byte
	count       int64
	kind        pubsub.Kind
	needsOffset uint64
	queued      time.Time
}

// sizeBytes counts the batch's own fields too, which outweigh a small message.
func (b *batch) sizeBytes() int { return len(b.frames) + 96 }

// Start takes over the broker's Spread. No client may have been served yet.
func Start(o Options) *Fanout {
	f := &Fanout{
		options: o, meter: o.Port.Meter(peer.Publish), wake: make(chan struct{}, 1),
		links: map[topology.NodeID]*link{}, senders: map[topology.NodeID]*sender{},
	}
	f.closing, f.cancel = context.WithCancel(context.Background())
	f.mailbox = o.Office.NewMailbox(func() { signal(f.wake) })
	f.ear.Address = push.Address{Recipient: f, Mailbox: f.mailbox}
	o.Broker.Spread = f.spread
	f.stopWatching = o.Journal.Gate.OnChange(f.noteGate)
	f.stopReceiving = o.Port.Handle(peer.Publish, f.serve)
	f.goroutines.Go(f.run)
	return f
}

// Close ends the links. What they have not sent is lost.
func (f *Fanout) Close() {
	f.cancel()
	f.stopWatching()
	f.stopReceiving()
	f.goroutines.Wait()
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (f *Fanout) spread(out *push.Outbox, kind pubsub.Kind, channel, message []byte) {
	sizeBytes := prefixBytes + len(channel) + len(message)
	if sizeBytes > maxMessageBytes || f.closing.Err() != nil {
		f.meter.DroppedMessages.Add(1)
		return
	}
	var head [peer.FrameHeaderBytes + prefixBytes]byte
	w := out.ToOne(&f.ear)
	w.Raw(binary.BigEndian.AppendUint32(append(peer.AppendFrameHeader(head[:0], sizeBytes), byte(kind)), uint32(len(channel))))
	w.Raw(channel)
	w.Raw(message)
}

func (f *Fanout) noteGate() {
	if f.gated.Load() {
		signal(f.wake)
	}
}

func (f *Fanout) isSafe(offset uint64) bool {
	gate := &f.options.Journal.Gate
	return offset <= gate.Safe() && !gate.IsVoid(offset)
}

// isLost reports whether an offset that is not safe should no longer be waited for.
func (f *Fanout) isLost(offset uint64) bool {
	j := f.options.Journal
	return j.Gate.IsVoid(offset) || j.Gate.Failure() != nil || offset > j.Offset()
}

// Receive implements push.Recipient, for the frames that spread writes.
func (f *Fanout) Receive(frame []byte, needsOffset uint64) {
	if f.isSafe(needsOffset) {
		needsOffset = 0
	}
	kind := pubsub.Kind(frame[peer.FrameHeaderBytes])
	var b *batch
	if len(f.held) > 0 {
		b = f.held[len(f.held)-1]
	}
	if b == nil || b.kind != kind || b.needsOffset != needsOffset || len(b.frames)+len(frame) > batchBytes {
		b = &batch{kind: kind, needsOffset: needsOffset}
		f.held, f.heldBytes = append(f.held, b), f.heldBytes+b.sizeBytes()
	}
	b.frames, b.count = append(b.frames, frame...), b.count+1
	f.heldBytes += len(frame)
}

func (f *Fanout) run() {
	review := time.NewTicker(reviewInterval)
	defer review.Stop()
	for {
		select {
		case <-f.closing.Done():
			f.ear.End()
			f.mailbox.Deliver() // which lets any parked publisher go on
			return
		case <-f.wake:
		case <-review.C:
		}
		f.gated.Store(true)
		if f.heldBytes <= maxHeldBytes {
			f.mailbox.Deliver()
		}
		f.followMap()
		f.release()
		if f.gated.Store(len(f.held) > 0); f.heldBytes <= maxHeldBytes && f.mailbox.HasMail() {
			signal(f.wake)
		}
	}
}

// release queues the batches that are safe, in order. It drops those that never will be, since
// they may announce writes that did not last.
func (f *Fanout) release() {
	now := time.Now()
	for len(f.held) > 0 {
		switch b := f.held[0]; {
		case f.isSafe(b.needsOffset):
			b.queued = now
			f.queue(b)
		case f.isLost(b.needsOffset):
			f.meter.DroppedMessages.Add(b.count)
		default:
			return
		}
		f.heldBytes -= f.held[0].sizeBytes()
		f.held[0], f.held = nil, f.held[1:]
	}
}

// followMap closes the links that the present map has no use for.
func (f *Fanout) followMap() {
	m, self := f.options.Map(), f.options.Self()
	if m == f.linked && self == f.self {
		return
	}
	f.linked, f.self = m, self
	for id, l := range f.links {
		if l.heading != (heading{m.Cluster, self, id}) || m.Node(id) == nil || m.Node(self) == nil {
			l.cancel()
			delete(f.links, id)
		}
	}
}

func (f *Fanout) queue(b *batch) {
	switch shard := f.linked.ShardOf(f.self); {
	case shard == nil: // this node has been forgotten
	case b.kind == pubsub.Shard:
		for _, id := range shard.Nodes {
			f.queueFor(id, b)
		}
	default:
		for _, n := range f.linked.Nodes {
			f.queueFor(n.ID, b)
		}
	}
}

func (f *Fanout) queueFor(id topology.NodeID, b *batch) {
	if id == f.self {
		return
	}
	if f.links[id] == nil {
		f.links[id] = f.startLink(heading{f.linked.Cluster, f.self, id})
	}
	f.links[id].add(b)
}
