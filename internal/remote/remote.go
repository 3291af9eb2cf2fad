// Package remote is how Quoit talks to another server, as its client. It retries
// nothing and knows no command but AUTH.
//
// The peer is not trusted: every wait has a time limit and every reply a size
// limit. After any error but a Refusal the connection's place in the stream is
// unknown, so it must be closed.
//
// One goroutine may read while another writes. Any goroutine may call Close, which
// ends their waits; context.AfterFunc ties that to a context.
package remote

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
)

const (
	defaultTimeout       = 10 * time.Second
	defaultMaxReplyBytes = 1 << 20
	readBufferBytes      = 16 << 10
)

// Options says how to reach a server. The zero value is plain TCP.
type Options struct {
	// Unix makes the address the path of a socket.
	Unix bool
	// Source is the IP to dial from. As in Redis, the system chooses if that cannot be used.
	Source net.IP
	// TLS is nil for none. Its ServerName defaults to the address's host.
	TLS *tls.Config
	// Timeout bounds connecting, and then each wait for the peer to send or take
	// more bytes, so a long transfer may outlast it. 0 means ten seconds.
	Timeout time.Duration
	// MaxReplyBytes bounds one reply on the wire, give or take a buffer. 0 means a megabyte.
	MaxReplyBytes int64
}

// Conn is a connection to a server.
type Conn struct {
	// Reader holds the server's bytes, for those that are not replies, such as
	// a snapshot. Reading them is bounded in time but not in size.
	Reader *bufio.Reader

	socket        *socket
	maxReplyBytes int64
}

// Dial connects, and shakes hands if there is TLS. The context bounds only that.
func Dial(ctx context.Context, addr string, o Options) (*Conn, error) {
	timeout := cmp.Or(o.Timeout, defaultTimeout)
	dialer := &net.Dialer{Timeout: timeout}
	dial, network := dialer.DialContext, "tcp"
	if o.TLS != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: o.TLS}).DialContext
	}
	if o.Unix {
		network = "unix"
	}
	if o.Source != nil {
		dialer.LocalAddr = &net.TCPAddr{IP: o.Source}
	}
	conn, err := dial(ctx, network, addr)
	if _, otherFamily := errors.AsType[*net.AddrError](err); o.Source != nil && (otherFamily || errors.Is(err, syscall.EADDRNOTAVAIL)) {
		dialer.LocalAddr = nil
		conn, err = dial(ctx, network, addr)
	}
	if err != nil {
		return nil, err
	}
	s := &socket{conn: conn, timeout: timeout, allowedBytes: unlimited}
	return &Conn{
		Reader: bufio.NewReaderSize(s, readBufferBytes), socket: s,
		maxReplyBytes: cmp.Or(o.MaxReplyBytes, defaultMaxReplyBytes),
	}, nil
}

// SetTimeout replaces Options.Timeout, while nothing reads or writes.
func (c *Conn) SetTimeout(timeout time.Duration) { c.socket.timeout = timeout }

// Close closes the connection without waiting for the peer. It may be called again.
func (c *Conn) Close() { c.socket.close() }

// Addrs returns the connection's own end, and the server's.
func (c *Conn) Addrs() (local, peer string) {
	return c.socket.conn.LocalAddr().String(), c.socket.conn.RemoteAddr().String()
}

// CloseWrite tells the server that no more will be sent.
func (c *Conn) CloseWrite() error { return c.socket.closeWrite() }

// Write sends bytes as they are.
func (c *Conn) Write(wire []byte) error { return c.socket.write(wire) }

// Send sends a command without waiting for its reply.
func (c *Conn) Send(args ...string) error { return c.Write(appendCommand(nil, args)) }

// Read waits for the next reply or pushed message. An error reply is a value like any other.
func (c *Conn) Read() (resp.Value, error) {
	c.socket.allowedBytes = c.maxReplyBytes
	defer func() { c.socket.allowedBytes = unlimited }()
	return resp.ReadValue(c.Reader)
}

// Do sends a command and returns the next reply.
func (c *Conn) Do(args ...string) (resp.Value, error) {
	if err := c.Send(args...); err != nil {
		return resp.Value{}, err
	}
	return c.Read()
}

// Pipeline sends the commands together and returns one reply for each, or on
// failure those that came.
func (c *Conn) Pipeline(commands [][]string) ([]resp.Value, error) {
	var wire []byte
	for _, args := range commands {
		wire = appendCommand(wire, args)
	}
	// A server may stop reading until its replies are taken.
	written := make(chan error, 1)
	go func() { written <- c.Write(wire) }()
	replies := make([]resp.Value, 0, len(commands))
	for range commands {
		reply, err := c.Read()
		if err != nil {
			return replies, errors.Join(err, <-written)
		}
		replies = append(replies, reply)
	}
	return replies, <-written
}

// Readable reports whether Read has something to return: input, or the
// connection's end. It waits a millisecond at most, and nothing may write meanwhile.
func (c *Conn) Readable() bool {
	defer c.SetTimeout(c.socket.timeout)
	c.SetTimeout(time.Millisecond)
	_, err := c.Reader.Peek(1)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// Refusal is an error reply, with its code. The connection is still good.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Expect checks that a reply is of a kind. It makes a Refusal of an error reply.
func Expect(reply resp.Value, kind resp.Kind) error {
	switch {
	case reply.IsError():
		return Refusal(reply.Text)
	case reply.Kind != kind:
		return fmt.Errorf("%w: got %.80s, want the kind %q", resp.ErrMalformedReply, reply, kind)
	}
	return nil
}

// ExpectOK checks that a reply is the status OK.
func ExpectOK(reply resp.Value) error {
	err := Expect(reply, resp.KindStatus)
	if err == nil && reply.Text != "OK" {
		err = fmt.Errorf("%w: got %.80q, want OK", resp.ErrMalformedReply, reply.Text)
	}
	return err
}

// Call is Do for a command whose reply must be of a kind.
func (c *Conn) Call(kind resp.Kind, args ...string) (resp.Value, error) {
	reply, err := c.Do(args...)
	if err != nil {
		return reply, err
	}
	return reply, Expect(reply, kind)
}

// Auth logs in, as the default user if the name is empty.
func (c *Conn) Auth(user, password string) error {
	args := []string{"AUTH", user, password}
	if user == "" {
		args = []string{"AUTH", password}
	}
	_, err := c.Call(resp.KindStatus, args...)
	return err
}

func appendCommand(dst []byte, args []string) []byte {
	raw := make([][]byte, len(args))
	for i, arg := range args {
		raw[i] = []byte(arg)
	}
	return resp.AppendCommand(dst, raw...)
}
