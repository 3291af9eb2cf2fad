// Package rdb reads and writes the pieces of Redis's snapshot format, of which dumps
// and the payloads of DUMP and FUNCTION DUMP are made. Input is never trusted: every length is
// checked against the bytes that are there before any memory is reserved.
//
// A payload is a body and a footer, whose numbers are little-endian:
//
//	| body | version: 2 | CRC-64 of all before it: 8 |
package rdb

import (
	"encoding/binary"
	"errors"
)

// Version is the format that Redis 8.8 writes. Older ones are read too.
const Version = 14

// The opcodes that introduce a library of functions.
const (
	// OpFunction is followed by a string, the library's source.
	OpFunction = 0xf5
	// OpDraftFunction is from release candidates of Redis 7.0, and is not read.
	OpDraftFunction = 0xf6
)

const footerBytes = 10

// The ways in which input is refused.
var (
	ErrFooter  = errors.New("rdb: wrong version or checksum")
	ErrCorrupt = errors.New("corrupt data")
)

func checksum(data []byte) uint64 { return Checksum(0, data) }

// Seal appends the footer to a body.
func Seal(body []byte) []byte {
	body = binary.LittleEndian.AppendUint16(body, Version)
	return binary.LittleEndian.AppendUint64(body, checksum(body))
}

// Unseal checks a payload's footer and returns its body. A checksum of 0 stands
// for none.
func Unseal(payload []byte) (body []byte, err error) {
	end := len(payload) - footerBytes
	if end < 0 || binary.LittleEndian.Uint16(payload[end:]) > Version {
		return nil, ErrFooter
	}
	if sum := binary.LittleEndian.Uint64(payload[end+2:]); sum != 0 && sum != checksum(payload[:end+2]) {
		return nil, ErrFooter
	}
	return payload[:end], nil
}
