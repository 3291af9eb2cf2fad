//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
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
	conns []connection // Those that send, then the subscribers.
	// senders is how many of them send.
	senders int
	// encrypted connections are read until all is answered, since epoll cannot see
	// what crypto/tls has read ahead.
	encrypted bool
	stepwise  bool

	request *request
	batch   []byte // Copies of the request.
	input   []byte

	items      uint32
	sequential bool // Whether to send each item once, instead of drawing them.
	next       uint32
	random     *rand.PCG
	answered   int
	// undelivered is the messages that subscribers have yet to read, all together.
	undelivered int
}

type connection struct {
	fd      int
	stream  io.ReadWriter
	replies [][]byte // The prefix of each command's reply.
	awaited int      // Replies still due.
	command int      // Which of the request's commands the next one answers.
	partial []byte   // The start of that reply.
}

func newGenerator(to endpoint, connections, items int, w workload) (*generator, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	request := encodeRequest(w.requestText())
	g := &generator{
		epoll:     epoll,
		request:   request,
		senders:   connections,
		encrypted: to.tls != nil,
		stepwise:  w.stepwise,
		batch:     bytes.Repeat(request.wire, max(1, w.depth/request.commands)),
		input:     make([]byte, readBufferBytes),
		items:     uint32(items),
		random:    rand.NewPCG(1, 1),
	}
	for i := range connections + w.subscribers {
		if i < connections {
			err = g.connect(to, w.reply)
		} else {
			err = g.subscribe(to)
		}
		if err != nil {
			g.close()
			return nil, err
		}
	}
	return g, nil
}

func (g *generator) connect(to endpoint, reply string) error {
	fd, stream, err := to.dial()
	if err != nil {
		return err
	}
	g.conns = append(g.conns, connection{fd: fd, stream: stream, replies: replyPrefixes(reply)})
	return unix.EpollCtl(g.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(len(g.conns) - 1)})
}

// subscribe adds a connection that expects a message for every command of the others.
func (g *generator) subscribe(to endpoint) error {
	if err := g.connect(to, "*3 $9 subscribe "); err != nil {
		return err
	}
	c := &g.conns[len(g.conns)-1]
	_, err := c.stream.Write(encodeRequest("SUBSCRIBE " + channel).wire)
	for due := 1; due > 0 && err == nil; {
		err = g.receive(c, &due)
	}
	c.replies = replyPrefixes("*3 $7 message ")
	return err
}

func (g *generator) close() {
	for _, c := range g.conns {
		_ = unix.Close(c.fd)
	}
	_ = unix.Close(g.epoll)
}

// run sends until the time is up or the items are, and returns when all is answered
// and delivered.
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
	for i := range g.senders {
		if err := refill(&g.conns[i]); err != nil {
			return err
		}
	}
	events := make([]unix.EpollEvent, len(g.conns))
	for busy > 0 || g.undelivered > 0 {
		ready, err := g.wait(events)
		if err != nil {
			return err
		}
		sending := time.Since(start) < limit
		for _, event := range ready {
			c := &g.conns[event.Fd]
			if int(event.Fd) >= g.senders {
				err = g.receive(c, &g.undelivered)
			} else if err = g.receiveReplies(c); err == nil && c.awaited == 0 {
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

// sendStep sends the command whose reply is due next.
func (g *generator) sendStep(c *connection) error {
	random, start := g.random.Uint64(), 0
	g.request.patch(g.batch, scale(uint32(random), g.items), uint32(random>>32))
	if c.awaited++; c.command > 0 {
		start = g.request.ends[c.command-1]
	}
	_, err := c.stream.Write(g.batch[start:g.request.ends[c.command]])
	return err
}

func (g *generator) send(c *connection) error {
	if g.stepwise {
		return g.sendStep(c)
	}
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
	g.undelivered += c.awaited * (len(g.conns) - g.senders)
	_, err := c.stream.Write(g.batch[:size])
	return err
}

func (g *generator) receiveReplies(c *connection) error {
	before := c.awaited
	err := g.receive(c, &c.awaited)
	for g.encrypted && err == nil && c.awaited > 0 {
		err = g.receive(c, &c.awaited)
	}
	g.answered += before - c.awaited
	return err
}

// receive reads once, checks each whole reply, and counts it off what is due.
func (g *generator) receive(c *connection, due *int) error {
	kept := copy(g.input, c.partial)
	n, err := c.stream.Read(g.input[kept:])
	if err != nil {
		return err
	}
	input := g.input[:kept+n]
	for len(input) > 0 {
		if *due == 0 {
			return fmt.Errorf("a reply to no request: %.120q", input)
		}
		size, err := skipReply(input, c.replies[c.command])
		if err != nil {
			return err
		}
		if size == 0 {
			break
		}
		input = input[size:]
		*due--
		if c.command++; c.command == len(c.replies) {
			c.command = 0
		}
	}
	c.partial = append(c.partial[:0], input...)
	return nil
}

// fill loads a data set into a server.
func (d dataSet) fill(addr string) error {
	g, err := newGenerator(endpoint{addr: addr}, fillConnections, d.items, workload{request: d.request, depth: fullDepth})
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
