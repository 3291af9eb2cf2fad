package netloop

import (
	"net"
	"sync"
)

const pumpReadBytes = 16 << 10

// pumpSocket makes any net.Conn look like a socket that never waits. One
// goroutine reads ahead by one buffer, and another exists while a write runs.
// Each hands its result over through a channel and then tells the loop.
type pumpSocket struct {
	nc     net.Conn
	pumps  *sync.WaitGroup
	notify func(event)

	received chan transfer
	consumed chan struct{} // closed with the socket
	sent     chan transfer
	sending  bool
}

type transfer struct {
	bytes []byte
	err   error
}

func newPumpSocket(nc net.Conn, pumps *sync.WaitGroup, notify func(event)) *pumpSocket {
	s := &pumpSocket{
		nc: nc, pumps: pumps, notify: notify,
		received: make(chan transfer, 1), consumed: make(chan struct{}, 1), sent: make(chan transfer, 1),
	}
	pumps.Go(s.pumpInput)
	return s
}

func (s *pumpSocket) pumpInput() {
	buf := make([]byte, pumpReadBytes)
	for open := true; open; _, open = <-s.consumed {
		n, err := s.nc.Read(buf)
		s.received <- transfer{buf[:n], err}
		s.notify(event{readable: true})
		if err != nil {
			return
		}
	}
}

// read needs room for pumpReadBytes, which a loop always offers.
func (s *pumpSocket) read(room []byte) (int, error) {
	select {
	case t := <-s.received:
		n := copy(room, t.bytes)
		s.consumed <- struct{}{}
		return n, t.err
	default:
		return 0, nil
	}
}

// write takes nothing at first. It starts to send a copy, and reports those bytes
// as taken when they are offered again after that has finished.
func (s *pumpSocket) write(parts [][]byte) (int, error) {
	if s.sending {
		select {
		case t := <-s.sent:
			s.sending = false
			s.notify(event{writable: true}) // there may be more
			return len(t.bytes), t.err
		default:
			return 0, nil
		}
	}
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	b := newBuffer(size)
	for _, part := range parts {
		b.bytes = append(b.bytes, part...)
	}
	s.sending = true
	s.pumps.Go(func() {
		n, err := s.nc.Write(b.bytes)
		s.sent <- transfer{b.bytes[:n], err}
		b.release()
		s.notify(event{writable: true})
	})
	return 0, nil
}

func (*pumpSocket) watch(event) {}

func (*pumpSocket) unwatch() {}

func (*pumpSocket) fd() int { return -1 }

func (s *pumpSocket) close() {
	close(s.consumed)
	// Closing may wait, as for a TLS alert, and its failure changes nothing.
	s.pumps.Go(func() { _ = s.nc.Close() })
}
