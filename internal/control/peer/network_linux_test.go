package peer_test

import (
	"context"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

func TestLinksComeFromTheBoundAddress(t *testing.T) {
	b := startNode(t, peer.Options{})
	for want, settings := range map[string][]string{
		"127.0.0.1": {"bind=127.0.0.2 *"},
		"127.0.0.2": {"bind=-::1 127.0.0.2"},
		"127.0.0.3": {"bind=127.0.0.2", "bind-source-addr=127.0.0.3"},
	} {
		a := startNode(t, peer.Options{}, settings...)
		if a.link(b.Addr); a.LocalIP() != want {
			t.Errorf("with %q the link came from %s", settings, a.LocalIP())
		}
	}
}

// blackHole is a way to a node whose sockets can be made to ignore every packet.
type blackHole struct {
	addr    string
	mu      sync.Mutex
	sockets []syscall.Conn
}

func newBlackHole(t testing.TB, n *node) *blackHole {
	var plain net.ListenConfig
	plain.SetMultipathTCP(false) // which takes no filter
	l, err := plain.Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	context.AfterFunc(t.Context(), func() { _ = l.Close() })
	h := &blackHole{addr: l.Addr().String(), sockets: []syscall.Conn{l.(*net.TCPListener)}}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			h.mu.Lock()
			h.sockets = append(h.sockets, conn.(*net.TCPConn))
			h.mu.Unlock()
			n.Accept(conn)
		}
	}()
	return h
}

func (h *blackHole) swallow(t testing.TB, on bool) {
	verdict := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: 1 << 30}
	if on {
		verdict.K = 0
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, socket := range h.sockets {
		raw, err := socket.SyscallConn()
		must(t, err)
		_ = raw.Control(func(fd uintptr) { // unless it is closed
			must(t, unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: 1, Filter: &verdict}))
		})
	}
}

// Left to itself, TCP would keep the link for a quarter of an hour.
func TestABlackHoledLinkIsReplaced(t *testing.T) {
	t.Parallel()
	a, b := startNode(t, peer.Options{}), startNode(t, peer.Options{})
	from, to, hole := openDeskFor(a, peer.Heartbeats), openDeskFor(b, peer.Heartbeats), newBlackHole(t, b)
	from.reach(t, hole.addr, to, 1)
	hole.swallow(t, true)
	client.Eventually(t, "the link to be given up", func() bool {
		from.Send(hole.addr, note{Number: 2})
		return len(a.Links()) == 0
	})
	hole.swallow(t, false)
	from.reach(t, hole.addr, to, 3)
}

// BenchmarkHeal times the first message after partitions of up to 3 s. Use -benchtime 20x.
func BenchmarkHeal(b *testing.B) {
	near, far := startNode(b, peer.Options{}), startNode(b, peer.Options{})
	from, to, hole := openDeskFor(near, peer.Heartbeats), openDeskFor(far, peer.Heartbeats), newBlackHole(b, far)
	var number int64
	var total, worst time.Duration
	for b.Loop() {
		number++
		from.reach(b, hole.addr, to, 2*number)
		hole.swallow(b, true)
		for end := time.Now().Add(time.Duration(number%20) * 157 * time.Millisecond); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
			from.Send(hole.addr, note{Number: 2 * number})
		}
		hole.swallow(b, false)
		healed := time.Now()
		from.reach(b, hole.addr, to, 2*number+1)
		total, worst = total+time.Since(healed), max(worst, time.Since(healed))
	}
	b.ReportMetric(float64(total.Milliseconds())/float64(number), "mean-ms")
	b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
}
