package rdb

// maxUnpackedBytes is the longest string that a client could have sent plainly,
// under Redis's default limit.
const maxUnpackedBytes = 512 << 20

// unpack expands LZF, which must give exactly size bytes. The result grows only as
// the input proves it. The input is a row of these, where each count and distance
// is stored less its minimum:
//
//	000nnnnn bytes...             1 to 32 literal bytes
//	nnnddddd dddddddd             3 to 8 bytes copied from 1 to 8192 bytes back
//	111ddddd nnnnnnnn dddddddd    9 to 264 such bytes
func unpack(packed []byte, size int) ([]byte, error) {
	const longCopy = 7
	var out []byte
	for len(packed) > 1 && len(out) < size {
		count, low := int(packed[0]>>5), int(packed[0]&0x1f)
		packed = packed[1:]
		if count == 0 {
			if low >= len(packed) {
				return nil, ErrCorrupt
			}
			out, packed = append(out, packed[:low+1]...), packed[low+1:]
			continue
		}
		if count == longCopy {
			count, packed = count+int(packed[0]), packed[1:]
		}
		if len(packed) == 0 {
			return nil, ErrCorrupt
		}
		from := len(out) - (low<<8 | int(packed[0])) - 1
		if packed = packed[1:]; from < 0 {
			return nil, ErrCorrupt
		}
		// A copy may overlap its own result.
		for i := range count + 2 {
			out = append(out, out[from+i])
		}
	}
	if len(packed) > 0 || len(out) != size {
		return nil, ErrCorrupt
	}
	return out, nil
}
