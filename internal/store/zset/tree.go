package zset

import (
	"sort"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// tree is a counted B+tree of member blocks, which it orders but does not own.
//
// All leaves are at the same depth, and only the root may be empty. A full node
// passes entries to a neighbour before it splits, which keeps leaves about 85%
// full under random inserts and 95% under ascending or descending ones. A node
// under half full merges with a neighbour that has room. Only a node's parent
// refers to it, so it can move.
type tree struct {
	heap      *arena.Heap
	root      arena.Ref
	sizeBytes int
}

const (
	// slack is the room that a node must have to be given its neighbour's
	// entries, and must keep after a merge, so that neither is soon undone.
	slack = 4
	// maxHeight is never reached: each level takes 36 times the inserts of the last.
	maxHeight = 10
	// walkBatch is how many blocks a walk fetches together.
	walkBatch = 24
)

// path is the way down to an entry. A branch's step is at its height less one.
type path struct {
	steps [maxHeight]struct {
		*branch
		at int
	}
	height int
	leaf   *node
	at     int
}

func (t *tree) init(heap *arena.Heap) {
	t.heap = heap
	t.root = t.newNode(0)
}

func (t *tree) newNode(height int32) arena.Ref {
	size := leafBytes
	if height > 0 {
		size = branchBytes
	}
	t.sizeBytes += size
	ref := t.heap.Alloc(size)
	nodeAt(ref).len, nodeAt(ref).height = 0, height
	return ref
}

func (t *tree) freeNode(ref arena.Ref) {
	t.sizeBytes -= nodeAt(ref).sizeBytes()
	t.heap.Free(ref)
}

// seek finds a target that is in the tree.
func (t *tree) seek(p *path, to *target) {
	n := nodeAt(t.root)
	for p.height = int(n.height); n.height > 0; {
		step := &p.steps[n.height-1]
		step.branch = n.branch()
		step.at = step.childFor(to)
		n = step.enter(step.at)
	}
	p.leaf, p.at = n, n.indexOf(to)
}

// seekRank finds a rank that is in the tree.
func (t *tree) seekRank(p *path, rank int) {
	n := nodeAt(t.root)
	for p.height = int(n.height); n.height > 0; {
		step := &p.steps[n.height-1]
		step.branch = n.branch()
		step.at, rank = step.childAt(rank)
		n = step.child(step.at)
	}
	p.leaf, p.at = n, rank
}

func (t *tree) at(rank int) block {
	var p path
	t.seekRank(&p, rank)
	return p.leaf.block(p.at)
}

func (t *tree) rank(m block) int {
	to, rank, n := targetOf(m), 0, nodeAt(t.root)
	for n.height > 0 {
		i := n.branch().childFor(&to)
		child := n.branch().enter(i)
		rank += n.before(i)
		n = child
	}
	return rank + n.indexOf(&to)
}

// count counts the members before a place, given a count of each node's entries before it.
func (t *tree) count(entriesBefore func(*node) int) int {
	rank, n := 0, nodeAt(t.root)
	for n.height > 0 {
		i := max(entriesBefore(n)-1, 0)
		child := n.branch().enter(i)
		rank += n.before(i)
		n = child
	}
	return rank + entriesBefore(n)
}

func (t *tree) countBelowKey(key uint64) int {
	return t.count(func(n *node) int { return n.below(key) })
}

// countUntil counts the members before the first whose name is accepted.
func (t *tree) countUntil(reached func(name []byte) bool) int {
	return t.count(func(n *node) int {
		return sort.Search(int(n.len), func(i int) bool { return reached(n.block(i).name()) })
	})
}

// walk yields the blocks in a span, without reading any.
func (t *tree) walk(s Span, d Direction, yield func(block) bool) {
	var p path
	var refs [walkBatch]arena.Ref
	for s.Count > 0 {
		var inLeaf Span
		stride := 1
		if d == Descending {
			t.seekRank(&p, s.First+s.Count-1)
			inLeaf, s = s.Cut(p.at+1, d)
			stride = -1
		} else {
			t.seekRank(&p, s.First)
			inLeaf, s = s.Cut(int(p.leaf.len)-p.at, d)
		}
		for left := inLeaf.Count; left > 0; left -= walkBatch {
			batch := refs[:min(left, walkBatch)]
			for i := range batch {
				batch[i] = arena.Ref(p.leaf.block(p.at))
				p.at += stride
			}
			arena.PrefetchAll(batch)
			for _, ref := range batch {
				if !yield(block(ref)) {
					return
				}
			}
		}
	}
}

// insert makes room in each full node on the way down, so it never goes back up.
func (t *tree) insert(m block) {
	to, n := targetOf(m), nodeAt(t.root)
	if n.len == fanout {
		n = t.grow()
	}
	for n.height > 0 {
		b := n.branch()
		through := b.through(&to)
		i := max(through-1, 0)
		if b.width(i) == fanout {
			t.relieve(b, i)
			continue
		}
		if through == 0 {
			b.set(0, to.key, m)
		}
		b.counts[i]++
		n = b.enter(i)
	}
	n.insert(&to)
}

// grow puts a new root above the old.
func (t *tree) grow() *node {
	old := t.root
	t.root = t.newNode(nodeAt(old).height + 1)
	b := nodeAt(t.root).branch()
	b.len, b.children[0], b.counts[0] = 1, old, nodeAt(old).total()
	b.refresh(0)
	return &b.node
}

// relieve takes entries from a full child. The branch itself is not full.
func (t *tree) relieve(b *branch, i int) {
	switch {
	case i > 0 && b.width(i-1) <= fanout-slack:
		b.level(i - 1)
	case i+1 < int(b.len) && b.width(i+1) <= fanout-slack:
		b.level(i)
	default:
		b.open(i+1, 1)
		b.children[i+1], b.counts[i+1] = t.newNode(b.height-1), 0
		b.level(i)
	}
}

// rescore changes a member's score, and its place.
func (t *tree) rescore(m block, score float64) {
	var p path
	to := targetOf(m)
	t.seek(&p, &to)
	m.setScore(score)
	to.key = keyOf(score)
	// A small change usually stays inside the leaf, and concerns no branch.
	if leaf := p.leaf; p.at > 0 && leaf.keys[0] < to.key && to.key < leaf.keys[leaf.len-1] {
		leaf.close(p.at, 1)
		leaf.insert(&to)
		return
	}
	t.cut(&p, 1)
	t.insert(m)
}

func (t *tree) remove(m block) {
	var p path
	to := targetOf(m)
	t.seek(&p, &to)
	t.cut(&p, 1)
}

// removeSpan removes a leaf's worth at a time, without reading any block.
func (t *tree) removeSpan(s Span) {
	var p path
	for s.Count > 0 {
		t.seekRank(&p, s.First)
		count := min(s.Count, int(p.leaf.len)-p.at)
		t.cut(&p, count)
		s.Count -= count
	}
}

// cut removes count entries at the end of a path, and mends the branches above.
func (t *tree) cut(p *path, count int) {
	p.leaf.close(p.at, count)
	for _, step := range p.steps[:p.height] {
		if step.counts[step.at] -= count; step.counts[step.at] == 0 {
			t.dropChild(step.branch, step.at)
		} else {
			step.refresh(step.at)
			t.merge(step.branch, step.at)
		}
	}
	// Since a root never keeps a single child, one cut cannot empty it.
	for root := nodeAt(t.root); root.height > 0 && root.len == 1; root = nodeAt(t.root) {
		child := root.branch().children[0]
		t.freeNode(t.root)
		t.root = child
	}
}

func (t *tree) dropChild(b *branch, i int) {
	t.freeNode(b.children[i])
	b.close(i, 1)
}

// merge joins a child to its neighbours for as long as it is small and they fit.
func (t *tree) merge(b *branch, i int) {
	fits := func(left int) bool {
		return left >= 0 && left+1 < int(b.len) && b.width(left)+b.width(left+1) <= fanout-slack
	}
	for b.width(i) < fanout/2 {
		if fits(i - 1) {
			i--
		} else if !fits(i) {
			return
		}
		b.share(i, b.width(i)+b.width(i+1))
		t.dropChild(b, i+1)
	}
}

// replace points the tree at a copy of a block that has been freed.
func (t *tree) replace(old, m block) {
	var p path
	to := targetOf(m)
	to.block = old
	t.seek(&p, &to)
	p.leaf.set(p.at, to.key, m)
	for _, step := range p.steps[:p.height] {
		step.refresh(step.at)
	}
}

// compact offers Heap.Move the branches above a rank and all the leaves of the
// lowest, and returns the rank after those leaves.
func (t *tree) compact(rank int) (next int) {
	t.root = t.heap.Move(t.root)
	n, within := nodeAt(t.root), rank
	for n.height > 1 {
		var i int
		b := n.branch()
		i, within = b.childAt(within)
		b.children[i] = t.heap.Move(b.children[i])
		n = b.child(i)
	}
	if n.height == 1 {
		leaves := n.branch().children[:n.len]
		for i, leaf := range leaves {
			leaves[i] = t.heap.Move(leaf)
		}
	}
	return rank - within + n.total()
}

// free frees the leaves of one branch, and reports whether those were the last.
func (t *tree) free() (done bool) { return t.freeLast(t.root) }

func (t *tree) freeLast(ref arena.Ref) (done bool) {
	for n := nodeAt(ref); n.height > 0 && n.len > 0; {
		if !t.freeLast(n.branch().children[n.len-1]) {
			return false
		}
		if n.len--; n.height > 1 && n.len > 0 {
			return false
		}
	}
	t.freeNode(ref)
	return true
}
