package rdb

const (
	// maxUnpackedBytes is the longest string that a client could have sent plainly,
	// under Redis's default limit.
	maxUnpackedBytes = 512 << 20
	// maxExpansion is that of the longest copy: 3 bytes that stand for 264.
	maxExpansion = 88
)

// unpack expands LZF, which must fill out exactly. The input is a row of these,
// where each count and distance is stored less its minimum:
//
//	000nnnnn bytes...             1 to 32 literal bytes
//	nnnddddd dddddddd             3 to 8 bytes copied from 1 to 8192 bytes back
//	111ddddd nnnnnnnn dddddddd    9 to 264 such bytes
func unpack(out, packed []byte) error {
	const longCopy = 7
	// Copying a fixed size takes no call, and what is too much is soon overwritten.
	type word = [16]byte
	at, in := 0, 0
	for in+1 < len(packed) {
		count, low := int(packed[in]>>5), int(packed[in]&0x1f)
		in++
		source := packed[in:]
		if count == 0 {
			count = low + 1
			if in += count; in > len(packed) {
				return ErrCorrupt
			}
		} else {
			if count == longCopy {
				count += int(packed[in])
				in++
			}
			if in == len(packed) || low<<8|int(packed[in]) >= at {
				return ErrCorrupt
			}
			source, count = out[at-1-(low<<8|int(packed[in])):at], count+2
			in++
		}
		switch {
		case at+count > len(out):
			return ErrCorrupt
		case count <= len(word{}) && len(source) >= len(word{}) && at+len(word{}) <= len(out):
			*(*word)(out[at:]) = word(source)
		default:
			// A copy that overlaps its own result repeats itself.
			to := out[at : at+count]
			for done := copy(to, source); done < count; {
				done += copy(to[done:], to[:done])
			}
		}
		at += count
	}
	if in != len(packed) || at != len(out) {
		return ErrCorrupt
	}
	return nil
}
