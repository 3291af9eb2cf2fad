package engine

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/push"
)

// patrolInterval is how often a loop looks for clients whose time has run out.
const patrolInterval = time.Second

// loop is one network loop and what its clients share.
type loop struct {
	engine  *Engine
	id      int
	net     *netloop.Loop[*client]
	meter   *meter
	mailbox *push.Mailbox
	// clientCount is guarded by the client list's lock.
	clientCount int
	stopping    bool

	// gated holds the clients whose replies wait at the commit gate.
	gated    []*client
	hasGated atomic.Bool

	// hasUnrouted is set if any client may be waiting for routes or for a lease.
	hasUnrouted atomic.Bool

	paused     []*client
	pauseTimer *netloop.Timer
}

func (e *Engine) newLoop(id int) (*loop, error) {
	network, err := netloop.New[*client](e.Clock.Elapsed, e.Portable)
	if err != nil {
		return nil, err
	}
	l := &loop{engine: e, id: id, net: network, meter: e.newMeter()}
	deliver := func() { l.mailbox.Deliver() }
	l.mailbox = e.office.NewMailbox(func() { network.Post(deliver) })
	network.After(patrolInterval, l.patrol)
	return l, nil
}

// run serves the loop until it stops, or until a long command has made another
// goroutine take it over.
func (l *loop) run() {
	w := l.engine.newWorker(l, l.meter)
	for !l.stopping {
		if w.serve(l.net.Poll()); w.detached {
			return
		}
	}
	l.net.Flush()
	l.net.Each(func(conn *netloop.Conn[*client]) { conn.Owner.close() })
	l.net.Close()
}

func (l *loop) adopt(c *client, nc net.Conn) {
	var err error
	if c.conn, err = l.net.Adopt(nc, c); err != nil {
		l.engine.Log.Warn("dropping a new client", "addr", c.Addr, "error", err)
		l.engine.forget(c)
		return
	}
	c.publish()
	c.enforceLimits()
}

func (l *loop) patrol() {
	nowMs := l.engine.Clock.NowMs()
	l.net.Each(func(conn *netloop.Conn[*client]) {
		if c := conn.Owner; c.isIdle(nowMs) {
			c.close()
		} else if c.overSoftSince != 0 {
			c.enforceLimits()
		}
	})
	l.net.After(patrolInterval, l.patrol)
}
