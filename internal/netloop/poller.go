package netloop

import (
	"net"
	"time"
)

// event says what a socket is ready for, or is to be watched for.
type event struct {
	token              int
	readable, writable bool
}

// poller waits for sockets, and for wake.
type poller interface {
	name() string
	// adopt starts to watch a connection for input. It returns no socket and no
	// error for one that it cannot poll.
	adopt(nc net.Conn, token int) (socket, error)
	// wait returns events that are valid until the next call.
	wait(timeout time.Duration) []event
	// wake may be called from any goroutine.
	wake()
	close()
}

// maxParts is the most buffers that one write takes.
const maxParts = 32

// socket is a connection whose calls never wait. One that would returns 0.
type socket interface {
	read(room []byte) (int, error)
	// write must be offered again whatever it did not take.
	write(parts [][]byte) (int, error)
	watch(event)
	// unwatch stops all events, even the hang-ups that are always reported.
	unwatch()
	fd() int
	close()
}

// channelPoller polls nothing: its loop hears of every socket through Post.
type channelPoller struct {
	woken chan struct{}
	timer *time.Timer
}

func newChannelPoller() *channelPoller {
	return &channelPoller{make(chan struct{}, 1), time.NewTimer(maxWait)}
}

func (*channelPoller) name() string { return "goroutines" }

func (*channelPoller) adopt(net.Conn, int) (socket, error) { return nil, nil }

func (p *channelPoller) wait(timeout time.Duration) []event {
	if timeout > 0 {
		p.timer.Reset(timeout)
		select {
		case <-p.woken:
		case <-p.timer.C:
		}
	}
	return nil
}

func (p *channelPoller) wake() {
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

func (p *channelPoller) close() { p.timer.Stop() }
