package stream

import "github.com/quoitdb/quoit/internal/store"

// References is how a removal treats the groups' interest in an entry.
type References uint8

// The choices are named for their options.
const (
	// KeepRef removes the entry and leaves it pending.
	KeepRef References = iota
	// DelRef removes it from every group too.
	DelRef
	// Acked removes it only if every group has read and acknowledged it.
	Acked
)

// Release prepares for an entry's removal, and reports whether that may go ahead
// and whether a group changed.
func (s *Stream) Release(id ID, refs References) (allowed, changed bool) {
	if refs == KeepRef {
		return true, false
	}
	for _, g := range s.groups {
		if refs == DelRef {
			changed = g.Ack(id) || changed
		} else if g.lastID.Less(id) || g.pending.get(id) != nil {
			return false, false
		}
	}
	return true, changed
}

// Trim says which of the oldest entries to remove.
type Trim struct {
	// ByID removes those before MinID, and otherwise all but MaxLen go.
	ByID   bool
	MinID  ID
	MaxLen int64
	// Rough, with KeepRef, removes only whole blocks.
	Rough bool
	// Limit, unless 0, stops before a block that could take the total past it.
	Limit      int64
	References References
}

// covers reports whether the trim asks for n entries, the last of which is id.
func (t *Trim) covers(s *Stream, id ID, n int) bool {
	if t.ByID {
		return id.Less(t.MinID)
	}
	return int64(s.len-n) >= t.MaxLen
}

// manyEntries is more than the trims that keep a stream to its length remove.
const manyEntries = 1000

// Trim returns how many entries it removed, and the greatest ID among them or
// among the deleted entries that went with them.
func (s *Stream) Trim(tx *store.Tx, t *Trim) (removed int, reached ID) {
	before := s.len
	for it := s.blocks.ceiling(ID{}); it != nil && t.covers(s, it.key, 1); {
		b, key := &it.value, it.key
		if t.Limit > 0 && int64(before-s.len+int(b.live)) > t.Limit {
			break
		}
		whole := t.covers(s, b.last, int(b.live))
		switch {
		case whole && t.References == KeepRef && before-s.len > manyEntries:
			reached = b.last
			s.dropAmongMany(it)
		case whole && t.References == KeepRef:
			reached = b.last
			s.dropBlock(it)
		case !t.Rough || t.References != KeepRef:
			s.trimWithin(tx, it, t, &reached)
		}
		if tx.Step(); !whole {
			break
		}
		it = s.blocks.after(key)
	}
	return before - s.len, reached
}

func (s *Stream) trimWithin(tx *store.Tx, it *item[block], t *Trim, reached *ID) {
	s.blocks.preserve(it.key)
	b, data := &it.value, it.value.bytes()
	for p := (placed{next: int(b.start)}); p.next < len(data); tx.Step() {
		if p.decode(data, it.key, p.next); !t.covers(s, p.id, 1) {
			break
		}
		if data[p.at]&deletedFlag != 0 {
			continue
		}
		if allowed, _ := s.Release(p.id, t.References); allowed {
			b.bury(it.key, p.at)
			s.len--
			*reached = p.id
		}
	}
	if b.live == 0 {
		s.dropBlock(it)
	}
}
