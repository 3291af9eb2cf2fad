package index

import (
	"encoding/binary"
	"math/bits"

	"github.com/quoitdb/quoit/internal/store/arena"
)

const (
	bucketBytes = 64
	bucketSlots = 9
	itemBytes   = arena.RefBits / 8
	// stuckOverflow is an overflow count too large to keep. It stays until
	// the segment is rebuilt.
	stuckOverflow = 255
)

// bucket is one cache line:
//
//	| 9 tags | overflow | 9 items of 6 bytes |
//
// A tag is a byte of the key's hash, or 0 in an empty slot. overflow counts the
// entries that found this bucket full and went on to a later one, so a search
// can stop where it is 0 and a removal leaves no tombstone.
type bucket [bucketBytes]byte

const (
	overflowAt = bucketSlots
	itemsAt    = overflowAt + 1
)

// item is a block's address, with marks in the low bits that alignment frees.
type item uint64

const (
	// timedMark says that the entry may have a deadline.
	timedMark item = 1 << iota
	// savedMark says that the running Capture is not owed the entry.
	savedMark
)

func (it item) ref() arena.Ref { return arena.Ref(it &^ 7) }

func tagOf(hash uint64) byte { return max(byte(hash), 1) }

func (b *bucket) item(slot int) item {
	// The load ends where the item does, so that it stays inside the bucket.
	return item(binary.LittleEndian.Uint64(b[itemsAt-2+slot*itemBytes:]) >> 16)
}

func (b *bucket) setItem(slot int, it item) {
	at := (*[itemBytes]byte)(b[itemsAt+slot*itemBytes:])
	binary.LittleEndian.PutUint32(at[:], uint32(it))
	binary.LittleEndian.PutUint16(at[4:], uint16(it>>32))
}

// slots is a set of a bucket's slots. Slot i is bit 8i, and the ninth is bit 63.
type slots uint64

const allSlots slots = 0x8101010101010101

func (s slots) first() int  { return (bits.TrailingZeros64(uint64(s)) + 7) >> 3 }
func (s slots) rest() slots { return s & (s - 1) }

// match returns the slots whose tag is the given one.
func (b *bucket) match(tag byte) slots {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	diff := binary.LittleEndian.Uint64(b[:]) ^ ones*uint64(tag)
	equal := ^((diff&low7 + low7) | diff | low7) >> 7
	return slots(equal | (uint64(b[8]^tag)-1)&(1<<63))
}

func (b *bucket) occupied() slots { return b.match(0) ^ allSlots }
