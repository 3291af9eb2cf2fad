package arena

import "unsafe"

// Ref is the address of a block. It is a multiple of 8 and fits in RefBits.
// The zero Ref is no block.
type Ref uint64

// RefBits is the width of a Ref.
const RefBits = 48

func (r Ref) pointer() unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&r)) }

// Bytes returns the block's first n bytes, valid until it is freed or moved.
func (r Ref) Bytes(n int) []byte { return unsafe.Slice((*byte)(r.pointer()), n) }

// Slice returns n bytes from the given offset, valid as those of Bytes are.
func (r Ref) Slice(offset, n int) []byte { return (r + Ref(offset)).Bytes(n) }

// As views the block as a T, which must hold no Go pointers.
func As[T any](r Ref) *T { return (*T)(r.pointer()) }

// AddressOf returns where a value is. Unless that is in a block, the result is
// only good for prefetching.
func AddressOf[T any](p *T) Ref { return Ref(uintptr(unsafe.Pointer(p))) }

// SizeOf returns the size of a T.
func SizeOf[T any]() int {
	var value T
	return int(unsafe.Sizeof(value))
}
