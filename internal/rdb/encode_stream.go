package rdb

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// These are Redis's defaults.
const (
	nodeEntries, nodeBytes        = 100, 4096
	defaultSeconds, defaultTokens = 100, 100
)

func (c Codec) streamForm(s *stream.Stream) Form {
	hasActivity := false
	for _, g := range s.Groups() {
		if g.ReleasedLen() > 0 {
			return Form{typeStreamReleases, versionStreamReleases}
		}
		hasActivity = hasActivity || slices.ContainsFunc(g.Consumers(), func(c *stream.Consumer) bool { return c.ActiveMs != c.SeenMs })
	}
	// A retention that goes unsaid must come back both here and on a server with the defaults.
	isUsual := s.Retention() == c.Retention && c.Retention == stream.Retention{Seconds: defaultSeconds, Tokens: defaultTokens}
	totals := s.Totals()
	switch {
	case s.Producers() != nil || !isUsual:
		return Form{typeStreamProducers, versionStreamProducers}
	case hasActivity:
		return Form{typeStreamActivity, versionStreamActivity}
	// Redis gives an empty stream of the oldest type a first ID that it never had.
	case s.Len() == 0, totals.EntriesAdded != int64(s.Len()), totals.MaxDeletedID != stream.ID{},
		slices.ContainsFunc(s.Groups(), func(g *stream.Group) bool { return g.EntriesRead() != addedUpTo(s, g.LastID()) }):
		return Form{typeStreamTotals, versionStreamTotals}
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

func appendStream(dst []byte, tx *store.Tx, s *stream.Stream, t Type) []byte {
	totals := s.Totals()
	dst = appendID(appendCount(appendNodes(dst, tx, s), s.Len()), totals.LastID)
	if t >= typeStreamTotals {
		dst = AppendLength(appendID(appendID(dst, s.FirstID()), totals.MaxDeletedID), uint64(totals.EntriesAdded))
	}
	dst = appendCount(dst, len(s.Groups()))
	for _, g := range s.Groups() {
		dst = appendGroup(dst, tx, g, t)
	}
	if t >= typeStreamProducers {
		dst = appendProducers(dst, tx, s)
	}
	return dst
}

func appendNodes(dst []byte, tx *store.Tx, s *stream.Stream) []byte {
	var (
		c      stream.Cursor
		f      stream.Fields
		n      nodeWriter
		fields [][]byte
	)
	at, nodes := len(dst), 0
	for c.Seek(s, stream.ID{}); c.Next(); tx.Step() {
		fields = fields[:0]
		for range c.Fields(&f) {
			name, value := f.Next()
			fields = append(fields, name, value)
		}
		if n.live == nodeEntries || n.live > 0 && len(n.entries.elements)+stream.EntryBytes(fields) >= nodeBytes {
			dst, nodes = n.flush(dst), nodes+1
		}
		n.add(c.ID(), fields)
	}
	if n.live > 0 {
		dst, nodes = n.flush(dst), nodes+1
	}
	return insertCount(dst, at, nodes)
}

// nodeWriter collects the entries of one node at a time.
type nodeWriter struct {
	base          stream.ID
	live          int64
	names         [][]byte
	head, entries listpackWriter
}

func (n *nodeWriter) add(id stream.ID, fields [][]byte) {
	if n.live++; n.live == 1 {
		n.base, n.names = id, n.names[:0]
		for i := 0; i < len(fields); i += 2 {
			n.names = append(n.names, bytes.Clone(fields[i]))
		}
	}
	shaped := len(fields) == 2*len(n.names)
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

func (n *nodeWriter) flush(dst []byte) []byte {
	n.head.integer(n.live)
	n.head.integer(0)
	n.head.integer(int64(len(n.names)))
	for _, name := range n.names {
		n.head.text(name)
	}
	n.head.integer(0)
	dst = appendListpack(appendRawID(appendCount(dst, idBytes), n.base), &n.head, &n.entries)
	n.live = 0
	n.head.reset()
	n.entries.reset()
	return dst
}

func appendGroup(dst []byte, tx *store.Tx, g *stream.Group, t Type) []byte {
	dst = appendID(AppendString(dst, g.Name()), g.LastID())
	if t >= typeStreamTotals {
		dst = AppendLength(dst, uint64(g.EntriesRead()))
	}
	dst = appendCount(dst, g.PendingLen())
	for p := range g.PendingFrom(stream.ID{}, nil) {
		dst = AppendLength(appendTime(appendRawID(dst, p.ID), p.DeliveredMs), uint64(p.Deliveries))
		tx.Step()
	}
	dst = appendCount(dst, len(g.Consumers()))
	for _, c := range g.Consumers() {
		dst = appendTime(AppendString(dst, c.Name()), c.SeenMs)
		if t >= typeStreamActivity {
			dst = appendTime(dst, c.ActiveMs)
		}
		dst = appendCount(dst, c.PendingLen())
		for p := range g.PendingFrom(stream.ID{}, c) {
			dst = appendRawID(dst, p.ID)
			tx.Step()
		}
	}
	if t >= typeStreamReleases {
		dst = appendReleased(dst, tx, g)
	}
	return dst
}

func appendReleased(dst []byte, tx *store.Tx, g *stream.Group) []byte {
	if dst = appendCount(dst, g.ReleasedLen()); g.ReleasedLen() == 0 {
		return dst
	}
	for p := range g.PendingByAge(tx) {
		if p.Owner != nil {
			break
		}
		dst = appendRawID(dst, p.ID)
	}
	return dst
}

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
