package peer_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/peer/peertest"
	"github.com/quoitdb/quoit/internal/testkit/certs"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// record is bytes that several goroutines write.
type record struct {
	mu    sync.Mutex
	bytes bytes.Buffer
}

func (r *record) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bytes.Write(data)
}

func (r *record) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bytes.String()
}

// node echoes on the links of kind Move.
type node struct {
	*peertest.Port
	t      testing.TB
	log    record
	served atomic.Int64
}

func startNode(t testing.TB, o peer.Options, settings ...string) *node {
	n := &node{t: t}
	o.Log = slog.New(slog.NewTextHandler(&n.log, nil))
	n.Port = peertest.StartAt(t, "127.0.0.1:0", o)
	n.set(settings...)
	n.Handle(peer.Move, func(conn net.Conn) {
		n.served.Add(1)
		_, _ = io.Copy(conn, conn)
	})
	return n
}

func (n *node) set(settings ...string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		must(n.t, n.Config.Set([2]string{name, value}))
	}
}

func (n *node) dial(addr string) (net.Conn, error) { return n.Dial(n.t.Context(), addr, peer.Move) }

func (n *node) link(addr string) net.Conn {
	n.t.Helper()
	conn, err := n.dial(addr)
	must(n.t, err)
	must(n.t, echo(conn))
	return conn
}

func (n *node) expectRefusal(addr string, want peer.Refusal) {
	n.t.Helper()
	if _, err := n.dial(addr); !errors.Is(err, want) {
		n.t.Fatalf("got %v, want %v", err, want)
	}
}

func (n *node) awaitLog(text string) {
	n.t.Helper()
	client.Eventually(n.t, "the log to say "+text, func() bool { return strings.Contains(n.log.String(), text) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func echo(conn net.Conn) error {
	if _, err := conn.Write([]byte("ping")); err != nil {
		return err
	}
	reply := make([]byte, 4)
	if _, err := io.ReadFull(conn, reply); err != nil || string(reply) == "ping" {
		return err
	}
	return errors.New("the echo is " + string(reply))
}

// serve runs a server of the test's own.
func serve(t testing.TB, handle func(net.Conn)) (addr string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go handle(conn)
		}
	}()
	return l.Addr().String()
}

func splice(a, b net.Conn, fromA, fromB io.Writer) {
	go func() {
		_, _ = io.Copy(io.MultiWriter(fromB, a), b)
		_ = a.Close()
	}()
	_, _ = io.Copy(io.MultiWriter(fromA, b), a)
	_ = b.Close()
}

// say sends some bytes, and returns all that comes back.
func say(t testing.TB, addr, text string) string {
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte(text))
	must(t, err)
	reply, _ := io.ReadAll(conn) // it may end in a reset
	return string(reply)
}

func TestWhichSecretCounts(t *testing.T) {
	for _, c := range []struct {
		dialler, acceptor string
		agree             bool
	}{
		{"", "", true},
		{"cluster-secret=a masterauth=b requirepass=c", "requirepass=a", true},
		{"masterauth=b requirepass=c", "cluster-secret=b", true},
		{"cluster-secret=a requirepass=c", "cluster-secret=b requirepass=c", false},
		{"", "cluster-secret=a", false},
		{"cluster-secret=a", "", false},
		{"cluster-secret=a\x00", "cluster-secret=a", false},
	} {
		a, b := startNode(t, peer.Options{}, strings.Fields(c.dialler)...), startNode(t, peer.Options{}, strings.Fields(c.acceptor)...)
		if c.agree {
			a.link(b.Addr)
		} else if a.expectRefusal(b.Addr, peer.ErrSecret); b.served.Load() != 0 || len(b.Links()) != 0 || b.LocalIP() != "" {
			t.Errorf("%q was served by %q", c.dialler, c.acceptor)
		}
	}
}

func TestChangingTheSecret(t *testing.T) {
	a, b := startNode(t, peer.Options{}, "cluster-secret=former"), startNode(t, peer.Options{}, "cluster-secret=former")
	conn, began := a.link(b.Addr), time.Now()
	b.set("cluster-secret=latter")
	const tries = 20
	for range tries {
		a.expectRefusal(b.Addr, peer.ErrSecret)
	}
	must(t, echo(conn))
	client.Eventually(t, "the count", func() bool { return b.Traffic().Refused == tries })
	for _, n := range []*node{a, b} {
		n.awaitLog("different secrets")
		log := n.log.String()
		if strings.Count(log, "\n") > 1+int(time.Since(began)/(10*time.Second)) || strings.Contains(log, "former") || strings.Contains(log, "latter") {
			t.Errorf("the log is\n%s", log)
		}
	}
	if err := a.DialError(b.Addr, began); !errors.Is(err, peer.ErrSecret) {
		t.Errorf("the last error is %v", err)
	}
	must(t, a.DialError(b.Addr, time.Now().Add(time.Second)))
	a.set("cluster-secret=latter")
	a.link(b.Addr)
	must(t, a.DialError(b.Addr, began))
	must(t, echo(conn))
}

