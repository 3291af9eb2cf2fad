package replication

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/replication/upstream"
)

// history names the stream that has led to the data.
type history struct {
	id string
	// formerID names the same stream as far as formerOffset, or is empty.
	formerID     string
	formerOffset int64
	// older are the names before that, oldest first, each with how far it goes.
	older []upstream.Place
	// shift turns the journal's offsets into the stream's.
	shift int64
	// hasBacklog is set while every change is counted. Without that, no other server
	// shares the history. The backlog starts no earlier than firstOffset.
	hasBacklog  bool
	firstOffset int64

	// shard and epoch are those of the stream's last marker. shard is empty if the data is
	// at no known place in a shard's stream.
	shard string
	epoch uint64
	// source is the incarnation of the primary that last gave it data, if that is known,
	// and sourceAddr where that was.
	source, sourceAddr string
	// beganEmpty is set if no data was loaded at the start, nor has come from a primary.
	beganEmpty bool
	// diverged is set if a replica's data is not that of any place in its primary's stream.
	diverged bool
}

func newHistory() history { return history{id: NewID()} }

// NewID returns a random name for a history or a process.
func NewID() string {
	var id [upstream.IDBytes / 2]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

// fork gives the stream a new name from an offset on.
func (h *history) fork(offset int64, id string) {
	const mostOlder = 16
	if h.formerID != "" {
		h.older = append(h.older[max(len(h.older)+1-mostOlder, 0):], upstream.Place{ID: h.formerID, Offset: h.formerOffset})
	}
	h.formerID, h.formerOffset, h.id = h.id, offset, id
}

// disown gives the stream a name that no other server knows, so that only a full sync can follow.
func (h *history) disown() { h.id, h.formerID, h.older = NewID(), "", nil }

// includes reports whether a place is in the history's past, were the stream that long.
func (h *history) includes(p upstream.Place) bool {
	reaches := func(end upstream.Place) bool { return strings.EqualFold(p.ID, end.ID) && p.Offset <= end.Offset }
	return strings.EqualFold(p.ID, h.id) || h.formerID != "" && reaches(upstream.Place{ID: h.formerID, Offset: h.formerOffset}) ||
		slices.ContainsFunc(h.older, reaches)
}

// The methods from here on need the manager's mutex.

// offset returns the length of the stream.
func (m *Manager) offset() int64 { return m.streamOffset(m.journal.Offset()) }

func (m *Manager) streamOffset(journalOffset uint64) int64 {
	return int64(journalOffset) + m.history.shift
}

// place returns what to ask a primary to continue from.
func (m *Manager) place() upstream.Place {
	if !m.history.hasBacklog {
		return upstream.Place{}
	}
	return upstream.Place{ID: m.history.id, Offset: m.offset()}
}

// beginAt makes the data that of a place, with an empty backlog. It needs every lock.
func (m *Manager) beginAt(p upstream.Place) {
	h := &m.history
	h.id, h.formerID, h.older, h.shift = p.ID, "", nil, p.Offset-int64(m.journal.Offset())
	h.hasBacklog, h.firstOffset = true, p.Offset
	m.aloneSince = m.now()
	m.applySettings()
}

// ensureBacklog starts to count every change, unless that is so. It needs every lock.
func (m *Manager) ensureBacklog() {
	if !m.history.hasBacklog {
		m.skipUncounted()
		m.beginAt(upstream.Place{ID: NewID(), Offset: m.offset()})
		m.relabel()
	}
}

// endBacklog lets a primary that is alone stop counting its changes.
func (m *Manager) endBacklog() {
	m.history.disown()
	m.history.hasBacklog = false
	m.skipUncounted()
	m.relabel()
	m.journal.SetBacklog(0)
}

// skipUncounted comes at each end of a time in which changes may go uncounted. It ranks a copy
// of a shard from that time above the earlier ones, and below the later.
func (m *Manager) skipUncounted() {
	if m.history.shard != "" {
		m.history.shift++
	}
}

// backlogStart returns the earliest offset that a replica can continue from.
func (m *Manager) backlogStart() int64 {
	return max(m.history.firstOffset, m.streamOffset(m.journal.FirstOffset()))
}
