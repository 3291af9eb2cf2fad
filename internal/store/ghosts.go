package store

import "github.com/quoitdb/quoit/internal/store/arena"

// ghosts remembers a shelf's recent victims, so that one that comes back is known
// to be in use. A ghost stays until another takes its place:
//
//	| fingerprint, 14 bits | uses, 2 bits |
type ghosts struct {
	block arena.Ref
	slots uint32
	added uint32 // since the block was last sized
}

const (
	ghostBytes = 2
	minGhosts  = 4
)

// address rises with the key's position, so that one survey's victims lie side by side.
func (g *ghosts) address(hash uint64) arena.Ref {
	slot := hash >> 32 * uint64(g.slots) >> 32
	return g.block + arena.Ref(slot*ghostBytes)
}

// expect starts to fetch a key's place. It takes no lock, since a wrong guess does no
// harm, and so does nothing in a checked build.
func (g *ghosts) expect(hash uint64) {
	if !arena.Checked {
		arena.Prefetch(g.address(hash))
	}
}

// ghostOf returns a key's place, and its fingerprint, which is never 0.
func (g *ghosts) ghostOf(hash uint64) (place *uint16, fingerprint uint16) {
	return arena.As[uint16](g.address(hash)), max(uint16(hash>>8)&^maxUses, maxUses+1)
}

func (g *ghosts) add(t *table, hash uint64, s standing) {
	// Growing only as fast as keys are evicted, the block itself evicts few.
	if g.added++; g.added > g.slots/2 {
		want := max(uint32(min(t.shelf.keys, 4*int(g.slots))), minGhosts)
		if g.added = 0; want > g.slots+g.slots/2 || want < g.slots/2 {
			g.free(t.heap)
			size := arena.Fit(int(want) * ghostBytes)
			g.block, g.slots = t.heap.Alloc(size), uint32(size/ghostBytes)
			clear(g.block.Bytes(size))
		}
	}
	place, fingerprint := g.ghostOf(hash)
	*place = fingerprint | uint16(s.uses())
}

// take returns the standing of a key that is being created.
func (g *ghosts) take(hash uint64) standing {
	if g.block == 0 {
		return 0
	}
	place, fingerprint := g.ghostOf(hash)
	ghost := *place
	if ghost&^maxUses != fingerprint {
		return 0
	}
	*place = 0
	return standing(ghost & maxUses).reused()
}

func (g *ghosts) compact(heap *arena.Heap) {
	if g.block != 0 {
		g.block = heap.Move(g.block)
	}
}

func (g *ghosts) free(heap *arena.Heap) {
	if g.block != 0 {
		heap.Free(g.block)
	}
	*g = ghosts{}
}
