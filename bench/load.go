//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/testkit/client"
)

const (
	fullDepth       = 64
	loadConnections = 50
	// Few connections fill a server, so that their buffers and queues do not
	// count as its memory or its stalls.
	fillConnections = 4
	readBufferBytes = 256 << 10
)

// generator keeps a batch of requests in flight on each connection, from one
// thread. It must cost less than the fastest server, so it allocates nothing,
// and all connections share its buffers.
type generator struct {
	epoll int
	conns []connection

	request *request
	replies [][]byte // The prefix of each command's reply.
	batch   []byte   // Copies of the request.
	input   []byte

	items      uint32
	sequential bool // Whether to send each item once, instead of drawing them.
	next       uint32
	random     *rand.PCG
	answered   int
}

type connection struct {
	fd      int
	awaited int    // Replies still due.
	command int    // Which of the request's commands the next one answers.
	partial []byte // The start of that reply.
}

func newGenerator(addr string, connections, items int, w workload) (*generator, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	request := encodeRequest(w.request)
	g := &generator{
		epoll:   epoll,
		request: request,
		replies: replyPrefixes(w.reply),
		batch:   bytes.Repeat(request.wire, max(1, w.depth/request.commands)),
		input:   make([]byte, readBufferBytes),
		items:   uint32(items),
		random:  rand.NewPCG(1, 1),
	}
	for range connections {
		if err := g.connect(netip.MustParseAddrPort(addr)); err != nil {
			g.close()
			return nil, err
		}
	}
	return g, nil
}

// connect opens a blocking socket: a batch fits its buffer, and it is read only when ready.
func (g *generator) connect(addr netip.AddrPort) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	g.conns = append(g.conns, connection{fd: fd})
	err = unix.Connect(fd, &unix.SockaddrInet4{Addr: addr.Addr().As4(), Port: int(addr.Port())})
	return errors.Join(
		err,
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.EpollCtl(g.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(len(g.conns) - 1)}),
	)
}

func (g *generator) close() {
	for _, c := range g.conns {
		_ = unix.Close(c.fd)
	}
	_ = unix.Close(g.epoll)
}

// run sends until the time is up or the items are, and returns when all is answered.
func (g *generator) run(limit time.Duration) error {
	start := time.Now()
	busy := 0
	refill := func(c *connection) error {
		err := g.send(c)
		if c.awaited > 0 {
			busy++
		}
		return err
	}
	for i := range g.conns {
		if err := refill(&g.conns[i]); err != nil {
			return err
		}
	}
	events := make([]unix.EpollEvent, len(g.conns))
	for busy > 0 {
		ready, err := g.wait(events)
		if err != nil {
			return err
		}
		sending := time.Since(start) < limit
		for _, event := range ready {
			c := &g.conns[event.Fd]
			if err = g.receive(c); err == nil && c.awaited == 0 {
				if busy--; sending {
					err = refill(c)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *generator) wait(events []unix.EpollEvent) ([]unix.EpollEvent, error) {
	n, err := unix.EpollWait(g.epoll, events, int(client.Timeout.Milliseconds()))
	switch {
	case errors.Is(err, unix.EINTR):
		return nil, nil
	case n == 0:
		return nil, fmt.Errorf("no reply in %v", client.Timeout)
	default:
		return events[:max(n, 0)], err
	}
}

func (g *generator) send(c *connection) error {
	size := 0
	for ; size < len(g.batch); size += len(g.request.wire) {
		random := g.random.Uint64()
		item := scale(uint32(random), g.items)
		if g.sequential {
			if item = g.next; item == g.items {
				break
			}
			g.next++
		}
		g.request.patch(g.batch[size:], item, uint32(random>>32))
		c.awaited += g.request.commands
	}
	for unsent := g.batch[:size]; len(unsent) > 0; {
		n, err := unix.Write(c.fd, unsent)
		if err != nil {
			return err
		}
		unsent = unsent[n:]
	}
	return nil
}

func (g *generator) receive(c *connection) error {
	kept := copy(g.input, c.partial)
	n, err := unix.Read(c.fd, g.input[kept:])
	if err != nil {
		return err
	}
	if n == 0 {
		return errors.New("the server closed a connection")
	}
	input := g.input[:kept+n]
	for len(input) > 0 {
		if c.awaited == 0 {
			return fmt.Errorf("a reply to no request: %.120q", input)
		}
		size, err := skipReply(input, g.replies[c.command])
		if err != nil {
			return err
		}
		if size == 0 {
			break
		}
		input = input[size:]
		c.awaited--
		g.answered++
		if c.command++; c.command == len(g.replies) {
			c.command = 0
		}
	}
	c.partial = append(c.partial[:0], input...)
	return nil
}

// fill loads a data set into a server.
func (d dataSet) fill(addr string) error {
	g, err := newGenerator(addr, fillConnections, d.items, workload{request: d.request, depth: fullDepth})
	if err != nil {
		return err
	}
	defer g.close()
	const limit = 10 * time.Minute
	g.sequential = true
	if err := g.run(limit); err != nil {
		return fmt.Errorf("loading %s: %w", d.name, err)
	}
	if g.next < g.items {
		return fmt.Errorf("loading %s takes over %v", d.name, limit)
	}
	return nil
}
