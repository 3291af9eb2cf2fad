package push

import "slices"

// Audience is a set of listeners. Its owner's lock guards it. The zero Audience
// is empty.
//
// A message keeps the slices as they were when it was written, so they are only
// ever appended to or replaced. A listener that leaves is merely marked, until
// such listeners are the greater part.
type Audience struct {
	byMailbox   [][]*Listener
	live, ended int
}

// Len returns the number of listeners.
func (a *Audience) Len() int { return a.live }

// Add takes in a new listener.
func (a *Audience) Add(l *Listener) {
	for l.Mailbox.id >= len(a.byMailbox) {
		a.byMailbox = append(a.byMailbox, nil)
	}
	a.byMailbox[l.Mailbox.id] = append(a.byMailbox[l.Mailbox.id], l)
	a.live++
}

// Remove ends one of the audience's listeners.
func (a *Audience) Remove(l *Listener) {
	l.End()
	a.live--
	if a.ended++; a.ended <= a.live {
		return
	}
	for i, listeners := range a.byMailbox {
		a.byMailbox[i] = slices.DeleteFunc(slices.Clone(listeners), func(l *Listener) bool { return l.ended.Load() })
	}
	a.ended = 0
}
