package rdb

import "encoding/binary"

func appendFunctions(dst []byte, sources [][]byte) []byte {
	for _, source := range sources {
		dst = appendBytes(append(dst, OpFunction), source)
	}
	return dst
}

// SealFunctions returns the payload of FUNCTION DUMP for some libraries' sources.
func SealFunctions(sources [][]byte) []byte { return Seal(appendFunctions(nil, sources)) }

// FileOfFunctions returns a dump that has some libraries and no keys.
func FileOfFunctions(sources [][]byte) []byte {
	file := append(appendFunctions([]byte("REDIS0010"), sources), OpEnd)
	return binary.LittleEndian.AppendUint64(file, checksum(file))
}
