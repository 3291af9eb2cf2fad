package aof

import (
	"bytes"
	"io"
	"slices"
)

const (
	blockBytes  = 256 << 10 // the size of a read
	sectorBytes = 512       // the least that a power cut keeps or loses whole
)

// window shows a file's bytes at a position that only moves forward.
type window struct {
	file  io.ReaderAt
	end   int64 // bytes from here on are not shown
	start int64 // the position of buf[0]
	buf   []byte
}

// at returns the bytes from pos: at least want of them, unless the file ends
// first. They are valid until the next call.
func (w *window) at(pos, want int64) ([]byte, error) {
	have := w.buf[min(pos-w.start, int64(len(w.buf))):]
	if int64(len(have)) >= min(want, w.end-pos) {
		return have, nil
	}
	size := int(min(max(want, blockBytes), w.end-pos))
	w.buf = slices.Grow(append(w.buf[:0], have...), size-len(have))[:size]
	w.start = pos
	return w.buf, readFull(w.file, w.buf[len(have):], pos+int64(len(have)))
}

func readFull(f io.ReaderAt, p []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(f, offset, int64(len(p))), p)
	return err
}

// findDataEnd returns where the zeroes at the end of a file begin, or floor if
// that is later. No command or annotation ends in a zero.
func findDataEnd(f io.ReaderAt, floor, sizeBytes int64) (int64, error) {
	var buf, zeroes [8 * sectorBytes]byte
	for end := sizeBytes; end > floor; {
		block := buf[:min(int64(len(buf)), end-floor)]
		end -= int64(len(block))
		if err := readFull(f, block, end); err != nil {
			return 0, err
		}
		if !bytes.Equal(block, zeroes[:len(block)]) {
			return end + int64(len(bytes.TrimRight(block, "\x00"))), nil
		}
	}
	return floor, nil
}

// hasHole reports whether data, which is at pos in its file, covers a sector of zeroes.
func hasHole(data []byte, pos int64) bool {
	var zeroes [sectorBytes]byte
	first := min(int(-pos&(sectorBytes-1)), len(data))
	for sector := range slices.Chunk(data[first:], sectorBytes) {
		if bytes.Equal(sector, zeroes[:]) {
			return true
		}
	}
	return false
}
