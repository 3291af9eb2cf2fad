// Package peer is the one TCP port that carries all traffic between a cluster's nodes.
//
// Each connection has one Kind. Before either end reads or writes anything of that kind,
// both have proved that they know the cluster's secret. The secret matters only then, so
// changing it cuts no link. Without TLS, what follows is neither private nor signed.
//
// A Post's lock is taken before the Port's. No callback is made under either.
package peer

import (
	"cmp"
	"container/list"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/topology"
)

// Kind says what a connection carries. Its value is part of the handshake.
type Kind uint8

// The kinds. Each has connections of its own, so that none waits behind another.
const (
	Votes Kind = iota
	Heartbeats
	Gossip
	// GossipSync is for exchanging whole lists of members.
	GossipSync
	Publish
	Move
	// Kinds is how many there are.
	Kinds
)

func (k Kind) String() string {
	if k >= Kinds {
		return fmt.Sprintf("kind-%d", uint8(k))
	}
	return [Kinds]string{"votes", "heartbeats", "gossip", "gossip-sync", "publish", "move"}[k]
}

// Options configures a Port.
type Options struct {
	// Config is read at each handshake, for the secret, protected-mode, bind and bind-source-addr.
	Config *config.Config
	// ServerTLS and ClientTLS are called at each handshake. Links are plain while ClientTLS
	// is nil or returns nil.
	ServerTLS, ClientTLS func() *tls.Config
	// Resolve returns a name's addresses. If it is nil, the system's resolver does.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	Log     *slog.Logger
}

// Port makes and accepts links. Any goroutine may use it.
type Port struct {
	options    Options
	complaints complaints
	meters     meters

	closing    context.Context //nolint:containedctx // it is the lifetime of the port
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu       sync.Mutex
	self     topology.NodeID
	handlers [Kinds]*handler
	// greeting has each accepted net.Conn that has proved nothing yet, oldest first.
	greeting  list.List
	links     map[*Conn]struct{}
	failures  map[string]failure // by the address dialled
	localIP   netip.Addr
	onLocalIP []func()
}

type handler struct {
	serve   func(net.Conn)
	serving sync.WaitGroup
}

// New returns a port. Whoever listens for it passes each connection to Accept.
func New(o Options) *Port {
	if o.Resolve == nil {
		o.Resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	p := &Port{options: o, complaints: complaints{log: o.Log}, links: map[*Conn]struct{}{}, failures: map[string]failure{}}
	p.closing, p.cancel = context.WithCancel(context.Background())
	return p
}

// Close ends every link, and waits for the handlers to return.
func (p *Port) Close() {
	p.mu.Lock()
	p.cancel()
	for e := p.greeting.Front(); e != nil; e = e.Next() {
		_ = e.Value.(net.Conn).Close()
	}
	p.mu.Unlock()
	p.cut(func(*Conn) bool { return true })
	p.goroutines.Wait()
}

// SetSelf gives the id by which other nodes list their links with this one. The links made
// under another id are cut.
func (p *Port) SetSelf(id topology.NodeID) {
	p.mu.Lock()
	p.self = id
	p.mu.Unlock()
	p.cut(func(c *Conn) bool { return c.self != id })
}

// Handle has each accepted link of a kind served on a goroutine of its own, and closed when
// serve returns. The result undoes that: it closes those links, and waits for serve.
func (p *Port) Handle(kind Kind, serve func(net.Conn)) (stop func()) {
	h := &handler{serve: serve}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handlers[kind] = h
	return func() {
		p.mu.Lock()
		if p.handlers[kind] == h {
			p.handlers[kind] = nil
		}
		p.mu.Unlock()
		p.cut(func(c *Conn) bool { return c.handler == h })
		h.serving.Wait()
	}
}

// LocalIP returns this node's IP on its links, or "" before the first.
func (p *Port) LocalIP() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.localIP.IsValid() {
		return ""
	}
	return p.localIP.String()
}

// OnLocalIP has changed called, on any goroutine, after LocalIP changes. The link that
// changed it is not used until changed returns.
func (p *Port) OnLocalIP(changed func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.onLocalIP = append(p.onLocalIP, changed)
}

// learnIP keeps to an IP while any link uses it, so that a node with several does not waver,
// but prefers any other to loopback. Its caller holds mu.
func (p *Port) learnIP(ip netip.Addr) (changed bool) {
	if !ip.IsValid() || ip == p.localIP {
		return false
	}
	if p.localIP.IsValid() && ip.IsLoopback() {
		return false
	}
	if !p.localIP.IsLoopback() {
		for c := range p.links {
			if ipOf(c.LocalAddr()) == p.localIP {
				return false
			}
		}
	}
	p.localIP = ip
	return true
}

func ipOf(addr net.Addr) netip.Addr {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}

func (p *Port) secret() string {
	text := func(name string) string { return p.options.Config.String(name).Load() }
	return cmp.Or(text("cluster-secret"), text("masterauth"), text("requirepass"))
}

// shuns reports whether protected mode forbids a link.
func (p *Port) shuns(ip netip.Addr, secret string) bool {
	return secret == "" && !ip.IsLoopback() && p.options.Config.Bool("protected-mode").Load()
}

func (p *Port) clientTLS() *tls.Config {
	if p.options.ClientTLS == nil {
		return nil
	}
	return p.options.ClientTLS()
}
