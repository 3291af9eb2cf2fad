package rdb

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// gradeForm returns the oldest form that holds every stream of a grade.
func (c Codec) gradeForm(grade stream.Grade) Form {
	switch {
	case grade == stream.WithReleases:
		return Form{typeStreamReleases, versionStreamReleases}
	// A retention that goes unsaid must come back both here and on a server with the defaults.
	case grade == stream.WithProducers, c.Retention != stream.DefaultRetention():
		return Form{typeStreamProducers, versionStreamProducers}
	case grade == stream.WithActivity:
		return Form{typeStreamActivity, versionStreamActivity}
	}
	return Form{typeStreamTotals, versionStreamTotals}
}

func (c Codec) streamForm(s *stream.Stream) Form {
	form, totals := c.gradeForm(s.Grade()), s.Totals()
	// Redis gives an empty stream of the oldest type a first ID that it never had.
	if form.Type != typeStreamTotals || s.Len() == 0 || totals.EntriesAdded != int64(s.Len()) || totals.MaxDeletedID != (stream.ID{}) ||
		slices.ContainsFunc(s.Groups(), func(g *stream.Group) bool { return g.EntriesRead() != addedUpTo(s, g.LastID()) }) {
		return form
	}
	return Form{typeStream, versionStream}
}

func appendID(dst []byte, id stream.ID) []byte { return AppendLength(AppendLength(dst, id.Ms), id.Seq) }

func appendRawID(dst []byte, id stream.ID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, id.Ms), id.Seq)
}

// insertCount puts a count before the things that had to be written to learn it.
func insertCount(dst []byte, at, count int) []byte {
	return slices.Insert(dst, at, appendCount(nil, count)...)
}

// streamWriter lays a stream out. It leaves the long parts to run, which may have
// them written at once or later, to what is then dst.
type streamWriter struct {
	Encoder
	tx   *store.Tx
	t    Type
	dst  []byte
	run  func(stream.Run)
	node nodeWriter
}

func (enc Encoder) appendStream(dst []byte, tx *store.Tx, s *stream.Stream, t Type) []byte {
	w := &streamWriter{Encoder: enc, tx: tx, t: t, dst: dst, run: func(r stream.Run) { r.All(tx) }}
	w.stream(s)
	return w.dst
}

// StreamOutline returns a payload of all that a stream has but its entries and totals, so that
// XADD and XSETID can add those.
func (c Codec) StreamOutline(e *store.Entry) []byte {
	s := stream.Of(e)
	form := c.gradeForm(s.Grade())
	w := &streamWriter{tx: e.Tx(), t: form.Type, dst: []byte{byte(form.Type)}, run: func(r stream.Run) { r.All(e.Tx()) }}
	// The counts of blocks and entries, three IDs, and the count of entries ever added.
	const zeros = 2 + 3*2 + 1
	w.dst = append(w.dst, make([]byte, zeros)...)
	w.clients(s)
	return SealValue(w.dst, form.Version)
}

func (w *streamWriter) stream(s *stream.Stream) {
	totals := s.Totals()
	w.dst = appendCount(w.dst, s.Blocks())
	w.run(s.BlockRun(w.block))
	w.dst = appendID(appendCount(w.dst, s.Len()), totals.LastID)
	if w.t >= typeStreamTotals {
		w.dst = AppendLength(appendID(appendID(w.dst, s.FirstID()), totals.MaxDeletedID), uint64(totals.EntriesAdded))
	}
	w.clients(s)
}

// clients writes what follows the totals: the groups and the producers.
func (w *streamWriter) clients(s *stream.Stream) {
	w.dst = appendCount(w.dst, len(s.Groups()))
	for _, g := range s.Groups() {
		w.group(g)
	}
	if w.t >= typeStreamProducers {
		w.dst = appendProducers(w.dst, w.tx, s)
	}
}

// block writes a block as one node.
func (w *streamWriter) block(entries *stream.Cursor) {
	var f stream.Fields
	n := &w.node
	for entries.Next() {
		n.fields = n.fields[:0]
		for range entries.Fields(&f) {
			name, value := f.Next()
			n.fields = append(n.fields, name, value)
		}
		n.add(entries.ID(), n.fields)
	}
	w.dst = appendRawID(appendCount(w.dst, idBytes), n.base)
	w.dst = w.AppendBytes(w.dst, n.finish())
}

