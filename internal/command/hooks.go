package command

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
)

// Hooks is how a feature hears of what other commands do. Each costs the engine
// one branch while it is unused. The plain fields are set before the server listens.
type Hooks struct {
	// Access decides what clients may do.
	Access Access
	// Changed hear of each command's changes to observed slots, under their locks;
	// see store.Keyspace.ObserveAll. c.Client is nil for background work.
	Changed []func(c *Call, changes []store.Change)
	// Flushed hear that FLUSHDB or FLUSHALL has run, or that slots were dropped.
	Flushed []func(c *Call)
	// Reset hear, on its loop, that a client has run RESET or has gone.
	Reset []func(client *Client)
	// SlotsLeft ends, on its loop, a subscribed client's subscriptions in the slots that
	// have left the node, and writes what it is to be told.
	SlotsLeft func(client *Client, left func(slot.ID) bool, notices *resp.Writer)

	// Slow hears of each command that took at least SlowNanos, unless that is
	// negative. Only c.Client and c.Tx.NowMs may be used.
	Slow      func(c *Call, cmd *Command, args [][]byte, elapsed time.Duration)
	SlowNanos atomic.Int64

	mu   sync.Mutex
	taps atomic.Pointer[[]*Tap]
}

// Access is the server's users and their rights.
type Access interface {
	// Welcome gives a new or reset client its first Identity.
	Welcome(client *Client)
	// NeedsLogin reports whether a client that is not Authenticated must log in.
	NeedsLogin() bool
	// Unguarded reports whether anyone may log in without a password.
	Unguarded() bool
	// Check returns why a client whose Identity is Restricted may not run a
	// command, or nil. The context is where it would run, as ACL LOG names it,
	// or "exec" for a queued command whose turn has come.
	Check(client *Client, cmd *Command, args [][]byte, context string) error
}

// Tap hears of every command once its handler has returned, while its locks are
// held. That includes a command that blocks, and then again each time it is tried
// with c.Ready set.
type Tap struct {
	Ran func(c *Call, cmd *Command, args [][]byte)
	// Refused, on a client's Tracker, hears of a command that was not admitted.
	Refused func(*Client)
	// ScriptStarts, unless nil, hears of EVAL or FCALL before the commands that it runs.
	ScriptStarts func(c *Call)
}

// Taps returns those that are on.
func (h *Hooks) Taps() []*Tap {
	if taps := h.taps.Load(); taps != nil {
		return *taps
	}
	return nil
}

// AnnounceScript tells the taps that the call is about to run a script.
func (h *Hooks) AnnounceScript(c *Call) {
	for _, tap := range h.Taps() {
		if tap.ScriptStarts != nil {
			tap.ScriptStarts(c)
		}
	}
}

// SetTap turns a tap on or off, at any time.
func (h *Hooks) SetTap(tap *Tap, on bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	taps := slices.DeleteFunc(slices.Clone(h.Taps()), func(t *Tap) bool { return t == tap })
	if on {
		taps = append(taps, tap)
	}
	if len(taps) == 0 {
		h.taps.Store(nil)
	} else {
		h.taps.Store(&taps)
	}
}
