package gossip

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/quoitdb/quoit/internal/control/peer"
)

// nowhere is every node's address as far as memberlist knows. It is never dialled.
const nowhere = "127.0.0.1:1"

var errNameless = errors.New("gossip reaches nodes only by their ids")

// transport is the part of a session that memberlist reads from.
type transport struct {
	ended   context.Context //nolint:containedctx // it is the lifetime of the session
	end     context.CancelFunc
	origin  *net.TCPAddr
	packets chan *memberlist.Packet
	streams chan net.Conn
}

func newTransport(ctx context.Context) transport {
	t := transport{
		origin:  net.TCPAddrFromAddrPort(netip.MustParseAddrPort(nowhere)),
		packets: make(chan *memberlist.Packet), streams: make(chan net.Conn),
	}
	t.ended, t.end = context.WithCancel(ctx)
	return t
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *transport) StreamCh() <-chan net.Conn           { return t.streams }

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.origin.IP, t.origin.Port, nil
}

func (*transport) WriteTo([]byte, string) (time.Time, error) { return time.Time{}, errNameless }

func (*transport) DialTimeout(string, time.Duration) (net.Conn, error) { return nil, errNameless }

func (t *transport) Shutdown() error {
	t.end()
	return nil
}

func (t *transport) deliver(packet []byte) {
	select {
	case t.packets <- &memberlist.Packet{Buf: packet, From: t.origin, Timestamp: time.Now()}:
	case <-t.ended.Done():
	}
}

// stream is a link that also closes when its session ends.
type stream struct {
	net.Conn
	closed <-chan struct{}
	close  context.CancelFunc
}

func (t *transport) adopt(conn net.Conn) *stream {
	ctx, cancel := context.WithCancel(t.ended)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &stream{conn, ctx.Done(), cancel}
}

func (s *stream) Close() error {
	s.close()
	return nil
}

// serveStream lends a link to memberlist, which turns away another cluster's by its label.
func (g *Gossip) serveStream(conn net.Conn) {
	g.mu.Lock()
	s := g.session
	g.mu.Unlock()
	if s == nil {
		return
	}
	lent := s.adopt(conn)
	select {
	case s.streams <- lent:
		<-lent.closed
	case <-lent.closed:
	}
}

func (s *session) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	s.edit(to.Name, func(n *node, _ time.Time) { s.gossip.send(n.addr(), envelope{To: n.id, Packet: packet}) })
	return time.Now(), nil
}

func (s *session) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	var addr string
	s.edit(to.Name, func(n *node, _ time.Time) { addr = n.addr() })
	ctx, cancel := context.WithTimeout(s.ended, timeout)
	defer cancel()
	conn, err := s.gossip.options.Port.Dial(ctx, addr, peer.GossipSync)
	if err != nil {
		return nil, err
	}
	return s.adopt(conn), nil
}
