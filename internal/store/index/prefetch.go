package index

import "github.com/quoitdb/quoit/internal/store/arena"

// maxGuesses is the most lookups that one Run fetches for.
const maxGuesses = 96

// Prefetcher fetches what a batch of lookups will read. A lookup waits for memory
// twice, for a bucket and then for a block; in a batch those waits overlap.
//
// It takes no locks. A segment may be stale and its buckets reused, but the arena
// keeps them readable, and what they seem to refer to is only ever prefetched. The
// race detector would object, so it does nothing in a checked build.
type Prefetcher struct {
	guesses [maxGuesses]guess
	count   int
}

type guess struct {
	table   *Table
	hash    uint64
	segment segment
	home    int
}

// Add says that a hash is about to be looked up.
func (p *Prefetcher) Add(t *Table, hash uint64) {
	if !arena.Checked && p.count < maxGuesses {
		g := &p.guesses[p.count]
		g.table, g.hash = t, hash
		p.count++
	}
}

// Run fetches for the lookups added since the last call. Each step is a tight
// loop of its own, so that the processor works on many at once. The prefetches are
// spread through the loops, because processors drop part of a long burst.
func (p *Prefetcher) Run() {
	guesses := p.guesses[:p.count]
	p.count = 0
	for i := range guesses {
		arena.Prefetch(guesses[i].homeBucket())
	}
	for i := range guesses {
		if b, matches := guesses[i].likelySlots(); matches != 0 {
			arena.Prefetch(b.item(matches.first()).ref())
			if matches = matches.rest(); matches != 0 {
				arena.Prefetch(b.item(matches.first()).ref())
			}
		}
	}
}

func (g *guess) homeBucket() arena.Ref {
	g.segment = 0 // which has no buckets
	if d := g.table.dir.Load(); d != nil {
		g.segment = d.segment(positionOf(g.hash))
	}
	g.home = g.segment.home(positionOf(g.hash))
	return g.segment.address(g.home)
}

// likelySlots returns the first slots that have the key's tag.
func (g *guess) likelySlots() (*bucket, slots) {
	at := g.home
	for range g.segment.buckets() {
		b := g.segment.bucket(at)
		if matches := b.match(tagOf(g.hash)); matches != 0 || b[overflowAt] == 0 {
			return b, matches
		}
		at = g.segment.next(at)
	}
	return nil, 0
}
