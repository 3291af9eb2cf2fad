package netloop

// Conn is one connection of a loop.
type Conn[T any] struct {
	Owner T
	// Input is what has arrived and is not yet consumed. The owner consumes by
	// slicing off its front.
	Input []byte
	// InBytes counts all input.
	InBytes int64

	loop      *Loop[T]
	socket    socket // nil once closed
	token, fd int
	ready     event
	held      *buffer // holds Input, unless that is empty or in the shared buffer

	backlog      []*buffer
	backlogSent  int // bytes of its first buffer
	backlogBytes int

	ended, broken   bool
	awaitsRoom      bool // the socket is full
	isDue, isUnsent bool
	deferred        bool
}

const (
	// chunkBytes is the most that a buffer is made for just to have room to spare.
	chunkBytes = 64 << 10
	// flushBytes is the most that is written to one connection at a time.
	flushBytes = 1 << 20
	// directBytes is the size from which output is not worth copying to be written later.
	directBytes = 16 << 10
	// KeptBytes is the size above which Send keeps its argument.
	KeptBytes = 1 << maxPooledShift
)

// FD returns the socket's descriptor, or -1 if the loop does not poll it.
func (c *Conn[T]) FD() int { return c.fd }

// Ended reports whether no more input will arrive. Output is still sent if it
// can be, and dropped if not.
func (c *Conn[T]) Ended() bool { return c.ended }

// UnsentBytes returns how much output waits for the socket.
func (c *Conn[T]) UnsentBytes() int { return c.backlogBytes }

// Schedule puts the connection in a coming batch.
func (c *Conn[T]) Schedule() {
	if !c.isDue {
		c.isDue = true
		c.loop.due = append(c.loop.due, c)
	}
}

// Defer is Schedule for a connection that has input left to consume. No more is
// read meanwhile, so a fast sender is held back rather than buffered.
func (c *Conn[T]) Defer() {
	c.deferred = true
	c.Schedule()
}

func (c *Conn[T]) note(e event) {
	c.ready.readable = c.ready.readable || e.readable
	c.ready.writable = c.ready.writable || e.writable
	c.Schedule()
}

// Close drops the connection, with any unsent output. It may be called again.
func (c *Conn[T]) Close() {
	if c.socket == nil {
		return
	}
	c.socket.close()
	c.loop.conns[c.token] = nil
	c.loop.spare = append(c.loop.spare, c.token)
	c.socket, c.ended, c.broken = nil, true, true
	c.Input, c.held, c.backlog, c.backlogBytes = nil, nil, nil, 0
}

// read adds to Input, and returns how much of the shared room it took.
func (c *Conn[T]) read(room []byte) int {
	if c.ended {
		// Only a hang-up or an error is reported for a socket that is not watched.
		c.breakOff()
		return 0
	}
	if len(c.Input) > len(room)/4 {
		c.readHeld()
		return 0
	}
	n := copy(room, c.Input)
	c.held.release()
	n += c.receive(room[n:])
	c.Input, c.held = room[:n], nil
	return n
}

// readHeld reads straight into the connection's own buffer, which grows only in
// proportion to what has really arrived.
func (c *Conn[T]) readHeld() {
	if cap(c.Input)-len(c.Input) < readBytes {
		old := c.held
		c.hold(len(c.Input) + max(len(c.Input), readBytes))
		old.release()
	}
	room := c.Input[len(c.Input):cap(c.Input)]
	c.Input = c.Input[:len(c.Input)+c.receive(room[:min(len(room), flushBytes)])]
}

func (c *Conn[T]) receive(room []byte) int {
	n, err := c.socket.read(room)
	c.loop.traffic.Reads++
	c.loop.traffic.InBytes += int64(n)
	c.InBytes += int64(n)
	if err != nil {
		c.ended = true
		c.watch()
	}
	return n
}

func (c *Conn[T]) hold(size int) {
	c.held = newBuffer(size)
	c.Input = append(c.held.bytes, c.Input...)
}

func (c *Conn[T]) retainInput() {
	switch {
	case len(c.Input) == 0:
		c.held.release()
		c.Input, c.held = nil, nil
	case c.held == nil:
		c.hold(len(c.Input))
	}
}

// Send copies output, for the loop's next Flush to write. Writing to many sockets
// in a row is cheaper than between other work, since their reader stays awake. If b
// is longer than KeptBytes, the caller must not use its memory again.
func (c *Conn[T]) Send(b []byte) {
	if len(b) >= directBytes && c.backlogBytes == 0 && !c.broken {
		size := min(len(b), flushBytes)
		n := c.transmit(append(c.loop.parts[:0], b[:size]))
		if b = b[n:]; n < size {
			c.setAwaitsRoom(true)
		}
	}
	if len(b) == 0 || c.broken {
		return
	}
	if !c.isUnsent && !c.awaitsRoom {
		c.isUnsent = true
		c.loop.unsent = append(c.loop.unsent, c)
	}
	c.backlogBytes += len(b)
	if len(b) > KeptBytes {
		c.backlog = append(c.backlog, &buffer{b})
		return
	}
	if n := len(c.backlog); n > 0 && cap(c.backlog[n-1].bytes) <= KeptBytes {
		last := c.backlog[n-1]
		fits := min(len(b), cap(last.bytes)-len(last.bytes))
		last.bytes, b = append(last.bytes, b[:fits]...), b[fits:]
	}
	if len(b) > 0 {
		next := newBuffer(max(len(b), min(c.backlogBytes, chunkBytes)))
		next.bytes = append(next.bytes, b...)
		c.backlog = append(c.backlog, next)
	}
}

// transmit writes parts, which lie in the loop's scratch array, and forgets them.
func (c *Conn[T]) transmit(parts [][]byte) int {
	n, err := c.socket.write(parts)
	clear(parts)
	c.loop.traffic.Writes++
	c.loop.traffic.OutBytes += int64(n)
	if err != nil {
		c.breakOff()
		return 0
	}
	return n
}

// breakOff gives up on a connection that has failed. Its owner closes it.
func (c *Conn[T]) breakOff() {
	if !c.broken {
		c.socket.unwatch()
		c.ended, c.broken = true, true
		c.backlog, c.backlogSent, c.backlogBytes = nil, 0, 0
		c.Schedule()
	}
}

func (c *Conn[T]) flush() {
	if c.backlogBytes > 0 && !c.broken {
		parts, size, skip := c.loop.parts[:0], 0, c.backlogSent
		for _, b := range c.backlog[:min(len(c.backlog), maxParts)] {
			part := b.bytes[skip:]
			part = part[:min(len(part), flushBytes-size)]
			parts, size, skip = append(parts, part), size+len(part), 0
		}
		c.dropSent(c.transmit(parts))
	}
	c.setAwaitsRoom(c.backlogBytes > 0)
}

func (c *Conn[T]) dropSent(n int) {
	c.backlogBytes -= n
	done := 0
	for c.backlogSent += n; done < len(c.backlog) && c.backlogSent >= len(c.backlog[done].bytes); done++ {
		c.backlogSent -= len(c.backlog[done].bytes)
		c.backlog[done].release()
		c.backlog[done] = nil
	}
	if done == len(c.backlog) {
		c.backlog = c.backlog[:0]
	} else {
		c.backlog = c.backlog[done:]
	}
}

func (c *Conn[T]) setAwaitsRoom(awaits bool) {
	if c.awaitsRoom != awaits {
		c.awaitsRoom = awaits
		c.watch()
	}
}

func (c *Conn[T]) watch() {
	if !c.broken {
		c.socket.watch(event{c.token, !c.ended, c.awaitsRoom})
	}
}
