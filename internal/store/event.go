package store

import "strings"

// Event names a change as Redis's keyspace notifications do, such as "lpush".
type Event string

// The events that the store raises by itself.
const (
	EventNew     Event = "new"
	EventDel     Event = "del"
	EventExpire  Event = "expire"
	EventPersist Event = "persist"
	EventExpired Event = "expired"
	// EventKeyMiss is no change, but a read of a missing key.
	EventKeyMiss Event = "keymiss"
	// These come before the event of a command that replaces a whole value.
	EventOverwritten Event = "overwritten"
	EventTypeChanged Event = "type_changed"
	// EventBookkeeping is a change to a stream's groups that has no notification.
	EventBookkeeping Event = "bookkeeping"
	// EventSilent is a change that has no notification, such as a flush.
	EventSilent Event = ""
)

// Touches reports whether an event breaks a WATCH and makes a cached value stale.
// As in Redis, a change to a stream's groups does neither.
func (e Event) Touches() bool {
	return e != EventKeyMiss && e != EventBookkeeping && e != "xsetid" && !strings.HasPrefix(string(e), "xgroup-")
}

// Change reports that a key changed.
type Change struct {
	DB    int
	Key   Key
	Event Event
	// Fields are the fields of a hash that the event concerns.
	Fields [][]byte
}

// Hooks is how a transaction reaches its owner.
type Hooks interface {
	// Changed is given a command's changes to observed slots, while their
	// locks are still held. They are valid only during the call.
	Changed(changes []Change)
	// ObservedKeys returns the keys of a database that somebody waits for or
	// watches. A change to a whole database is reported for these alone.
	ObservedKeys(db int) []Key
	// DroppedSlots says that keys have gone with whole slots. Only the observed are named.
	DroppedSlots()
	// RunsLong is called, at most once a transaction, when it has run or
	// waited for so long that the owner should find someone else for its
	// other work.
	RunsLong()
}

// Unobserved is the Hooks of a transaction that nobody listens to, and that is on no loop.
type Unobserved struct{}

// Changed does nothing.
func (Unobserved) Changed([]Change) {}

// ObservedKeys returns none.
func (Unobserved) ObservedKeys(int) []Key { return nil }

// DroppedSlots does nothing.
func (Unobserved) DroppedSlots() {}

// RunsLong does nothing.
func (Unobserved) RunsLong() {}
