package peer

import (
	"cmp"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

// Link describes a connection whose handshake is over.
type Link struct {
	Kind     Kind
	Outgoing bool
	// Node is the other end, by its own word.
	Node topology.NodeID
	// Addr is the address dialled, or the one that the connection came from.
	Addr      string
	CreatedMs int64
	// QueuedBytes wait to be written.
	QueuedBytes int64
}

// Traffic is what a port has carried since it was made.
type Traffic struct {
	// Flow is the sum of ByKind.
	Flow
	ByKind [Kinds]Flow
	// Refused counts the accepted connections that failed the handshake.
	Refused int64
}

// Flow counts what links carried after their handshakes.
type Flow struct {
	SentBytes, ReceivedBytes       int64
	SentMessages, ReceivedMessages int64
	// DroppedMessages never left this node.
	DroppedMessages int64
	// Overflows counts the times that a link's queue passed its limit.
	Overflows int64
}

// Meter is a Flow as it is counted. The port counts bytes, and whoever frames messages the rest.
type Meter struct {
	sentBytes, receivedBytes                                   atomic.Int64
	SentMessages, ReceivedMessages, DroppedMessages, Overflows atomic.Int64
}

type meters struct {
	byKind  [Kinds]Meter
	refused atomic.Int64
}

func (f *Flow) add(m *Meter) {
	f.SentBytes += m.sentBytes.Load()
	f.ReceivedBytes += m.receivedBytes.Load()
	f.SentMessages += m.SentMessages.Load()
	f.ReceivedMessages += m.ReceivedMessages.Load()
	f.DroppedMessages += m.DroppedMessages.Load()
	f.Overflows += m.Overflows.Load()
}

// Meter returns a kind's counters.
func (p *Port) Meter(kind Kind) *Meter { return &p.meters.byKind[kind] }

// Traffic returns the counts so far.
func (p *Port) Traffic() Traffic {
	t := Traffic{Refused: p.meters.refused.Load()}
	for kind := range Kinds {
		t.ByKind[kind].add(p.Meter(kind))
		t.add(p.Meter(kind))
	}
	return t
}

// Links returns the open links, by node and then by age.
func (p *Port) Links() []Link {
	p.mu.Lock()
	links := make([]Link, 0, len(p.links))
	for c := range p.links {
		link := c.link
		link.QueuedBytes = c.queuedBytes.Load()
		links = append(links, link)
	}
	p.mu.Unlock()
	slices.SortFunc(links, func(a, b Link) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.CreatedMs, b.CreatedMs), cmp.Compare(a.Kind, b.Kind))
	})
	return links
}

// Conn is a link.
type Conn struct {
	net.Conn
	// socket is beneath any TLS.
	socket net.Conn
	port   *Port
	link   Link
	// self is the id that this end gave, and handler serves the link if it was accepted.
	self        topology.NodeID
	handler     *handler
	queuedBytes atomic.Int64
}

func (c *Conn) Read(room []byte) (int, error) {
	n, err := c.Conn.Read(room)
	c.port.Meter(c.link.Kind).receivedBytes.Add(int64(n))
	return n, err
}

func (c *Conn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	c.port.Meter(c.link.Kind).sentBytes.Add(int64(n))
	return n, err
}

// Close never waits: it skips TLS's farewell, which would for a peer that has stopped reading.
func (c *Conn) Close() error {
	c.port.mu.Lock()
	delete(c.port.links, c)
	c.port.mu.Unlock()
	return c.socket.Close()
}

// SetQueued says how much waits to be written, for Links.
func (c *Conn) SetQueued(sizeBytes int64) { c.queuedBytes.Store(sizeBytes) }

// AwaitEnd is for a link on which the other end says nothing. It returns when that has gone,
// or the link is closed, so that no message need be lost to find out.
func (c *Conn) AwaitEnd() {
	_, _ = c.Conn.Read(make([]byte, 1))
	_ = c.Close()
}

// enrol lists a link, unless what it was made for has ended meanwhile.
func (p *Port) enrol(c *Conn) bool {
	c.link.CreatedMs = time.Now().UnixMilli()
	p.mu.Lock()
	if p.closing.Err() != nil || c.self != p.self || c.handler != nil && c.handler != p.handlers[c.link.Kind] {
		p.mu.Unlock()
		return false
	}
	var watchers []func()
	if p.learnIP(ipOf(c.LocalAddr())) {
		watchers = p.onLocalIP
	}
	p.links[c] = struct{}{}
	if c.handler != nil {
		c.handler.serving.Add(1)
	}
	p.mu.Unlock()
	for _, changed := range watchers {
		changed()
	}
	return true
}

func (p *Port) cut(chosen func(*Conn) bool) {
	var doomed []*Conn
	p.mu.Lock()
	for c := range p.links {
		if chosen(c) {
			doomed = append(doomed, c)
		}
	}
	p.mu.Unlock()
	for _, c := range doomed {
		_ = c.Close()
	}
}
