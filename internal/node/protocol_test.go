package node_test

import (
	"fmt"
	"strings"
	"testing"
)

const password = "secret"

// exchange is all that a client sends, and all that it gets before the server hangs up.
type exchange struct{ name, send, want string }

func protocolError(text string) string { return "-ERR Protocol error: " + text + "\r\n" }

// openExchanges are with a server that has no password. An interop test holds Redis to them.
func openExchanges() []exchange {
	long := strings.Repeat("1", 70_000)
	return []exchange{
		{"inline", "PING\r\nping\n  ECHO \t hi  \r\nQUIT\r\n", "+PONG\r\n+PONG\r\n$2\r\nhi\r\n+OK\r\n"},
		{"inline quotes", `ECHO "a\x41\n b"` + "\r\nECHO 'it\\'s'\r\nECHO \"\"\r\nQUIT\r\n", bulk("aA\n b") + bulk("it's") + bulk("") + "+OK\r\n"},
		{"empty requests", "\r\n\n \r\n*0\r\n*-1\r\nQUIT\r\n", "+OK\r\n"},
		{"nothing runs after QUIT", "QUIT\r\nSET lost 1\r\n", "+OK\r\n"},
		{"open quote", "ECHO \"a\r\n", protocolError("unbalanced quotes in request")},
		{"text after a quote", "ECHO \"a\"b\r\n", protocolError("unbalanced quotes in request")},
		{"long inline", long, protocolError("too big inline request")},
		{"long count", "*" + long, protocolError("too big mbulk count string")},
		{"count is no number", "*x\r\n", protocolError("invalid multibulk length")},
		{"count has a leading zero", "*01\r\n", protocolError("invalid multibulk length")},
		{"count is too large", "*2147483648\r\n", protocolError("invalid multibulk length")},
		{"argument is no string", "*1\r\n:1\r\n", protocolError("expected '$', got ':'")},
		{"argument is an empty line", "*1\r\n\r\n", protocolError("expected '$', got ' '")},
		{"length is no number", "*1\r\n$x\r\n", protocolError("invalid bulk length")},
		{"length is negative", "*1\r\n$-1\r\n", protocolError("invalid bulk length")},
		{"length is too large", "*1\r\n$536870913\r\n", protocolError("invalid bulk length")},
		{"only what came before runs", "PING\r\n*x\r\nSET lost 1\r\n", "+PONG\r\n" + protocolError("invalid multibulk length")},
		{"inside MULTI", "MULTI\r\nSET lost 1\r\n*x\r\nEXEC\r\n", "+OK\r\n+QUEUED\r\n" + protocolError("invalid multibulk length")},
		{"HTTP POST", "POST / HTTP/1.1\r\nHost: localhost\r\n\r\nSET lost 1\r\n", ""},
		{"HTTP header", "Host: localhost\r\n\r\nSET lost 1\r\n", ""},
	}
}

// guardedExchanges are with a server that has a password.
func guardedExchanges() []exchange {
	large := strings.Repeat("x", 100_000)
	auth := request("AUTH", password)
	return []exchange{
		{"a stranger's count", "*11\r\n", protocolError("unauthenticated multibulk length")},
		{"a stranger's length", "*1\r\n$16385\r\n", protocolError("unauthenticated bulk length")},
		{"within the limits", request("ECHO", large[:16384]) + "QUIT\r\n", "-NOAUTH Authentication required.\r\n+OK\r\n"},
		{"large just after AUTH", auth + request("ECHO", large) + "QUIT\r\n", "+OK\r\n" + bulk(large) + "+OK\r\n"},
		{"many just after AUTH", auth + request(strings.Fields("EXISTS a b c d e f g h i j k")...) + "QUIT\r\n", "+OK\r\n:0\r\n+OK\r\n"},
		{"after a wrong password", "AUTH wrong\r\n*11\r\n",
			"-WRONGPASS invalid username-password pair or user is disabled.\r\n" + protocolError("unauthenticated multibulk length")},
	}
}

func checkExchanges(t *testing.T, network, addr string, exchanges []exchange) {
	for _, e := range exchanges {
		t.Run(e.name, func(t *testing.T) {
			c := dial(t, network, addr)
			c.write(e.send)
			c.expectLast(e.want)
		})
	}
}

func TestExchanges(t *testing.T) {
	overEachRoute(t, func(t *testing.T, r route) {
		s := r.start(t)
		checkExchanges(t, s.addr.Network(), s.addr.String(), openExchanges())
		s.admin.Expect("OK", "CONFIG", "SET", "requirepass", password)
		checkExchanges(t, s.addr.Network(), s.addr.String(), guardedExchanges())
		s.admin.Expect("(integer) 0", "DBSIZE")
		s.await("connected_clients", 1)
	})
}

// Redis 8.8 goes on waiting for the end of such a line, so this is not among the exchanges.
func TestEndlessLengthLine(t *testing.T) {
	c := route{}.start(t).dial()
	c.write("*1\r\n$" + strings.Repeat("1", 70_000))
	c.expectLast(protocolError("too big bulk count string"))
}

func TestRequestsSplitAtEveryByte(t *testing.T) {
	value := strings.Repeat("\r\n$*", 30)
	wire := request("SET", "k", value) + "ECHO \"a b\"\r\n" + request("GET", "k")
	want := "+OK\r\n" + bulk("a b") + bulk(value)
	overEachRoute(t, func(t *testing.T, r route) {
		c := r.start(t).dial()
		for at := range len(wire) {
			// The PONG shows that the server has read the first part.
			c.write("PING\r\n" + wire[:at])
			c.expect("+PONG\r\n")
			c.write(wire[at:])
			c.expect(want)
		}
		for at := range len(wire) {
			c.write(wire[at : at+1])
		}
		c.expect(want)
	})
}

func TestPipelineWrittenBeforeAnyReplyIsRead(t *testing.T) {
	// Both directions hold more than the sockets do.
	var wire, want strings.Builder
	filler := strings.Repeat("x", 1000)
	for i := range 8000 {
		wire.WriteString(request("INCR", "n") + request("ECHO", filler))
		fmt.Fprintf(&want, ":%d\r\n%s", i+1, bulk(filler))
	}
	overEachRoute(t, func(t *testing.T, r route) {
		c := r.start(t).dial()
		c.write(wire.String() + "*2\r\n$3\r\nGET")
		c.closeWrite()
		c.expectLast(want.String())
	})
}

func TestLargeValue(t *testing.T) {
	value := strings.Repeat("0123456789\r\n\x00", 400_000)
	overEachRoute(t, func(t *testing.T, r route) {
		c := r.start(t).dial()
		c.write(request("SET", "k", value) + "GET k\r\nPING\r\nGET k\r\nQUIT\r\n")
		c.expectLast("+OK\r\n" + bulk(value) + "+PONG\r\n" + bulk(value) + "+OK\r\n")
	})
}
