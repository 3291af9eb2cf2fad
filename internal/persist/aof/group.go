package aof

import (
	"bytes"
	"hash/crc32"
	"strconv"
)

// A group is what one write adds to an incr file: whole transactions, after a
// header. The header is an annotation, which Redis and Valkey skip.
//
//	#TS:1767225600\r\n                  only with aof-timestamp-enabled, once a second
//	#QG:5f3a9c01 27 0 9a1b2c3d\r\n      the header; all numbers are hexadecimal
//	    |        |  | '- CRC-32C of the payload
//	    |        |  '--- how many bytes just before this '#' were not known to be synced
//	    |        '------ the size of the payload
//	    '--------------- the file's id
//	*3\r\n$3\r\nSET\r\n...              the payload
//
//	file:  | opening | group | group | ... | closing |        after a clean stop
//	       | opening | group | group | ... | zeroes  ...      while running, or after a crash
//
// The opening group is synced before the manifest lists the file. The closing
// group vouches for all before it; its payload is nothing, or "#QN:" and a note.
//
// The id is random, so that no stored value can pass for a header when the reader
// searches past damage. No field is a position, so that a user can delete a
// command without spoiling the groups after it. A reader ignores further fields.
const (
	headerPrefix = "#QG:"
	notePrefix   = "#QN:"
	timePrefix   = "#TS:"

	// maxAnnotationBytes is the longest line, with its end, that Redis skips.
	maxAnnotationBytes = 1023

	// MaxNoteBytes limits the note of Writer.Close.
	MaxNoteBytes = maxAnnotationBytes - len(notePrefix) - len("\r\n")
)

type header struct {
	id            uint32
	payloadBytes  int64
	unsyncedBytes int64
	checksum      uint32
}

// newChecksumTable is cheap after its first call, and selects the processor's instruction.
func newChecksumTable() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

// appendHeaderStart appends what all headers of one file start with.
func appendHeaderStart(dst []byte, id uint32) []byte {
	return append(strconv.AppendUint(append(dst, headerPrefix...), uint64(id), 16), ' ')
}

func (h header) appendTo(dst []byte) []byte {
	dst = appendHeaderStart(dst, h.id)
	dst = append(strconv.AppendInt(dst, h.payloadBytes, 16), ' ')
	dst = append(strconv.AppendInt(dst, h.unsyncedBytes, 16), ' ')
	return append(strconv.AppendUint(dst, uint64(h.checksum), 16), "\r\n"...)
}

// parseHeader reads the header at the start of data, if there is a whole one.
func parseHeader(data []byte) (h header, ok bool) {
	line, _, whole := bytes.Cut(data[:min(len(data), maxAnnotationBytes)], []byte("\r\n"))
	if line, ok = bytes.CutPrefix(line, []byte(headerPrefix)); !ok || !whole {
		return h, false
	}
	var fields [4]uint64
	for i, bits := range [...]int{32, 62, 62, 32} {
		var word []byte
		var err error
		word, line, _ = bytes.Cut(line, []byte(" "))
		if fields[i], err = strconv.ParseUint(string(word), 16, bits); err != nil {
			return h, false
		}
	}
	return header{uint32(fields[0]), int64(fields[1]), int64(fields[2]), uint32(fields[3])}, true
}
