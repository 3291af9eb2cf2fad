package engine

import (
	"context"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
)

// Upstream is the link to the primary that a relay follows.
type Upstream struct {
	// Context must be cancelled under every lock. The relay changes nothing after that.
	Context         context.Context
	Addr, LocalAddr string
	// AskedForAck is called for each REPLCONF, before its bytes count.
	AskedForAck func()
	// Pinged is called, under some lock, for each PING with a message, before its bytes count.
	Pinged func(message []byte)
	// Diverged is called, before its locks are released, if only part of a transaction has run.
	Diverged func()
	// Kill ends the link, for CLIENT KILL. It must not wait.
	Kill func()
}

// relay is the part of an Applier that passes a primary's stream on to the journal,
// byte for byte.
type relay struct {
	Upstream
	client *command.Client
	// queued holds the open transaction.
	queued []byte
}

// NewRelay returns an Applier that is listed among the clients until it is closed. The
// journal must be relaying, and the stream continue from its end.
func (e *Engine) NewRelay(link Upstream) *Applier {
	a := e.newApplier(e.background)
	c := &a.owner.Client
	c.Addr, c.LocalAddr, c.CreatedMs, c.DB = link.Addr, link.LocalAddr, e.Clock.NowMs(), max(e.Journal.Mark().DB, 0)
	c.EditProfile(func(p *command.Profile) {
		p.Peer, p.Queued, p.FD, p.LastActiveMs = command.Primary, -1, -1, c.CreatedMs
	})
	a.relay = &relay{Upstream: link, client: c}
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	e.clients.lastID++
	c.ID, e.clients.relay = e.clients.lastID, a.relay
	return a
}

// Close takes a relay off the list of clients.
func (a *Applier) Close() { a.engine.takeRelay(a.owner.ID) }

// takeRelay unlists the relay if it has the given id, and returns it.
func (e *Engine) takeRelay(id int64) (r *relay) {
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	if e.clients.relay != nil && e.clients.relay.client.ID == id {
		r, e.clients.relay = e.clients.relay, nil
	}
	return r
}

func (e *Engine) currentRelay() *relay {
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	return e.clients.relay
}

// publishRelay shows other clients what a relay has been doing.
func (a *Applier) publishRelay(consumedBytes int) {
	a.owner.EditProfile(func(p *command.Profile) {
		p.LastActiveMs, p.DB = a.tx.NowMs(), a.owner.DB
		p.NetInBytes += int64(consumedBytes)
	})
}

// yieldIfHalted lets go of the locks for a while, and reports true, if a primary's changes
// must wait: until loading ends, or a pause that covers them. As in Redis, a pause of
// writes covers the stream's writes, but not its pings or a full sync.
func (a *Applier) yieldIfHalted(ctx context.Context, streamWrite bool) bool {
	c, p := a.engine.conditions.Load(), a.engine.currentPause()
	if (c == nil || !c.loading) && (p == nil || !p.all && !streamWrite) || ctx.Err() != nil {
		return false
	}
	a.yield()
	return true
}

func (a *Applier) yield() {
	const haltPoll = 5 * time.Millisecond
	a.tx.Commit()
	a.tx.Announce()
	time.Sleep(haltPoll)
}

// Replace swaps the data for a staged keyspace's, and the functions for those of a
// FUNCTION DUMP payload, and calls replaced while it still holds every lock. If the
// context has been cancelled, or the functions do not load, it changes nothing.
func (e *Engine) Replace(ctx context.Context, staged *store.Keyspace, functions []byte, replaced func(*store.Tx)) error {
	a := e.newApplier(&meter{})
	for halted := true; halted; halted = a.yieldIfHalted(ctx, false) {
		a.tx.WaitOpen()
		a.tx.LockAll()
	}
	defer a.commit()
	a.startLap()
	if err := ctx.Err(); err != nil {
		return err
	}
	args := [][]byte{[]byte("function"), []byte("restore"), functions, []byte("FLUSH")}
	restore, err := e.Table.ResolveOriginal(args)
	if err != nil {
		return err
	}
	if failure := a.failureOf(restore, args); failure != "" {
		return command.Error(failure)
	}
	a.tx.Adopt(staged)
	a.tx.EndCommand()
	a.announceFlush()
	replaced(a.tx)
	return nil
}
