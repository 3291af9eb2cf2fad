package stream

import (
	"slices"

	"github.com/quoitdb/quoit/internal/store"
)

// UnknownCount stands for a number of entries that deletions have made unknowable.
const UnknownCount = -1

// These are roughly what the Go objects take, without their names.
const (
	groupBytes    = 240
	consumerBytes = 96
)

// Group is a set of consumers that share a stream's entries.
type Group struct {
	stream      *Stream
	name        string
	lastID      ID
	entriesRead int64
	resume      bookmark

	// consumers is in the order of their names, and owners by their numbers.
	consumers, owners []*Consumer
	freeNumbers       []uint32

	pending  tree[delivery]
	released int
	// deliveries counts them, to order those of one millisecond.
	deliveries uint64
	// byAge holds the pending IDs under delivery.age. Few groups need it, so it
	// is kept only once tracksAge is set.
	byAge     tree[ID]
	tracksAge bool
}

// bookmark is the offset in a block that follows the group's last ID.
type bookmark struct {
	block ID
	at    int
}

// Consumer is a member of a group.
type Consumer struct {
	seenMs, activeMs int64
	name             string
	// number is one more than its position in Group.owners.
	number uint32
	owned  tree[struct{}]
}

// Name returns the group's name.
func (g *Group) Name() string { return g.name }

// Name returns the consumer's name.
func (c *Consumer) Name() string { return c.name }

// SeenMs returns when the consumer last asked for entries.
func (c *Consumer) SeenMs() int64 { return c.seenMs }

// ActiveMs returns when it last got one that became pending, or -1.
func (c *Consumer) ActiveMs() int64 { return c.activeMs }

// SetTimes sets SeenMs and ActiveMs of one of the group's consumers.
func (g *Group) SetTimes(c *Consumer, seenMs, activeMs int64) {
	g.stream.countConsumer(c, -1)
	c.seenMs, c.activeMs = seenMs, activeMs
	g.stream.countConsumer(c, 1)
}

// search is a binary search that converts no name, and so allocates nothing.
func search(n int, nameAt func(int) string, name []byte) (at int, found bool) {
	for high := n; at < high; {
		if middle := (at + high) / 2; nameAt(middle) < string(name) {
			at = middle + 1
		} else {
			high = middle
		}
	}
	return at, at < n && nameAt(at) == string(name)
}

func (s *Stream) findGroup(name []byte) (int, bool) {
	return search(len(s.groups), func(i int) string { return s.groups[i].name }, name)
}

func (g *Group) findConsumer(name []byte) (int, bool) {
	return search(len(g.consumers), func(i int) string { return g.consumers[i].name }, name)
}

// Groups returns the groups in the order of their names, only for reading.
func (s *Stream) Groups() []*Group { return s.groups }

// Group returns a group, or nil. The stream may be nil.
func (s *Stream) Group(name []byte) *Group {
	if s != nil {
		if at, found := s.findGroup(name); found {
			return s.groups[at]
		}
	}
	return nil
}

// AddGroup adds a group that has read nothing, under a name that none has.
func (s *Stream) AddGroup(name []byte) *Group {
	at, _ := s.findGroup(name)
	g := &Group{stream: s, name: string(name), entriesRead: UnknownCount}
	s.groups = slices.Insert(s.groups, at, g)
	s.bytes += groupBytes + len(name)
	return g
}

// RemoveGroup removes one of the stream's groups.
func (s *Stream) RemoveGroup(tx *store.Tx, g *Group) {
	at, _ := s.findGroup([]byte(g.name))
	s.groups = slices.Delete(s.groups, at, at+1)
	s.bytes -= groupBytes + len(g.name)
	for _, c := range g.consumers {
		s.countConsumer(c, -1)
	}
	g.countReleased(-g.released)
	if s.capture != nil {
		s.capture.removed = append(s.capture.removed, g)
		return
	}
	for !g.freePart() {
		tx.Step()
	}
}

// Consumers returns the consumers in the order of their names, only for reading.
func (g *Group) Consumers() []*Consumer { return g.consumers }

// Consumer returns a consumer, or nil.
func (g *Group) Consumer(name []byte) *Consumer {
	if at, found := g.findConsumer(name); found {
		return g.consumers[at]
	}
	return nil
}

