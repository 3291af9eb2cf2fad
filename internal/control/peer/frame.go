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

// AppendFrameHeader starts a frame, whose body must be under 4 GB.
func AppendFrameHeader(dst []byte, bodyBytes int) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(bodyBytes))
}

// AppendFrame appends a whole frame.
func AppendFrame(dst, body []byte) []byte {
	return append(AppendFrameHeader(slices.Grow(dst, FrameHeaderBytes+len(body)), len(body)), body...)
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
