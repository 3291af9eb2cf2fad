package cluster

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/control/votes"
	"github.com/quoitdb/quoit/internal/store"
)

// adminTimeout is how long an operator's command waits for the vote.
const adminTimeout = 10 * time.Second

const (
	errNoOutcome topology.Refusal = "CLUSTERDOWN A majority of the voters has not answered in time. The change may still take effect."
	errNotSent   topology.Refusal = "CLUSTERDOWN A majority of the voters is out of reach. If they are gone for good, use `quoit cluster recover`."
	errLoading   topology.Refusal = "LOADING Redis is loading the dataset in memory"
)

// wait is a caller's, until something is reached or its deadline has passed.
type wait struct {
	reached  func() (bool, error)
	deadline time.Duration
	done     func(error)
}

// await must be called by the guard.
func (c *Cluster) await(now, limit time.Duration, reached func() (bool, error), done func(error)) {
	c.guard.waits = append(c.guard.waits, &wait{reached, now + limit, done})
	c.publish(now)
}

func (g *guard) reviewWaits(now time.Duration) {
	g.waits = slices.DeleteFunc(g.waits, func(w *wait) bool {
		reached, err := w.reached()
		if !reached && err == nil {
			if now < w.deadline {
				return false
			}
			err = errNoOutcome
		}
		w.done(err)
		return true
	})
}

// Await calls done once reached says so of the map that this node follows, or after a timeout.
// Neither may wait.
func (c *Cluster) Await(reached func(*topology.Map) (bool, error), done func(error)) {
	c.guard.do(func(now time.Duration) {
		c.await(now, adminTimeout, func() (bool, error) { return reached(c.guard.view.Map) }, done)
	})
}

// afterRoutes returns a done for the voter, which calls the given one once the routes follow
// the maps so far.
func (c *Cluster) afterRoutes(done func(error)) func(error) {
	return func(err error) { c.guard.do(func(time.Duration) { done(err) }) }
}

// Propose calls done when a change has been made here, has been refused, or has timed out.
func (c *Cluster) Propose(change topology.Change, done func(error)) {
	done = c.afterRoutes(done)
	c.voter.do(func(now time.Duration) {
		m := c.voter.machine
		if next, err := m.Map().Try(change); err == nil && next == m.Map() {
			done(nil)
			return
		}
		var timer *time.Timer
		var answered bool
		answer := func(err error) {
			if timer.Stop(); !answered {
				answered = true
				done(err)
			}
		}
		var withdraw func() bool
		timer = time.AfterFunc(adminTimeout, func() {
			c.voter.do(func(time.Duration) {
				if !answered && withdraw() {
					answer(errNotSent)
				}
				answer(errNoOutcome)
			})
		})
		withdraw = m.Propose(now, change, answer)
	})
}

// Meet joins this node's cluster and that of the node at an address. If that is silent, done
// gets nil and the attempts go on, as in Redis.
func (c *Cluster) Meet(host string, busPort int, done func(error)) {
	addr, start := net.JoinHostPort(host, strconv.Itoa(busPort)), time.Now()
	meet := func(err error) {
		if err != nil {
			done(err)
			return
		}
		c.gossip.Join(addr)
		c.meet(addr, start, done)
	}
	if v := c.view.Load(); v.Node(v.self) == nil {
		c.Reset(false, meet)
	} else {
		meet(nil)
	}
}

// meet answers as soon as the vote has, or a handshake has been refused.
func (c *Cluster) meet(addr string, start time.Time, done func(error)) {
	answered := false // the guard's
	answer := func(err error) {
		if !answered && !errors.Is(err, errNoOutcome) {
			answered = true
			done(err)
		}
	}
	c.guard.do(func(now time.Duration) {
		c.await(now, adminTimeout, func() (bool, error) { return answered, c.refusalAt(addr, start) }, answer)
	})
	c.voter.do(func(now time.Duration) {
		c.voter.machine.Meet(now, addr, c.afterRoutes(func(err error) {
			if errors.Is(err, votes.ErrSilent) {
				err = c.refusalAt(addr, start)
			}
			answer(err)
		}))
	})
}

// refusalAt returns why the settings keep this node from one that it has dialled, or nil.
func (c *Cluster) refusalAt(addr string, since time.Time) error {
	if refusal, found := errors.AsType[peer.Refusal](c.Port.DialError(addr, since)); found {
		return topology.Refusal("ERR Cannot meet that node: " + refusal.Error())
	}
	return nil
}

// Reset makes the node a cluster of its own, with no slots. A replica drops its copy.
func (c *Cluster) Reset(hard bool, done func(error)) {
	wasReplica := c.IsReplica()
	afterwards := func(err error) {
		if err != nil || !wasReplica {
			done(err)
			return
		}
		c.goroutines.Go(func() {
			c.Engine.Exclusively(flush)
			done(nil)
		})
	}
	c.voter.do(func(now time.Duration) {
		if err := c.voter.machine.Reset(now, hard); err != nil {
			done(err)
			return
		}
		c.announce(now)
		c.guard.do(func(now time.Duration) {
			c.await(now, adminTimeout, func() (bool, error) { return c.guard.stance.leads, nil }, afterwards)
		})
	})
}

func flush(tx *store.Tx) {
	tx.Flush(0)
	tx.Journal([]byte("FLUSHALL"))
}

// Recover makes this node the only voter of a cluster with a new id.
func (c *Cluster) Recover(done func(error)) {
	c.voter.do(func(now time.Duration) { c.afterRoutes(done)(c.voter.machine.Recover(now)) })
}

// Failover starts to make this replica its shard's primary.
func (c *Cluster) Failover(mode shard.Mode, done func(error)) {
	// A replica's link is up a little before it is in sync, and scripts wait only for the link.
	const admissionLimit = 2 * time.Second
	g := &c.guard
	start := func(now time.Duration) {
		if g.machine == nil {
			done(errLoading)
			return
		}
		err := g.machine.Failover(now, mode)
		c.publish(now)
		done(err)
	}
	g.do(func(now time.Duration) {
		c.await(now, admissionLimit, func() (bool, error) {
			return mode != shard.Force || g.machine == nil || !g.machine.AwaitsAdmission(), nil
		}, func(error) { g.do(start) })
	})
}

// Leave prepares for a stop that fails no write, and calls done when that is over or has
// taken too long. A former primary lingers, to send its clients on.
func (c *Cluster) Leave(done func()) {
	const limit, linger = 3 * time.Second, 300 * time.Millisecond
	g := &c.guard
	g.do(func(now time.Duration) {
		if g.machine == nil {
			done()
			return
		}
		led := g.stance.leads
		g.machine.Leave(now)
		c.await(now, limit, func() (bool, error) { return g.machine.Left(), nil }, func(error) {
			c.voter.do(c.voter.machine.Retire)
			if led && !g.stance.leads || c.Leader() == g.view.self && len(g.view.Nodes) > 1 {
				time.AfterFunc(linger, done)
			} else {
				done()
			}
		})
	})
}

// Stay undoes Leave, for a stop that has been refused.
func (c *Cluster) Stay() {
	c.guard.do(c.withMachine(func(m *shard.Machine, _ time.Duration) { m.Stay() }))
}
