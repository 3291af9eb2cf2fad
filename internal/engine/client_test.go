package engine

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	wire "github.com/quoitdb/quoit/internal/testkit/client"
)

// dial returns a connection that can be half closed.
func (h *harness) dial(t *testing.T, input string) *net.TCPConn {
	conn, err := net.Dial("tcp", h.addr)
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		err = conn.SetDeadline(time.Now().Add(wire.Timeout))
	}
	if err == nil {
		_, err = io.WriteString(conn, input)
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn.(*net.TCPConn)
}

// pause stops the only loop until the returned function is called, so that all
// that is sent meanwhile arrives in one batch.
func (h *harness) pause() (resume func()) {
	paused := make(chan struct{})
	h.loops[0].net.Post(func() { paused <- struct{}{}; <-paused })
	<-paused
	return func() { close(paused) }
}

func TestKilledClientWithMalformedInput(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	victim := h.connect()
	id := victim.Do("CLIENT", "ID").Int
	killer := h.connect()
	killer.Expect("PONG", "PING")
	resume := h.pause()
	killer.Send("CLIENT", "KILL", "ID", strconv.FormatInt(id, 10))
	h.pipeline(victim, "*x\r\n")
	resume()
	killer.Read()
	h.connect().Expect("PONG", "PING")
}

func TestFastSenderIsHeldBackRatherThanCutOff(t *testing.T) {
	onBothPaths(t, 1, func(t *testing.T, h *harness) {
		if err := h.Config.Set([2]string{"client-query-buffer-limit", "3mb"}); err != nil {
			t.Fatal(err)
		}
		c := h.connect()
		large := resp.AppendCommand(nil, []byte("SET"), []byte("large"), make([]byte, 300_000))
		h.pipeline(c, "CLIENT REPLY OFF\n"+string(large)+strings.Repeat("INCRBYFLOAT n 1\n", 500_000)+"CLIENT REPLY ON\n")
		h.expect(c, "OK")
		c.Expect(`"500000"`, "GET", "n")
	})
}

func TestInputBeforeAHangUpAllRuns(t *testing.T) {
	for name, hangUp := range map[string]func(*net.TCPConn) error{
		"half close": (*net.TCPConn).CloseWrite,
		"reset":      func(conn *net.TCPConn) error { return errors.Join(conn.SetLinger(0), conn.Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, 1, func(t *testing.T, h *harness) {
				other := h.connect()
				other.Do("SETRANGE", "large", "300000", "x")
				conn := h.dial(t, "HOLD a\nGET large\nSET after 1\n")
				<-h.holding
				if err := hangUp(conn); err != nil {
					t.Fatal(err)
				}
				other.Expect("PONG", "PING")
				other.Expect("PONG", "PING")
				h.release <- struct{}{}
				wire.Eventually(t, "the last command", func() bool { return other.Do("GET", "after").Text == "1" })
			})
		})
	}
}

func TestQuitClosesAfterALargeReply(t *testing.T) {
	onBothPaths(t, 1, func(t *testing.T, h *harness) {
		h.connect().Do("SETRANGE", "large", "1100000", "x")
		replies, err := io.ReadAll(h.dial(t, "GET large\nQUIT\n"))
		if err != nil || !strings.HasSuffix(string(replies), "x\r\n+OK\r\n") {
			t.Errorf("read %d bytes: %v", len(replies), err)
		}
	})
}

func TestSlowUploadIsNotIdle(t *testing.T) {
	h := newHarness(t, Options{Loops: 1})
	if err := h.Config.Set([2]string{"timeout", "100"}); err != nil {
		t.Fatal(err)
	}
	c := h.connect()
	for i, piece := range []string{"EC", "HO", " sl", "ow"} {
		h.pipeline(c, piece)
		wire.Eventually(t, "the piece to arrive", func() bool {
			clients := h.Clients()
			return len(clients) == 1 && clients[0].Profile().InputBytes > 2*i
		})
		resume := h.pause()
		h.Clock.Advance(70 * time.Second)
		resume()
		h.pause()() // by when the patrol has run
	}
	h.pipeline(c, "\n")
	h.expect(c, `"slow"`)
}
