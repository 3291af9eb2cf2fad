package netloop

import (
	"net"
	"testing"
	"time"
)

// A connection that entered a batch twice would have its commands run twice.
func TestFailingConnectionEntersABatchOnce(t *testing.T) {
	start := time.Now()
	loop, err := New[int](func() time.Duration { return time.Since(start) }, false)
	if err != nil {
		t.Fatal(err)
	}
	defer loop.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	peer, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	conn, err := loop.Adopt(accepted, 0)
	if err != nil {
		t.Fatal(err)
	}
	conn.Send(make([]byte, 64<<20))
	for !conn.awaitsRoom {
		loop.Flush()
		conn.flush()
	}
	_ = peer.Close() // with output unread, which resets the connection
	for conn.UnsentBytes() > 0 {
		if batch := loop.Poll(); len(batch) > 1 {
			t.Fatalf("one connection made a batch of %d", len(batch))
		}
	}
}
