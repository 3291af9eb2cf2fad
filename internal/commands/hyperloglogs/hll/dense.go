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
