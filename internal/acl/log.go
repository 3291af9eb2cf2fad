package acl

import (
	"slices"
	"sync"
)

// A refusal joins an entry like it, if that is recent in both order and time.
const (
	groupingEntries = 10
	groupingMs      = 60_000
)

// Refusal is what the refusals of one entry have in common.
type Refusal struct {
	Reason Reason
	// Context is where the command would have run: toplevel, multi or lua.
	Context string
	// Object is the command, key or channel.
	Object, User string
}

// Entry is a run of like refusals.
type Entry struct {
	Refusal
	ID, Count            int64
	CreatedMs, UpdatedMs int64
	// Client describes the last client refused.
	Client string
}

// Log is the latest refusals. Its zero value is ready, and safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	entries []Entry // oldest first
	nextID  int64
	totals  [reasons]int64
}

// Add records a refusal, and keeps at most limit entries.
func (l *Log) Add(r Refusal, client string, nowMs, limit int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals[r.Reason]++
	if limit == 0 {
		l.entries = nil
		return
	}
	e, found := l.takeLike(r, nowMs)
	if !found {
		e = Entry{Refusal: r, ID: l.nextID, CreatedMs: nowMs}
		l.nextID++
	}
	e.Count, e.UpdatedMs, e.Client = e.Count+1, nowMs, client
	l.entries = append(l.entries, e)
	if excess := int64(len(l.entries)) - limit; excess > 0 && !found {
		clear(l.entries[:excess])
		l.entries = l.entries[excess:]
	}
}

func (l *Log) takeLike(r Refusal, nowMs int64) (Entry, bool) {
	for i := len(l.entries) - 1; i >= max(len(l.entries)-groupingEntries, 0); i-- {
		if e := l.entries[i]; e.Refusal == r && nowMs-e.UpdatedMs <= groupingMs {
			l.entries = slices.Delete(l.entries, i, i+1)
			return e, true
		}
	}
	return Entry{}, false
}

// Latest returns up to count entries, newest first.
func (l *Log) Latest(count int64) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := int64(len(l.entries))
	latest := slices.Clone(l.entries[size-min(max(count, 0), size):])
	slices.Reverse(latest)
	return latest
}

// Clear drops the entries, but not the totals.
func (l *Log) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}

// Total returns how many refusals there have been for a reason.
func (l *Log) Total(reason Reason) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals[reason]
}

// ResetTotals zeroes every Total.
func (l *Log) ResetTotals() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.totals[:])
}
