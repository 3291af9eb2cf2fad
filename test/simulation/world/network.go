package world

import "time"

const (
	leastLatency   = 100 * time.Microsecond
	mostLatency    = time.Millisecond
	retransmission = 200 * time.Millisecond
)

// Weather is how the whole network treats packets. The zero Weather is fair.
type Weather struct {
	// These are the shares of packets that are lost, sent twice and late.
	Loss, Duplication, Lateness float64
	// Delay is the most that a late one takes.
	Delay time.Duration
}

// Latency returns the time that a packet takes.
func (w *World) Latency() time.Duration {
	if w.Chance(w.Weather.Lateness) {
		return w.Between(leastLatency, w.Weather.Delay)
	}
	return w.Between(leastLatency, mostLatency)
}

// Cut loses all that one host sends to another for a while. The way back stays open.
func (w *World) Cut(from, to *Host, span time.Duration) {
	if missing := len(w.hosts) - len(to.deafUntil); missing > 0 {
		to.deafUntil = append(to.deafUntil, make([]time.Duration, missing)...)
	}
	to.deafUntil[from.index] = max(to.deafUntil[from.index], w.now+span)
}

func (h *Host) reaches(to *Host) bool {
	return h.index >= len(to.deafUntil) || h.now >= to.deafUntil[h.index]
}

func (h *Host) loses(to *Host) bool { return !h.reaches(to) || h.Chance(h.Weather.Loss) }

// Post sends a packet, which may arrive any number of times and in any order.
func (h *Host) Post(to *Thread, arrive func()) {
	if h.loses(to.Host) {
		return
	}
	h.schedule(h.Latency(), to, arrive)
	if h.Chance(h.Weather.Duplication) {
		h.schedule(h.Latency(), to, arrive)
	}
}

// Conn is one end of a TCP connection. What is sent arrives once and in order, until an end closes.
type Conn struct {
	// OnClose is called if the other end closes first.
	OnClose func()

	thread *Thread
	peer   *Conn
	unsent []func()
	closed bool
}

// Connect returns the two ends of a new connection.
func Connect(from, to *Thread) (near, far *Conn) {
	near, far = from.newConn(), to.newConn()
	near.peer, far.peer = far, near
	if to.ended {
		far.Close()
	}
	return near, far
}

func (t *Thread) newConn() *Conn {
	c := &Conn{thread: t}
	t.conns = append(t.conns, c)
	return c
}

// Send has the other end's thread do something.
func (c *Conn) Send(arrive func()) {
	if c.closed {
		return
	}
	if c.unsent = append(c.unsent, arrive); len(c.unsent) == 1 {
		c.thread.After(c.thread.Latency(), c.transmit)
	}
}

func (c *Conn) transmit() {
	if c.thread.loses(c.peer.thread.Host) {
		c.thread.After(retransmission, c.transmit)
		return
	}
	segment := c.unsent
	c.unsent = nil
	c.peer.thread.run(func() {
		for _, arrive := range segment {
			if !c.peer.closed {
				arrive()
			}
		}
	})
}

// Close ends the connection. The other end learns of it after all that was sent.
func (c *Conn) Close() {
	c.Send(func() {
		if c.peer.closed = true; c.peer.OnClose != nil {
			c.peer.OnClose()
		}
	})
	c.closed = true
}

// ResetConns breaks the process's connections, as a firewall that forgets them does.
func (p *Process) ResetConns() {
	for _, c := range p.conns {
		if !c.closed {
			c.Close()
			if c.OnClose != nil {
				p.schedule(0, c.thread, c.OnClose)
			}
		}
	}
	p.conns = nil
}
