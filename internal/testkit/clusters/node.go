package clusters

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// Host is where every node listens.
const Host = "127.0.0.1"

const busOffset = 10000

// Node is one server, which may be stopped and started again in its folder.
type Node struct {
	ID string
	// Addr is Host and Port. Its bus is 10000 above.
	Addr, Port, Dir string
	// IP is the one that other nodes know it by: Host, unless there is a Network.
	IP string
	// Process is nil for a node in the test's own process. Restart replaces it.
	Process *peer.Server

	t       testing.TB
	options Options
	flags   []string
	inside  *node.Node
	running bool
	log     logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// tail returns the last of it.
func (b *logBuffer) tail(limitBytes int) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text.Bytes()[max(b.text.Len()-limitBytes, 0):])
}

// freePorts returns a port that was free a moment ago, as was the one 10000 above. Both
// are below those that the system hands out, so no connection takes them during a restart.
func freePorts() (port string, err error) {
	const lowest, count, attempts = 10000, 12000, 100
	probe := func(port int) error {
		listener, err := net.Listen("tcp", net.JoinHostPort(Host, strconv.Itoa(port)))
		if err != nil {
			return err
		}
		return listener.Close()
	}
	for range attempts {
		n := lowest + rand.IntN(count)
		if err = errors.Join(probe(n), probe(n+busOffset)); err == nil {
			return strconv.Itoa(n), nil
		}
	}
	return "", err
}

// FreePorts returns a port for a further setting, and the one that is its bus.
func FreePorts(t testing.TB) (port, busPort string) {
	t.Helper()
	port, err := freePorts()
	if err != nil {
		t.Fatal(err)
	}
	return port, busOf(port)
}

func busOf(port string) string {
	n, _ := strconv.Atoi(port) // it came from freePorts
	return strconv.Itoa(n + busOffset)
}

func (n *Node) start(port string) (err error) {
	flags := slices.Concat([]string{"--cluster-enabled", "yes", "--dir", n.Dir}, n.flags)
	if n.options.Command != nil {
		n.Process, err = peer.LaunchOn(n.Dir, port, n.options.Command, flags...)
	} else {
		n.inside, err = n.startInside(append([]string{"--bind", Host, "--port", port}, flags...))
	}
	n.Port, n.Addr, n.running = port, net.JoinHostPort(Host, port), err == nil
	return err
}

func (n *Node) startInside(flags []string) (*node.Node, error) {
	cfg := config.New()
	if err := cfg.LoadArgs(flags, nil); err != nil {
		return nil, err
	}
	return node.Start(node.Options{Config: cfg, Loops: 1, Log: slog.New(slog.NewTextHandler(&n.log, nil))})
}

// Kill ends the node, by SIGKILL if it is a process. It may be called again.
func (n *Node) Kill() {
	if !n.running {
		return
	}
	if n.running = false; n.Process == nil {
		n.inside.Close()
		return
	}
	_, _ = n.log.Write([]byte(n.Process.Kill())) // a buffer takes all
}

// Restart kills the node if it is running, and starts it again on its ports.
func (n *Node) Restart() {
	n.t.Helper()
	n.Kill()
	if err := n.start(n.Port); err != nil {
		n.t.Fatal(err)
	}
}

// AddFlags takes effect at the next start.
func (n *Node) AddFlags(flags ...string) { n.flags = append(n.flags, flags...) }

// Become is Restart as another program, or in the test's own process if that is nil.
func (n *Node) Become(command []string) {
	n.t.Helper()
	n.Kill()
	n.options.Command, n.Process = command, nil
	n.Restart()
}

// Relocate is Restart on new ports.
func (n *Node) Relocate() {
	n.t.Helper()
	n.Kill()
	if err := peer.OnFreePort(freePorts, n.start); err != nil {
		n.t.Fatal(err)
	}
	if err := n.relay(); err != nil {
		n.Kill()
		n.t.Fatal(err)
	}
}

// Dial returns a connection that has logged in. Any goroutine may call it.
func (n *Node) Dial() (*client.Conn, error) {
	conn, err := client.Dial(n.Addr)
	if err == nil && n.options.Password != "" {
		if err = conn.Auth("", n.options.Password); err != nil {
			conn.Close()
		}
	}
	return conn, err
}

// Connect returns a client that has logged in, and closes when the test ends.
func (n *Node) Connect() *client.Client {
	n.t.Helper()
	c := client.Connect(n.t, n.Addr)
	if n.options.Password != "" {
		c.Expect("OK", "AUTH", n.options.Password)
	}
	return c
}

// Try sends one command on a connection of its own.
func (n *Node) Try(args ...string) (resp.Value, error) {
	conn, err := n.Dial()
	if err != nil {
		return resp.Value{}, err
	}
	defer conn.Close()
	return conn.Do(args...)
}

// Do is Try that fails the test unless there is a reply.
func (n *Node) Do(args ...string) resp.Value {
	n.t.Helper()
	reply, err := n.Try(args...)
	if err != nil {
		n.t.Fatalf("%s: %s: %v", n.Addr, client.Format(args), err)
	}
	return reply
}

// Expect is Do that fails the test unless the reply's String is want.
func (n *Node) Expect(want string, args ...string) {
	n.t.Helper()
	if got := n.Do(args...).String(); got != want {
		n.t.Fatalf("%s: %s\n got %s\nwant %s", n.Addr, client.Format(args), got, want)
	}
}
