package command

import (
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/pubsub"
	"github.com/quoitdb/quoit/internal/tracking"
)

// Listening is a client's subscriptions and its tracking of keys.
type Listening struct {
	// Subscribed is set while the client has any subscription. It then has the
	// pubsub class's output limits, never idles out, and in RESP2 may run only
	// the commands that are marked WhileSubscribed.
	Subscribed bool
	// Tracker, unless nil, hears of each of the client's commands as a Tap does.
	Tracker *Tap

	// Subscriber is nil until the client first subscribes. Any goroutine may load it.
	Subscriber atomic.Pointer[pubsub.Subscriber]
	// Tracking is nil unless CLIENT TRACKING is on. Any goroutine may load it.
	Tracking atomic.Pointer[tracking.Tracker]
	// Unannounced is what its running EXEC has yet to tell the trackers of prefixes.
	Unannounced tracking.Batch
}

// EachSubscription visits the client's channels, shard channels and patterns, on
// any goroutine and with no lock held.
func (l *Listening) EachSubscription(visit func(name string, isPattern bool)) {
	for _, kind := range []pubsub.Kind{pubsub.Channel, pubsub.Pattern, pubsub.Shard} {
		for _, name := range l.Subscriber.Load().Names(kind) {
			visit(name, kind == pubsub.Pattern)
		}
	}
}
