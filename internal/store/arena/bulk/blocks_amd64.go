package bulk

import "golang.org/x/sys/cpu"

// vectorBytes returns how many of size bytes a kernel with such blocks takes.
func vectorBytes(size, blockBytes int) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return size - size%blockBytes
}

func combineBlocks(op Op, dst, a, b []byte) (done int) {
	if done = vectorBytes(len(dst), 128); done > 0 {
		combineAVX2(op, &dst[0], &a[0], &b[0], done)
	}
	return done
}

func exactlyOneBlocks(dst, first []byte, others [][]byte, at int) (done int) {
	if done = vectorBytes(len(dst), 64); done > 0 {
		exactlyOneAVX2(&dst[0], &first[0], others, at, done)
	}
	return done
}

func countBlocks(b []byte) (ones, done int) {
	if done = vectorBytes(len(b), 256); done > 0 {
		ones = countAVX2(&b[0], done)
	}
	return ones, done
}

func raiseBlocks(dst, packed []byte) (done int) {
	if done = vectorBytes(len(dst), 32); done > 0 {
		raiseAVX2(&dst[0], &packed[0], done)
	}
	return done
}

func packBlocks(packed, values []byte) (done int) {
	if done = vectorBytes(len(values), 32); done > 0 {
		packAVX2(&packed[0], &values[0], done)
	}
	return done
}

// countFourBlocks returns four 16-bit counts. It takes no more vectors than a byte can count.
func countFourBlocks(b []byte, first uint8) (counts uint64, done int) {
	if done = vectorBytes(min(len(b), 255*32), 32); done > 0 {
		counts = countFourAVX2(&b[0], done, first)
	}
	return counts, done
}

//go:noescape
func combineAVX2(op Op, dst, a, b *byte, size int)

//go:noescape
func countAVX2(b *byte, size int) int

//go:noescape
func raiseAVX2(dst, packed *byte, size int)

//go:noescape
func packAVX2(packed, values *byte, size int)

//go:noescape
func countFourAVX2(b *byte, size int, first uint8) uint64

//go:noescape
func exactlyOneAVX2(dst, first *byte, others [][]byte, at, size int)
