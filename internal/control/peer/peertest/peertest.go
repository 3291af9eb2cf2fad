// Package peertest starts peer ports for tests.
package peertest

import (
	"log/slog"
	"net"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/peer"
)

// Port is a peer.Port with a listener.
type Port struct {
	*peer.Port
	Addr   string
	Config *config.Config
	// Stop closes both. It may be called again, and is when the test ends.
	Stop func()
}

// Start returns a port with default settings, on a free loopback address.
func Start(t testing.TB) *Port { return StartAt(t, "127.0.0.1:0", peer.Options{}) }

// StartAt listens on an address. The options' Config and Log may be nil.
func StartAt(t testing.TB, addr string, o peer.Options) *Port {
	t.Helper()
	if o.Config == nil {
		o.Config = config.New()
	}
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	l, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	p := &Port{Port: peer.New(o), Addr: l.Addr().String(), Config: o.Config}
	var acceptor sync.WaitGroup
	acceptor.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			p.Accept(conn)
		}
	})
	p.Stop = func() {
		_ = l.Close()
		acceptor.Wait()
		p.Close()
	}
	t.Cleanup(p.Stop)
	return p
}
