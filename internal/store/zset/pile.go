package zset

import (
	"encoding/binary"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
)

// pile builds a tree from the bottom. Entries fill leaves as they come, are sorted
// where they lie, and only then get branches, so that nothing else takes memory.
type pile struct {
	tree *tree
	// tx is nil in the copies that sort on other cores.
	tx     *store.Tx
	leaves []*node
	len    int
}

const (
	// pileWidth is how many entries each node is given.
	pileWidth = fanout - slack
	// fewEntries are sorted by insertion.
	fewEntries = 24
	// maxSpelledBytes is how far into names the radix sort goes.
	maxSpelledBytes = 128
	digitBits       = 8
	// manyEntries are sorted on every core.
	manyEntries = 64 << 10
)

// start begins on an empty tree.
func (p *pile) start(t *tree, tx *store.Tx) {
	*p = pile{tree: t, tx: tx, leaves: append(p.leaves[:0], nodeAt(t.root))}
}

func (p *pile) add(key uint64, m block) {
	if p.len == len(p.leaves)*pileWidth {
		p.leaves = append(p.leaves, nodeAt(p.tree.newNode(0)))
	}
	p.leaves[len(p.leaves)-1].len++
	p.set(p.len, key, m)
	p.len++
}

func (p *pile) key(i int) *uint64 { return &p.leaves[uint(i)/pileWidth].keys[uint(i)%pileWidth] }

func (p *pile) block(i int) block { return p.leaves[uint(i)/pileWidth].block(int(uint(i) % pileWidth)) }

func (p *pile) set(i int, key uint64, m block) {
	p.leaves[uint(i)/pileWidth].set(int(uint(i)%pileWidth), key, m)
}

func (p *pile) swap(i, j int) {
	a, b := p.leaves[uint(i)/pileWidth], p.leaves[uint(j)/pileWidth]
	x, y := uint(i)%pileWidth, uint(j)%pileWidth
	a.keys[x], b.keys[y] = b.keys[y], a.keys[x]
	a.blocks[x], b.blocks[y] = b.blocks[y], a.blocks[x]
}

func (p *pile) step() {
	if p.tx != nil {
		p.tx.Step()
	}
}

// before compares two entries, and reads their blocks only to settle a tie.
func before(key uint64, m block, otherKey uint64, other block) bool {
	return key < otherKey || key == otherKey && string(m.name()) < string(other.name())
}

// order sorts the entries. Redis saves them in descending order, and DUMP in ascending.
func (p *pile) order() {
	rises := func(i int) bool { return before(*p.key(i - 1), p.block(i-1), *p.key(i), p.block(i)) }
	ascending := p.len < 2 || rises(1)
	for i := 2; i < p.len; i++ {
		if p.step(); rises(i) != ascending {
			p.sort(0, p.len, 0)
			return
		}
	}
	for i := 0; i < p.len/2 && !ascending; i++ {
		p.swap(i, p.len-1-i)
	}
}

// sort orders a range by key and then by name. Entries with equal keys are known to
// agree in the first sameBytes of their names.
func (p *pile) sort(from, to, sameBytes int) {
	if to-from <= fewEntries {
		p.sortFew(from, to)
		return
	}
	low, high := uint64(math.MaxUint64), uint64(0)
	for i := from; i < to; i++ {
		low, high = min(low, *p.key(i)), max(high, *p.key(i))
	}
	if low == high {
		p.sortNames(from, to, sameBytes)
		return
	}
	width := min(digitBits, bits.Len(uint(to-from))-1)
	ends := p.distribute(from, to, low, uint(max(bits.Len64(high-low)-width, 0)))
	if to-from >= manyEntries && p.tx != nil {
		p.sortAtOnce(append([]int{from}, ends[:]...), sameBytes)
		return
	}
	for _, end := range ends[:1<<width] {
		if end-from > 1 {
			p.sort(from, end, sameBytes)
		}
		from = end
	}
}

// sortAtOnce sorts the ranges between some bounds, on every core.
func (p *pile) sortAtOnce(bounds []int, sameBytes int) {
	var taken atomic.Int32
	var sorting sync.WaitGroup
	helper := &pile{leaves: p.leaves}
	work := func() {
		for i := int(taken.Add(1)); i < len(bounds); i = int(taken.Add(1)) {
			helper.sort(bounds[i-1], bounds[i], sameBytes)
		}
	}
	for range runtime.GOMAXPROCS(0) - 1 {
		sorting.Go(work)
	}
	p.tx.CheckLong()
	work()
	sorting.Wait()
}

// distribute groups a range by a digit of the keys, and returns where each group ends.
func (p *pile) distribute(from, to int, low uint64, shift uint) (ends [1 << digitBits]int) {
	digit := func(i int) uint8 { return uint8((*p.key(i) - low) >> (shift & 63)) }
	for i := from; i < to; i++ {
		ends[digit(i)]++
	}
	var next [1 << digitBits]int
	for d, count := range &ends {
		next[d], ends[d] = from, from+count
		from += count
	}
	// Each swap settles one entry. Going on, instead of following the entry that it
	// displaces, lets the swaps overlap.
	for unsettled := true; unsettled; {
		unsettled = false
		for d, end := range &ends {
			for i := next[d]; i < end; i++ {
				home := digit(i)
				p.swap(i, next[home])
				next[home]++
				p.step()
			}
			unsettled = unsettled || next[d] < end
		}
	}
	return ends
}

func (p *pile) sortFew(from, to int) {
	for i := from + 1; i < to; i++ {
		key, m, j := *p.key(i), p.block(i), i
		for ; j > from; j-- {
			otherKey, other := *p.key(j - 1), p.block(j-1)
			if before(otherKey, other, key, m) {
				break
			}
			p.set(j, otherKey, other)
		}
		p.set(j, key, m)
	}
}

// sortNames orders entries that have one key, by lending each the next bytes of its
// name as a key. That reads a block once, and not for every comparison.
func (p *pile) sortNames(from, to, sameBytes int) {
	if sameBytes > maxSpelledBytes {
		sort.Sort(byName{p, from, to})
		return
	}
	key := *p.key(from)
	for i := from; i < to; i++ {
		arena.Prefetch(p.block(min(i+walkBatch, to-1)).ref())
		// The last byte puts a name that ends here before one that goes on with zeroes.
		var word [8]byte
		name := p.block(i).name()
		word[7] = byte(copy(word[:7], name[min(sameBytes, len(name)):]))
		*p.key(i) = binary.BigEndian.Uint64(word[:])
		p.step()
	}
	p.sort(from, to, sameBytes+7)
	for i := from; i < to; i++ {
		*p.key(i) = key
	}
}

// byName is a range of a pile, as a sort.Interface.
type byName struct {
	*pile
	from, to int
}

func (s byName) Len() int      { return s.to - s.from }
func (s byName) Swap(i, j int) { s.swap(s.from+i, s.from+j) }

func (s byName) Less(i, j int) bool {
	s.step()
	return string(s.block(s.from+i).name()) < string(s.block(s.from+j).name())
}

// raise puts branches above the leaves, and so ends the pile.
func (p *pile) raise() {
	level := p.leaves
	for len(level) > 1 {
		above := level[:0]
		for children := range slices.Chunk(level, pileWidth) {
			b := nodeAt(p.tree.newNode(children[0].height + 1)).branch()
			b.len = int32(len(children))
			for i, child := range children {
				b.children[i], b.counts[i] = arena.AddressOf(child), child.total()
				b.refresh(i)
			}
			above = append(above, &b.node)
		}
		level = above
	}
	p.tree.root = arena.AddressOf(level[0])
	clear(p.leaves)
}
