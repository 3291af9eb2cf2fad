package pattern

import "strings"

const (
	// reportSteps is how many steps a search takes between two calls of Matcher.Work.
	reportSteps = 1 << 10
	// bytesPerStep is how much plain text is compared or searched in the time of one step.
	bytesPerStep = 32
)

// The values of span.end for a capture that holds no text.
const (
	unfinished = -1
	position   = -2
)

type span struct{ start, end int }

// Matcher runs one search at a time and holds the captures of the last. It allocates nothing once warm.
// The zero value is ready for use.
type Matcher struct {
	// Work, if set, is told of the steps taken, every so often and at the end of a search. An error
	// from it ends the search. It may panic, and the Matcher can still be used afterwards.
	Work func(steps int) error
	// StepLimit replaces MaxSteps if it is positive.
	StepLimit int

	captures   [MaxCaptures]span
	opened     int // how many of captures are in use
	choices    []choice
	unreported int // steps
	reported   int
	err        error // once set, every attempt fails
}

// Match is where a pattern was found: subject[Start:End].
type Match struct{ Start, End int }

// Capture is the text subject[Start:End], or just the offset Start if IsPosition.
type Capture struct {
	Start, End int
	IsPosition bool
}

// Find looks for the first match of p in subject at or after the offset from, which is at most
// len(subject).
func (m *Matcher) Find(p Pattern, subject string, from int) (match Match, found bool, err error) {
	m.unreported, m.reported, m.err = 0, 0, nil
	prefix, rest := p.text[:p.prefix], p.text[p.prefix:]
	for ; from <= len(subject) && m.err == nil; from++ {
		if prefix != "" {
			skipped := m.skipTo(prefix, subject[from:], p.anchored)
			if skipped < 0 {
				break
			}
			from += skipped
		}
		if end := m.attempt(rest, subject, from+len(prefix)); end >= 0 {
			match, found = Match{from, end}, true
			break
		}
		if p.anchored {
			break
		}
	}
	m.report()
	return match, found && m.err == nil, m.err
}

// skipTo returns the offset of prefix in subject, or -1.
func (m *Matcher) skipTo(prefix, subject string, anchored bool) int {
	if anchored {
		subject = subject[:min(len(prefix), len(subject))]
	}
	at := strings.Index(subject, prefix)
	if at >= 0 {
		subject = subject[:at+len(prefix)]
	}
	m.count(len(subject) / bytesPerStep)
	return at
}

// Captures returns how many captures the last match has.
func (m *Matcher) Captures() int { return m.opened }

// Capture returns capture i, from 0, of match, which is the last found. If the pattern has no captures,
// capture 0 is the whole match.
func (m *Matcher) Capture(match Match, i int) (Capture, error) {
	if i >= m.opened {
		if i > 0 {
			return Capture{}, ErrCaptureIndex
		}
		return Capture{Start: match.Start, End: match.End}, nil
	}
	c := m.captures[i]
	if c.end == unfinished {
		return Capture{}, ErrUnfinishedCapture
	}
	return Capture{Start: c.start, End: max(c.start, c.end), IsPosition: c.end == position}, nil
}

func (m *Matcher) count(steps int) {
	if m.unreported += steps; m.unreported >= reportSteps {
		m.report()
	}
}

func (m *Matcher) report() {
	steps := m.unreported
	m.unreported = 0
	m.reported += steps
	limit := MaxSteps
	if m.StepLimit > 0 {
		limit = m.StepLimit
	}
	switch {
	case m.err != nil:
	case m.reported > limit:
		m.err = ErrTooComplex
	case m.Work != nil:
		m.err = m.Work(steps)
	}
}
