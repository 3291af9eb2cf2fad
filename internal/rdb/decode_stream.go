package rdb

import (
	"bytes"
	"math"
	"sort"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// A stream is its nodes, its totals, its groups and its producers. A node is an ID
// of 16 bytes and a listpack, in which an entry may share the names at the start:
//
//	| live | deleted | number of names | name... | 0 | entry... |
//	entry: | flags | ms - node's | seq - node's | value... or (count | name, value...) | elements before this |
const (
	entryDeleted = 1 << iota
	entryShaped
)

const (
	idBytes = 16
	// Shared names make a node stand for more than its size. These bound how much more.
	maxNodeGrowth = 1024
	maxNodeBytes  = 4 * stream.MaxEntryBytes

	maxRetentionSeconds = 86400
	maxRetentionTokens  = 10000
)

func (r *reader) rawID() stream.ID { return stream.ID{Ms: r.bigEndian(8), Seq: r.bigEndian(8)} }

func (r *reader) id() stream.ID { return stream.ID{Ms: r.length(), Seq: r.length()} }

func (d *Decoder) stream(e *store.Entry) {
	s := stream.New(e.Heap(), d.codec.Retention)
	e.SetBox(s)
	for range d.each(d.tx) {
		key := reader{data: d.string()}
		d.require(len(key.data) == idBytes)
		d.node(s, key.rawID(), d.row(openListpack))
	}
	d.require(d.count() == int64(s.Len()))
	totals := stream.Totals{LastID: d.id(), EntriesAdded: int64(s.Len())}
	if d.form.Type >= typeStreamTotals {
		d.id() // the first, which the entries have given
		totals.MaxDeletedID, totals.EntriesAdded = d.id(), d.count()
	}
	if !d.require(!totals.LastID.Less(s.TopID()) && totals.EntriesAdded >= int64(s.Len())) {
		return
	}
	s.SetTotals(totals)
	d.eachName(func(name []byte) { d.group(s, s.AddGroup(name)) })
	if d.form.Type >= typeStreamProducers {
		d.producers(s)
	}
}

// eachName reads a list of things that start with names, which must ascend.
func (d *Decoder) eachName(readRest func(name []byte)) {
	var last []byte
	for i := range d.each(d.tx) {
		name := d.string()
		if d.require(i == 0 || bytes.Compare(last, name) < 0) {
			readRest(name)
		}
		last = name
	}
}

// node appends a node's live entries, as a block of their own.
func (d *Decoder) node(s *stream.Stream, base stream.ID, r *row) {
	allowedBytes := min(maxNodeGrowth*len(r.data), maxNodeBytes)
	live, deleted := r.integer(), r.integer()
	var names, fields [][]byte
	for n := r.integer(); int64(len(names)) != n && !r.failed; d.tx.Step() {
		names = append(names, r.text())
	}
	r.require(r.integer() == 0 && len(r.data) > 0)
	for started, shared := false, false; len(r.data) > 0; d.tx.Step() {
		flags := r.integer()
		id := stream.ID{Ms: base.Ms + uint64(r.integer()), Seq: base.Seq + uint64(r.integer())}
		shaped := flags&entryShaped != 0
		fields = r.entryFields(fields[:0], names, shaped)
		if flags&entryDeleted != 0 {
			deleted--
			continue
		}
		live--
		sizeBytes := stream.EntryBytes(fields)
		allowedBytes -= sizeBytes
		if !r.require(s.Totals().LastID.Less(id) && sizeBytes <= stream.MaxEntryBytes && allowedBytes >= 0) {
			break
		}
		// A block shares only its first entry's names, so the node's must start one.
		var limits stream.BlockLimits
		if !started || shaped && !shared {
			limits.Entries, started, shared = 1, true, shaped
		}
		s.Append(id, fields, limits)
	}
	d.require(r.whole() && live == 0 && deleted == 0)
}

// entryFields reads what follows an entry's ID, and appends its names and values.
func (r *row) entryFields(fields, names [][]byte, shaped bool) [][]byte {
	const leadingElements = 3
	before := r.left
	if shaped {
		for i := 0; i < len(names) && !r.failed; i++ {
			fields = append(fields, names[i], r.text())
		}
	} else {
		for n := r.integer(); n > 0 && !r.failed; n-- {
			fields = append(fields, r.text(), r.text())
		}
	}
	elements := leadingElements + before - r.left
	r.require(r.integer() == elements && len(fields) > 0)
	return fields
}

func (d *Decoder) group(s *stream.Stream, g *stream.Group) {
	lastID := d.id()
	entriesRead := addedUpTo(s, lastID)
	if d.form.Type >= typeStreamTotals {
		entriesRead = int64(d.length())
	}
	d.require(entriesRead >= stream.UnknownCount)
	g.SetPosition(lastID, entriesRead)

	pending := d.pendingEntries()
	// claim reads a list of IDs, each of which must be pending and in no other list.
	claim := func(owner *stream.Consumer) {
		for range d.each(d.tx) {
			id := d.rawID()
			at := sort.Search(len(pending), func(i int) bool { return !pending[i].ID.Less(id) })
			_, taken := g.Pending(id)
			if d.require(at < len(pending) && pending[at].ID == id && !taken) {
				pending[at].Owner = owner
				g.SetPending(pending[at])
			}
		}
	}
	d.eachName(func(name []byte) {
		c := g.AddConsumer(name, d.signed(8))
		activeMs := c.SeenMs()
		if d.form.Type >= typeStreamActivity {
			activeMs = d.signed(8)
		}
		g.SetTimes(c, c.SeenMs(), activeMs)
		claim(c)
	})
	if d.form.Type >= typeStreamReleases {
		claim(nil)
	}
	d.require(g.PendingLen() == len(pending))
}

// addedUpTo counts the entries up to an ID, where that needs no walk, in a stream
// that is taken to have lost none.
func addedUpTo(s *stream.Stream, id stream.ID) int64 {
	switch {
	case s.Len() == 0 || id.Less(s.FirstID()):
		return 0
	case id == s.Totals().LastID:
		return int64(s.Len())
	case id == s.FirstID():
		return 1
	}
	return stream.UnknownCount
}

func (d *Decoder) pendingEntries() (pending []stream.Pending) {
	for i := range d.each(d.tx) {
		p := stream.Pending{ID: d.rawID(), DeliveredMs: d.signed(8), Deliveries: int64(min(d.length(), math.MaxInt64))}
		d.require(p.DeliveredMs >= 0 && (i == 0 || pending[i-1].ID.Less(p.ID)))
		pending = append(pending, p)
	}
	return pending
}

func (d *Decoder) producers(s *stream.Stream) {
	// At this time no token has expired.
	const epochMs = 0
	seconds, tokens := d.count(), d.count()
	if !d.require(0 < seconds && seconds <= maxRetentionSeconds && 0 < tokens && tokens <= maxRetentionTokens) {
		return
	}
	s.SetRetention(stream.Retention{Seconds: int32(seconds), Tokens: int32(tokens)})
	d.eachName(func(name []byte) {
		for range d.each(d.tx) {
			token, id := d.string(), d.id()
			_, repeated := s.Producers().Lookup(name, token, epochMs)
			if d.require(!repeated && len(name) > 0 && len(token) > 0) {
				s.EnsureProducers().Record(name, token, id, epochMs)
			}
		}
	})
	if added, duplicates := d.count(), d.count(); added != 0 || duplicates != 0 || s.Producers() != nil {
		p := s.EnsureProducers()
		p.Added, p.Duplicates = added, duplicates
	}
}
