package node

import (
	"bufio"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/testkit/client"
)

// posingConn is one end of an in-memory pipe that claims to come from an address.
type posingConn struct {
	net.Conn
	from string
}

func (c posingConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.from), Port: 1} }

func TestProtectedMode(t *testing.T) {
	const stranger = "203.0.113.1"
	for _, tc := range []struct{ from, flags, want string }{
		{stranger, "", "-DENIED Redis is running in protected mode"},
		{"2001:db8::1", "", "-DENIED"},
		{"127.0.0.1", "", "+PONG"},
		{"::1", "", "+PONG"},
		{stranger, "--protected-mode no", "+PONG"},
		{stranger, "--requirepass secret", "-NOAUTH"},
	} {
		t.Run(tc.from+tc.flags, func(t *testing.T) {
			cfg := config.New()
			if err := cfg.LoadArgs(strings.Fields("--save --bind 127.0.0.1 "+tc.flags), nil); err != nil {
				t.Fatal(err)
			}
			n, err := Start(Options{Config: cfg, FreePort: true, Loops: 1})
			if err != nil {
				t.Fatal(err)
			}
			defer n.Close()
			ours, theirs := net.Pipe()
			defer func() { _ = ours.Close() }()
			_ = ours.SetDeadline(time.Now().Add(client.Timeout))
			// A pipe holds nothing, so each write needs a goroutine.
			go n.engine.Accept(posingConn{theirs, tc.from})
			go func() { _, _ = ours.Write([]byte("PING\r\n")) }()
			if got, err := bufio.NewReader(ours).ReadString('\n'); !strings.HasPrefix(got, tc.want) {
				t.Errorf("got %q, %v; want %s", got, err, tc.want)
			}
		})
	}
}
