package stream

import "github.com/quoitdb/quoit/internal/store/arena"

// item is what a tree holds. V has no Go pointers.
type item[V any] struct {
	key   ID
	value V
}

// tree is a B+tree from IDs to values, with its nodes in the arena. An inner node's items
// are nodes, each under a key that is not after any of its own. Only the root may
// be empty. A pointer to an item is valid until the tree gains or loses one.
type tree[V any] struct {
	root   node
	len    int
	height int
	// captured is nil unless the tree is being saved.
	captured *run[V]
}

func (n *node) child(i int) *node { return &arena.As[item[node]](n.at(i)).value }

func itemAt[V any](at arena.Ref) *item[V] {
	if at == 0 {
		return nil
	}
	return arena.As[item[V]](at)
}

// floor returns the last item that is not after key, or nil.
func (t *tree[V]) floor(key ID) *item[V] { return itemAt[V](findFloor(&t.root, t.height, key)) }

// ceiling returns the first item that is not before key, or nil.
func (t *tree[V]) ceiling(key ID) *item[V] { return itemAt[V](findCeiling(&t.root, t.height, key)) }

// after returns the first item that is after key, or nil.
func (t *tree[V]) after(key ID) *item[V] {
	if next, ok := key.Next(); ok {
		return t.ceiling(next)
	}
	return nil
}

func (t *tree[V]) get(key ID) *item[V] {
	if it := t.floor(key); it != nil && it.key == key {
		return it
	}
	return nil
}

func findFloor(n *node, height int, key ID) arena.Ref {
	for i := n.floor(key); i >= 0; i-- {
		if height == 0 {
			return n.at(i)
		}
		if at := findFloor(n.child(i), height-1, key); at != 0 {
			return at
		}
	}
	return 0
}

func findCeiling(n *node, height int, key ID) arena.Ref {
	for i := max(n.floor(key), 0); i < n.size(); i++ {
		if height > 0 {
			if at := findCeiling(n.child(i), height-1, key); at != 0 {
				return at
			}
		} else if !n.key(i).Less(key) {
			return n.at(i)
		}
	}
	return 0
}

// put returns the item for a key, which is zeroed if it had to be added.
func (t *tree[V]) put(m *memory, key ID) (it *item[V], added bool) {
	t.preserve(key)
	if t.root.block == 0 {
		t.root.itemBytes = uint16(arena.SizeOf[item[V]]())
	}
	at, added, upper := putUnder(m, &t.root, t.height, key)
	if upper.block != 0 {
		lower := t.root
		t.root = node{itemBytes: uint16(arena.SizeOf[item[node]]())}
		t.height++
		for i, child := range [...]node{lower, upper} {
			t.root.insert(m, i, child.key(0))
			*t.root.child(i) = child
		}
	}
	if added {
		t.len++
	}
	return arena.As[item[V]](at), added
}

// putUnder also returns the node that was split off n, if any.
func putUnder(m *memory, n *node, height int, key ID) (at arena.Ref, added bool, upper node) {
	i := n.floor(key)
	if height == 0 {
		if i >= 0 && n.key(i) == key {
			return n.at(i), false, node{}
		}
		at, upper = n.insertOrSplit(m, i+1, key)
		return at, true, upper
	}
	if i < 0 {
		i = 0
		*arena.As[ID](n.at(0)) = key
	}
	at, added, child := putUnder(m, n.child(i), height-1, key)
	if child.block != 0 {
		var slot arena.Ref
		slot, upper = n.insertOrSplit(m, i+1, child.key(0))
		arena.As[item[node]](slot).value = child
	}
	return at, added, upper
}

func (n *node) insertOrSplit(m *memory, i int, key ID) (at arena.Ref, upper node) {
	if n.len < nodeItems {
		return n.insert(m, i, key), node{}
	}
	if upper = n.split(m, i); i < n.size() {
		return n.insert(m, i, key), upper
	}
	at = upper.insert(m, i-n.size(), key)
	return at, upper
}

// remove drops a key that the tree has.
func (t *tree[V]) remove(m *memory, key ID) {
	t.preserve(key)
	removeUnder(m, &t.root, t.height, key)
	t.len--
	for ; t.height > 0 && t.root.len == 1; t.height-- {
		block := t.root.block
		t.root = *t.root.child(0)
		m.free(block)
	}
}

func removeUnder(m *memory, n *node, height int, key ID) {
	i := n.floor(key)
	if height > 0 {
		child := n.child(i)
		if removeUnder(m, child, height-1, key); child.len > 0 {
			return
		}
		m.free(child.block)
	}
	n.remove(m, i)
}

// freeLeaf frees a part, and reports whether it was the last. Once it has been
// called, nothing else may be.
func (t *tree[V]) freeLeaf(m *memory) (done bool) { return freeLast(m, &t.root, t.height) }

func freeLast(m *memory, n *node, height int) (done bool) {
	if height > 0 && n.len > 0 {
		if freeLast(m, n.child(n.size()-1), height-1) {
			n.len--
		}
		return false
	}
	m.free(n.block)
	*n = node{}
	return true
}

// compact offers the nodes that lead to the first item from key on to the heap.
// It returns the key at which the next leaf starts, if there is one.
func (t *tree[V]) compact(m *memory, key ID) (next ID, more bool) {
	if it := t.ceiling(key); it != nil {
		key = it.key
	}
	for n, height := &t.root, t.height; n.block != 0; height-- {
		if n.block = m.heap.Move(n.block); height == 0 {
			break
		}
		i := max(n.floor(key), 0)
		if i+1 < n.size() {
			next, more = n.key(i+1), true
		}
		n = n.child(i)
	}
	return next, more
}

func (t *tree[V]) clone(m *memory) tree[V] {
	return tree[V]{root: cloneNode(m, &t.root, t.height), len: t.len, height: t.height}
}

func cloneNode(m *memory, n *node, height int) node {
	if n.len == 0 {
		return node{}
	}
	clone := n.copyOf(m, 0, n.size())
	for i := 0; height > 0 && i < n.size(); i++ {
		*clone.child(i) = cloneNode(m, n.child(i), height-1)
	}
	return clone
}
