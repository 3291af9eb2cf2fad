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

//go:noescape
func combineAVX2(op Op, dst, a, b *byte, size int)

//go:noescape
func countAVX2(b *byte, size int) int

//go:noescape
func raiseAVX2(dst, packed *byte, size int)
