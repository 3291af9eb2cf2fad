// Package relay is a network that a test can partition, made of TCP relays on loopback.
//
// Each party has an IP of its own, such as 127.0.0.2, which only Linux provides unasked. It
// dials from that IP, and is dialled through relays that listen there. A cut holds back
// what one party sends to another, as lost packets would: nothing is refused or reordered,
// and all of it arrives late if the connection outlives the cut.
package relay

import (
	"context"
	"net"
	"sync"
	"testing"
)

// Network may be used by any goroutine.
type Network struct {
	t       testing.TB
	running sync.WaitGroup

	mu      sync.Mutex
	changed *sync.Cond
	cut     map[way]bool
}

// way is between two IPs.
type way struct{ from, to string }

// New returns a network that closes when the test ends.
func New(t testing.TB) *Network {
	n := &Network{t: t, cut: map[way]bool{}}
	n.changed = sync.NewCond(&n.mu)
	t.Cleanup(n.running.Wait)
	return n
}

// Forward passes the connections to a port of a party's IP on to a target.
func (n *Network) Forward(ip, port, target string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, port))
	if err != nil {
		return err
	}
	context.AfterFunc(n.t.Context(), func() { _ = listener.Close() })
	n.running.Go(func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			n.running.Go(func() { n.relay(caller, way{caller.RemoteAddr().(*net.TCPAddr).IP.String(), ip}, target) })
		}
	})
	return nil
}

// Cut holds back what one IP sends to another, whichever of them dialled.
func (n *Network) Cut(from, to string) { n.edit(func() { n.cut[way{from, to}] = true }) }

// Heal ends every cut.
func (n *Network) Heal() { n.edit(func() { clear(n.cut) }) }

func (n *Network) edit(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	n.changed.Broadcast()
}

// await reports whether a way was open before the context ended.
func (n *Network) await(ctx context.Context, w way) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.cut[w] && ctx.Err() == nil {
		n.changed.Wait()
	}
	return ctx.Err() == nil
}

func (n *Network) relay(caller net.Conn, out way, target string) {
	ctx, hangUp := context.WithCancel(n.t.Context())
	defer hangUp()
	context.AfterFunc(ctx, func() { n.edit(func() { _ = caller.Close() }) })
	if !n.await(ctx, out) {
		return
	}
	back := way{out.to, out.from}
	callee, err := net.Dial("tcp", target)
	if err != nil {
		n.await(ctx, back)
		return
	}
	context.AfterFunc(ctx, func() { _ = callee.Close() })
	n.running.Go(func() {
		defer hangUp()
		n.copy(ctx, caller, callee, back)
	})
	n.copy(ctx, callee, caller, out)
}

// copy holds back the connection's end too.
func (n *Network) copy(ctx context.Context, to, from net.Conn, w way) {
	room := make([]byte, 16<<10)
	for {
		size, readErr := from.Read(room)
		if !n.await(ctx, w) {
			return
		}
		if _, err := to.Write(room[:size]); err != nil || readErr != nil {
			return
		}
	}
}
