package node_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// route is one way for bytes to reach a server.
type route struct {
	portable bool
	network  string
}

// overEachRoute runs a test on both network paths, over each kind of socket that
// the machine has. TestIPv6 covers a machine without IPv6.
func overEachRoute(t *testing.T, test func(*testing.T, route)) {
	networks := []string{"tcp4", "unix"}
	if hasIPv6() {
		networks = append(networks, "tcp6")
	}
	for name, portable := range map[string]bool{"native": false, "portable": true} {
		for _, network := range networks {
			t.Run(name+"/"+network, func(t *testing.T) { test(t, route{portable, network}) })
		}
	}
}

func hasIPv6() bool {
	l, err := net.Listen("tcp6", "[::1]:0")
	return err == nil && l.Close() == nil
}

// socketPath is short, since t.TempDir can pass the limit on a socket's name.
func socketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "quoit") //nolint:usetesting // the path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "socket")
}

// server is a node whose clock stands still, and a connection that outlives whatever
// happens to the others.
type server struct {
	*node.Node
	t     *testing.T
	addr  net.Addr
	admin *client.Client
}

func (r route) start(t *testing.T, flags ...string) *server {
	t.Helper()
	switch r.network {
	case "unix":
		flags = append(flags, "--unixsocket", socketPath(t))
	case "tcp6":
		flags = append(flags, "--bind", "::1")
	}
	n := embedded.Node(t, node.Options{Portable: r.portable, Clock: clock.Stopped(time.Now())}, flags...)
	addrs := n.Addrs()
	s := &server{Node: n, t: t, addr: addrs[len(addrs)-1]}
	s.admin = s.connect()
	s.admin.Do("PING")
	return s
}

func (s *server) connect() *client.Client { return client.Connect(s.t, s.addr.String()) }

func (s *server) info(field string) int64 {
	s.t.Helper()
	n, err := s.admin.Conn.InfoInt("all", field)
	if err != nil {
		s.t.Fatal(err)
	}
	return n
}

func (s *server) await(field string, want int64) {
	s.t.Helper()
	client.Eventually(s.t, fmt.Sprint(field, " to be ", want), func() bool { return s.info(field) == want })
}

// socket is a connection that deals in bytes.
type socket struct {
	t    *testing.T
	conn net.Conn
}

func dial(t *testing.T, network, addr string) socket {
	t.Helper()
	conn, err := net.Dial(network, addr)
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		err = conn.SetDeadline(time.Now().Add(client.Timeout))
	}
	if err != nil {
		t.Fatal(err)
	}
	return socket{t, conn}
}

func (s *server) dial() socket { return dial(s.t, s.addr.Network(), s.addr.String()) }

func isHangUp(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ENOTCONN)
}

// write tolerates a server that hangs up first, which the next read shows.
func (s socket) write(wire string) {
	s.t.Helper()
	if _, err := io.WriteString(s.conn, wire); err != nil && !isHangUp(err) {
		s.t.Fatal(err)
	}
}

func (s socket) closeWrite() {
	s.t.Helper()
	if err := s.conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		s.t.Fatal(err)
	}
}

func (s socket) expect(want string) {
	s.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(s.conn, got); string(got[:n]) != want {
		s.t.Fatalf("got %d bytes, %.200q (%v)\nwant %d, %.200q", n, got[:n], err, len(want), want)
	}
}

// rest reads until the server hangs up.
func (s socket) rest() string {
	s.t.Helper()
	got, err := io.ReadAll(s.conn)
	if err != nil && !isHangUp(err) {
		s.t.Fatalf("after %.200q: %v", got, err)
	}
	return string(got)
}

func (s socket) expectLast(want string) {
	s.t.Helper()
	if got := s.rest(); got != want {
		s.t.Fatalf("got %d bytes, %.200q\nwant %d, %.200q", len(got), got, len(want), want)
	}
}

func bulk(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) }

func request(args ...string) string {
	var wire strings.Builder
	fmt.Fprintf(&wire, "*%d\r\n", len(args))
	for _, arg := range args {
		wire.WriteString(bulk(arg))
	}
	return wire.String()
}
