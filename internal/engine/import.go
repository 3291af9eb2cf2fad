package engine

import (
	"context"

	"github.com/quoitdb/quoit/internal/store"
)

// NewImporter returns an Applier by which a primary takes another shard's data. What it
// applies is journalled, and waits as a client's write would. It changes nothing once the
// context has been cancelled or the server is a replica.
func (e *Engine) NewImporter(ctx context.Context) *Applier {
	a := e.newApplier(&meter{})
	a.importing = ctx
	return a
}

// Exclusively runs an importer's task under every lock, or returns why it may change nothing.
func (a *Applier) Exclusively(task func(tx *store.Tx) error) error {
	for waits := true; waits; waits = a.yieldToPrimary() {
		a.tx.WaitOpen()
		a.tx.LockAll()
	}
	defer a.tx.Announce()
	defer a.commit()
	a.startLap()
	if err := a.importRefusal(); err != nil {
		return err
	}
	defer a.tx.EndCommand()
	return task(a.tx)
}

// importRefusal needs a lock. Once it is not nil, it stays so while that is held.
func (a *Applier) importRefusal() error {
	if c := a.engine.conditions.Load(); c != nil && c.Replica {
		return errReadOnly
	}
	return context.Cause(a.importing)
}

// yieldToPrimary is yieldIfHalted for an importer.
func (a *Applier) yieldToPrimary() bool {
	e := a.engine
	c := e.conditions.Load()
	waits := c != nil && (c.HoldsWrites || c.loading) || e.currentPause() != nil || e.Journal.Full()
	if !waits || a.importRefusal() != nil {
		return false
	}
	a.yield()
	return true
}
