package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	resolveTimeout = 5 * time.Second
	connectTimeout = 2 * time.Second
	// attemptInterval is how soon another attempt joins one that is unanswered. TCP itself
	// would try again only after a second.
	attemptInterval = 150 * time.Millisecond
	maxFailures     = 4096
)

// patience returns how long TCP may go on retransmitting before a link is given up, or 0 to
// leave that to it. After a partition, a new link is far quicker than TCP's back-off.
func (k Kind) patience() time.Duration {
	switch k {
	case Votes, Heartbeats, Gossip:
		return 200 * time.Millisecond
	case Publish:
		return 5 * time.Second
	}
	return 0
}

type failure struct {
	err error
	at  time.Time
}

// Dial returns a link to host:port, resolving the host anew. The context bounds only the dialling.
// The error wraps a Refusal if the settings of the two nodes are the cause.
func (p *Port) Dial(ctx context.Context, addr string, kind Kind) (net.Conn, error) {
	c, err := p.DialConn(ctx, addr, kind)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// DialConn is Dial with a more precise result.
func (p *Port) DialConn(ctx context.Context, addr string, kind Kind) (*Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.closing, cancel)()
	c, err := p.dial(ctx, addr, kind)
	if _, refused := errors.AsType[Refusal](err); refused {
		p.complaints.warn("cannot link to a node", addr, err)
	}
	if err != nil {
		err = fmt.Errorf("cannot link to %s: %w", addr, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		delete(p.failures, addr)
	} else if ctx.Err() == nil {
		if len(p.failures) == maxFailures {
			clear(p.failures)
		}
		p.failures[addr] = failure{err, time.Now()}
	}
	return c, err
}

// DialError returns the error of the last dial of an address, by any Post too, if that failed
// after the given time. With a Refusal in it, there is no use in waiting for an answer.
func (p *Port) DialError(addr string, since time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.failures[addr]; !last.at.Before(since) {
		return last.err
	}
	return nil
}

func (p *Port) dial(ctx context.Context, addr string, kind Kind) (*Conn, error) {
	targets, err := p.resolve(ctx, addr)
	if err != nil {
		return nil, err
	}
	socket, err := p.connect(ctx, targets, kind)
	if err != nil {
		return nil, err
	}
	spare := context.AfterFunc(ctx, func() { _ = socket.Close() })
	g := p.newGreeting(socket)
	g.kind = kind
	if p.shuns(ipOf(socket.RemoteAddr()), g.secret) { // the secret may have gone since resolve
		err = ErrProtected
	} else if config := p.clientTLS(); config != nil {
		err = g.secure(tls.Client(socket, config))
	}
	if err == nil {
		err = g.call()
	}
	if !spare() {
		return nil, ctx.Err()
	}
	if err == nil {
		c := p.newConn(socket, g, addr)
		if c.link.Outgoing = true; p.enrol(c) {
			return c, nil
		}
		err = net.ErrClosed
	}
	_ = socket.Close()
	return nil, err
}

// resolve returns at least one target, and none that protected mode forbids.
func (p *Port) resolve(ctx context.Context, addr string) ([]netip.AddrPort, error) {
	host, portText, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || host == "" {
		return nil, errors.New("that is not a host and a port")
	}
	ip, err := netip.ParseAddr(host)
	ips := []netip.Addr{ip}
	if err != nil {
		ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
		defer cancel()
		if ips, err = p.options.Resolve(ctx, host); err != nil {
			return nil, err
		}
	}
	var targets []netip.AddrPort
	for _, ip := range ips {
		if !p.shuns(ip.Unmap(), p.secret()) {
			targets = append(targets, netip.AddrPortFrom(ip.Unmap(), uint16(port)))
		}
	}
	if len(targets) == 0 {
		return nil, ErrProtected
	}
	return targets, nil
}

// connect starts attempts on the targets in turn, until one succeeds or each target has failed.
func (p *Port) connect(ctx context.Context, targets []netip.AddrPort, kind Kind) (net.Conn, error) {
	type outcome struct {
		target netip.AddrPort
		socket net.Conn
		err    error
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	outcomes, started, ended := make(chan outcome), 0, 0
	defer func() {
		for cancel(); ended < started; ended++ {
			if late := <-outcomes; late.err == nil {
				_ = late.socket.Close()
			}
		}
	}()
	for {
		target := targets[started%len(targets)]
		started++
		go func() {
			socket, err := p.attempt(ctx, target, kind)
			outcomes <- outcome{target, socket, err}
		}()
		select {
		case <-time.After(attemptInterval):
		case o := <-outcomes:
			ended++
			targets = slices.DeleteFunc(targets, func(t netip.AddrPort) bool { return t == o.target })
			if o.err == nil || len(targets) == 0 || ctx.Err() != nil {
				return o.socket, o.err
			}
		}
	}
}

func (p *Port) attempt(ctx context.Context, target netip.AddrPort, kind Kind) (net.Conn, error) {
	source, err := p.source(target.Addr())
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{KeepAlive: -1, Control: func(_, _ string, raw syscall.RawConn) error { return raw.Control(sharePorts) }}
	if source.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
	}
	socket, err := dialer.DialContext(ctx, "tcp", target.String())
	if err != nil {
		return nil, err
	}
	keepAlive(socket)
	if patience := kind.patience(); patience > 0 {
		if raw, err := socket.(*net.TCPConn).SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { setPatience(fd, patience) }) // the link works without
		}
	}
	return socket, nil
}

// source returns the IP to dial a target from, or the zero one to leave that to the system.
// Other nodes learn this one's address from its links, so it should be one that is listened on.
func (p *Port) source(target netip.Addr) (netip.Addr, error) {
	if stated := p.options.Config.String("bind-source-addr").Load(); stated != "" {
		ip, err := netip.ParseAddr(stated)
		if err != nil {
			return ip, fmt.Errorf("bind-source-addr %q is not an IP address", stated)
		}
		if ip.Is4() == target.Is4() {
			return ip, nil
		}
	}
	var loopback, others []netip.Addr
	for _, word := range p.options.Config.Words("bind").Load() {
		word, optional := strings.CutPrefix(word, "-")
		if word == "*" {
			word = "0.0.0.0"
		}
		switch ip, err := netip.ParseAddr(strings.TrimSuffix(word, "*")); {
		case err != nil || ip.Is4() != target.Is4():
		case ip.IsUnspecified():
			return netip.Addr{}, nil
		case ip.IsLoopback():
			loopback = append(loopback, ip)
		case !optional: // or else the machine may not have it
			others = append(others, ip)
		}
	}
	switch {
	case target.IsLoopback() && len(loopback) > 0:
		return loopback[0], nil
	case len(others) == 1: // among several, only the system knows which has a route
		return others[0], nil
	}
	return netip.Addr{}, nil
}
