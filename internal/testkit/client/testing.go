package client

import (
	"testing"

	"github.com/quoitdb/quoit/internal/resp"
)

// Client is a connection that fails its test on any transport error, so only
// the test's own goroutine may use it. Others use Conn.
type Client struct {
	Conn *Conn
	t    testing.TB
}

// Connect opens a connection that closes when the test ends.
func Connect(t testing.TB, addr string) *Client {
	t.Helper()
	conn, err := Dial(addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return &Client{Conn: conn, t: t}
}

// Send sends a command without waiting for its reply.
func (c *Client) Send(args ...string) {
	c.t.Helper()
	if err := c.Conn.Send(args...); err != nil {
		c.t.Fatalf("sending %.200s: %v", Format(args), err)
	}
}

// Read waits for the next reply or pushed message.
func (c *Client) Read() resp.Value {
	c.t.Helper()
	reply, err := c.Conn.Read()
	if err != nil {
		c.t.Fatalf("reading a reply: %v", err)
	}
	return reply
}

// Do sends a command and returns the next reply.
func (c *Client) Do(args ...string) resp.Value {
	c.t.Helper()
	c.Send(args...)
	return c.Read()
}

// Expect sends a command and fails the test unless the reply's String is want.
func (c *Client) Expect(want string, args ...string) {
	c.t.Helper()
	if got := c.Do(args...).String(); got != want {
		c.t.Fatalf("%.200s\n got: %s\nwant: %s", Format(args), got, want)
	}
}
