package dumps

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

// idleLink leaves a link to a new target in the cache, and returns the target's end.
func idleLink(t *testing.T, ls *Links) net.Conn {
	t.Helper()
	target, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = target.Close() })
	l, err := ls.take(target.Addr().String(), client.Timeout)
	if err != nil {
		t.Fatal(err)
	}
	ls.keep(l)
	conn, err := target.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func expectClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(client.Timeout))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the link is not closed: %v", err)
	}
}

func TestIdleLinksAreClosed(t *testing.T) {
	ls := NewLinks(func() *tls.Config { return nil })
	ls.idleLife = time.Millisecond
	expectClosed(t, idleLink(t, ls))

	ls.idleLife = time.Hour
	var last net.Conn
	for range maxIdleLinks {
		last = idleLink(t, ls)
	}
	expectClosed(t, idleLink(t, ls))
	if count := ls.idleCount(); count != maxIdleLinks {
		t.Errorf("%d links are idle", count)
	}
	ls.Suspend()
	expectClosed(t, last)
	ls.Resume()
	if idleLink(t, ls); ls.idleCount() != 1 {
		t.Error("no link is kept after Resume")
	}
	ls.Suspend()
}
