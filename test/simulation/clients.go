package simulation

import (
	"time"

	"github.com/quoitdb/quoit/test/simulation/history"
	"github.com/quoitdb/quoit/test/simulation/server"
	"github.com/quoitdb/quoit/test/simulation/world"
)

const (
	// maxRedirects is how many a client follows.
	maxRedirects = 2
	// maxWaiting bounds a key's commands that await a reply, since checking them takes exponential time.
	maxWaiting = 6
	// clientPatience is how long one counts as waiting. A later reply is still recorded.
	clientPatience = time.Second
)

// clients reach every node, whatever the partitions: that is the worst case.
type clients struct {
	history   history.History
	lastValue history.Value
	// sentAt has the times of each key's commands that await a reply.
	sentAt     [server.Keys][maxWaiting]time.Duration
	unanswered int
	isQuiet    bool
}

// runClients sends commands at about some interval, until the clients are quiet.
func (c *cluster) runClients(interval time.Duration) {
	var next func()
	next = func() {
		if c.isQuiet {
			return
		}
		key := c.Rand.IntN(server.Keys)
		c.send(c.chooseNode(key), c.newOp(key, c.Chance(0.65)), false, maxRedirects)
		// A command that follows at once meets the last one uncommitted.
		if c.Chance(0.3) {
			c.After(c.Between(0, 2*time.Millisecond), func() { c.send(c.chooseNode(key), c.newOp(key, c.Chance(0.3)), false, maxRedirects) })
		}
		c.After(c.Between(0, 2*interval), next)
	}
	next()
}

func (c *cluster) newOp(key int, writes bool) history.Op {
	op := history.Op{Key: key, Writes: writes}
	if writes && c.Chance(0.8) {
		op.Sets = c.newValue()
	}
	return op
}

func (c *cluster) newValue() history.Value {
	c.lastValue++
	return c.lastValue
}

// chooseNode mostly picks one that would serve the key, rightly or not.
func (c *cluster) chooseNode(key int) *site {
	if servers := c.servers(key); len(servers) > 0 && c.Chance(0.9) {
		return world.Pick(c.World, servers...)
	}
	if owner := c.truth.Owner(slotID(key / server.KeysPerSlot)); owner != nil && c.Chance(0.7) {
		return c.byID[owner.Primary]
	}
	return world.Pick(c.World, c.sites...)
}

func (c *cluster) servers(key int) (sites []*site) {
	for _, s := range c.sites {
		if s.isUp() && s.node.server.Serves(key/server.KeysPerSlot) {
			sites = append(sites, s)
		}
	}
	return sites
}

// send returns the command as it is recorded, or nil if too many are waiting.
func (c *cluster) send(to *site, op history.Op, asking bool, redirects int) *history.Op {
	seat := c.takeSeat(op.Key)
	if seat == nil {
		return nil
	}
	op.At = to.Name
	c.unanswered++
	c.history.Call(c.Now(), &op)
	sentAt, target := c.Now(), to.node.server
	request := &server.Request{Op: &op, Asking: asking}
	request.Reply = func(reply server.Reply) {
		if *seat == sentAt {
			*seat = 0
		}
		c.answered(to, &op, reply, redirects)
	}
	target.Later(c.Between(0, time.Millisecond), func() { target.Serve(request) })
	return &op
}

func (c *cluster) takeSeat(key int) *time.Duration {
	for at, since := range c.sentAt[key] {
		if since == 0 || c.Now()-since > clientPatience {
			c.sentAt[key][at] = c.Now()
			return &c.sentAt[key][at]
		}
	}
	return nil
}

func (c *cluster) answered(by *site, op *history.Op, reply server.Reply, redirects int) {
	outcome := history.Done
	if reply.Refused {
		outcome = history.Refused
	}
	c.unanswered--
	c.history.Return(c.Now(), op, outcome, reply.Found)
	if c.Tracing() {
		c.Tracef("client", "%v", op)
	}
	switch {
	case reply.Try != "" && redirects > 0:
		again := history.Op{Key: op.Key, Writes: op.Writes}
		if op.Sets != history.Missing {
			again.Sets = c.newValue()
		}
		c.send(c.byName[reply.Try], again, reply.Ask, redirects-1)
	case reply.Refused && reply.Try == "":
		c.tally["error"]++
	case outcome == history.Done && op.Writes:
		c.tally["write"]++
		// If two nodes would serve a key, now is the time to catch the other with a stale value.
		for _, other := range c.servers(op.Key) {
			if other != by {
				c.send(other, history.Op{Key: op.Key}, false, 0)
			}
		}
	}
}

// useEveryKey demands that a settled cluster takes a write to each key, which reveals its last value.
func (c *cluster) useEveryKey() {
	for key := range server.Keys {
		var op *history.Op
		c.Await(2*time.Millisecond, healingLimit, func() error {
			// A failover that was asked for may yet come, and with it a MOVED or a closed connection.
			if op == nil || op.Outcome == history.Refused || op.Outcome == history.Unknown && c.Now()-op.Called > clientPatience {
				op = c.send(c.byID[c.truth.Owner(slotID(key/server.KeysPerSlot)).Primary], c.newOp(key, true), false, 0)
			}
			return unmet(op != nil && op.Outcome == history.Done, "k%d takes no write", key)
		})
	}
}
