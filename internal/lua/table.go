package lua

import "math"

// Table is a Lua table. Its methods are raw: they ask no metamethod. Writes go
// through the State, which counts their memory.
//
// The keys 1 to len(array) live in array, and the rest in a scatter table whose
// chains run through its own nodes. Sizes and positions follow Lua 5.1 exactly,
// because scripts see them in the order of pairs and the length of a table with
// holes.
type Table struct {
	object
	array    []Value
	nodes    []node // none, or a power of two
	meta     *Table
	free     int32 // no node from here on is unused
	readOnly bool
}

// node keeps its key when its value becomes nil, so a traversal can go on.
type node struct {
	key, value Value
	hash       uint32 // of the key
	next       int32  // the index of the next node in the chain plus one, or 0
}

// NewTable returns a table with room for the keys 1 to items and for as many
// other fields.
func (l *State) NewTable(items, fields int) *Table {
	fields = nodeCount(fields)
	l.chargeParts(items, fields, tableBytes)
	t := allocateTable(items, fields)
	t.free = int32(fields)
	l.initObject(&t.object, TypeTable, t)
	return t
}

// allocateTable makes the commonest small tables in one allocation.
func allocateTable(items, fields int) *Table {
	switch {
	case fields == 0 && 0 < items && items <= 2:
		both := new(struct {
			Table
			room [2]Value
		})
		both.array = both.room[:items]
		return &both.Table
	case items == 0 && 0 < fields && fields <= 2:
		both := new(struct {
			Table
			room [2]node
		})
		both.nodes = both.room[:fields]
		return &both.Table
	}
	t := new(Table)
	if items > 0 {
		t.array = make([]Value, items)
	}
	if fields > 0 {
		t.nodes = make([]node, fields)
	}
	return t
}

// Value returns t as a value. A nil table gives nil.
func (t *Table) Value() Value {
	if t == nil {
		return Value{}
	}
	return Value{p: &t.object}
}

// Metatable returns the metatable of t, or nil.
func (t *Table) Metatable() *Table { return t.meta }

// Room returns the sizes of t's array part and hash part, empty places included.
func (t *Table) Room() (items, fields int) { return len(t.array), len(t.nodes) }

// ReadOnly reports whether t refuses writes.
func (t *Table) ReadOnly() bool { return t.readOnly }

// SetReadOnly makes every write to t, raw or not, and any change of its
// metatable, an error; or lifts that.
func (t *Table) SetReadOnly(readOnly bool) { t.readOnly = readOnly }

// Get returns t[key].
func (t *Table) Get(key Value) Value {
	if slot := t.slot(key); slot != nil {
		return *slot
	}
	return Value{}
}

// GetInt returns t[i].
func (t *Table) GetInt(i int) Value {
	if uint(i-1) < uint(len(t.array)) {
		return t.array[i-1]
	}
	return t.Get(Int(i))
}

// GetField returns t[name].
func (t *Table) GetField(name string) Value {
	if len(t.nodes) == 0 {
		return Value{}
	}
	key := object{kind: TypeString, text: name}
	return t.Get(Value{p: &key})
}

// arraySlot returns the place of key in the array part, or nil.
func (t *Table) arraySlot(key float64) *Value {
	if i, ok := t.arrayIndex(key); ok {
		return &t.array[i]
	}
	return nil
}

func (t *Table) arrayIndex(key float64) (uint, bool) {
	i := uint(int(key) - 1)
	return i, i < uint(len(t.array)) && float64(int(key)) == key
}

// slot returns the place of key's value, which may be nil there, or nil.
func (t *Table) slot(key Value) *Value {
	if key.isNumber() {
		if slot := t.arraySlot(key.n); slot != nil {
			return slot
		}
	}
	if i := t.find(key); i >= 0 {
		return &t.nodes[i].value
	}
	return nil
}

