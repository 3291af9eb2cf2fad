package stream

import "github.com/quoitdb/quoit/internal/store"

// Grade is the latest of the facts, in the order in which Redis learned to save
// them, that a stream has. It indexes a store.Tally.
type Grade int

// The grades.
const (
	Plain Grade = iota
	// WithActivity has a consumer that was last active at another time than it was last seen.
	WithActivity
	// WithProducers has had some, or has other than the DefaultRetention.
	WithProducers
	// WithReleases has a pending entry with no owner.
	WithReleases
)

// DefaultRetention returns that of a server whose settings are Redis's defaults.
func DefaultRetention() Retention { return Retention{Seconds: 100, Tokens: 100} }

// grading keeps a stream's Grade known, and counted.
type grading struct {
	// inactive counts the consumers that make a stream WithActivity.
	inactive, released int
	counted            Grade
	tally              *store.Tally
}

// Grade returns the stream's.
func (s *Stream) Grade() Grade {
	switch {
	case s.released > 0:
		return WithReleases
	case s.producers != nil || s.retention != DefaultRetention():
		return WithProducers
	case s.inactive > 0:
		return WithActivity
	}
	return Plain
}

// Enrol implements store.TalliedBox.
func (s *Stream) Enrol(tally *store.Tally) {
	if s.tally != nil {
		s.tally[s.counted]--
	}
	if s.tally, s.counted = tally, s.Grade(); tally != nil {
		tally[s.counted]++
	}
}

// regrade must follow any change to what Grade reads.
func (s *Stream) regrade() { s.Enrol(s.tally) }

// countConsumer adds a consumer's share to the grading, or with -1 takes it away.
func (s *Stream) countConsumer(c *Consumer, delta int) {
	if c.activeMs != c.seenMs {
		s.inactive += delta
		s.regrade()
	}
}

func (g *Group) countReleased(delta int) {
	g.released += delta
	g.stream.released += delta
	g.stream.regrade()
}
