package peer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// FrameHeaderBytes is the size of what comes before a frame's body: its length, big-endian.
const FrameHeaderBytes = 4

// ErrFrameSize is the error for a frame over its reader's limit.
var ErrFrameSize = errors.New("a message is over the size limit")

// AppendFrame appends a frame whose body is the parts, which together must be under 4 GB.
func AppendFrame(dst []byte, parts ...[]byte) []byte {
	sizeBytes := 0
	for _, part := range parts {
		sizeBytes += len(part)
	}
	dst = binary.BigEndian.AppendUint32(slices.Grow(dst, FrameHeaderBytes+sizeBytes), uint32(sizeBytes))
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}

// ReadFrame appends the next frame's body to dst. It takes memory only as the bytes arrive.
func ReadFrame(dst []byte, r io.Reader, limitBytes int) ([]byte, error) {
	const firstStepBytes = 64 << 10
	dst = slices.Grow(dst, FrameHeaderBytes)
	header := dst[len(dst) : len(dst)+FrameHeaderBytes]
	if _, err := io.ReadFull(r, header); err != nil {
		return dst, err
	}
	left := int(binary.BigEndian.Uint32(header))
	if left > limitBytes {
		return dst, fmt.Errorf("%w: %d bytes", ErrFrameSize, left)
	}
	for left > 0 {
		start, step := len(dst), min(left, max(len(dst), firstStepBytes))
		dst = slices.Grow(dst, step)[:start+step]
		if _, err := io.ReadFull(r, dst[start:]); err != nil {
			return dst, err
		}
		left -= step
	}
	return dst, nil
}