// find returns the index of key's node, or -1.
func (t *Table) find(key Value) int {
	if len(t.nodes) == 0 || key.IsNil() {
		return -1
	}
	hash := key.p.hash
	if !key.p.hashed {
		hash = hashOf(key)
	}
	i := t.home(key, hash)
	for i >= 0 {
		n := &t.nodes[i]
		if n.hash == hash && RawEqual(n.key, key) {
			break
		}
		i = int(n.next) - 1
	}
	return i
}

func hashOf(key Value) uint32 {
	switch {
	case key.p.kind == TypeString:
		return key.p.stringHash()
	case !key.isNumber():
		return key.p.hash
	case key.n == 0:
		return 0 // for either sign
	}
	bits := math.Float64bits(key.n)
	return uint32(bits) + uint32(bits>>32)
}

// home is the node at which the chain for key starts.
func (t *Table) home(key Value, hash uint32) int {
	mask := uint32(len(t.nodes) - 1)
	if key.isNumber() {
		return int(hash % (mask | 1)) // the low bits of whole numbers are all zero
	}
	return int(hash & mask)
}

// Len returns #t: some n for which t[n] is not nil, or n is 0, and t[n+1] is nil.
func (t *Table) Len() int {
	present := t.arrayBorder()
	if present < len(t.array) || len(t.nodes) == 0 {
		return present
	}
	absent := present + 1
	for !t.GetInt(absent).IsNil() {
		if absent > math.MaxInt32/2 {
			return t.firstBorder()
		}
		present, absent = absent, absent*2
	}
	for absent-present > 1 {
		if middle := int(uint(present+absent) / 2); t.GetInt(middle).IsNil() {
			absent = middle
		} else {
			present = middle
		}
	}
	return present
}

// arrayBorder is Len as if there were no hash part.
func (t *Table) arrayBorder() int {
	items := t.array
	present, absent := 0, len(items)
	if absent == 0 || items[absent-1].p != nil {
		return absent
	}
	for absent-present > 1 {
		if middle := (present + absent) >> 1; items[middle-1].p == nil {
			absent = middle
		} else {
			present = middle
		}
	}
	return present
}

func (t *Table) firstBorder() int {
	n := 0
	for !t.GetInt(n + 1).IsNil() {
		n++
	}
	return n
}

// Entry returns the first entry at or after position, in the order of pairs,
// and the position after it. A traversal starts at 0 and ends at a nil key.
func (t *Table) Entry(position int) (key, value Value, next int) {
	for ; position < len(t.array); position++ {
		if v := t.array[position]; !v.IsNil() {
			return Int(position + 1), v, position + 1
		}
	}
	for i := position - len(t.array); i < len(t.nodes); i++ {
		if n := &t.nodes[i]; !n.value.IsNil() {
			return n.key, n.value, len(t.array) + i + 1
		}
	}
	return Value{}, Value{}, len(t.array) + len(t.nodes)
}

// All yields the entries in the order of pairs: for k, v := range t.All.
func (t *Table) All(yield func(key, value Value) bool) {
	key, value, next := t.Entry(0)
	for !key.IsNil() && yield(key, value) {
		key, value, next = t.Entry(next)
	}
}

// Next returns the entry after key, as Lua's next does: the first for a nil
// key, and a nil key after the last.
func (l *State) Next(t *Table, key Value) (nextKey, value Value) {
	l.countKey(key)
	position, ok := t.positionAfter(key)
	if !ok {
		l.runtimeError("invalid key to 'next'")
	}
	return l.entry(t, position)
}

// positionAfter returns where a traversal goes on after key, if t has that key.
func (t *Table) positionAfter(key Value) (int, bool) {
	switch {
	case t == nil || key.IsNil():
		return 0, t != nil
	case key.isNumber() && t.arraySlot(key.n) != nil:
		return int(key.n), true
	}
	i := t.find(key)
	return len(t.array) + i + 1, i >= 0
}

// entry is Entry, counting the empty places that it passes as work.
func (l *State) entry(t *Table, position int) (key, value Value) {
	key, value, end := t.Entry(position)
	l.budget -= end - position
	return key, value
}
