package hll

import "encoding/binary"

// dense is the registers of a dense counter.
type dense []byte

// window returns where two bytes that hold a register start, and the bit in them at which it does.
func (d dense) window(index int) (at, shift int) {
	at = min(index*6/8, len(d)-2)
	return at, index*6 - at*8
}

func (d dense) get(index int) uint8 {
	at, shift := d.window(index)
	return uint8(binary.LittleEndian.Uint16(d[at:])>>shift) & 63
}

func (d dense) set(index int, value uint8) {
	at, shift := d.window(index)
	others := binary.LittleEndian.Uint16(d[at:]) &^ (63 << shift)
	binary.LittleEndian.PutUint16(d[at:], others|uint16(value)<<shift)
}

// pack sets every register, sixteen at a time.
func (d dense) pack(values *[Registers]uint8) {
	for from := values[:]; len(from) >= 16 && len(d) >= 12; from, d = from[16:], d[12:] {
		low, high := squeeze(binary.LittleEndian.Uint64(from)), squeeze(binary.LittleEndian.Uint64(from[8:]))
		binary.LittleEndian.PutUint64(d, low|high<<48)
		binary.LittleEndian.PutUint32(d[8:], uint32(high>>16))
	}
}

// squeeze joins the low six bits of eight bytes.
func squeeze(x uint64) uint64 {
	x = x&0x003f003f003f003f | x>>2&0x0fc00fc00fc00fc0
	x = x&0x00000fff00000fff | x>>4&0x00fff00000fff000
	return x&0xffffff | x>>8&0xffffff000000
}