func TestARecordedHandshakeIsOfNoUse(t *testing.T) {
	const secret = "correct-horse"
	a, b := startNode(t, peer.Options{}, "cluster-secret="+secret), startNode(t, peer.Options{}, "cluster-secret="+secret)
	var called, answered record
	a.link(serve(t, func(conn net.Conn) {
		if onward, err := net.Dial("tcp", b.Addr); err == nil {
			splice(conn, onward, &called, &answered)
		}
	}))
	if strings.Contains(called.String()+answered.String(), secret) {
		t.Error("the secret was sent")
	}
	if say(t, b.Addr, called.String()); b.served.Load() != 1 {
		t.Error("the acceptor believed a recording")
	}
	a.expectRefusal(serve(t, func(conn net.Conn) { _, _ = conn.Write([]byte(answered.String())) }), peer.ErrSecret)
}

func TestAProofHoldsForOneKindAndDirection(t *testing.T) {
	a, b := startNode(t, peer.Options{}, "cluster-secret=s"), startNode(t, peer.Options{}, "cluster-secret=s")
	const helloBytes, kindAt, proofBytes = 39, 6, 32
	a.expectRefusal(serve(t, func(conn net.Conn) {
		hello := make([]byte, helloBytes)
		_, _ = io.ReadFull(conn, hello)
		hello[kindAt] = byte(peer.Votes)
		if onward, err := net.Dial("tcp", b.Addr); err == nil {
			_, _ = onward.Write(hello)
			splice(conn, onward, io.Discard, io.Discard)
		}
	}), peer.ErrSecret)
	a.expectRefusal(serve(t, func(conn net.Conn) {
		_, _ = conn.Write(append([]byte("QUOIT"), make([]byte, 1+32)...))
		heard := make([]byte, helloBytes+proofBytes)
		_, _ = io.ReadFull(conn, heard)
		_, _ = conn.Write(append(append([]byte{0}, heard[helloBytes:]...), 0))
	}), peer.ErrSecret)
}

func TestTLS(t *testing.T) {
	set := certs.ForTest(t)
	server, outgoing := &tls.Config{Certificates: []tls.Certificate{set.Server.Certificate}}, set.ClientConfig(set.Client)
	server.ClientCAs = outgoing.RootCAs
	with := func(outgoing *tls.Config) *node {
		o := peer.Options{ServerTLS: func() *tls.Config { return server }, ClientTLS: func() *tls.Config { return outgoing }}
		return startNode(t, o, "cluster-secret=s")
	}
	a, b, plain := with(outgoing), with(outgoing), with(nil)
	a.link(b.Addr)
	older := outgoing.Clone()
	older.MaxVersion = tls.VersionTLS12
	with(older).link(b.Addr)

	a.expectRefusal(plain.Addr, peer.ErrTLS)
	plain.expectRefusal(b.Addr, peer.ErrTLS)
	if _, err := with(set.ClientConfig(nil)).dial(b.Addr); err == nil {
		t.Error("a node with no certificate was linked")
	}
	// A proxy with good certificates but without the secret cannot stand in between.
	a.expectRefusal(serve(t, func(conn net.Conn) {
		if onward, err := tls.Dial("tcp", b.Addr, outgoing); err == nil {
			splice(tls.Server(conn, server), onward, io.Discard, io.Discard)
		}
	}), peer.ErrSecret)
	if served := b.served.Load(); served != 2 {
		t.Errorf("%d links were served", served)
	}
}

// distant is a loopback connection that claims to come from elsewhere.
type distant struct{ net.Conn }

