package zset

import (
	"math"
	"slices"

	"github.com/quoitdb/quoit/internal/store/index"
)

// Filler gives a missing key all its members, in any order, much faster than adding
// them would. It can be used again after Finish.
type Filler struct {
	z        ZSet
	expected int
	repeated bool

	packed packed
	count  int
	// topScore is the greatest of the packed members.
	topScore float64
	// lastAt is where the last of them is.
	lastAt int
	seen   index.Sieve

	box    *box
	blocks index.Filler
	pile   pile
}

// Start begins on a key. expected is how many members will come, or 0 if that is unknown.
func (f *Filler) Start(z ZSet, expected int) {
	f.z, f.expected, f.repeated, f.box = z, expected, false, nil
	f.packed, f.count, f.topScore, f.lastAt = append(f.packed[:0], 0, 0), 0, math.Inf(-1), countBytes
	clear(f.seen[:])
}

// Add copies a member. Its score must not be NaN.
func (f *Filler) Add(member []byte, score float64) {
	if f.box == nil {
		if f.z.packs(max(f.count+1, f.expected), member) {
			f.pack(member, score)
			return
		}
		f.unpack()
	}
	m := f.box.newBlock(member, score)
	f.pile.add(keyOf(score), m)
	f.blocks.Add(index.Arrival{Hash: index.Hash(member), Ref: m.ref()})
}

func (f *Filler) pack(member []byte, score float64) {
	if !f.seen.Add(member) {
		at, _ := f.packed.find(member)
		f.repeated = f.repeated || at != 0
	}
	end, size := len(f.packed), packedSize(member, score)
	inOrder := score > f.topScore || f.packed.place(f.lastAt, member, score) == end
	f.packed = slices.Grow(f.packed, size)[:end+size]
	at := end
	if inOrder {
		f.topScore, f.lastAt = score, end
	} else {
		at = f.packed[:end].place(countBytes, member, score)
		copy(f.packed[at+size:], f.packed[at:end])
		f.lastAt += size
	}
	f.packed.put(at, member, score)
	f.count++
}

func (f *Filler) unpack() {
	f.box = newBox(f.z.e.Heap())
	f.blocks.Start(&f.box.members, f.expected)
	f.pile.start(&f.box.order, f.z.e.Tx())
	for at := countBytes; at < len(f.packed); {
		member, score, next := f.packed.next(at)
		f.Add(member, score)
		at = next
	}
}

// Finish stores the set, and reports whether the members were distinct. If not, the
// set is only good for deleting.
func (f *Filler) Finish() (distinct bool) {
	if f.box != nil {
		// Repeated blocks have been freed, and so cannot be compared.
		if distinct = f.blocks.Finish(); distinct {
			f.pile.order()
		}
		f.pile.raise()
		f.z.e.SetBox(f.box)
		return distinct
	}
	if f.count > 0 {
		f.packed.setLen(f.count)
		copy(f.z.e.SetBytes(len(f.packed)), f.packed)
	}
	return !f.repeated
}
