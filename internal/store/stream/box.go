package stream

import (
	"slices"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
)

// blocksPerStep is how many blocks one call of Free or Compact handles.
const blocksPerStep = 64

// SizeBytes implements store.Box.
func (s *Stream) SizeBytes() int {
	const streamBytes = 160
	if s.producers != nil {
		return streamBytes + s.bytes + s.producers.bytes
	}
	return streamBytes + s.bytes
}

// Free implements store.Box.
func (s *Stream) Free() (done bool) {
	for range blocksPerStep {
		switch last := len(s.groups) - 1; {
		case last >= 0:
			if s.groups[last].freePart() {
				s.groups = s.groups[:last]
			}
		case s.blocks.len > 0:
			s.dropBlock(s.blocks.ceiling(ID{}))
		default:
			return s.blocks.freeLeaf(&s.memory)
		}
	}
	return false
}

func (g *Group) freePart() (done bool) {
	m, last := &g.stream.memory, len(g.consumers)-1
	if last < 0 {
		return g.pending.freeLeaf(m) && g.byAge.freeLeaf(m)
	}
	if c := g.consumers[last]; c.owned.freeLeaf(m) {
		g.consumers = g.consumers[:last]
		m.bytes -= consumerBytes + len(c.name)
	}
	return false
}

// Compact implements store.Box. The cursor's upper half is 0 for the entries, and
// then numbers the groups from 1. Its lower half numbers a group's indexes.
func (s *Stream) Compact(cursor uint64) uint64 {
	const nextGroup = 1 << 32
	if cursor == 0 {
		cursor, s.compactFrom = 1, ID{}
	}
	for range blocksPerStep {
		group, index := int(cursor/nextGroup), int(cursor%nextGroup)
		var more bool
		switch {
		case group > len(s.groups):
			return 0
		case group == 0:
			s.compactFrom, more = s.compactBlock(s.compactFrom)
		default:
			s.compactFrom, more = s.groups[group-1].compact(index, s.compactFrom)
		}
		if more {
			continue
		}
		s.compactFrom = ID{}
		if cursor++; group == 0 || index+1 >= groupIndexes+len(s.groups[group-1].consumers) {
			cursor = uint64(group+1) * nextGroup
		}
	}
	return cursor
}

func (s *Stream) compactBlock(from ID) (next ID, more bool) {
	s.blocks.compact(&s.memory, from)
	it := s.blocks.ceiling(from)
	if it == nil {
		return ID{}, false
	}
	it.value.data = s.heap.Move(it.value.data)
	return it.key.Next()
}

// groupIndexes is how many a group has besides those of its consumers.
const groupIndexes = 2

func (g *Group) compact(index int, from ID) (next ID, more bool) {
	switch m := &g.stream.memory; {
	case index == 0:
		return g.pending.compact(m, from)
	case index == 1:
		return g.byAge.compact(m, from)
	case index-groupIndexes < len(g.consumers):
		return g.consumers[index-groupIndexes].owned.compact(m, from)
	}
	return ID{}, false
}

// Clone implements store.Box.
func (s *Stream) Clone(heap *arena.Heap) store.Box {
	clone := New(heap, s.retention)
	clone.totals, clone.len, clone.producers = s.totals, s.len, s.producers.clone()
	clone.inactive, clone.released = s.inactive, s.released
	clone.blocks = s.blocks.clone(&clone.memory)
	for it := clone.blocks.ceiling(ID{}); it != nil; it = clone.blocks.after(it.key) {
		b := &it.value
		data, size := clone.alloc(int(b.used))
		copy(data.Bytes(size), b.bytes())
		b.data, b.capacity = data, uint32(size)
	}
	for _, g := range s.groups {
		clone.groups = append(clone.groups, g.clone(clone))
	}
	return clone
}

func (g *Group) clone(s *Stream) *Group {
	clone := *g
	clone.stream, clone.pending, clone.byAge = s, g.pending.clone(&s.memory), g.byAge.clone(&s.memory)
	clone.consumers, clone.owners = make([]*Consumer, len(g.consumers)), make([]*Consumer, len(g.owners))
	clone.freeNumbers = slices.Clone(g.freeNumbers)
	s.bytes += groupBytes + len(g.name)
	for i, c := range g.consumers {
		copied := *c
		copied.owned = c.owned.clone(&s.memory)
		clone.consumers[i], clone.owners[c.number-1] = &copied, &copied
		s.bytes += consumerBytes + len(c.name)
	}
	return &clone
}
