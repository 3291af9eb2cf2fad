// Package trackingcmd is the CLIENT subcommands for client-side caching, and what
// joins the tracking table to the engine.
package trackingcmd

import (
	"slices"
	"sync"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/tracking"
)

// Clients is how the family finds the client that another redirects to.
type Clients interface {
	// Client returns a connected client, or nil. One that has gone is no longer
	// found when the Reset hooks run.
	Client(id int64) *command.Client
}

type family struct {
	table   *tracking.Table
	hooks   *command.Hooks
	clients Clients
	maxKeys *config.Int

	// reads is every tracked client's Tracker.
	reads command.Tap
	// execs is on while any prefix is tracked.
	execs command.Tap

	// mu guards targets, and keeps execs in step with the table.
	mu sync.Mutex
	// targets holds the connected clients that have been redirected to.
	targets map[int64]*tracking.Destination
}

// Register adds the family. observeAll is store.Keyspace.ObserveAll.
func Register(t *command.Table, cfg *config.Config, info *stats.Registry, clients Clients, observeAll func(delta int32)) {
	const maxKeys = "tracking-table-max-keys"
	f := &family{
		table: tracking.NewTable(observeAll), hooks: &t.Hooks, clients: clients,
		maxKeys: cfg.Int(maxKeys), targets: map[int64]*tracking.Destination{},
	}
	f.reads.Ran, f.execs.Ran = f.remember, f.afterExec
	f.reads.Refused = func(client *command.Client) { client.Tracking.Load().Caching = false }
	t.Add(&spec.ClientTracking, f.tracking)
	t.Add(&spec.ClientCaching, caching)
	t.Add(&spec.ClientGetRedir, getRedir)
	t.Add(&spec.ClientTrackingInfo, trackingInfo)

	t.Changed = append(t.Changed, f.changed)
	t.Flushed = append(t.Flushed, func(c *command.Call) { f.table.InvalidateAll(c.Outbox) })
	t.Reset = append(t.Reset, f.reset)

	// Trimming needs an outbox, so it borrows that of the CONFIG SET.
	trimOnce := &command.Tap{}
	trimOnce.Ran = func(c *command.Call, _ *command.Command, _ [][]byte) {
		t.SetTap(trimOnce, false)
		f.trim(c)
	}
	cfg.OnChange(func() error {
		t.SetTap(trimOnce, true)
		return nil
	}, maxKeys)

	info.Add(stats.Clients, func(r *stats.Report) { r.Int("tracking_clients", f.table.Totals().Trackers) })
	info.Add(stats.Stats, func(r *stats.Report) {
		totals := f.table.Totals()
		r.Int("tracking_total_keys", totals.Keys)
		r.Int("tracking_total_items", totals.Items)
		r.Int("tracking_total_prefixes", totals.Prefixes)
	})
}

// remember tracks the keys that a tracked client's command has read.
func (f *family) remember(c *command.Call, cmd *command.Command, args [][]byte) {
	tracker := c.Client.Tracking.Load()
	// A blocked command that runs again keeps the choice of its first run.
	if c.Ready == nil {
		options := tracker.Options()
		declined := options.OptIn && !tracker.Caching || options.OptOut && tracker.Caching
		tracker.Remembers = !options.Broadcast && !declined
		// CLIENT CACHING outlasts other CLIENT commands, and covers a whole transaction or script.
		if tracker.Caching && !c.InMulti && !c.InScript && cmd.Spec != &spec.Multi && !slices.Contains(spec.Client.Subcommands, cmd.Spec) {
			tracker.Caching = false
		}
	}
	if !tracker.Remembers || cmd.Spec.Flags&spec.ReadOnly == 0 || cmd.Spec.RunsScript() {
		return
	}
	if cmd.KeyAt != 0 {
		f.table.Remember(tracker, args[cmd.KeyAt])
	} else {
		for _, at := range cmd.Spec.AppendKeyIndexes(nil, args) {
			f.table.Remember(tracker, args[at])
			c.Tx.Step()
		}
	}
	f.trim(c)
}

func (f *family) trim(c *command.Call) { f.table.Trim(c.Outbox, f.maxKeys.Load(), c.Tx.Step) }

func (f *family) changed(c *command.Call, changes []store.Change) {
	var author *tracking.Tracker
	if c.Client != nil {
		author = c.Client.Tracking.Load()
	}
	f.table.Invalidate(c.Outbox, author, changes)
	if c.InMulti || c.InScript {
		c.Client.Unannounced = f.table.Gather(c.Client.Unannounced, changes)
	} else {
		f.table.Broadcast(c.Outbox, author, f.table.Gather(nil, changes))
	}
}

// afterExec broadcasts the changes of a transaction or a script together.
func (f *family) afterExec(c *command.Call, cmd *command.Command, _ [][]byte) {
	if cmd.Spec == &spec.Exec || cmd.Spec.RunsScript() && !c.InMulti {
		f.table.Broadcast(c.Outbox, c.Client.Tracking.Load(), c.Client.Unannounced)
		c.Client.Unannounced = nil
	}
}

func (f *family) start(client *command.Client, options tracking.Options, prefixes []string) {
	tracker := client.Tracking.Load()
	if tracker == nil {
		tracker = tracking.NewTracker(destinationOf(client))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if options.Broadcast {
		f.hooks.SetTap(&f.execs, true)
	}
	f.table.Start(tracker, options, prefixes)
	client.Tracking.Store(tracker)
	client.Tracker = &f.reads
}

func (f *family) stop(client *command.Client) {
	tracker := client.Tracking.Swap(nil)
	if tracker == nil {
		return
	}
	client.Tracker = nil
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.table.Stop(tracker); f.table.Totals().Prefixes == 0 {
		f.hooks.SetTap(&f.execs, false)
	}
}

func (f *family) reset(client *command.Client) {
	f.stop(client)
	f.mu.Lock()
	defer f.mu.Unlock()
	if target := f.targets[client.ID]; target != nil && f.clients.Client(client.ID) == nil {
		target.Close()
		delete(f.targets, client.ID)
	}
}

// target returns the destination of a connected client, or nil.
func (f *family) target(id int64) *tracking.Destination {
	f.mu.Lock()
	defer f.mu.Unlock()
	client := f.clients.Client(id)
	if client == nil {
		return nil
	}
	if f.targets[id] == nil {
		f.targets[id] = destinationOf(client)
	}
	return f.targets[id]
}

func destinationOf(client *command.Client) *tracking.Destination {
	return tracking.NewDestination(client.ID, client.Address, func() (resp3, subscribed bool) {
		profile := client.Profile()
		return profile.RESP3, profile.Subscribed
	})
}
