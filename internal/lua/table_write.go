package lua

import (
	"math"
	"math/bits"
)

// maxTableBits bounds each part of a table to 2^26 entries.
const maxTableBits = 26

// RawSet does t[key] = value without asking a metamethod. It fails if t is
// read-only or key is nil or NaN.
func (l *State) RawSet(t *Table, key, value Value) {
	l.checkWritable(t)
	*l.place(t, key) = value
}

// RawSetInt is RawSet for the key i.
func (l *State) RawSetInt(t *Table, i int, value Value) {
	if uint(i-1) < uint(len(t.array)) && !t.readOnly {
		t.array[i-1] = value
		return
	}
	l.RawSet(t, Int(i), value)
}

// RawSetField is RawSet for a fixed name, which it interns for good.
func (l *State) RawSetField(t *Table, name string, value Value) {
	l.RawSet(t, l.Intern(name), value)
}

func (l *State) checkWritable(t *Table) {
	if t.readOnly {
		l.runtimeError("Attempt to modify a readonly table")
	}
}

// place returns the place of key's value, making one if need be.
func (l *State) place(t *Table, key Value) *Value {
	if slot := t.slot(key); slot != nil {
		return slot
	}
	return l.newPlace(t, key)
}

// newPlace is place for a key that t does not have.
func (l *State) newPlace(t *Table, key Value) *Value {
	switch {
	case key.IsNil():
		l.runtimeError("table index is nil")
	case key.isNumber() && math.IsNaN(key.n):
		l.runtimeError("table index is NaN")
	}
	hash := hashOf(key)
	if slot := t.addNode(key, hash); slot != nil {
		return slot
	}
	items, fields := t.bestSizes(key)
	l.resize(t, items, fields)
	return t.add(key, hash)
}

// add places a new key for which there is known to be room.
func (t *Table) add(key Value, hash uint32) *Value {
	if key.isNumber() {
		if slot := t.arraySlot(key.n); slot != nil {
			return slot
		}
	}
	return t.addNode(key, hash)
}

// addNode gives a new key a node, or returns nil if none is left. A key always
// has first claim on its home, so a stranger found there moves out.
func (t *Table) addNode(key Value, hash uint32) *Value {
	if len(t.nodes) == 0 {
		return nil
	}
	home := t.home(key, hash)
	n := &t.nodes[home]
	if !n.value.IsNil() {
		spare := t.takeUnused()
		if spare < 0 {
			return nil
		}
		if before := t.home(n.key, n.hash); before != home {
			for int(t.nodes[before].next) != home+1 {
				before = int(t.nodes[before].next) - 1
			}
			t.nodes[before].next = spare + 1
			t.nodes[spare] = *n
			n.value, n.next = Value{}, 0
		} else {
			t.nodes[spare].next, n.next = n.next, spare+1
			n = &t.nodes[spare]
		}
	}
	n.key, n.hash = key, hash
	return &n.value
}

func (t *Table) takeUnused() int32 {
	for t.free > 0 {
		t.free--
		if t.nodes[t.free].key.IsNil() {
			return t.free
		}
	}
	return -1
}

// bestSizes divides the entries and one new key between the parts. The array
// gets the largest power of two that would be more than half full.
func (t *Table) bestSizes(newKey Value) (items, fields int) {
	var indexes indexCounts
	indexes.addArray(t.array)
	entries := indexes.total + 1
	indexes.addKey(newKey)
	for i := range t.nodes {
		if n := &t.nodes[i]; !n.value.IsNil() {
			entries++
			indexes.addKey(n.key)
		}
	}
	fields = entries
	for power, fitting := 0, 0; power <= maxTableBits && 1<<power/2 < indexes.total; power++ {
		fitting += int(indexes.byPower[power])
		if fitting > 1<<power/2 {
			items, fields = 1<<power, entries-fitting
		}
	}
	return items, fields
}

// indexCounts counts keys by the least power of two whose array would hold them.
type indexCounts struct {
	byPower [maxTableBits + 1]int32
	total   int
}

func (c *indexCounts) addArray(array []Value) {
	for power := 0; 1<<power/2 < len(array); power++ {
		present := 0
		for _, v := range array[1<<power/2 : min(1<<power, len(array))] {
			if !v.IsNil() {
				present++
			}
		}
		c.byPower[power] = int32(present)
		c.total += present
	}
}

func (c *indexCounts) addKey(key Value) {
	if key.isNumber() && key.n >= 1 && key.n <= 1<<maxTableBits && key.n == math.Trunc(key.n) {
		c.byPower[bits.Len(uint(key.n)-1)]++
		c.total++
	}
}

func nodeCount(fields int) int {
	if fields <= 0 {
		return 0
	}
	return 1 << bits.Len(uint(fields-1))
}

func (l *State) chargeParts(items, nodes, extraBytes int) {
	if items > 1<<maxTableBits || nodes > 1<<maxTableBits {
		l.runtimeError("table overflow")
	}
	l.budget -= items + nodes
	l.Charge(items*valueBytes + nodes*nodeBytes + extraBytes)
}

// leastArrayRoom spares a growing array its first few moves.
const leastArrayRoom = 4

func (l *State) resize(t *Table, items, fields int) {
	oldArray, oldNodes := t.array, t.nodes
	fields = nodeCount(fields)
	l.budget -= len(oldArray) + len(oldNodes)
	if items >= len(oldArray) && items <= cap(oldArray) {
		l.chargeParts(0, fields, 0)
		t.array = oldArray[:items]
	} else {
		room := max(items, leastArrayRoom)
		l.chargeParts(room, fields, 0)
		t.array = make([]Value, items, room)
		copy(t.array, oldArray)
	}
	t.nodes, t.free = nil, int32(fields)
	if fields > 0 {
		t.nodes = make([]node, fields)
	}
	for i := items; i < len(oldArray); i++ {
		if key := Int(i + 1); !oldArray[i].IsNil() {
			*t.addNode(key, hashOf(key)) = oldArray[i]
		}
	}
	for i := len(oldNodes) - 1; i >= 0; i-- {
		if n := &oldNodes[i]; !n.value.IsNil() {
			*t.add(n.key, n.hash) = n.value
		}
	}
	// The old parts may share the table's allocation, and so outlive their use.
	clear(oldNodes)
	if cap(oldArray) < leastArrayRoom && cap(t.array) != cap(oldArray) {
		clear(oldArray)
	}
}
