package rdb

import (
	"encoding/binary"
	"hash/crc64"
)

// jones[n][c] is the CRC, by the polynomial that Redis uses, of byte c followed by
// n zero bytes. It never changes. The standard library keeps such tables only for
// its own polynomials, and would build them anew in every call.
var jones = func() *[16][256]uint64 {
	t := &[16][256]uint64{*crc64.MakeTable(0x95ac9329ac4bc9b5)}
	for n := 1; n < len(t); n++ {
		for c, sum := range &t[n-1] {
			t[n][c] = t[0][byte(sum)] ^ sum>>8
		}
	}
	return t
}()

// Checksum continues a sum, which starts at 0, over more data.
func Checksum(sum uint64, data []byte) uint64 {
	t := jones
	for ; len(data) >= 16; data = data[16:] {
		// The later half comes first, since it need not wait for the last round.
		late := t[7][data[8]] ^ t[6][data[9]] ^ t[5][data[10]] ^ t[4][data[11]] ^
			t[3][data[12]] ^ t[2][data[13]] ^ t[1][data[14]] ^ t[0][data[15]]
		sum ^= binary.LittleEndian.Uint64(data)
		low, high := uint32(sum), uint32(sum>>32)
		sum = (late ^ t[15][byte(low)] ^ t[14][byte(low>>8)]) ^ (t[13][byte(low>>16)] ^ t[12][low>>24]) ^
			(t[11][byte(high)] ^ t[10][byte(high>>8)] ^ (t[9][byte(high>>16)] ^ t[8][high>>24]))
	}
	for _, c := range data {
		sum = t[0][byte(sum)^c] ^ sum>>8
	}
	return sum
}
