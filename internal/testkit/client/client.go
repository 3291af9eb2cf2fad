// Package client is a raw RESP connection for tests and benchmarks. It retries
// and interprets nothing, and every wait has a deadline.
//
// Conn returns errors; Client wraps it to fail a test instead. An error reply
// is a value like any other. Neither is safe for concurrent use.
package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
)

// Timeout bounds each wait. It is long because reaching it always means failure.
const Timeout = 30 * time.Second

// Conn is a connection to a server.
type Conn struct {
	socket net.Conn
	input  *timedReader
	// Reader holds the server's bytes, for those that are not replies.
	Reader *bufio.Reader
}

// Dial connects to a TCP address or, if it starts with a slash, a Unix socket.
func Dial(addr string) (*Conn, error) {
	network := "tcp"
	if strings.HasPrefix(addr, "/") {
		network = "unix"
	}
	socket, err := net.DialTimeout(network, addr, Timeout)
	if err != nil {
		return nil, err
	}
	input := &timedReader{socket: socket, patience: Timeout}
	return &Conn{socket: socket, input: input, Reader: bufio.NewReader(input)}, nil
}

// timedReader gives each read a fresh deadline.
type timedReader struct {
	socket   net.Conn
	patience time.Duration
}

func (r *timedReader) Read(p []byte) (int, error) {
	if err := r.socket.SetReadDeadline(time.Now().Add(r.patience)); err != nil {
		return 0, err
	}
	return r.socket.Read(p)
}

// Close closes the connection.
func (c *Conn) Close() { _ = c.socket.Close() }

// HangUp closes the connection and waits until the server has closed its end too.
func (c *Conn) HangUp() error {
	defer c.Close()
	if socket, ok := c.socket.(interface{ CloseWrite() error }); ok && socket.CloseWrite() == nil {
		if _, err := io.Copy(io.Discard, c.Reader); errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
	}
	return nil
}

// Write sends bytes as they are.
func (c *Conn) Write(wire []byte) error {
	if err := c.socket.SetWriteDeadline(time.Now().Add(Timeout)); err != nil {
		return err
	}
	_, err := c.socket.Write(wire)
	return err
}

// Send sends a command without waiting for its reply.
func (c *Conn) Send(args ...string) error { return c.Write(appendCommand(nil, args)) }

// Read waits for the next reply or pushed message.
func (c *Conn) Read() (resp.Value, error) { return resp.ReadValue(c.Reader) }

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
// connection's end. It waits a millisecond at most.
func (c *Conn) Readable() bool {
	c.input.patience = time.Millisecond
	_, err := c.Reader.Peek(1)
	c.input.patience = Timeout
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// InfoInt returns a numeric field from a section of INFO.
func (c *Conn) InfoInt(section, field string) (int64, error) {
	reply, err := c.Do("INFO", section)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(reply.Text) {
		if number, ok := strings.CutPrefix(line, field+":"); ok {
			return strconv.ParseInt(strings.TrimSpace(number), 10, 64)
		}
	}
	return 0, fmt.Errorf("INFO %s has no %s: %s", section, field, reply)
}

func appendCommand(dst []byte, args []string) []byte {
	raw := make([][]byte, len(args))
	for i, arg := range args {
		raw[i] = []byte(arg)
	}
	return resp.AppendCommand(dst, raw...)
}

// Format spells a command as one would type it, quoting only where needed.
func Format(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = resp.Value{Kind: resp.KindBulk, Text: arg}.String()
		if arg != "" && len(words[i]) == len(arg)+2 && !strings.ContainsAny(arg, " '") {
			words[i] = arg
		}
	}
	return strings.Join(words, " ")
}

// Strings returns the text of each of an aggregate's elements, or of a lone string.
func Strings(v resp.Value) []string {
	if v.Kind == resp.KindBulk {
		return []string{v.Text}
	}
	texts := make([]string, len(v.Elems))
	for i, elem := range v.Elems {
		texts[i] = elem.Text
	}
	return texts
}
