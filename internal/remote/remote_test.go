package remote

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
)

// connect returns a connection to a peer that runs serve, and then stays silent.
func connect(t *testing.T, o Options, serve func(net.Conn)) *Conn {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	conn, err := Dial(t.Context(), l.Addr().String(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	peer, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = peer.Close() })
	go serve(peer)
	return conn
}

func says(wire string) func(net.Conn) {
	return func(peer net.Conn) { _, _ = io.WriteString(peer, wire) }
}

func TestAuthAndTypedReplies(t *testing.T) {
	heard := make(chan string, 4)
	conn := connect(t, Options{}, func(peer net.Conn) {
		r := bufio.NewReader(peer)
		for _, reply := range []string{"-WRONGPASS no\r\n", "+OK\r\n", ":7\r\n", ":7\r\n"} {
			request, _ := resp.ReadValue(r)
			heard <- request.String()
			says(reply)(peer)
		}
	})
	if err := conn.Auth("", "a b"); !errors.Is(err, Refusal("WRONGPASS no")) || <-heard != `["AUTH", "a b"]` {
		t.Errorf("a wrong password gives %v", err)
	}
	if err := conn.Auth("ann", "\r\n"); err != nil || <-heard != `["AUTH", "ann", "\r\n"]` {
		t.Errorf("a right password gives %v", err)
	}
	if reply, err := conn.Call(resp.KindInteger, "DBSIZE"); err != nil || reply.Int != 7 {
		t.Errorf("got %s, %v", reply, err)
	}
	if _, err := conn.Call(resp.KindBulk, "GET", "k"); !errors.Is(err, resp.ErrMalformedReply) {
		t.Errorf("a reply of another kind gives %v", err)
	}
}

// An echo takes no more until its replies are taken, and each request is its own reply.
func TestPipelineOutgrowsTheSocketBuffers(t *testing.T) {
	conn := connect(t, Options{}, func(peer net.Conn) { _, _ = io.Copy(peer, peer) })
	commands := make([][]string, 64)
	for i := range commands {
		commands[i] = []string{strings.Repeat(string(rune('0'+i)), 512<<10)}
	}
	replies, err := conn.Pipeline(commands)
	if err != nil {
		t.Fatal(err)
	}
	for i, args := range commands {
		if replies[i].Elems[0].Text != args[0] {
			t.Fatalf("reply %d is another's", i)
		}
	}
}

func TestOnlyRepliesAreLimited(t *testing.T) {
	const limit, rawBytes = 100, 200_000
	endless := "*999999999\r\n" + strings.Repeat("_\r\n", rawBytes)
	conn := connect(t, Options{MaxReplyBytes: limit}, says("+FULLRESYNC\r\n"+strings.Repeat("x", rawBytes)+endless))
	if reply, err := conn.Read(); reply.Text != "FULLRESYNC" {
		t.Fatalf("got %s, %v", reply, err)
	}
	if _, err := conn.Reader.Discard(rawBytes); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Read(); !errors.Is(err, errReplyTooLarge) {
		t.Errorf("an endless reply gives %v", err)
	}
}

func TestWaitsEnd(t *testing.T) {
	conn := connect(t, Options{}, says("$5\r\nab"))
	conn.SetTimeout(10 * time.Millisecond)
	if _, err := conn.Read(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("half a reply gives %v", err)
	}
	if err := conn.Write(make([]byte, 64<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a peer that does not read gives %v", err)
	}
	conn = connect(t, Options{Timeout: time.Hour}, says(""))
	go conn.Close()
	if _, err := conn.Read(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("closing gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Dial(ctx, conn.socket.conn.RemoteAddr().String(), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled dial gives %v", err)
	}
}
