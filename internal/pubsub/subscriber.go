package pubsub

import (
	"maps"
	"slices"
	"sync"

	"github.com/quoitdb/quoit/internal/push"
)

// Kind is one of the three separate spaces of names.
type Kind uint8

// The kinds of subscription.
const (
	Channel Kind = iota
	Pattern
	Shard
	kinds
)

// Subscriber is one client's subscriptions. Only the client changes them, through
// the Broker, and any goroutine may read them. A nil Subscriber has none.
type Subscriber struct {
	address push.Address

	mu    sync.Mutex
	names [kinds]map[string]*push.Listener
}

// NewSubscriber returns a subscriber whose messages will go to an address.
func NewSubscriber(address push.Address) *Subscriber { return &Subscriber{address: address} }

// Count returns the number of subscriptions of some kinds.
func (s *Subscriber) Count(of ...Kind) (count int) {
	if s == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range of {
		count += len(s.names[kind])
	}
	return count
}

// Total returns the number of all subscriptions.
func (s *Subscriber) Total() int { return s.Count(Channel, Pattern, Shard) }

// Names returns the subscriptions of one kind, in no order.
func (s *Subscriber) Names(kind Kind) []string {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.names[kind]))
}

func (s *Subscriber) put(kind Kind, name string, listener *push.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names[kind] == nil {
		s.names[kind] = map[string]*push.Listener{}
	}
	s.names[kind][name] = listener
}

// take removes a subscription and returns its listener, or nil.
func (s *Subscriber) take(kind Kind, name []byte) *push.Listener {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	listener := s.names[kind][string(name)]
	if delete(s.names[kind], string(name)); len(s.names[kind]) == 0 {
		s.names[kind] = nil
	}
	return listener
}
