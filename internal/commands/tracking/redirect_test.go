package trackingcmd_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/quoitdb/quoit/internal/node"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
)

// Transcripts cannot hold client ids, so redirection is tested here.

func expectNext(t *testing.T, c *client.Client, want string) {
	t.Helper()
	if got := c.Read().String(); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func TestRedirect(t *testing.T) {
	addr := embedded.Start(t).Addr
	reader, target, writer := client.Connect(t, addr), client.Connect(t, addr), client.Connect(t, addr)
	id := target.Do("CLIENT", "ID").Text
	reader.Do("HELLO", "3")
	reader.Expect("(error) ERR A client can only redirect to a single other client", "CLIENT", "TRACKING", "ON", "REDIRECT", id, "REDIRECT", id)
	reader.Expect("OK", "CLIENT", "TRACKING", "ON", "REDIRECT", id)
	reader.Expect("(integer) "+id, "CLIENT", "GETREDIR")
	change := func() {
		reader.Do("GET", "k")
		writer.Do("SET", "k", "v")
	}

	// In RESP2 only a subscriber can be told.
	change()
	target.Expect("PONG", "PING")
	target.Do("SUBSCRIBE", "__redis__:invalidate")
	change()
	expectNext(t, target, `["message", "__redis__:invalidate", ["k"]]`)
	writer.Do("FLUSHALL")
	expectNext(t, target, `["message", "__redis__:invalidate", (nil)]`)

	target.Do("RESET")
	target.Do("HELLO", "3")
	change()
	expectNext(t, target, `(push) ["invalidate", ["k"]]`)

	if err := target.Conn.HangUp(); err != nil {
		t.Fatal(err)
	}
	change()
	expectNext(t, reader, `(push) ["tracking-redir-broken", (integer) `+id+`]`)
	if info := reader.Do("CLIENT", "INFO").Text; !strings.Contains(info, " flags=tR ") || !strings.Contains(info, " redir="+id+" ") {
		t.Errorf("the reader is %q", info)
	}
}

// TestCacheIsNeverLeftStale has clients cache a counter while another loop raises
// it. Each reads again only when told to, so one that is not told, or is told
// before the reply that it cancels, never sees the last value.
func TestCacheIsNeverLeftStale(t *testing.T) {
	const loops, last = 4, "3000"
	addr := embedded.Node(t, node.Options{Loops: loops}).Addrs()[0].String()
	writer := client.Connect(t, addr)
	var caches sync.WaitGroup
	defer caches.Wait()
	for range 2 * loops {
		c := client.Connect(t, addr)
		c.Do("HELLO", "3")
		c.Do("CLIENT", "TRACKING", "ON")
		caches.Go(func() {
			for {
				reply, err := c.Conn.Do("GET", "counter")
				if err != nil || reply.Kind == resp.KindPush {
					t.Errorf("got %s, %v; want the value", reply, err)
					return
				}
				if reply.Text == last {
					return
				}
				if told, err := c.Conn.Read(); err != nil || told.Kind != resp.KindPush {
					t.Errorf("holding %s: got %s, %v; want an invalidation", reply, told, err)
					return
				}
			}
		})
	}
	for count := ""; count != last; {
		count = writer.Do("INCR", "counter").Text
	}
}
