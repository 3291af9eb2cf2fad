package tracking

import (
	"bytes"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/push"
)

// Options is how a client asked to be tracked.
type Options struct {
	Broadcast, OptIn, OptOut, NoLoop bool
	// Redirect, unless nil, gets the invalidations instead of the client.
	Redirect *Destination
}

// Tracker is one client's tracking, from when it is turned on until it is turned
// off. The exported fields are the client's alone. Any goroutine may call its
// methods, except Prefixes.
type Tracker struct {
	// Caching is set from CLIENT CACHING until the end of the next command.
	Caching bool
	// Remembers is whether the running, or blocked, command's keys are tracked.
	Remembers bool

	own      *Destination
	options  atomic.Pointer[Options]
	broken   atomic.Bool
	stopped  atomic.Bool
	prefixes []string // sorted
}

// NewTracker returns a client's tracker, for Table.Start.
func NewTracker(own *Destination) *Tracker { return &Tracker{own: own} }

// Options returns the latest options, or none for a nil tracker.
func (t *Tracker) Options() Options {
	if t == nil {
		return Options{}
	}
	return *t.options.Load()
}

// RedirectID returns the client that gets the invalidations: 0 for the tracked
// one itself, and -1 for a nil tracker.
func (t *Tracker) RedirectID() int64 {
	if t == nil {
		return -1
	}
	if to := t.Options().Redirect; to != nil {
		return to.id
	}
	return 0
}

// Broken reports whether an invalidation has found its redirection's client gone.
func (t *Tracker) Broken() bool { return t != nil && t.broken.Load() }

// Prefixes returns those that it hears of, in order. They must not be changed.
func (t *Tracker) Prefixes() []string {
	if t == nil {
		return nil
	}
	return t.prefixes
}

const (
	pushHeading    = ">2\r\n$10\r\ninvalidate\r\n"
	messageHeading = ">3\r\n$7\r\nmessage\r\n$20\r\n__redis__:invalidate\r\n"
)

// invalidate tells the client that some keys, or with none that all keys, have changed.
func (t *Tracker) invalidate(out *push.Outbox, keys ...string) {
	to := &t.own.direct
	if redirect := t.Options().Redirect; redirect != nil {
		if redirect.gone.Load() {
			t.broken.Store(true)
			w := out.ToOne(to)
			w.Push(2)
			w.BulkString("tracking-redir-broken")
			w.Int64(redirect.id)
			return
		}
		to = &redirect.redirected
	}
	w := out.ToOne(to)
	if w.Raw([]byte(pushHeading)); len(keys) == 0 {
		w.Null()
		return
	}
	w.Array(len(keys))
	for _, key := range keys {
		w.BulkString(key)
	}
}

// Destination is a client that invalidations may be sent to. Their form depends
// on its protocol when they arrive, so it is settled on the client's loop.
type Destination struct {
	id        int64
	recipient push.Recipient
	mode      func() (resp3, subscribed bool)
	// direct takes the client's own invalidations, and redirected those of others.
	direct, redirected push.Listener
	gone               atomic.Bool
}

// NewDestination describes a client. mode is called on its loop.
func NewDestination(id int64, address push.Address, mode func() (resp3, subscribed bool)) *Destination {
	d := &Destination{id: id, recipient: address.Recipient, mode: mode}
	d.direct.Address = address
	d.direct.Accepts = func() bool {
		resp3, _ := mode()
		return resp3
	}
	d.redirected.Address = push.Address{Recipient: d, Mailbox: address.Mailbox}
	return d
}

// Close notes that the client has gone.
func (d *Destination) Close() { d.gone.Store(true) }

// Receive implements push.Recipient for a redirected invalidation. RESP2 can carry
// one only as a published message.
func (d *Destination) Receive(message []byte, needsOffset uint64) {
	switch resp3, subscribed := d.mode(); {
	case resp3:
		d.recipient.Receive(message, needsOffset)
	case subscribed:
		keys := message[len(pushHeading):]
		if bytes.Equal(keys, []byte("_\r\n")) {
			keys = []byte("$-1\r\n")
		}
		d.recipient.Receive(append([]byte(messageHeading), keys...), needsOffset)
	}
}