func (distant) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestProtectedMode(t *testing.T) {
	a, b := startNode(t, peer.Options{}), startNode(t, peer.Options{})
	addr := serve(t, func(conn net.Conn) { b.Accept(distant{conn}) })
	a.expectRefusal(addr, peer.ErrProtected)
	b.awaitLog("protected mode")
	b.set("protected-mode=no")
	a.link(addr)
	b.set("protected-mode=yes", "requirepass=s")
	a.set("requirepass=s")
	a.link(addr)

	// The unspecified address is not loopback, yet leads only to this machine.
	a.set("requirepass=")
	a.expectRefusal(strings.Replace(a.Addr, "127.0.0.1", "0.0.0.0", 1), peer.ErrProtected)
}

func TestStrangersAreNamed(t *testing.T) {
	n := startNode(t, peer.Options{})
	for opening, logged := range map[string]string{"RCmb\x00\x00\x08\xd0": "is a Redis or Valkey node", "PING\r\n": "does not speak"} {
		if reply := say(t, n.Addr, opening); reply != "" {
			t.Errorf("%q got %q", opening, reply)
		}
		n.awaitLog(logged)
	}
	say(t, n.Addr, "QUOIT\x63"+strings.Repeat("\x00", 33))
	n.awaitLog("different versions")
	n.expectRefusal(serve(t, func(conn net.Conn) { _, _ = conn.Write([]byte("-ERR unknown command\r\n")) }), peer.ErrStranger)
	for _, addr := range []string{"", "127.0.0.1", ":1", "127.0.0.1:65536"} {
		if _, err := n.dial(addr); err == nil {
			t.Errorf("%q was dialled", addr)
		}
	}
}

// mute is a connection that never says anything, and never times out.
type mute struct{ net.Conn }

func (mute) SetDeadline(time.Time) error { return nil }

func TestSilentStrangersKeepNobodyOut(t *testing.T) {
	a, b := startNode(t, peer.Options{}), startNode(t, peer.Options{})
	var ends []net.Conn
	for range peer.MaxHandshakes {
		near, far := net.Pipe()
		b.Accept(mute{far})
		ends = append(ends, near)
	}
	a.link(b.Addr)
	if _, err := ends[0].Write([]byte("Q")); err == nil {
		t.Error("the oldest handshake goes on")
	}
	_, err := ends[1].Write([]byte("Q"))
	must(t, err)
}

func TestNamesAreResolvedAtEachDial(t *testing.T) {
	var ips []netip.Addr
	errUnknown := errors.New("no such host")
	a := startNode(t, peer.Options{Resolve: func(context.Context, string) ([]netip.Addr, error) {
		if ips == nil {
			return nil, errUnknown
		}
		return ips, nil
	}})
	addr := strings.Replace(startNode(t, peer.Options{}).Addr, "127.0.0.1", "b.test", 1)
	if _, err := a.dial(addr); !errors.Is(err, errUnknown) {
		t.Fatal(err)
	}
	ips = []netip.Addr{netip.MustParseAddr("127.0.0.9"), netip.MustParseAddr("::ffff:127.0.0.1")} // only the second listens
	a.link(addr)
}

func TestLinksAndTraffic(t *testing.T) {
	a, b := startNode(t, peer.Options{}), startNode(t, peer.Options{})
	a.SetSelf("a")
	b.SetSelf("b")
	var learnt []string
	a.OnLocalIP(func() { learnt = append(learnt, a.LocalIP()) })
	must(t, a.link(b.Addr).Close())
	conn := a.link(b.Addr)
	client.Eventually(t, "the first link's end", func() bool { return len(b.Links()) == 1 })
	out, in := a.Links(), b.Links()
	if len(out) != 1 || !out[0].Outgoing || out[0].Node != "b" || out[0].Kind != peer.Move || in[0].Outgoing || in[0].Node != "a" {
		t.Errorf("the links are %+v and %+v", out, in)
	}
	if got := a.Traffic(); got.SentBytes != 8 || got.ByKind[peer.Move].ReceivedBytes != 8 {
		t.Errorf("the traffic is %+v", got)
	}
	if len(learnt) != 1 || learnt[0] != "127.0.0.1" {
		t.Errorf("learnt %q", learnt)
	}
	if b.SetSelf("c"); echo(conn) == nil {
		t.Error("a link outlived the id that it was made under")
	}
	if _, err := a.Dial(t.Context(), b.Addr, peer.Votes); err == nil || errors.As(err, new(peer.Refusal)) {
		t.Errorf("an unserved kind gives %v", err)
	}
}

func TestCloseEndsADial(t *testing.T) {
	a := startNode(t, peer.Options{})
	if _, err := a.dial(serve(t, func(net.Conn) { a.Close() })); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
