package earth

import "math/bits"

// Block is a rectangle of the finest cells, given by the bits of its south-western
// and north-eastern ones. Its scores all lie between those two, among others.
// Masking leaves a column or a row in a form that still compares correctly.
type Block struct{ first, last uint64 }

func (c cell) block() Block {
	finer := 2 * (finest - c.level)
	return Block{c.bits() << finer, (c.bits()+1)<<finer - 1}
}

// Scores returns a range that holds the block's scores, from first up to but without end.
func (b Block) Scores() (first, end float64) {
	// Past the map's edges scores exceed 2^53, where only even ones are exact.
	if b.last >= 1<<53 {
		return float64(b.first &^ 1), float64(b.last | 1 + 1)
	}
	return float64(b.first), float64(b.last + 1)
}

func (b Block) holds(bits uint64) bool {
	column, row := bits&columnBits, bits&rowBits
	return b.first&columnBits <= column && column <= b.last&columnBits && b.first&rowBits <= row && row <= b.last&rowBits
}

func (b Block) intersect(other Block) (both Block, ok bool) {
	for _, mask := range [...]uint64{columnBits, rowBits} {
		both.first |= max(b.first&mask, other.first&mask)
		both.last |= min(b.last&mask, other.last&mask)
	}
	return both, both.holds(both.first)
}

// Split cuts a block in two where its range has the widest gap. Every score of
// lower comes before those of upper. It fails on a block too small to cut.
func (b Block) Split() (lower, upper Block, ok bool) {
	differ := bits.Len64(b.first ^ b.last)
	if differ < 2 {
		return b, b, false
	}
	top := uint64(1) << (differ - 1)
	// The lower bits of the same coordinate as top.
	finer := uint64(rowBits) << ((differ - 1) % 2) & (top - 1)
	return Block{b.first, b.last&^top | finer}, Block{b.first&^finer | top, b.last}, true
}

// HasGaps reports whether more than a third of the block's range lies outside it.
func (b Block) HasGaps() bool {
	columns := uint64(gather(b.last>>1)-gather(b.first>>1)) + 1
	rows := uint64(gather(b.last)-gather(b.first)) + 1
	return 3*columns*rows < 2*(b.last-b.first+1)
}
