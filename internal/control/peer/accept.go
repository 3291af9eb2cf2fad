package peer

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"
)

// maxHandshakes bounds the accepted connections that have proved nothing yet.
const maxHandshakes = 1024

// Accept takes over a new connection, and does not wait.
func (p *Port) Accept(socket net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closing.Err() != nil {
		_ = socket.Close()
		return
	}
	if p.greeting.Len() == maxHandshakes {
		// The oldest goes, or silent strangers could keep the real nodes out.
		_ = p.greeting.Remove(p.greeting.Front()).(net.Conn).Close()
	}
	place := p.greeting.PushBack(socket)
	p.goroutines.Go(func() {
		defer socket.Close()
		c, err := p.greet(socket)
		p.mu.Lock()
		p.greeting.Remove(place)
		p.mu.Unlock()
		if err != nil {
			p.noteRefusal(socket, err)
		} else if p.enrol(c) {
			defer c.handler.serving.Done()
			defer c.Close()
			c.handler.serve(c)
		}
	})
}

func (p *Port) greet(socket net.Conn) (*Conn, error) {
	g := p.newGreeting(socket)
	if p.clientTLS() != nil {
		// As in Redis, a node must show a certificate whatever tls-auth-clients says.
		strict := p.options.ServerTLS().Clone()
		strict.ClientAuth, strict.SessionTicketsDisabled = tls.RequireAndVerifyClientCert, true
		if err := g.secure(tls.Server(socket, strict)); err != nil {
			return nil, g.refuse(err)
		}
	}
	var h *handler
	err := g.answer(p.shuns(ipOf(socket.RemoteAddr()), g.secret), func(kind Kind) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		h = p.handlers[kind]
		return h != nil
	})
	if err != nil {
		return nil, err
	}
	keepAlive(socket)
	c := p.newConn(socket, g, socket.RemoteAddr().String())
	c.handler = h
	return c, nil
}

// keepAlive has a link end, in about a minute, after its other end has vanished.
func keepAlive(socket net.Conn) {
	if tcp, ok := socket.(*net.TCPConn); ok {
		// This fails only for a peer that has already gone.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: 45 * time.Second, Interval: 5 * time.Second, Count: 3})
	}
}

func (p *Port) noteRefusal(socket net.Conn, err error) {
	// A health check, or a dialler's spare attempt, hangs up without a word.
	if errors.Is(err, io.EOF) || errors.Is(err, errUnserved) || p.closing.Err() != nil {
		return
	}
	p.meters.refused.Add(1)
	if failed, ok := errors.AsType[*net.OpError](err); ok && (failed.Op == "read" || failed.Op == "write") {
		p.options.Log.Debug("a handshake on the cluster port was not finished", "from", socket.RemoteAddr().String(), "error", err)
		return
	}
	p.complaints.warn("refused a connection to the cluster port", socket.RemoteAddr().String(), err)
}

const complaintInterval = 10 * time.Second

// complaints logs each sort of trouble at most once in an interval, whoever causes it.
type complaints struct {
	log *slog.Logger
	mu  sync.Mutex
	// bySort is small: both parts of its key are constants.
	bySort map[complaintSort]complaint
}

type complaintSort struct {
	message string
	refusal Refusal
}

type complaint struct {
	logged   time.Time
	unlogged int
}

func (c *complaints) warn(message, addr string, err error) {
	refusal, _ := errors.AsType[Refusal](err)
	sort := complaintSort{message, refusal}
	c.mu.Lock()
	if c.bySort == nil {
		c.bySort = map[complaintSort]complaint{}
	}
	last := c.bySort[sort]
	if time.Since(last.logged) < complaintInterval {
		c.bySort[sort] = complaint{last.logged, last.unlogged + 1}
		c.mu.Unlock()
		return
	}
	c.bySort[sort] = complaint{logged: time.Now()}
	c.mu.Unlock()
	log := c.log
	if last.unlogged > 0 {
		log = log.With("others-not-logged", last.unlogged)
	}
	log.Warn(message, "peer", addr, "error", err)
}

// Complain logs trouble with a peer, but each message, which must be a constant, only now and then.
func (p *Port) Complain(message, addr string, err error) { p.complaints.warn(message, addr, err) }