// nodeWriter collects the entries of one node at a time.
type nodeWriter struct {
	base          stream.ID
	live          int64
	names, fields [][]byte
	head, entries listpackWriter
	listpack      []byte
}

func (n *nodeWriter) add(id stream.ID, fields [][]byte) {
	if n.live++; n.live == 1 {
		n.base, n.names = id, n.names[:0]
		for i := 0; i < len(fields); i += 2 {
			n.names = append(n.names, fields[i])
		}
	}
	// A reader refuses a node whose shared names make it stand for too much.
	shaped := len(fields) == 2*len(n.names) && n.live <= maxNodeGrowth
	for i := 0; shaped && i < len(n.names); i++ {
		shaped = bytes.Equal(n.names[i], fields[2*i])
	}
	w, before := &n.entries, n.entries.count
	if shaped {
		w.integer(entryShaped)
	} else {
		w.integer(0)
	}
	w.integer(int64(id.Ms - n.base.Ms))
	w.integer(int64(id.Seq - n.base.Seq))
	if !shaped {
		w.integer(int64(len(fields) / 2))
	}
	for i, s := range fields {
		if !shaped || i%2 == 1 {
			w.text(s)
		}
	}
	w.integer(int64(w.count - before))
}

// finish returns the node, which is valid until the next is finished.
func (n *nodeWriter) finish() []byte {
	n.head.integer(n.live)
	n.head.integer(0)
	n.head.integer(int64(len(n.names)))
	for _, name := range n.names {
		n.head.text(name)
	}
	n.head.integer(0)
	n.listpack = appendListpack(n.listpack[:0], &n.head, &n.entries)
	n.live = 0
	n.head.reset()
	n.entries.reset()
	return n.listpack
}

func (w *streamWriter) group(g *stream.Group) {
	w.dst = appendID(AppendString(w.dst, g.Name()), g.LastID())
	if w.t >= typeStreamTotals {
		w.dst = AppendLength(w.dst, uint64(g.EntriesRead()))
	}
	if w.count(g.PendingLen()) {
		w.run(g.PendingRun(w.pending))
	}
	w.dst = appendCount(w.dst, len(g.Consumers()))
	for _, c := range g.Consumers() {
		w.dst = appendTime(AppendString(w.dst, c.Name()), c.SeenMs())
		if w.t >= typeStreamActivity {
			w.dst = appendTime(w.dst, c.ActiveMs())
		}
		if w.count(c.PendingLen()) {
			w.run(c.OwnedRun(w.rawID))
		}
	}
	if w.t >= typeStreamReleases && w.count(g.ReleasedLen()) {
		w.run(g.ReleasedRun(w.tx, w.rawID))
	}
}

// count writes the length of a list, and reports whether it has any items.
func (w *streamWriter) count(n int) bool {
	w.dst = appendCount(w.dst, n)
	return n > 0
}

func (w *streamWriter) pending(p stream.Pending) {
	w.dst = AppendLength(appendTime(appendRawID(w.dst, p.ID), p.DeliveredMs), uint64(p.Deliveries))
}

func (w *streamWriter) rawID(id stream.ID) { w.dst = appendRawID(w.dst, id) }

func appendProducers(dst []byte, tx *store.Tx, s *stream.Stream) []byte {
	dst = appendCount(appendCount(dst, int(s.Retention().Seconds)), int(s.Retention().Tokens))
	p := s.Producers()
	if p == nil {
		p = new(stream.Producers)
	}
	at, producers := len(dst), 0
	for rest := slices.Collect(p.All()); len(rest) > 0; producers++ {
		count := 1
		for count < len(rest) && rest[count].Producer == rest[0].Producer {
			count++
		}
		dst = appendCount(AppendString(dst, rest[0].Producer), count)
		for _, token := range rest[:count] {
			dst = appendID(AppendString(dst, token.Token), token.ID)
			tx.Step()
		}
		rest = rest[count:]
	}
	return AppendLength(AppendLength(insertCount(dst, at, producers), uint64(p.Added)), uint64(p.Duplicates))
}