// AddConsumer adds a consumer under a name that none has.
func (g *Group) AddConsumer(name []byte, seenMs int64) *Consumer {
	c := &Consumer{name: string(name), seenMs: seenMs, activeMs: -1}
	g.stream.countConsumer(c, 1)
	if n := len(g.freeNumbers); n > 0 {
		c.number, g.freeNumbers = g.freeNumbers[n-1], g.freeNumbers[:n-1]
		g.owners[c.number-1] = c
	} else {
		g.owners = append(g.owners, c)
		c.number = uint32(len(g.owners))
	}
	at, _ := g.findConsumer(name)
	g.consumers = slices.Insert(g.consumers, at, c)
	g.stream.bytes += consumerBytes + len(name)
	return c
}

// RemoveConsumer removes one of the group's consumers, and what is pending with it.
func (g *Group) RemoveConsumer(tx *store.Tx, c *Consumer) {
	for c.owned.len > 0 {
		g.Ack(c.owned.ceiling(ID{}).key)
		tx.Step()
	}
	c.owned.freeLeaf(&g.stream.memory)
	g.stream.countConsumer(c, -1)
	at, _ := g.findConsumer([]byte(c.name))
	g.consumers = slices.Delete(g.consumers, at, at+1)
	g.owners[c.number-1], g.freeNumbers = nil, append(g.freeNumbers, c.number)
	g.stream.bytes -= consumerBytes + len(c.name)
}

// LastID returns the ID after which entries are new to the group.
func (g *Group) LastID() ID { return g.lastID }

// EntriesRead returns how many entries were ever added up to LastID, or UnknownCount.
func (g *Group) EntriesRead() int64 { return g.entriesRead }

// SetPosition sets LastID and EntriesRead.
func (g *Group) SetPosition(lastID ID, entriesRead int64) {
	g.lastID, g.entriesRead, g.resume = lastID, entriesRead, bookmark{}
}

// SeekNew moves a cursor to just after LastID.
func (g *Group) SeekNew(c *Cursor) {
	it := g.stream.blocks.get(g.resume.block)
	if it == nil {
		c.SeekAfter(g.stream, g.lastID)
		return
	}
	c.stream = g.stream
	c.enter(it)
	c.at = max(c.at, g.resume.at)
}

// Advance moves the group past the entry that follows LastID, which a cursor has
// just stepped over.
func (g *Group) Advance(c *Cursor) {
	s := g.stream
	// A bookmark past a live entry spares looking for the first.
	started := g.resume.block == c.block.key && g.resume.at > int(c.block.value.start) || !g.lastID.Less(s.FirstID())
	if g.entriesRead != UnknownCount && started && !s.hasGapsFrom(g.lastID) {
		g.entriesRead++
	} else if s.totals.EntriesAdded > 0 {
		g.entriesRead = s.addedUpTo(c.ID())
	}
	g.lastID, g.resume = c.ID(), bookmark{c.block.key, c.at}
}

// Lag returns how many entries are new to the group, if that is known.
func (g *Group) Lag() (lag int64, known bool) {
	s, first := g.stream, g.stream.FirstID()
	switch {
	case s.totals.EntriesAdded == 0 || s.len == 0:
		return 0, true
	case g.lastID.Less(first) && s.totals.MaxDeletedID.Less(first):
		return int64(s.len), true
	case g.entriesRead != UnknownCount && !s.hasGapsFrom(g.lastID):
		return s.totals.EntriesAdded - g.entriesRead, true
	}
	read := s.addedUpTo(g.lastID)
	return s.totals.EntriesAdded - read, read != UnknownCount
}

func (s *Stream) hasGapsFrom(id ID) bool {
	return s.totals.MaxDeletedID != ID{} && !s.totals.MaxDeletedID.Less(id)
}

// addedUpTo returns how many entries were ever added up to an ID, or
// UnknownCount. The stream is not empty.
func (s *Stream) addedUpTo(id ID) int64 {
	t, first := &s.totals, s.FirstID()
	switch {
	case id != ID{} && id.Less(t.MaxDeletedID):
		return UnknownCount
	case id == t.LastID:
		return t.EntriesAdded
	case first.Less(id) || !t.MaxDeletedID.Less(first):
		return UnknownCount
	case id == first:
		return t.EntriesAdded - int64(s.len) + 1
	}
	return t.EntriesAdded - int64(s.len)
}
