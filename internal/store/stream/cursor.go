package stream

import "github.com/quoitdb/quoit/internal/store/pack"

// Cursor is a place between two entries, and the entry that it last stepped over.
// It is valid until the stream gains or loses an entry, as is all that it returns.
type Cursor struct {
	stream *Stream      // nil if it is to stay in one block
	block  *item[block] // nil if there is nothing to read
	data   []byte
	at     int
	entry  placed
}

func (c *Cursor) enter(it *item[block]) {
	c.block, c.data, c.at = it, it.value.bytes(), int(it.value.start)
}

// Seek moves to just before id.
func (c *Cursor) Seek(s *Stream, id ID) {
	c.stream, c.block = s, nil
	it := s.blocks.floor(id)
	if it == nil {
		it = s.blocks.ceiling(id)
	}
	if it != nil {
		c.enter(it)
		c.at = it.value.seek(it.key, id)
	}
}

// SeekAfter moves to just after id.
func (c *Cursor) SeekAfter(s *Stream, id ID) {
	next, ok := id.Next()
	if ok {
		c.Seek(s, next)
		return
	}
	c.Seek(s, id)
	c.at = len(c.data)
}

// Find steps over the entry with an ID, and reports whether there is one.
func (c *Cursor) Find(s *Stream, id ID) bool {
	c.Seek(s, id)
	return c.Next() && c.entry.id == id
}

// Next steps over the following entry, and reports whether there is one.
func (c *Cursor) Next() bool {
	for c.block != nil {
		if c.at == len(c.data) {
			if c.stream == nil {
				break
			}
			it := c.stream.blocks.after(c.block.key)
			if it == nil {
				break
			}
			c.enter(it)
		}
		c.entry.decode(c.data, c.block.key, c.at)
		if c.at = c.entry.next; c.data[c.entry.at]&deletedFlag == 0 {
			return true
		}
	}
	return false
}

// Prev steps back over the preceding entry, and reports whether there is one.
func (c *Cursor) Prev() bool {
	for c.block != nil {
		if c.at == int(c.block.value.start) {
			before, _ := c.block.key.Prev() // no entry has the least ID
			it := c.stream.blocks.floor(before)
			if it == nil {
				break
			}
			c.enter(it)
			c.at = len(c.data)
		}
		if c.at = entryBefore(c.data, c.at); c.data[c.at]&deletedFlag == 0 {
			c.entry.decode(c.data, c.block.key, c.at)
			return true
		}
	}
	return false
}

// ID returns the entry's ID.
func (c *Cursor) ID() ID { return c.entry.id }

// Fields starts f on the entry's fields, and returns their number.
func (c *Cursor) Fields(f *Fields) int {
	f.data, f.shaped = c.data, c.data[c.entry.at]&shapedFlag != 0
	var count uint64
	if f.shaped {
		count, f.nameAt = varintAt(c.data, 0)
		f.at = c.entry.body
	} else {
		count, f.at = varintAt(c.data, c.entry.body)
	}
	return int(count)
}

// Fields reads one entry.
type Fields struct {
	data       []byte
	at, nameAt int
	shaped     bool
}

// Next returns a field. It may be called once for each.
func (f *Fields) Next() (name, value []byte) {
	if f.shaped {
		name, f.nameAt = pack.Next(f.data, f.nameAt)
	} else {
		name, f.at = pack.Next(f.data, f.at)
	}
	value, f.at = pack.Next(f.data, f.at)
	return name, value
}
