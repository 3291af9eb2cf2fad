package gossip

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
)

const (
	roundsPerBeat = 4
	// maxSought bounds the nodes that are sent a hello in one round, however many are missing.
	maxSought = 4
	maxSeeds  = 64

	seedBeats = 30
	// strangerBeats is how long a silent node that is not in the map is remembered.
	strangerBeats = 60
)

// run owns the sessions.
func (g *Gossip) run(ctx context.Context) {
	var s *session
	ticker := time.NewTicker(g.beat / roundsPerBeat)
	defer ticker.Stop()
	for lastRound := time.Now(); ; {
		select {
		case <-ctx.Done():
			s.close()
			return
		case <-ticker.C:
			g.seek(lastRound)
			lastRound = time.Now()
		case <-g.wake:
		}
		if s = g.renew(ctx, s); s != nil {
			s.advertise()
			if id := g.chooseSync(); id != "" {
				s.sync(id)
			}
		}
		if g.review() && g.options.Changed != nil {
			g.options.Changed()
		}
	}
}

// renew returns the session that the present map and id call for, or nil.
func (g *Gossip) renew(ctx context.Context, s *session) *session {
	g.mu.Lock()
	if s != nil && s == g.session {
		g.mu.Unlock()
		return s
	}
	var next *session
	if g.current.Node(g.self) != nil {
		next = newSession(ctx, g)
	}
	g.session = next
	g.mu.Unlock()
	s.close()
	if next != nil {
		next.start()
		g.seek(time.Now())
	}
	return next
}

// seek says hello to the seeds, and to the doubted nodes that have waited longest for one.
func (g *Gossip) seek(lastRound time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	g.book.prune(now.Add(-strangerBeats * g.beat))
	var due []*node
	for _, n := range g.book.all {
		// Other links, such as the heartbeats', find a dead node long before its turn to be probed.
		if n.doubted.IsZero() && g.options.Port.DialError(n.addr(), lastRound) != nil {
			n.doubt(now)
		}
		fresh := now.Sub(n.doubted) < g.beat || n.spoke.After(n.sought)
		if n.mapped && !n.doubted.IsZero() && (fresh || now.Sub(n.sought) >= g.beat) {
			due = append(due, n)
		}
	}
	rand.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	slices.SortStableFunc(due, func(a, b *node) int { return a.sought.Compare(b.sought) })
	for _, n := range due[:min(len(due), maxSought)] {
		n.sought = now
		for _, addr := range n.addrs() {
			g.hello(addr, n.id)
		}
	}
	for addr, until := range g.seeds {
		if now.After(until) {
			delete(g.seeds, addr)
		} else if len(due) > 0 {
			g.hello(addr, "")
		}
	}
}

// chooseSync returns a node that answers but that memberlist lacks, or "". Unless this node is
// alone, rumour gets a beat to bring the news first, or all nodes would turn to a new one at once.
func (g *Gossip) chooseSync() topology.NodeID {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	alone := !slices.ContainsFunc(g.book.all, func(n *node) bool { return n.member })
	var chosen *node
	for _, n := range g.book.all {
		if !n.member && now.Sub(n.answered) < g.beat && (alone || now.Sub(n.missed) > g.beat) &&
			(chosen == nil || n.answered.After(chosen.answered)) {
			chosen = n
		}
	}
	if chosen == nil {
		return ""
	}
	return chosen.id
}

// review logs what has changed since it last ran, and reports whether anything has.
func (g *Gossip) review() (changed bool) {
	type news struct {
		id    topology.NodeID
		addr  string
		state State
	}
	var logged []news
	g.mu.Lock()
	now, timeout := time.Now(), g.timeout()
	for _, n := range g.book.all {
		if !n.mapped {
			continue
		}
		state, addr := n.state(now, timeout, g.grace()), n.addr()
		if (state == Failed) != (n.toldState == Failed) {
			logged = append(logged, news{n.id, addr, state})
		}
		changed = changed || state != n.toldState || addr != n.toldAddr
		n.toldState, n.toldAddr = state, addr
	}
	g.mu.Unlock()
	for _, n := range logged {
		if n.state == Failed {
			g.options.Log.Warn("a node has failed", "node", n.id, "addr", n.addr)
		} else {
			g.options.Log.Info("a node is back", "node", n.id, "addr", n.addr)
		}
	}
	return changed
}
