package stream

import (
	"iter"
	"maps"
	"slices"
)

// Retention is how long, and how many for each producer, tokens are remembered.
type Retention struct{ Seconds, Tokens int32 }

// Producers remembers which entry each producer's recent tokens added, so that a
// repeated XADD adds nothing. A token's age is that of its entry's ID.
type Producers struct {
	// Added and Duplicates count the tokens ever recorded, and ever repeated.
	Added, Duplicates int64

	retention Retention
	byName    map[string]*producer
	// untilSweep spreads the cost of forgetting idle producers over the records.
	untilSweep int
	bytes      int
}

type producer struct {
	entries map[string]ID
	tokens  []string // oldest first
}

// These are roughly what the Go objects take, without their strings.
const (
	producerBytes = 320
	tokenBytes    = 72
)

// Producers returns the stream's, or nil if it has never had any.
func (s *Stream) Producers() *Producers { return s.producers }

// EnsureProducers is Producers, and starts them if need be.
func (s *Stream) EnsureProducers() *Producers {
	if s.producers == nil {
		s.producers = &Producers{retention: s.retention, byName: map[string]*producer{}}
		s.regrade()
	}
	return s.producers
}

// Retention returns the limits on the producers' tokens.
func (s *Stream) Retention() Retention { return s.retention }

// SetRetention changes the limits, and forgets every token.
func (s *Stream) SetRetention(retention Retention) {
	s.retention = retention
	s.regrade()
	if p := s.producers; p != nil {
		p.retention, p.byName, p.bytes = retention, map[string]*producer{}, 0
	}
}

func (p *Producers) expired(id ID, nowMs uint64) bool {
	return id.Ms < nowMs && nowMs-id.Ms >= uint64(p.retention.Seconds)*1000
}

// Lookup returns the entry that a token added, unless it has been forgotten. The
// receiver may be nil.
func (p *Producers) Lookup(name, token []byte, nowMs uint64) (id ID, found bool) {
	if p == nil {
		return ID{}, false
	}
	if pr := p.byName[string(name)]; pr != nil {
		id, found = pr.entries[string(token)]
	}
	return id, found && !p.expired(id, nowMs)
}

// Record remembers a token that Lookup does not find.
func (p *Producers) Record(name, token []byte, id ID, nowMs uint64) {
	if p.untilSweep--; p.untilSweep < 0 {
		p.sweep(nowMs)
	}
	pr := p.byName[string(name)]
	if pr == nil {
		pr = &producer{entries: map[string]ID{}}
		p.byName[string(name)] = pr
		p.bytes += producerBytes + len(name)
	}
	p.dropExpired(pr, nowMs)
	kept := string(token)
	if _, stale := pr.entries[kept]; stale {
		p.drop(pr, slices.Index(pr.tokens, kept))
	}
	pr.entries[kept], pr.tokens = id, append(pr.tokens, kept)
	p.bytes += tokenBytes + len(kept)
	if p.Added++; len(pr.tokens) > int(p.retention.Tokens) {
		p.drop(pr, 0)
	}
}

func (p *Producers) drop(pr *producer, at int) {
	p.bytes -= tokenBytes + len(pr.tokens[at])
	delete(pr.entries, pr.tokens[at])
	copy(pr.tokens[1:], pr.tokens[:at])
	pr.tokens[0], pr.tokens = "", pr.tokens[1:]
}

func (p *Producers) dropExpired(pr *producer, nowMs uint64) {
	for len(pr.tokens) > 0 && p.expired(pr.entries[pr.tokens[0]], nowMs) {
		p.drop(pr, 0)
	}
}

func (p *Producers) sweep(nowMs uint64) {
	for name, pr := range p.byName {
		if p.dropExpired(pr, nowMs); len(pr.tokens) == 0 {
			delete(p.byName, name)
			p.bytes -= producerBytes + len(name)
		}
	}
	p.untilSweep = len(p.byName)
}

// Tracked returns how many producers and tokens are remembered.
func (p *Producers) Tracked(nowMs uint64) (producers, tokens int) {
	p.sweep(nowMs)
	for _, pr := range p.byName {
		tokens += len(pr.tokens)
	}
	return len(p.byName), tokens
}

// Token is one remembered addition.
type Token struct {
	Producer, Token string
	ID              ID
}

// All yields the tokens by producer, each one's oldest first.
func (p *Producers) All() iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for _, name := range slices.Sorted(maps.Keys(p.byName)) {
			pr := p.byName[name]
			for _, token := range pr.tokens {
				if !yield(Token{name, token, pr.entries[token]}) {
					return
				}
			}
		}
	}
}

func (p *Producers) clone() *Producers {
	if p == nil {
		return nil
	}
	clone := *p
	clone.byName = make(map[string]*producer, len(p.byName))
	for name, pr := range p.byName {
		clone.byName[name] = &producer{maps.Clone(pr.entries), slices.Clone(pr.tokens)}
	}
	return &clone
}
